/* The inspector's questions about probes. */
#include "sandbox/opened_file.h"
#include "sandbox/probing.h"

struct files_question {
	struct question question;
	code_file_fn *take;
	void *context;
};

struct findings_question {
	struct question question;
	struct file_errand errand;
	size_t function_count;
	findings_fn *done;
	void *context;
};

struct prober_question {
	struct question question;
	probed_fn *done;
	void *context;
	struct probe_order order;
	size_t site_count;
	struct probe_site sites[];
};

static void on_code_files(struct question *question, int result, struct cursor answer)
{
	struct files_question *asked = (struct files_question *)question;
	while (answer.left) {
		struct code_file file = {};
		cursor_copy(&answer, &file, sizeof(file));
		file.sighting.path = cursor_string(&answer);
		if (!answer.failed)
			asked->take(0, &file, asked->context);
	}
	asked->take(result, NULL, asked->context);
	question_free(question);
}

void inspector_code_files(struct inspector *inspector, pid_t pid, const char *path,
			  code_file_fn *take, void *context)
{
	struct files_question *asked = NEW_QUESTION(struct files_question, inspector);
	struct question *question = &asked->question;
	asked->take = take;
	asked->context = context;
	question_begin(question, REQUEST_LIST_CODE, on_code_files);
	question->place = pid ? place_of(PLACE_LISTING, pid) : 0;
	buffer_add(&question->body, &pid, sizeof(pid));
	question_add_string(question, pid ? "" : path);
	worker_ask(&inspector->workers[WORKER_LISTER], question);
}

static int take_findings(const struct findings_question *asked, struct cursor answer,
			 struct probe_findings *findings)
{
	for (size_t i = 0; i < asked->function_count; i++) {
		const char *refusal = cursor_string(&answer);
		findings->refusals[i] = *refusal ? refusal : NULL;
	}
	size_t count = answer.left / sizeof(struct probe_site);
	if (answer.failed || count > MAX_PROBE_SITES || answer.left % sizeof(struct probe_site))
		return -EBADMSG;
	if (count)
		cursor_copy(&answer, vector_extend(&findings->sites, count), answer.left);
	vector_for_each (site, &findings->sites)
		if (!(site->roles & PROBE_OF_SIGNPOST) && site->function >= asked->function_count)
			return -EBADMSG;
	return 0;
}

static void on_findings(struct question *question, int result, struct cursor answer)
{
	struct findings_question *asked = (struct findings_question *)question;
	if (result == -EBADF && opened_file_redeliver(question, &asked->errand))
		return;
	struct probe_findings findings = {};
	if (result == 0)
		result = take_findings(asked, answer, &findings);
	asked->done(result, result == 0 ? &findings : NULL, asked->context);
	probe_sites_release(&findings.sites);
	question_free(question);
}

void inspector_find_probes(struct inspector *inspector, uint64_t file_id,
			   const char *const *functions, size_t count, findings_fn *done,
			   void *context)
{
	struct findings_question *asked = NEW_QUESTION(struct findings_question, inspector);
	asked->errand = (struct file_errand){ file_id, FOR_RULES };
	asked->function_count = count;
	asked->done = done;
	asked->context = context;
	question_begin(&asked->question, REQUEST_PROBE_SITES, on_findings);
	for (size_t i = 0; i < count; i++) {
		question_add_string(&asked->question, functions[i] ? functions[i] : "");
		/* Only the reader of names has the debug files, and it can take its time. */
		if (functions[i])
			asked->errand.use = FOR_NAMES;
	}
	opened_file_ask(&asked->question, &asked->errand);
}

static void on_probed(struct question *question, int result, struct cursor answer)
{
	struct prober_question *asked = (struct prober_question *)question;
	if (asked->done)
		asked->done(result, asked->context);
	question_free(question);
}

static struct prober_question *new_prober_question(struct inspector *inspector, uint64_t handle,
						   size_t site_count, probed_fn *done,
						   void *context)
{
	struct prober_question *asked =
		question_new(inspector, sizeof(*asked) + site_count * sizeof(*asked->sites));
	asked->question.handle = handle;
	asked->site_count = site_count;
	asked->done = done;
	asked->context = context;
	return asked;
}

static void on_file_sent(struct question *question, int result, struct cursor answer)
{
	struct prober_question *asked = (struct prober_question *)question;
	struct worker *workers = question->inspector->workers;
	if (result < 0 && result != -ESTALE && question->type == REQUEST_OPEN_MAPPED) {
		question->type = REQUEST_OPEN_BY_PATH;
		worker_ask(&workers[WORKER_LISTER], question);
	} else if (result < 0) {
		on_probed(question, result, answer);
	} else {
		question_begin(question, REQUEST_ATTACH, on_probed);
		buffer_add(&question->body, &asked->order, sizeof(asked->order));
		buffer_add(&question->body, asked->sites,
			   asked->site_count * sizeof(*asked->sites));
		worker_ask(&workers[WORKER_PROBER], question);
	}
}

uint64_t inspector_attach(struct inspector *inspector, const struct file_sighting *sighting,
			  const struct probe_order *order, const struct probe_sites *sites,
			  probed_fn *done, void *context)
{
	uint64_t handle = ++inspector->last_handle;
	struct prober_question *asked =
		new_prober_question(inspector, handle, sites->count, done, context);
	asked->order = *order;
	memcpy(asked->sites, sites->items, sites->count * sizeof(*sites->items));

	struct question *question = &asked->question;
	question_begin(question, sighting->pid ? REQUEST_OPEN_MAPPED : REQUEST_OPEN_BY_PATH,
		       on_file_sent);
	question->place = place_of(PLACE_PROBING, sighting->identity.device);
	question->recipients[0] = &inspector->workers[WORKER_PROBER];
	struct file_sighting sent = *sighting;
	sent.path = NULL;
	buffer_add(&question->body, &sent, sizeof(sent));
	question_add_string(question, sighting->path);
	worker_ask(&inspector->workers[WORKER_LISTER], question);
	return handle;
}

static void ask_prober(struct inspector *inspector, enum request_type type, uint64_t handle,
		       probed_fn *done, void *context)
{
	struct prober_question *asked = new_prober_question(inspector, handle, 0, done, context);
	question_begin(&asked->question, type, on_probed);
	worker_ask(&inspector->workers[WORKER_PROBER], &asked->question);
}

void inspector_detach(struct inspector *inspector, uint64_t handle)
{
	if (inspector->workers[WORKER_PROBER].child.pid)
		ask_prober(inspector, REQUEST_CLOSE, handle, NULL, NULL);
}

void inspector_check_attached(struct inspector *inspector, uint64_t handle, probed_fn *done,
			      void *context)
{
	ask_prober(inspector, REQUEST_CHECK_ATTACHED, handle, done, context);
}
