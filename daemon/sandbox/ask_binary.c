/* The inspector's questions about binaries, and what it does when one harms a reader. */
#include "sandbox/naming.h"
#include "sandbox/opened_file.h"

#define NAMES_BATCH 96
#define MOST_FACT_LENGTH 255

struct facts_question {
	struct question question;
	struct file_errand errand;
	opened_fn *done;
	void *context;
};

struct rules_question {
	struct question question;
	struct file_errand errand;
	rules_fn *done;
	void *context;
};

struct names_question {
	struct naming naming;
	struct file_errand errand;
	bool by_address, lines;
};

static bool is_harmful(const struct file_table *table, uint64_t file_id)
{
	for (size_t i = 0; i < ARRAY_SIZE(table->harmful) && i < table->harmful_count; i++)
		if (table->harmful[i] == file_id)
			return true;
	return false;
}

static void condemn(struct inspector *inspector, const struct file_errand *errand)
{
	struct file_table *table = &inspector->files;
	struct opened_file *file = opened_file_find(inspector, errand->file_id);
	if (file && errand->use == FOR_NAMES)
		file->names_given_up = true;
	if (is_harmful(table, errand->file_id))
		return;
	table->harmful[table->harmful_count++ % ARRAY_SIZE(table->harmful)] = errand->file_id;
	log_limited(LOG_LEVEL_WARNING, "%s is damaged or too large to read. Its frames lack names.",
		    file ? file->sighting.path : "a file");
}

/* Returns true if the question has been asked again; otherwise `result` is the caller's. */
static bool retry(struct question *question, struct file_errand *errand, int *result)
{
	struct inspector *inspector = question->inspector;
	const struct opened_file *file = opened_file_find(inspector, errand->file_id);
	if (file && *result == RESULT_HUNG)
		log_limited(LOG_LEVEL_WARNING,
			    "the file system of %s does not answer, and is set aside for a while.",
			    file->sighting.path);

	bool harmed = *result == RESULT_CRASHED || *result == RESULT_OVERRAN;
	bool given_up = errand->use == FOR_NAMES ? file && file->names_given_up
						 : is_harmful(&inspector->files, errand->file_id);
	if (given_up && (harmed || *result == -EBADF)) {
		*result = -EBADMSG;
		return false;
	}
	if (*result == -EBADF)
		return opened_file_redeliver(question, errand);

	/* Other files may have filled the reader's memory, or this one shrunk under its feet. */
	if (*result == RESULT_CRASHED && errand->crashes++ == 0) {
		opened_file_ask(question, errand);
		return true;
	}
	if (harmed) {
		condemn(inspector, errand);
		*result = -EBADMSG;
	}
	return false;
}

static int take_facts(struct opened_file *file, struct cursor answer, struct file_facts *facts)
{
	cursor_copy(&answer, &facts->python, sizeof(facts->python));
	const char *build_id = facts->build_id = cursor_string(&answer);
	const char *debuglink = cursor_string(&answer);
	if (answer.failed || build_id[strspn(build_id, "0123456789abcdef")])
		return -EBADMSG;
	if (strlen(build_id) > MOST_FACT_LENGTH)
		facts->build_id = "";
	file->build_id = xstrdup(facts->build_id);
	file->debuglink = xstrndup(debuglink, MOST_FACT_LENGTH);
	return 0;
}

static void on_facts(struct question *question, int result, struct cursor answer)
{
	struct facts_question *asked = (struct facts_question *)question;
	struct inspector *inspector = question->inspector;
	if (retry(question, &asked->errand, &result))
		return;

	struct opened_file *file = opened_file_find(inspector, asked->errand.file_id);
	if (file && file->handle != question->handle)
		file = NULL;
	struct file_facts facts = {};
	if (result == 0)
		result = file ? take_facts(file, answer, &facts) : -EBADF;

	if (result == 0) {
		inspector->files.opened++;
		/* Now, while the process's root is still there to look in. */
		opened_file_find_debug_files(inspector, file);
	} else {
		inspector->files.failed++;
		log_debug("cannot read %s: %s", file ? file->sighting.path : "a file",
			  strerror(-result));
		if (file)
			opened_file_close(inspector, file);
	}
	asked->done(result, result == 0 ? &facts : NULL, asked->context);
	question_free(question);
}

void inspector_open(struct inspector *inspector, uint64_t file_id,
		    const struct file_sighting *sighting, opened_fn *done, void *context)
{
	struct facts_question *asked = NEW_QUESTION(struct facts_question, inspector);
	asked->errand = (struct file_errand){ file_id, FOR_RULES };
	asked->done = done;
	asked->context = context;
	question_begin(&asked->question, REQUEST_FACTS, on_facts);

	inspector_close(inspector, file_id);
	if (is_harmful(&inspector->files, file_id)) {
		crew_fail(&inspector->crew, &asked->question, -EBADMSG);
		return;
	}
	opened_file_new(inspector, file_id, sighting);
	opened_file_ask(&asked->question, &asked->errand);
}

