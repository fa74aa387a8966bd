#include "pipeline/files.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

/* An open file keeps its file system mounted, but opening it again means reading it again. */
#define CLOSE_AFTER_EXIT_NS (2 * NS_PER_SECOND)
#define CLOSE_ANYWAY_NS (300 * NS_PER_SECOND)
#define FORGET_NS (900 * NS_PER_SECOND)
#define FORGET_IF_CROWDED_NS (10 * NS_PER_SECOND)
#define MAX_OPEN 400
#define MAX_KNOWN 4096

/* The wait before another try doubles from the first to the last of these. */
#define FIRST_RETRY_NS (5 * NS_PER_MS)
#define LAST_RETRY_DOUBLINGS 14
/* From this many failures on, BPF is told to stop at the file rather than send the stack. */
#define FAILURES_TO_REFUSE 6

struct rules_question {
	struct file *file;
	uint64_t block;
};

static struct file *add_file(struct files *files, uint64_t id)
{
	struct file *file = keyed_add(&files->table, id, sizeof(*file));
	file->files = files;
	return file;
}

void files_init(struct files *files, const struct sources *sources, uint64_t rule_rows)
{
	*files = (struct files){ .sources = sources };
	rule_store_init(&files->rules, sampler_rule_cache(sources->sampler), rule_rows);
	add_file(files, FILE_ID_VDSO)->path = xstrdup("[vdso]");
}

static void release_file(struct file *file)
{
	free(file->path);
	free(file->build_id);
	u64_vector_release(&file->asked_blocks);
	u64_vector_release(&file->refused_blocks);
}

void files_release(struct files *files)
{
	vector_for_each (file, &files->table)
		release_file(*file);
	keyed_table_release(&files->table);
	rule_store_release(&files->rules);
}

static void expect_announcement(const struct file *file)
{
	announced_forget(sampler_shared(file->files->sources->sampler)->announced_files, file->id);
}

static void close_file(struct file *file)
{
	inspector_close(file->files->sources->inspector, file->id);
	file->open = file->is_leaving = false;
	file->resident_pid = 0;
	file->files->open_count--;
	/* So that BPF wakes us when the file is next used. */
	expect_announcement(file);
}

static void note_failure(struct file *file, int result)
{
	log_debug("cannot read %s: %s", file->path, strerror(-result));
	file->files->failed++;
	file->failures++;
	unsigned doublings =
		file->failures < LAST_RETRY_DOUBLINGS ? file->failures : LAST_RETRY_DOUBLINGS;
	file->retry_ns = clock_monotonic_ns() + (FIRST_RETRY_NS << doublings);
	if (result == -EBADMSG) {
		file->failures += FAILURES_TO_REFUSE;
		file->retry_ns = UINT64_MAX;
	}
}

static void on_opened(int result, const struct file_facts *facts, void *context)
{
	struct file *file = context;
	const struct sources *sources = file->files->sources;
	file->opening = false;
	file->files->answers++;
	sources_wake(sources);

	if (result == -ENOEXEC) {
		file->not_elf = true;
	} else if (result < 0) {
		note_failure(file, result);
		/* It may be found by another path, or through a process that is still there. */
		expect_announcement(file);
		if (file->failures == 1 && file->sighting.pid != file->asked_pid)
			file->retry_ns = 0;
	} else {
		file->open = true;
		file->opened_ns = clock_monotonic_ns();
		file->retry_ns = 0;
		file->files->open_count++;
		file->files->opened++;
		if (!file->build_id) {
			file->build_id = xstrdup(facts->build_id);
			cpython_add_build(sources->python, file->id, file->path, &facts->python);
		}
	}
}

enum file_access file_access(struct file *file, uint64_t sample_ns)
{
	if (file->opening)
		return FILE_WAIT;
	if (file->not_elf || sample_ns <= file->retry_ns)
		return FILE_UNAVAILABLE;
	/* After a failure it is closed once its other questions have ended. */
	if (file->open)
		return file->retry_ns ? FILE_WAIT : FILE_READY;

	file->opening = true;
	file->asked_pid = file->sighting.pid;
	file->sighting.path = file->path;
	inspector_open(file->files->sources->inspector, file->id, &file->sighting, on_opened, file);
	return FILE_WAIT;
}

void file_answered(struct file *file, int result)
{
	file->questions--;
	file->files->answers++;
	if (result < 0 && !file->retry_ns)
		note_failure(file, result);
	if ((file->retry_ns || file->is_leaving) && !file->questions)
		close_file(file);
	sources_wake(file->files->sources);
}

void files_announce(struct files *files, const struct file_record *record, size_t size)
{
	struct file *file = files_find(files, record->file_id);
	if (!file)
		file = add_file(files, record->file_id);
	free(file->path);
	file->path = record_path((const char *)(record + 1), size - sizeof(*record));
	file->sighting.identity = record->identity;
	file->sighting.filesystem = record->filesystem;
	file->used_ns = record->header.time_ns;
}

void files_see(struct files *files, const struct raw_sample *sample,
	       const struct jit_process *process)
{
	vector_for_each (mapping, &sample->mappings) {
		struct file *file = files_find(files, mapping->file_id);
		if (!file) {
			announced_forget(sampler_shared(files->sources->sampler)->announced_files,
					 mapping->file_id);
			continue;
		}
		file->used_ns = sample->head.header.time_ns;
		file->is_leaving = false;
		file->sighting.pid = (pid_t)sample->head.pid;
		file->sighting.tid = (pid_t)sample->head.tid;
		file->sighting.start = mapping->start;
		file->sighting.end = mapping->end;
		file->sighting.mount_namespace = process->mount_namespace;
		if (file->used_ns > process->start_ns + CLOSE_AFTER_EXIT_NS)
			file->resident_pid = file->sighting.pid;
		file_access(file, file->used_ns);
	}
}

