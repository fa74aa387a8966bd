#include "sandbox/opened_file.h"

#include "base/text.h"
#include "sandbox/filesystem.h"

/* An opener's work on a file, which may be closed meanwhile. */
struct delivery {
	struct question question;
	uint64_t file_id;
	bool uses[READER_USES];
	int first_failure;
};

static uint32_t place_in_table(const struct file_table *table, uint64_t id)
{
	hash_for_each_match (place, &table->by_id, hash_pair(id, 0))
		if (table->files.items[place]->id == id)
			return place;
	return UINT32_MAX;
}

struct opened_file *opened_file_find(const struct inspector *inspector, uint64_t id)
{
	uint32_t place = place_in_table(&inspector->files, id);
	return place == UINT32_MAX ? NULL : inspector->files.files.items[place];
}

static bool is_slow(const struct opened_file *file)
{
	return filesystem_has_server(file->sighting.filesystem);
}

static uint64_t device_place(const struct opened_file *file)
{
	return place_of(PLACE_DEVICE, file->sighting.identity.device);
}

/* A local file hangs an opener only through its process, or a mount on the way to it. */
static uint64_t opening_place(const struct opened_file *file, enum request_type type)
{
	const struct file_sighting *sighting = &file->sighting;
	if (is_slow(file))
		return device_place(file);
	if (type == REQUEST_OPEN_MAPPED)
		return place_of(PLACE_PROCESS, sighting->pid);
	size_t top = *sighting->path ? 1 + strcspn(sighting->path + 1, "/") : 0;
	uint64_t mount = (uint64_t)sighting->mount_namespace << 32 | sighting->identity.device;
	return place_of(PLACE_PATH, hash_pair(mount, hash_bytes(sighting->path, top)));
}

static void on_closed(struct question *question, int result, struct cursor answer)
{
	question_free(question);
}

/* It has no place, because a file must be closed even when its mount is set aside. */
static void close_in_reader(struct inspector *inspector, struct worker *reader, uint64_t handle)
{
	if (!reader || !reader->child.pid)
		return;
	struct question *question = NEW_QUESTION(struct question, inspector);
	question_begin(question, REQUEST_CLOSE, on_closed);
	question->handle = handle;
	worker_ask(reader, question);
}

/* NULL, and the delivery is undone and freed, if the file has been closed. */
static struct opened_file *delivered_file(struct delivery *delivery)
{
	struct question *question = &delivery->question;
	struct opened_file *file = opened_file_find(question->inspector, delivery->file_id);
	if (file && file->handle == question->handle)
		return file;
	for (size_t i = 0; i < REQUEST_MAX_CHUTES; i++)
		close_in_reader(question->inspector, question->recipients[i], question->handle);
	question_free(question);
	return NULL;
}

static void end_waiting(struct inspector *inspector, struct file_reader *reader, int result)
{
	reader->expecting = false;
	for (struct question *question; (question = question_queue_pop(&reader->waiting));)
		if (result < 0)
			crew_fail(&inspector->crew, question, result);
		else
			worker_ask(reader->worker, question);
}

static void begin_delivery(struct delivery *delivery, struct opened_file *file,
			   enum request_type type, answered_fn *answered)
{
	struct question *question = &delivery->question;
	question_begin(question, type, answered);
	delivery->file_id = file->id;
	question->handle = file->handle;
	question->place = opening_place(file, type);
	for (size_t use = 0; use < READER_USES; use++)
		if (delivery->uses[use]) {
			question->recipients[use] = file->readers[use].worker;
			file->readers[use].expecting = true;
		}

	struct file_sighting sighting = file->sighting;
	sighting.path = NULL;
	buffer_add(&question->body, &sighting, sizeof(sighting));
	question_add_string(question, file->sighting.path);
}

static void on_debug_files(struct question *question, int result, struct cursor answer)
{
	struct opened_file *file = delivered_file((struct delivery *)question);
	if (!file)
		return;
	end_waiting(question->inspector, &file->readers[FOR_NAMES], 0);
	question_free(question);
}

/* `extra_dir` may be NULL. */
static void find_debug_files(struct inspector *inspector, struct opened_file *file,
			     const char *build_id, const char *link, const char *extra_dir)
{
	struct delivery *delivery = NEW_QUESTION(struct delivery, inspector);
	struct question *question = &delivery->question;
	delivery->uses[FOR_NAMES] = true;
	begin_delivery(delivery, file, REQUEST_OPEN_DEBUG_FILES, on_debug_files);
	buffer_add(&question->body, &file->owner, sizeof(file->owner));
	question_add_string(question, build_id);
	question_add_string(question, link);
	buffer_add(&question->body, inspector->debug_dirs.items, inspector->debug_dirs.count);
	if (extra_dir)
		question_add_string(question, extra_dir);
	worker_ask(&inspector->workers[WORKER_SLOW_OPENER], question);
}

void opened_file_find_debug_files(struct inspector *inspector, struct opened_file *file)
{
	if (file->build_id && (*file->build_id || *file->debuglink))
		find_debug_files(inspector, file, file->build_id, file->debuglink, NULL);
	else
		end_waiting(inspector, &file->readers[FOR_NAMES], 0);
}

void opened_file_find_shared_file(struct inspector *inspector, struct opened_file *file,
				  const char *build_id, const char *path)
{
	AUTO_FREE char *fetched =
		inspector->fetch ? inspector->fetch(build_id, inspector->fetch_context) : NULL;
	/* Debian records the whole path and Fedora a relative one, to one place in the tree. */
	const char *in_tree = strstr(path, SHARED_DEBUG_DIR);
	find_debug_files(inspector, file, build_id, in_tree ? in_tree : text_basename(path),
			 fetched);
}