void inspector_close(struct inspector *inspector, uint64_t file_id)
{
	struct opened_file *file = opened_file_find(inspector, file_id);
	if (file)
		opened_file_close(inspector, file);
}

static bool is_valid_rule(const struct unwind_rule *rule)
{
	for (size_t slot = 0; slot < UNWIND_SLOTS; slot++)
		if (rule->places[slot] > UNWIND_LOST ||
		    (rule->places[slot] == UNWIND_IN_REGISTER &&
		     (uint16_t)rule->offsets[slot] >= ARCH_REGISTERS))
			return false;
	return rule->kind <= UNWIND_UNREADABLE && rule->cfa_register < ARCH_REGISTERS &&
	       (rule->cfa_index < ARCH_REGISTERS || rule->cfa_index == UNWIND_NO_REGISTER);
}

static int take_rows(struct cursor answer, struct unwind_rows *rows)
{
	size_t count = answer.left / sizeof(struct unwind_row);
	if (count == 0 || answer.left % sizeof(struct unwind_row))
		return -EBADMSG;
	cursor_copy(&answer, vector_extend(rows, count), answer.left);
	vector_for_each (row, rows)
		if ((row == rows->items ? row->offset != 0 : row->offset <= row[-1].offset) ||
		    row->offset >= UNWIND_BLOCK_SIZE || !is_valid_rule(&row->rule))
			return -EBADMSG;
	return 0;
}

static void on_rules(struct question *question, int result, struct cursor answer)
{
	struct rules_question *asked = (struct rules_question *)question;
	if (retry(question, &asked->errand, &result))
		return;
	AUTO(unwind_rows) rows = {};
	if (result == 0)
		result = take_rows(answer, &rows);
	asked->done(result, rows.items, result == 0 ? rows.count : 0, asked->context);
	question_free(question);
}

void inspector_rules(struct inspector *inspector, uint64_t file_id, uint64_t block, rules_fn *done,
		     void *context)
{
	struct rules_question *asked = NEW_QUESTION(struct rules_question, inspector);
	asked->errand = (struct file_errand){ file_id, FOR_RULES };
	asked->done = done;
	asked->context = context;
	question_begin(&asked->question, REQUEST_RULES, on_rules);
	buffer_add(&asked->question.body, &block, sizeof(block));
	opened_file_ask(&asked->question, &asked->errand);
}

static answered_fn on_names;

static void begin_names(struct names_question *asked)
{
	struct question *question = &asked->naming.question;
	struct opened_file *file = opened_file_find(question->inspector, asked->errand.file_id);
	asked->lines = file && question->inspector->source_lines && !file->lines_given_up;
	uint64_t flags =
		(asked->lines ? NAMES_WITH_LINES : 0) | (asked->by_address ? NAMES_BY_ADDRESS : 0);
	question_begin(question, REQUEST_NAMES, on_names);
	buffer_add(&question->body, &flags, sizeof(flags));
	naming_add_batch(&asked->naming, NAMES_BATCH);
}

static void on_names(struct question *question, int result, struct cursor answer)
{
	struct names_question *asked = (struct names_question *)question;
	struct opened_file *file = opened_file_find(question->inspector, asked->errand.file_id);
	if (file && result == -ENOLINK && asked->errand.redeliveries++ < MOST_REDELIVERIES) {
		const char *build_id = cursor_string(&answer);
		opened_file_find_shared_file(question->inspector, file, build_id,
					     cursor_string(&answer));
		opened_file_ask(question, &asked->errand);
		return;
	}
	if (file && asked->lines && (result == RESULT_CRASHED || result == RESULT_OVERRAN)) {
		log_limited(LOG_LEVEL_WARNING,
			    "the debug information of %s is damaged or too large to read. "
			    "Its frames lack lines.",
			    file->sighting.path);
		file->lines_given_up = true;
		result = -EBADF;
	}
	if (result < 0)
		begin_names(asked);
	if (retry(question, &asked->errand, &result) ||
	    !naming_deliver(&asked->naming, result, answer))
		return;
	asked->errand.redeliveries = question->kills = 0;
	begin_names(asked);
	opened_file_ask(question, &asked->errand);
}

static void ask_names(struct names_question *asked, uint64_t file_id)
{
	asked->errand = (struct file_errand){ file_id, FOR_NAMES };
	begin_names(asked);
	opened_file_ask(&asked->naming.question, &asked->errand);
}

void inspector_names(struct inspector *inspector, uint64_t file_id, const uint64_t *offsets,
		     size_t count, names_fn *done, void *context)
{
	if (count)
		ask_names(naming_new(inspector, sizeof(struct names_question), offsets, count, done,
				     context),
			  file_id);
}

void inspector_address_names(struct inspector *inspector, uint64_t file_id,
			     const uint64_t *addresses, size_t count, names_fn *done, void *context)
{
	if (count == 0)
		return;
	struct names_question *asked =
		naming_new(inspector, sizeof(*asked), addresses, count, done, context);
	asked->by_address = true;
	ask_names(asked, file_id);
}
