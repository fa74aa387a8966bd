#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/net_summaries.h"
#include "cli/select_options.h"
#include "cli/settings_file.h"
#include "history/query.h"
#include "net/push_loop.h"
#include "net/push_secrets.h"
#include "net/push_state.h"
#include "service/settings.h"

extern const struct command command_push;

struct invocation {
	const char *config;
	bool once, status, json;
};

#define SETTING_GROUPS(settings)                                                                   \
	{ "Source and destination", push_destination_specs, settings },                            \
		{ "Access", push_access_specs, settings },                                         \
		{ "Labels and limits", push_content_specs, settings },                             \
	{                                                                                          \
		"SELECT", select_option_specs, &(settings)->selection                              \
	}

static bool parse_flags(int argc, char **argv, struct invocation *call,
			struct push_settings *settings, int *status)
{
	static const struct option_spec specs[] = {
		{ "config", 'c', "FILE", "has the options below as keys (" PUSH_CONFIG_FILE ")",
		  option_text, offsetof(struct invocation, config) },
		{ "once", 0, NULL, "send what is unsent without waiting, and stop", option_flag,
		  offsetof(struct invocation, once) },
		{ "status", 0, NULL, "print how far sending has come, and stop", option_flag,
		  offsetof(struct invocation, status) },
		{ "json", 0, NULL, "with --status: as JSON", option_flag,
		  offsetof(struct invocation, json) },
		{},
	};
	const struct option_group groups[] = { { "Running", specs, call },
					       SETTING_GROUPS(settings),
					       {} };
	return options_parse(&command_push, groups, argc, argv, NULL, status);
}

/* The default file's credentials are for its own destination, and go to no other. */
static int read_config(const struct invocation *call, const struct push_settings *flagged,
		       struct push_settings *settings, struct error *error)
{
	if (!call->config && flagged->destination.protocol)
		return 0;
	const struct option_group groups[] = { SETTING_GROUPS(settings), {} };
	int r = settings_file_apply("push", call->config, PUSH_CONFIG_FILE, groups,
				    &settings->lines, error);
	/* So that a run by hand finds the service's cursor. */
	if (!call->config && !settings->state_dir)
		settings->state_dir = PUSH_STATE_DIR;
	if (flagged->destination.protocol) {
		free(settings->destination.url);
		settings->destination = (struct push_destination){};
	}
	return r;
}

static char *daemons_output_dir(void)
{
	AUTO(config_lines) lines = {};
	if (config_read(NULL, &lines, NULL) == 0)
		for (size_t i = lines.count; i-- > 0;)
			if (text_equal(lines.items[i].key, "output-dir"))
				return xstrdup(lines.items[i].value);
	return xstrdup(DEFAULT_OUTPUT_DIR);
}

/* The daemon's own directory has one cursor, whether or not --from names it. */
static char *choose_history(struct push_settings *settings)
{
	AUTO_FREE char *daemons = daemons_output_dir();
	AUTO_FREE char *real = realpath(daemons, NULL);
	AUTO_FREE char *named = settings->from ? realpath(settings->from, NULL) : NULL;
	if (real && named && text_equal(real, named))
		settings->from = NULL;
	return settings->from ? xstrdup(settings->from) : TAKE(daemons);
}

static void print_status(const struct push_state *state, const struct push_settings *settings,
			 bool running)
{
	printf("%-23s%s\n%-23s%s\n", "destination", settings->destination.url, "running",
	       running ? "yes" : "no");
	printf("%-23s%s\n", "sent up to",
	       state->cursor.slot ? time_text(state->cursor.end_ns).text : "nothing yet");
	if (*state->problem.text)
		printf("%-23s%s\n", "problem", state->problem.text);
	printf("%-23s%zu of %u\n", "series", state->roster.count, settings->limits.series);
	for (enum push_counter i = 0; i < PUSH_COUNTER_COUNT; i++)
		printf("%-23s%" PRIu64 "\n", push_counter_specs[i].name, state->counters[i]);
}

