#include "service/own_cost.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define PROCESSES_MAX 256

static char *read_proc(uint32_t pid, const char *name, struct buffer *text)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task/%u/%s", pid, pid, name);
	text->count = 0;
	buffer_read_file(text, AT_FDCWD, path, 1 << 16);
	return buffer_text(text);
}

static void add_process(uint32_t pid, struct own_cost *cost, struct id_vector *family)
{
	AUTO(buffer) text = {};
	clockid_t clock;
	struct timespec used;
	if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return;
	cost->cpu_ns += used.tv_sec * NS_PER_SECOND + used.tv_nsec;
	cost->processes++;

	char *next = read_proc(pid, "statm", &text);
	uint64_t resident = strtoull(next + strcspn(next, " "), &next, 10) * getpagesize();
	uint64_t shared = strtoull(next, NULL, 10) * getpagesize();
	cost->private_bytes += resident - shared;
	if (shared > cost->shared_bytes)
		cost->shared_bytes = shared;

	next = read_proc(pid, "children", &text);
	for (uint32_t child; family->count < PROCESSES_MAX && (child = strtoul(next, &next, 10));)
		vector_push(family, child);
}

struct own_cost own_cost_measure(void)
{
	struct own_cost cost = {};
	struct rusage ended;
	if (getrusage(RUSAGE_CHILDREN, &ended) == 0)
		cost.cpu_ns = (ended.ru_utime.tv_sec + ended.ru_stime.tv_sec) * NS_PER_SECOND +
			      (ended.ru_utime.tv_usec + ended.ru_stime.tv_usec) * NS_PER_US;

	AUTO(id_vector) family = {};
	vector_push(&family, getpid());
	for (size_t i = 0; i < family.count; i++)
		add_process(family.items[i], &cost, &family);
	return cost;
}
