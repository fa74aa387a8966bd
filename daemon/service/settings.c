#include "service/settings.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "service/protocol.h"

/* Several times what the heaviest ordinary load costs: a net, and not a target. */
#define AUTO_CPU_SHARE_AT_100_HZ 0.05
#define AUTO_LEAST_CPUS 2

struct settings *settings_new(void)
{
	struct settings *settings = NEW(struct settings);
	*settings = (struct settings){
		.hz = 99,
		.interval_ns = 60 * NS_PER_SECOND,
		.resolution_ns = 10 * NS_PER_SECOND,
		.output_dir = DEFAULT_OUTPUT_DIR,
		.exports = 1 << BODY_FOLDED | 1 << BODY_SVG | 1 << BODY_PPROF,
		.limits = { .max_age_ns = 7 * (86400 * NS_PER_SECOND),
			    .max_bytes = 1 << 30,
			    .keep_exports_ns = 3600 * NS_PER_SECOND,
			    .keep_free_percent = 15,
			    .max_memory = DEFAULT_MAX_MEMORY },
	};
	return settings;
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	selection_release(&settings->selection);
	selection_release(&settings->signpost_units);
	free(settings->debug_dirs.items);
	config_lines_release(&settings->lines);
	free(settings);
}

bool setting_equal(const char *a, const char *b)
{
	return a && b ? text_equal(a, b) : a == b;
}

struct budget settings_budget(const struct settings *settings)
{
	double cpus = fmax(AUTO_LEAST_CPUS, (double)sysconf(_SC_NPROCESSORS_ONLN));
	double usual = AUTO_CPU_SHARE_AT_100_HZ * cpus * fmax(1, settings->hz / 100.0);
	double saving_seconds = fmin(60, (double)settings->interval_ns / NS_PER_SECOND);
	struct budget budget = {};
	budget.rates[RESOURCE_CPU] =
		settings->max_cpu_percent ? settings->max_cpu_percent / 100 : usual;
	budget.rates[RESOURCE_MEMORY] =
		(double)new_stacks_within(settings->limits.max_memory) / saving_seconds;
	return budget;
}

static bool select_alike(const struct selection *a, const struct selection *b)
{
	bool alike = a->terms.count == b->terms.count;
	for (size_t i = 0; alike && i < a->terms.count; i++)
		alike = text_equal(a->terms.items[i].key, b->terms.items[i].key) &&
			text_equal(a->terms.items[i].pattern, b->terms.items[i].pattern);
	return alike;
}

bool settings_sample_alike(const struct settings *a, const struct settings *b)
{
	/* The rate at which it was made decides the size of its ring. */
	bool alike = b->hz <= a->hz && setting_equal(a->cpus, b->cpus) &&
		     a->limits.max_memory == b->limits.max_memory &&
		     a->source_lines == b->source_lines &&
		     a->interpreter_frames == b->interpreter_frames &&
		     a->debug_dirs.count == b->debug_dirs.count &&
		     select_alike(&a->selection, &b->selection) &&
		     select_alike(&a->signpost_units, &b->signpost_units);
	for (size_t i = 0; alike && i < a->debug_dirs.count; i++)
		alike = text_equal(a->debug_dirs.items[i], b->debug_dirs.items[i]);
	return alike;
}