static int show_status(const struct push_settings *settings, const char *output_dir, bool json,
		       struct error *error)
{
	AUTO(push_store) store = PUSH_STORE_CLOSED;
	AUTO(push_state) state = {};
	int r = push_store_open(&store, settings, output_dir, false, error);
	if (r == 0)
		r = push_state_load(&state, &store, error);
	if (r == -ENOENT || (r == 0 && !state.started))
		return error_set(error, -ENOENT, "%s shows no push of %s to %s", store.path,
				 output_dir, settings->destination.url);
	if (r < 0)
		return r;

	bool running = push_store_is_locked(store.dir_fd, store.name);
	if (!json) {
		print_status(&state, settings, running);
		return 0;
	}
	json_auto_t *root = push_state_json(&state, settings);
	json_object_del(root, "version");
	json_object_del(root, "trail");
	json_object_set_new(root, "series", json_integer((json_int_t)state.roster.count));
	json_object_set_new(root, "running", json_boolean(running));
	json_dumpf(root, stdout, JSON_INDENT(2));
	putchar('\n');
	return 0;
}

static bool is_loopback(const char *host)
{
	size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/");
	AUTO_FREE char *name = xstrndup(host, length);
	return text_equal(name, "localhost") || text_equal(name, "[::1]") ||
	       (text_starts_with(name, "127.") && !name[strspn(name, "0123456789.")]);
}

/* Finds at once what would otherwise show only with the first interval. */
static int check_files(const struct push_settings *settings, const char *output_dir,
		       struct error *error)
{
	AUTO(push_secrets) secrets = {};
	int r = push_secrets_read(settings, &secrets, error);
	if (r < 0)
		return r;
	const char *url = settings->destination.url;
	if (secrets.headers.count && curl_strnequal(url, "http:", strlen("http:")) &&
	    !is_loopback(url + strlen("http://")))
		log_warning(
			"the credentials travel unencrypted: use a URL that starts with https://");

	/* A daemon that starts at the same moment needs a little time. */
	for (int tries = 0; tries < 30 && !history_exists(output_dir); tries++)
		usleep(100 * 1000);
	AUTO(follower) follower = { output_dir };
	struct push_cursor cursor;
	struct trail trail;
	return follower_start(&follower, 0, &cursor, &trail, error);
}

static int run(int argc, char **argv)
{
	struct invocation call = {};
	AUTO(push_settings) flagged = push_settings_new();
	AUTO(push_settings) settings = push_settings_new();
	struct error error;
	int status;
	if (!parse_flags(argc, argv, &call, &flagged, &status))
		return status;
	if (call.status ? call.once : call.json)
		return usage_error(&command_push, "%s",
				   call.status ? "--once and --status exclude each other"
					       : "--json needs --status");
	if (read_config(&call, &flagged, &settings, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	if (!parse_flags(argc, argv, &call, &settings, &status))
		return status;
	if (push_settings_check(&settings, &error) < 0)
		return usage_error(&command_push, "%s", error.text);

	/* A core file would hold the secrets. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	AUTO_FREE char *output_dir = choose_history(&settings);
	int r = call.status ? show_status(&settings, output_dir, call.json, &error)
			    : check_files(&settings, output_dir, &error);
	if (r < 0) {
		log_error("%s.", error.text);
		return EXIT_FAILED;
	}
	if (call.status)
		return EXIT_OK;

	curl_global_init(CURL_GLOBAL_DEFAULT);
	status = push_run(&settings, output_dir, call.once);
	curl_global_cleanup();
	return status;
}

const struct command command_push = {
	.name = "push",
	.summary = PUSH_SUMMARY,
	.usage = "--pyroscope URL | --otlp URL [--from DIR] [SELECT] [-c FILE] [--once | --status]",
	.run = run,
};