static answered_fn on_opened;

static void ask_opener(struct delivery *delivery, struct opened_file *file, enum request_type type)
{
	struct worker *workers = delivery->question.inspector->workers;
	begin_delivery(delivery, file, type, on_opened);
	worker_ask(&workers[is_slow(file) ? WORKER_SLOW_OPENER : WORKER_OPENER],
		   &delivery->question);
}

static void on_opened(struct question *question, int result, struct cursor answer)
{
	struct delivery *delivery = (struct delivery *)question;
	struct inspector *inspector = question->inspector;
	struct opened_file *file = delivered_file(delivery);
	if (!file)
		return;
	if (result < 0 && result != -ESTALE && question->type == REQUEST_OPEN_MAPPED) {
		delivery->first_failure = result;
		ask_opener(delivery, file, REQUEST_OPEN_BY_PATH);
		return;
	}
	if (result == -ENOENT && delivery->first_failure == RESULT_HUNG)
		result = RESULT_HUNG;

	cursor_copy(&answer, &file->owner, sizeof(file->owner));
	if (delivery->uses[FOR_RULES])
		end_waiting(inspector, &file->readers[FOR_RULES], result);
	if (delivery->uses[FOR_NAMES] && result < 0)
		end_waiting(inspector, &file->readers[FOR_NAMES], result);
	else if (delivery->uses[FOR_NAMES])
		opened_file_find_debug_files(inspector, file);
	question_free(question);
}

static void deliver(struct inspector *inspector, struct opened_file *file, bool rules, bool names)
{
	struct delivery *delivery = NEW_QUESTION(struct delivery, inspector);
	delivery->uses[FOR_RULES] = rules;
	delivery->uses[FOR_NAMES] = names;
	enum request_type type = file->sighting.pid ? REQUEST_OPEN_MAPPED : REQUEST_OPEN_BY_PATH;
	ask_opener(delivery, file, file->id == FILE_ID_VDSO ? REQUEST_OPEN_VDSO : type);
}

struct opened_file *opened_file_new(struct inspector *inspector, uint64_t id,
				    const struct file_sighting *sighting)
{
	struct opened_file *file = NEW(struct opened_file);
	file->id = id;
	file->handle = ++inspector->last_handle;
	if (sighting)
		file->sighting = *sighting;
	file->sighting.path = xstrdup(file->sighting.path ? file->sighting.path : "");
	for (size_t use = 0; use < READER_USES; use++) {
		struct file_reader *reader = &file->readers[use];
		reader->worker =
			&inspector->workers[(is_slow(file) ? WORKER_SLOW_RULES : WORKER_RULES) +
					    use];
		reader->worker->files++;
		STAILQ_INIT(&reader->waiting);
	}

	struct file_table *table = &inspector->files;
	hash_insert(&table->by_id, hash_pair(id, 0), table->files.count);
	vector_push(&table->files, file);
	deliver(inspector, file, true, true);
	return file;
}

static void opened_file_free(struct opened_file *file)
{
	for (size_t use = 0; use < READER_USES; use++)
		question_queue_release(&file->readers[use].waiting);
	free((char *)file->sighting.path);
	free(file->build_id);
	free(file->debuglink);
	free(file);
}

void opened_file_close(struct inspector *inspector, struct opened_file *file)
{
	struct file_table *table = &inspector->files;
	uint32_t place = place_in_table(table, file->id);
	hash_remove(&table->by_id, hash_pair(file->id, 0), place);
	struct opened_file *last = table->files.items[--table->files.count];
	if (last != file) {
		hash_remove(&table->by_id, hash_pair(last->id, 0), table->files.count);
		hash_insert(&table->by_id, hash_pair(last->id, 0), place);
		table->files.items[place] = last;
	}

	for (struct file_reader *reader = file->readers; reader < file->readers + READER_USES;
	     reader++) {
		end_waiting(inspector, reader, -EBADF);
		close_in_reader(inspector, reader->worker, file->handle);
		reader->worker->files--;
	}
	opened_file_free(file);
}

void file_table_release(struct file_table *table)
{
	vector_for_each (file, &table->files)
		opened_file_free(*file);
	free(table->files.items);
	hash_table_release(&table->by_id);
}

void opened_file_ask(struct question *question, struct file_errand *errand)
{
	struct opened_file *file = opened_file_find(question->inspector, errand->file_id);
	if (!file) {
		crew_fail(&question->inspector->crew, question, -EBADF);
		return;
	}
	struct file_reader *reader = &file->readers[errand->use];
	question->handle = file->handle;
	question->place = device_place(file);
	errand->delivery = reader->deliveries;
	if (reader->expecting)
		STAILQ_INSERT_TAIL(&reader->waiting, question, link);
	else
		worker_ask(reader->worker, question);
}

bool opened_file_redeliver(struct question *question, struct file_errand *errand)
{
	struct inspector *inspector = question->inspector;
	struct opened_file *file = opened_file_find(inspector, errand->file_id);
	if (!file || errand->redeliveries++ >= MOST_REDELIVERIES)
		return false;

	/* One delivery serves all the questions that were on their way when the reader lost it. */
	struct file_reader *reader = &file->readers[errand->use];
	if (errand->delivery == reader->deliveries && !reader->expecting) {
		reader->deliveries++;
		inspector->files.reopened++;
		deliver(inspector, file, errand->use == FOR_RULES, errand->use == FOR_NAMES);
	}
	opened_file_ask(question, errand);
	return true;
}
