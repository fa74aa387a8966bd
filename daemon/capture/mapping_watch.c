#include "capture/mapping_watch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>

#include "base/alloc.h"
#include "capture/sampler.h"

#define PAGES_FOR_A_CPU 8

struct mapping_watch {
	struct perf_buffer *buffer;
	void (*take)(const struct mapping_news *news, void *context);
	void *context;
	bool lost;
};

/* The starts of two of perf's records. */
struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode;
};

struct fork_record {
	struct perf_event_header header;
	uint32_t pid, parent, tid;
};

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *header)
{
	struct mapping_watch *watch = context;
	const struct mmap_record *mapped = (const void *)header;
	const struct fork_record *born = (const void *)header;
	struct mapping_news news = {};
	if (header->type == PERF_RECORD_MMAP2 && mapped->inode)
		news = (struct mapping_news){ (pid_t)mapped->pid, 0,
					      mapped_inode(mapped->major, mapped->minor,
							   mapped->inode) };
	else if (header->type == PERF_RECORD_FORK && born->pid == born->tid)
		news = (struct mapping_news){ (pid_t)born->pid, (pid_t)born->parent };
	watch->lost |= header->type == PERF_RECORD_LOST;
	if (news.pid > 0)
		watch->take(&news, watch->context);
	return LIBBPF_PERF_EVENT_CONT;
}

int mapping_watch_new(struct mapping_watch **out)
{
	/* libbpf wants a map to put the events in, though no program writes to them. */
	AUTO_FD map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mappings", sizeof(int),
					sizeof(int), sampler_cpu_count(), NULL);
	if (map_fd < 0)
		return map_fd;
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.mmap = true,
		.mmap2 = true,
		.watermark = true,
		.wakeup_watermark = 1,
	};
	AUTO_PTR(mapping_watch) watch = NEW(struct mapping_watch);
	watch->buffer =
		perf_buffer__new_raw(map_fd, PAGES_FOR_A_CPU, &attributes, on_record, watch, NULL);
	if (!watch->buffer)
		return -errno;
	*out = TAKE(watch);
	return 0;
}

void mapping_watch_free(struct mapping_watch *watch)
{
	if (watch)
		perf_buffer__free(watch->buffer);
	free(watch);
}

int mapping_watch_fd(const struct mapping_watch *watch)
{
	return perf_buffer__epoll_fd(watch->buffer);
}

bool mapping_watch_drain(struct mapping_watch *watch,
			 void (*take)(const struct mapping_news *news, void *context),
			 void *context)
{
	watch->take = take;
	watch->context = context;
	watch->lost = false;
	perf_buffer__consume(watch->buffer);
	return !watch->lost;
}
