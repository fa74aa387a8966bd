#include "cli/daemon_settings.h"

#include <errno.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/cpus.h"
#include "cli/select_options.h"
#include "cli/settings_file.h"
#include "pipeline/pipeline.h"
#include "service/access.h"
#include "service/client.h"
#include "service/protocol.h"

/* A whole number, with or without its unit. */
static int set_number(unsigned *field, const char *value, const char *unit, uint64_t minimum,
		      uint64_t maximum, struct error *error)
{
	size_t digits = strspn(value, "0123456789");
	bool has_unit =
		digits && strcasecmp(value + digits + strspn(value + digits, " "), unit) == 0;
	AUTO_FREE char *bare = xstrndup(value, has_unit ? digits : strlen(value));
	uint64_t number;
	int r = parse_unsigned(bare, minimum, maximum, &number, error);
	if (r == 0)
		*field = number;
	return r;
}

static int set_frequency(void *field, const char *value, struct error *error)
{
	return set_number(field, value, "Hz", 1, RECORDING_MAX_HZ, error);
}

static int set_percent(void *field, const char *value, struct error *error)
{
	return set_number(field, value, "%", 0, 99, error);
}

static int set_seconds_up_to(uint64_t *field, const char *value, int64_t most_seconds,
			     struct error *error)
{
	int r = parse_duration(value, field, error);
	if (r == 0 && (*field < NS_PER_SECOND || *field > (uint64_t)most_seconds * NS_PER_SECOND))
		return error_set(error, -EINVAL, "'%s' is not between 1 s and %s", value,
				 time_span_text(most_seconds * NS_PER_SECOND).text);
	return r;
}

static int set_interval(void *field, const char *value, struct error *error)
{
	return set_seconds_up_to(field, value, 86400, error);
}

static int set_resolution(void *field, const char *value, struct error *error)
{
	return set_seconds_up_to(field, value, 10, error);
}

static int set_size(void *field, const char *value, struct error *error)
{
	uint64_t bytes;
	int r = parse_size(value, &bytes, error);
	if (r < 0)
		return r;
	if (bytes < 64 << 10 || bytes > UINT64_C(1) << 50)
		return error_set(error, -EINVAL, "'%s' is not between 64 KiB and 1024 TiB", value);
	*(uint64_t *)field = bytes;
	return 0;
}

static int set_max_memory(void *field, const char *value, struct error *error)
{
	int r = set_size(field, value, error);
	if (r == 0 && *(uint64_t *)field < LEAST_MAX_MEMORY)
		return error_set(error, -EINVAL, "'%s' is less than the %d MiB that flamed needs",
				 value, (int)(LEAST_MAX_MEMORY >> 20));
	return r;
}

/* A bare number is refused: 0.5 could mean half a CPU, or half a percent. */
static int set_max_cpu(void *field, const char *value, struct error *error)
{
	if (strcasecmp(value, "auto") == 0) {
		*(double *)field = 0;
		return 0;
	}
	char *unit;
	double percent = strtod(value, &unit);
	if (unit == value || unit != value + strspn(value, "0123456789.") ||
	    !text_equal(unit + strspn(unit, " "), "%"))
		return error_set(error, -EINVAL,
				 "'%s' is neither auto nor a share of one CPU such as 5%% or 0.5%%",
				 value);
	if (percent < 0.01 || percent > 100000)
		return error_set(error, -EINVAL, "'%s' is not between 0.01%% and 100000%%", value);
	*(double *)field = percent;
	return 0;
}

static int set_exports(void *field, const char *value, struct error *error)
{
	unsigned formats = 0;
	AUTO_FREE char *list = xstrdup(value);
	for (char *rest = list; rest;) {
		const char *name = strsep(&rest, ", ");
		unsigned format = 0;
		while (format < BODY_SEGMENT && strcasecmp(name, body_format_names[format]) != 0)
			format++;
		if (format < BODY_SEGMENT)
			formats |= 1U << format;
		else if (*name && strcasecmp(value, "none") != 0)
			return error_set(error, -EINVAL, "'%s' is not folded, svg, pprof or none",
					 name);
	}
	*(unsigned *)field = formats;
	return 0;
}

