/* What the daemon has been told to do, by its configuration and its flags. */
#pragma once

#include "history/history.h"
#include "pipeline/governor.h"
#include "profile/select.h"
#include "service/config_file.h"

#define DEFAULT_OUTPUT_DIR "/var/lib/flamed"

struct settings {
	unsigned hz;
	double max_cpu_percent; /* of one CPU; 0 for what suits the host and the rate */
	uint64_t interval_ns, resolution_ns;
	const char *output_dir;
	const char *socket; /* NULL for the default */
	const char *socket_group; /* NULL for the default, which need not exist */
	unsigned exports; /* a bit for each enum body_format */
	struct history_limits limits;

	struct selection selection;
	struct selection signpost_units;
	const char *cpus;
	bool source_lines, interpreter_frames, allow_unsafe_kernel;
	VECTOR(const char *) debug_dirs;

	struct config_lines lines; /* owns the strings that did not come from flags */
};

struct settings *settings_new(void);
void settings_free(struct settings *settings);
DEFINE_AUTO_PTR(settings);

/* What sampling may spend, by `max-cpu` and `max-memory`. */
struct budget settings_budget(const struct settings *settings);

/* Whether a pipeline made for `a` serves for `b`. */
bool settings_sample_alike(const struct settings *a, const struct settings *b);

/* Whether both are NULL, or both the same text. */
bool setting_equal(const char *a, const char *b);
