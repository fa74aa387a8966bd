#include "sandbox/inspector.h"

#include <sys/sysmacros.h>

#include "sandbox/inspector_state.h"
#include "sandbox/opened_file.h"

static const struct worker_kind kinds[WORKER_COUNT] = {
	[WORKER_OPENER] = { "opener", .limits = { 10, 2 } },
	[WORKER_RULES] = { "reader", .reader = true, .limits = { 10, 10 } },
	[WORKER_NAMES] = { "reader", .reader = true, .limits = { 20, 10 } },
	[WORKER_SLOW_OPENER] = { "opener", .retires = true, .limits = { 10, 2 } },
	[WORKER_SLOW_RULES] = { "reader", .reader = true, .retires = true, .limits = { 10, 2 } },
	[WORKER_SLOW_NAMES] = { "reader", .reader = true, .retires = true, .limits = { 20, 2 } },
	[WORKER_TEXT] = { "text-reader", .reader = true, .limits = { 30, 2 } },
	[WORKER_LISTER] = { "opener", .retires = true, .limits = { 10, 2 } },
	[WORKER_PROBER] = { "prober", .reader = true, .limits = { 30, 20 } },
};

struct file_identity file_identity_of(const struct stat *status)
{
	return (struct file_identity){
		.inode = status->st_ino,
		.size = status->st_size,
		.mtime_seconds = status->st_mtim.tv_sec,
		.mtime_ns = status->st_mtim.tv_nsec,
		.ctime_seconds = status->st_ctim.tv_sec,
		.ctime_ns = status->st_ctim.tv_nsec,
		.device = major(status->st_dev) << 20 | minor(status->st_dev),
	};
}

/* The children leave our working directory. */
static void add_debug_dir(struct buffer *dirs, const char *dir)
{
	AUTO_FREE char *here = dir[0] == '/' ? NULL : getcwd(NULL, 0);
	buffer_printf(dirs, "%s/%s", here ? here : "", dir);
	buffer_add(dirs, "", 1);
}

int inspector_new(sd_event *loop, const struct inspector_options *options, struct inspector **out,
		  struct error *error)
{
	struct inspector *inspector = NEW(struct inspector);
	inspector->source_lines = options->source_lines;
	inspector->fetch = options->fetch;
	inspector->fetch_context = options->fetch_context;
	for (const char *const *dir = options->debug_dirs; dir && *dir; dir++)
		add_debug_dir(&inspector->debug_dirs, *dir);
	for (size_t i = 0; i < WORKER_COUNT; i++)
		worker_init(&inspector->workers[i], &inspector->crew, &kinds[i]);

	/* The first sample needs these at once. The others start when they are asked. */
	int r = crew_init(&inspector->crew, loop);
	inspector->crew.max_memory = options->max_memory;
	for (size_t i = WORKER_OPENER; i <= WORKER_NAMES && r >= 0; i++)
		r = worker_start(&inspector->workers[i]);
	if (r < 0) {
		inspector_free(inspector);
		return error_set(error, r, "cannot start the sandbox from /proc/self/exe: %s",
				 strerror(-r));
	}
	*out = inspector;
	return 0;
}

void inspector_free(struct inspector *inspector)
{
	if (!inspector)
		return;
	for (size_t i = 0; i < WORKER_COUNT; i++)
		worker_release(&inspector->workers[i]);
	file_table_release(&inspector->files);
	crew_release(&inspector->crew);
	buffer_release(&inspector->debug_dirs);
	free(inspector);
}

uint64_t inspector_cpu_ns(const struct inspector *inspector)
{
	uint64_t cpu_ns = inspector->crew.ended_cpu_ns;
	for (size_t i = 0; i < WORKER_COUNT; i++)
		cpu_ns += child_cpu_ns(&inspector->workers[i].child);
	return cpu_ns;
}

void inspector_report(const struct inspector *inspector,
		      void (*gauge)(const char *name, uint64_t value, void *context), void *context)
{
	const struct crew *crew = &inspector->crew;
	uint64_t processes = 0;
	for (size_t i = 0; i < WORKER_COUNT; i++)
		processes += inspector->workers[i].child.pid != 0;
	gauge("sandbox.processes", processes, context);
	gauge("sandbox.cpu_ns", inspector_cpu_ns(inspector), context);
	gauge("sandbox.crashes", crew->crashes, context);
	gauge("sandbox.kills", crew->kills, context);
	gauge("sandbox.hangs", crew->stalls, context);
	gauge("sandbox.overruns", crew->overruns, context);
	gauge("sandbox.abandoned", crew->abandoned_count, context);
	gauge("sandbox.files_open", inspector->files.files.count, context);
	gauge("sandbox.files_opened", inspector->files.opened, context);
	gauge("sandbox.files_failed", inspector->files.failed, context);
	gauge("sandbox.files_reopened", inspector->files.reopened, context);
	gauge("sandbox.files_harmful", inspector->files.harmful_count, context);
}
