#include "service/settings.h"

#include "base/clock.h"
#include "base/text.h"
#include "service/protocol.h"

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
			    .keep_free_percent = 15 },
	};
	return settings;
}

void settings_free(struct settings *settings)
{
	if (!settings)
		return;
	selection_release(&settings->selection);
	free(settings->debug_dirs.items);
	config_lines_release(&settings->lines);
	free(settings);
}

bool setting_equal(const char *a, const char *b)
{
	return a && b ? text_equal(a, b) : a == b;
}

bool settings_sample_alike(const struct settings *a, const struct settings *b)
{
	/* The rate at which it was made decides the size of its ring. */
	bool alike = b->hz <= a->hz && setting_equal(a->cpus, b->cpus) &&
		     a->source_lines == b->source_lines &&
		     a->interpreter_frames == b->interpreter_frames &&
		     a->debug_dirs.count == b->debug_dirs.count &&
		     a->selection.terms.count == b->selection.terms.count;
	for (size_t i = 0; alike && i < a->debug_dirs.count; i++)
		alike = text_equal(a->debug_dirs.items[i], b->debug_dirs.items[i]);
	for (size_t i = 0; alike && i < a->selection.terms.count; i++)
		alike = text_equal(a->selection.terms.items[i].key,
				   b->selection.terms.items[i].key) &&
			text_equal(a->selection.terms.items[i].pattern,
				   b->selection.terms.items[i].pattern);
	return alike;
}
