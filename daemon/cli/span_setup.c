#include "cli/span_setup.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/expected_files.h"
#include "pipeline/span_function.h"

static void end_list(struct word_list *list)
{
	vector_push(list, NULL);
	list->count--;
}

static void add_once(struct word_list *list, const char *word)
{
	vector_for_each (known, list)
		if (text_equal(*known, word))
			return;
	vector_push(list, xstrdup(word));
	end_list(list);
}

static void release_list(struct word_list *list)
{
	vector_for_each (word, list)
		free((char *)*word);
	word_list_release(list);
}

void span_setup_release(struct span_setup *options)
{
	release_list(&options->functions);
	release_list(&options->expected_files);
}

int option_span_of(void *field, const char *value, struct error *error)
{
	struct span_setup *options = field;
	AUTO(span_function) function;
	int r = span_function_parse(value, &function, error);
	if (r < 0)
		return r;
	/* An absolute path may be one in a container. */
	bool is_path = function.library && strchr(function.library, '/');
	AUTO_FREE char *real = is_path ? realpath(function.library, NULL) : NULL;
	if (is_path && !real && *function.library != '/')
		return error_set(error, -errno, "%s: %m", function.library);
	AUTO_FREE char *text = real ? xasprintf("%s:%s", real, function.name) : xstrdup(value);
	add_once(&options->functions, text);
	return 0;
}

int span_setup_prepare_command(struct span_setup *options, char *const *command,
			       struct error *error)
{
	uint64_t random;
	if (getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
		return error_set(error, -errno, "cannot get a random number: %m");
	snprintf(options->knock_token, sizeof(options->knock_token), "%016" PRIx64, random);
	setenv(KNOCK_VARIABLE, options->knock_token, true);
	if (options->functions.count)
		expect_files(command, &options->functions, &options->expected_files);
	end_list(&options->expected_files);
	return 0;
}

static int add_expected_file(void *field, const char *value, struct error *error)
{
	add_once(field, value);
	return 0;
}

static int set_token(void *field, const char *value, struct error *error)
{
	snprintf(field, KNOCK_TOKEN_LENGTH + 1, "%s", value);
	return 0;
}

#define FIELD(name) offsetof(struct span_setup, name)
const struct option_spec span_command_specs[] = {
	{ "command-pid", 0, "PID", "it has yet to start", option_count, FIELD(command_pid) },
	{ "knock", 0, "TOKEN", "where its signposts wait", set_token, FIELD(knock_token) },
	{ "expect", 0, "FILE", "what it may run", add_expected_file, FIELD(expected_files) },
	{},
};

void span_setup_spell(const struct span_setup *options, struct buffer *words)
{
	vector_for_each (function, &options->functions)
		buffer_printf(words, "--span-of=%s%c", *function, 0);
	vector_for_each (path, &options->expected_files)
		buffer_printf(words, "--expect=%s%c", *path, 0);
	if (options->command_pid)
		buffer_printf(words, "--command-pid=%u%c--knock=%s%c", options->command_pid, 0,
			      options->knock_token, 0);
}

struct probe_options span_setup_for_probes(const struct span_setup *options)
{
	return (struct probe_options){
		.functions = options->functions.items,
		.command_pid = (pid_t)options->command_pid,
		.knock_token = *options->knock_token ? options->knock_token : NULL,
		.expected_files = options->expected_files.items,
	};
}