static void store_one_rule(struct file *file, uint64_t block, enum unwind_kind kind)
{
	struct unwind_row row = { .rule.kind = kind };
	rule_store_add(&file->files->rules, file->id, block, &row, 1);
}

static uint64_t *find_block(const struct u64_vector *blocks, uint64_t block)
{
	vector_for_each (each, blocks)
		if (*each == block)
			return each;
	return NULL;
}

static void on_rules(int result, const struct unwind_row *rows, size_t count, void *context)
{
	AUTO_FREE struct rules_question *question = context;
	struct file *file = question->file;
	struct u64_vector *asked = &file->asked_blocks;
	uint64_t *place = find_block(asked, question->block);
	*place = asked->items[--asked->count];

	if (result == 0)
		rule_store_add(&file->files->rules, file->id, question->block, rows, count);
	file_answered(file, result);
}

enum file_access files_load_rules(struct files *files, uint64_t id, uint64_t block,
				  uint64_t sample_ns)
{
	struct file *file = files_find(files, id);
	if (!file)
		return FILE_UNAVAILABLE;
	/* Such as a JIT compiler's shared memory. */
	if (file->not_elf) {
		store_one_rule(file, block, UNWIND_NO_CFI);
		return FILE_READY;
	}

	enum file_access access = file_access(file, sample_ns);
	if (access == FILE_UNAVAILABLE && file->failures >= FAILURES_TO_REFUSE) {
		store_one_rule(file, block, UNWIND_UNREADABLE);
		if (!find_block(&file->refused_blocks, block))
			vector_push(&file->refused_blocks, block);
	}
	if (access != FILE_READY)
		return access;

	if (!find_block(&file->asked_blocks, block)) {
		vector_push(&file->asked_blocks, block);
		file->questions++;
		struct rules_question question = { file, block };
		inspector_rules(files->sources->inspector, id, block, on_rules,
				xmemdup(&question, sizeof(question)));
	}
	return FILE_WAIT;
}

static void stop_refusing(struct file *file)
{
	vector_for_each (block, &file->refused_blocks)
		rule_store_remove(&file->files->rules, file->id, *block);
	u64_vector_release(&file->refused_blocks);
}

static bool has_ended(pid_t pid)
{
	return !pid || (kill(pid, 0) < 0 && errno == ESRCH);
}

static bool process_has_ended(const struct file *file)
{
	return has_ended(file->resident_pid) &&
	       (file->resident_pid == file->sighting.pid || has_ended(file->sighting.pid));
}

bool file_is_abandoned(const struct file *file, uint64_t now_ns)
{
	return (int64_t)(now_ns - file->used_ns) > CLOSE_AFTER_EXIT_NS / 2 &&
	       (file->files->open_count > MAX_OPEN || process_has_ended(file));
}

static bool should_close(const struct file *file, int64_t idle_ns)
{
	if (idle_ns < CLOSE_AFTER_EXIT_NS)
		return false;
	return idle_ns > CLOSE_ANYWAY_NS || file->files->open_count > MAX_OPEN ||
	       process_has_ended(file);
}

bool files_sweep(struct files *files, uint64_t now_ns)
{
	bool some_are_leaving = false;
	for (size_t place = files->table.count; place-- > 0;) {
		struct file *file = files->table.items[place];
		int64_t idle_ns = (int64_t)(now_ns - file->used_ns);
		if (now_ns > file->retry_ns)
			stop_refusing(file);
		if (file->opening || file->questions || file->id == FILE_ID_VDSO)
			continue;

		file->is_leaving = file->open && should_close(file, idle_ns);
		if (file->is_leaving && !file->names_put_off)
			close_file(file);
		some_are_leaving |= file->is_leaving;
		if (file->open ||
		    idle_ns < (files->table.count > MAX_KNOWN ? FORGET_IF_CROWDED_NS : FORGET_NS))
			continue;
		expect_announcement(file);
		stop_refusing(file);
		cpython_remove_build(files->sources->python, file->id);
		release_file(file);
		keyed_remove_at(&files->table, place);
		files->forgotten++;
	}
	return some_are_leaving;
}

void files_report(const struct files *files, gauge_fn *gauge, void *context)
{
	const struct rule_store *rules = &files->rules;
	uint64_t capacity = rules->cache->lifetime;
	uint64_t held = rules->rows_loaded < capacity ? rules->rows_loaded : capacity;

	gauge("files.known", files->table.count, context);
	gauge("files.known_cap", MAX_KNOWN, context);
	gauge("files.forgotten", files->forgotten, context);
	gauge("files.open", files->open_count, context);
	gauge("files.open_cap", MAX_OPEN, context);
	gauge("files.opened", files->opened, context);
	gauge("files.failed", files->failed, context);
	gauge("rules.blocks_loaded", rules->blocks_loaded, context);
	gauge("rules.blocks_displaced", rules->blocks_displaced, context);
	gauge("rules.rows", held, context);
	gauge("rules.rows_cap", capacity, context);
	gauge("rules.rows_evicted", rules->rows_loaded - held, context);
	gauge("rules.distinct", rules->rule_count, context);
	gauge("rules.distinct_cap", RULE_CACHE_RULES, context);
	gauge("rules.resets", rules->resets, context);
}