static int set_group(void *field, const char *value, struct error *error)
{
	struct access access;
	int r = access_for_group(value, &access, error);
	return r < 0 ? r : option_text(field, value, error);
}

static int set_cpus(void *field, const char *value, struct error *error)
{
	struct cpus cpus;
	int r = cpus_choose(CPUS_DIRECTORY, value, &cpus, error);
	return r < 0 ? r : option_text(field, value, error);
}

static int add_signpost_units(void *field, const char *value, struct error *error)
{
	AUTO_FREE char *list = xstrdup(value);
	if (!value[strspn(value, ", \t")])
		return error_set(error, -EINVAL, "no unit is named");
	for (char *rest = list, *unit; (unit = strsep(&rest, ", \t"));)
		if (*unit)
			selection_add(field, LABEL_UNIT, unit);
	return 0;
}

static int add_debug_dir(void *target, const char *value, struct error *error)
{
	struct settings *settings = target;
	vector_push(&settings->debug_dirs, value);
	return 0;
}

#define FIELD(name) offsetof(struct settings, name)

const struct option_spec setting_specs[] = {
	{ "frequency", 'F', "HZ", "samples a second on each CPU (99)", set_frequency, FIELD(hz) },
	{ "interval", 0, "TIME", "how often to save and export (60s)", set_interval,
	  FIELD(interval_ns) },
	{ "resolution", 0, "TIME", "the longest slot in the history, 1s to 10s (10s)",
	  set_resolution, FIELD(resolution_ns) },
	{ "output-dir", 0, "DIR", "for the history and exports (" DEFAULT_OUTPUT_DIR ")",
	  option_path, FIELD(output_dir) },
	{ "socket", 0, "PATH", "the control socket (" DEFAULT_SOCKET ")", option_path,
	  FIELD(socket) },
	{ "socket-group", 0, "GROUP", "who may use it, besides root (" DEFAULT_SOCKET_GROUP ")",
	  set_group, FIELD(socket_group) },
	{ "max-age", 0, "TIME", "how long to keep the history (7d)", option_duration,
	  FIELD(limits.max_age_ns) },
	{ "max-size", 0, "SIZE", "of the history and exports together (1GiB)", set_size,
	  FIELD(limits.max_bytes) },
	{ "keep-free", 0, "PERCENT", "of the disk, never to grow into (15)", set_percent,
	  FIELD(limits.keep_free_percent) },
	{ "max-cpu", 0, "PERCENT", "of one CPU, as in 2%; past it, fewer stacks are taken (auto)",
	  set_max_cpu, FIELD(max_cpu_percent) },
	{ "max-memory", 0, "SIZE", "for sampling and saving, from 64MiB (512MiB)", set_max_memory,
	  FIELD(limits.max_memory) },
	{ "exports", 0, "FORMATS", "files for each interval, or none (folded,svg,pprof)",
	  set_exports, FIELD(exports) },
	{ "keep-exports", 0, "TIME", "how long to keep those (1h)", option_duration,
	  FIELD(limits.keep_exports_ns) },
	{ "cpus", 0, "LIST", "as in 0-3,8 (all but isolated and nohz_full CPUs)", set_cpus,
	  FIELD(cpus) },
	{ "source-lines", 0, NULL, "find lines and inlined frames for native code", option_flag,
	  FIELD(source_lines) },
	{ "interpreter-frames", 0, NULL, "keep CPython's own frames between Python frames",
	  option_flag, FIELD(interpreter_frames) },
	{ "signposts", 0, "UNIT", "time this unit's signposts (repeatable)", add_signpost_units,
	  FIELD(signpost_units) },
	{ "debug-dir", 0, "DIR", "look here too for debug files (repeatable)", add_debug_dir, 0 },
	{ "allow-unsafe-kernel", 0, NULL, "run on a kernel that sampling can lock up", option_flag,
	  FIELD(allow_unsafe_kernel) },
	{},
};

int settings_apply_lines(struct settings *settings, struct error *error)
{
	const struct option_group groups[] = {
		{ "Settings", setting_specs, settings },
		{ "SELECT", select_option_specs, &settings->selection },
		{},
	};
	return options_apply_lines("daemon", groups, &settings->lines, error);
}
