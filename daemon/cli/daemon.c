#include "service/daemon.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "cli/daemon_settings.h"
#include "cli/select_options.h"
#include "service/client.h"

extern const struct command command_daemon;

struct invocation {
	int argc;
	char **argv;
	const char *config;
	bool check_config;
};

static bool parse_flags(struct invocation *call, struct settings *settings, int *status)
{
	static const struct option_spec specs[] = {
		{ "config", 'c', "FILE",
		  "read this, and conf.d beside it (" DEFAULT_CONFIG_FILE ")", option_text,
		  offsetof(struct invocation, config) },
		{ "check-config", 0, NULL, "check the configuration, print the settings, and stop",
		  option_flag, offsetof(struct invocation, check_config) },
		{},
	};
	const struct option_group groups[] = {
		{ "Configuration", specs, call },
		{ "Settings, each also a key in the configuration", setting_specs, settings },
		{ "SELECT", select_option_specs, &settings->selection },
		{},
	};
	return options_parse(&command_daemon, groups, call->argc, call->argv, NULL, status);
}

/* Flags replace what the files say: a SELECT flag the terms with its key, others their list. */
static int apply_flags(struct invocation *call, struct settings *settings, struct error *error)
{
	AUTO(selection) configured = TAKE_LEAVING(settings->selection, (struct selection){});
	AUTO(selection) units = TAKE_LEAVING(settings->signpost_units, (struct selection){});
	size_t configured_dirs = settings->debug_dirs.count;
	settings->debug_dirs.count = 0;
	int status;
	if (!parse_flags(call, settings, &status))
		return error_set(error, -EINVAL, "the daemon's flags are no longer valid");
	if (!settings->debug_dirs.count)
		settings->debug_dirs.count = configured_dirs;
	if (!settings->signpost_units.terms.count)
		selection_copy(&settings->signpost_units, &units);

	AUTO(selection) flagged = {};
	selection_copy(&flagged, &settings->selection);
	vector_for_each (term, &configured.terms)
		if (!selection_has_key(&flagged, term->key))
			selection_add(&settings->selection, term->key, term->pattern);
	return 0;
}

static int load(void *context, struct settings **out, struct error *error)
{
	struct invocation *call = context;
	AUTO_PTR(settings) settings = settings_new();
	int r = config_read(call->config, &settings->lines, error);
	if (r >= 0)
		r = settings_apply_lines(settings, error);
	if (r >= 0)
		r = apply_flags(call, settings, error);
	if (r >= 0)
		*out = TAKE(settings);
	return r;
}

static void print_duration(const char *key, uint64_t ns)
{
	printf("%s = %.12gs\n", key, (double)ns / NS_PER_SECOND);
}

static void print_text(const char *key, const char *value)
{
	if (value)
		printf(strchr(value, '"') ? "%s = '%s'\n" : "%s = \"%s\"\n", key, value);
}

/* As a configuration file that gives the same settings. */
static void print_settings(const struct settings *settings)
{
	printf("frequency = %u\n", settings->hz);
	print_duration("interval", settings->interval_ns);
	print_duration("resolution", settings->resolution_ns);
	print_text("output-dir", settings->output_dir);
	print_text("socket", settings->socket);
	print_text("socket-group", settings->socket_group);
	print_duration("max-age", settings->limits.max_age_ns);
	printf("max-size = %" PRIu64 "\n", settings->limits.max_bytes);
	printf("keep-free = %u%%\n", settings->limits.keep_free_percent);
	if (settings->max_cpu_percent)
		printf("max-cpu = %g%%\n", settings->max_cpu_percent);
	else
		printf("max-cpu = auto\n");
	printf("max-memory = %" PRIu64 "\n", settings->limits.max_memory);
	printf("exports =%s", settings->exports ? "" : " none");
	for (unsigned format = 0; format < BODY_SEGMENT; format++)
		if (settings->exports & 1U << format)
			printf(" %s", body_format_names[format]);
	putchar('\n');
	print_duration("keep-exports", settings->limits.keep_exports_ns);
	print_text("cpus", settings->cpus);
	printf("source-lines = %s\n", settings->source_lines ? "yes" : "no");
	printf("interpreter-frames = %s\n", settings->interpreter_frames ? "yes" : "no");
	printf("allow-unsafe-kernel = %s\n", settings->allow_unsafe_kernel ? "yes" : "no");
	vector_for_each (unit, &settings->signpost_units.terms)
		print_text("signposts", unit->pattern);
	vector_for_each (directory, &settings->debug_dirs)
		print_text("debug-dir", *directory);
	vector_for_each (term, &settings->selection.terms) {
		AUTO_FREE char *pair = xasprintf("%s=%s", term->key, term->pattern);
		print_text("where", pair);
	}
}

static int run(int argc, char **argv)
{
	struct invocation call = { .argc = argc, .argv = argv };
	AUTO_PTR(settings) from_flags = settings_new();
	int status;
	if (!parse_flags(&call, from_flags, &status))
		return status;

	AUTO_PTR(settings) settings = NULL;
	struct error error;
	if (load(&call, &settings, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	if (call.check_config) {
		print_settings(settings);
		return EXIT_OK;
	}
	return daemon_run(TAKE(settings), (struct settings_source){ load, &call }) < 0 ? EXIT_FAILED
										       : EXIT_OK;
}

const struct command command_daemon = {
	.name = "daemon",
	.summary = "Sample all the time, keep a history, and answer on a socket",
	.usage = "[SELECT] [-F HZ] [--interval TIME] [--output-dir DIR] [--socket PATH] [-c FILE]",
	.run = run,
};
