#include "capture/cpu_times.h"

#include <ctype.h>

#include "base/text.h"
#include "capture/cpus.h"

enum column { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };

void cpu_times_release(struct cpu_times *times)
{
	free(times->cpus.items);
}

/* The kernel times idleness exactly, but only samples the busy columns at its tick. */
static bool parse_line(const char *line, unsigned *cpu, uint64_t *unused_ticks)
{
	if (!isdigit((unsigned char)line[strlen("cpu")]))
		return false;
	char *next;
	unsigned long number = strtoul(line + strlen("cpu"), &next, 10);
	uint64_t columns[COLUMNS] = {};
	for (size_t i = 0; i < COLUMNS && *next == ' '; i++)
		columns[i] = strtoull(next, &next, 10);
	*cpu = number;
	*unused_ticks = columns[IDLE] + columns[IOWAIT] + columns[STEAL];
	return number < CPUS_MAX;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
	return value < least ? least : value > most ? most : value;
}

void cpu_times_advance(struct cpu_times *times, const char *stat, uint64_t now_ns, uint64_t tick_ns,
		       void (*take)(unsigned cpu, uint64_t busy_ns, void *context), void *context)
{
	for (const char *line = stat; text_starts_with(line, "cpu");) {
		unsigned cpu;
		uint64_t ticks;
		bool parsed = parse_line(line, &cpu, &ticks);
		line += strcspn(line, "\n");
		line += *line == '\n';
		if (!parsed)
			continue;
		while (times->cpus.count <= cpu)
			vector_push(&times->cpus, {});

		struct cpu_time *time = &times->cpus.items[cpu];
		struct cpu_time now = { now_ns, ticks * tick_ns };
		if (time->read_ns && time->read_ns == times->read_ns) {
			/* What rounding to ticks puts out of range counts next time, so sums hold.
			 */
			int64_t elapsed_ns = (int64_t)(now_ns - time->read_ns);
			int64_t busy_ns = elapsed_ns - (int64_t)(now.unused_ns - time->unused_ns) +
					  time->carried_ns;
			int64_t possible_ns = clamp(busy_ns, 0, elapsed_ns);
			now.carried_ns = clamp(busy_ns - possible_ns, -2 * (int64_t)tick_ns,
					       2 * (int64_t)tick_ns);
			take(cpu, possible_ns, context);
		}
		*time = now;
	}
	times->read_ns = now_ns;
}
