/*
 * Linked into flamed with --wrap, this makes it see FLAMED_BENCH_CPUS processors. Each real one
 * ticks for several, and its samples are dealt out among them.
 */
#include <stdlib.h>
#include <string.h>

#include "capture/events.h"

#define WRAP(name) __typeof__(name) wrap_##name __asm__("__wrap_" #name)
#define REAL(name) __typeof__(name) real_##name __asm__("__real_" #name)

WRAP(sampler_cpu_count);
REAL(sampler_cpu_count);
WRAP(sampler_new);
REAL(sampler_new);
WRAP(events_open);
REAL(events_open);

static struct sampler_options daemons_options;

static unsigned factor(void)
{
	static unsigned known;
	const char *cpus = known ? NULL : getenv("FLAMED_BENCH_CPUS");
	if (cpus)
		known = strtoul(cpus, NULL, 10) / real_sampler_cpu_count();
	return known ?: 1;
}

unsigned wrap_sampler_cpu_count(void)
{
	return real_sampler_cpu_count() * factor();
}

/* The ring is read-only. The records of one sample have one time, and so stay together. */
static void deal_record(const struct record_header *record, size_t size, void *context)
{
	static __u64 copy[8192];
	struct record_header *dealt = memcpy(copy, record, size);
	dealt->cpu = record->cpu * factor() + record->time_ns / 64 % factor();
	daemons_options.take_record(dealt, size, context);
}

int wrap_sampler_new(const struct sampler_options *options, struct sampler **out,
		     struct error *error)
{
	struct sampler_options ours = daemons_options = *options;
	ours.take_record = deal_record;
	return real_sampler_new(&ours, out, error);
}

int wrap_events_open(struct sampler *sampler, const struct cpus *cpus, uint32_t recording,
		     uint64_t period_ns, struct events **out, struct error *error)
{
	return real_events_open(sampler, cpus, recording, period_ns / factor(), out, error);
}
