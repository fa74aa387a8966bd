#include "cli/options.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

int option_flag(void *field, const char *value, struct error *error)
{
	*(bool *)field = true;
	return 0;
}

int option_text(void *field, const char *value, struct error *error)
{
	*(const char **)field = value;
	return 0;
}

int option_path(void *field, const char *value, struct error *error)
{
	return *value ? option_text(field, value, error)
		      : error_set(error, -EINVAL, "the path is empty");
}

int option_list(void *field, const char *value, struct error *error)
{
	vector_push((struct word_list *)field, value);
	return 0;
}

int option_count(void *field, const char *value, struct error *error)
{
	uint64_t number;
	int r = parse_unsigned(value, 1, INT_MAX, &number, error);
	if (r == 0)
		*(unsigned *)field = number;
	return r;
}

int option_duration(void *field, const char *value, struct error *error)
{
	return parse_duration(value, field, error);
}

void arguments_release(struct arguments *arguments)
{
	word_list_release(&arguments->words);
}

int usage_error(const struct command *command, const char *format, ...)
{
	struct error error;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(error.text, sizeof(error.text), format, arguments);
	va_end(arguments);
	log_error("%s. See `flamed %s --help`.", error.text, command->name);
	return EXIT_USAGE;
}

static void print_help(const struct command *command, const struct option_group *groups)
{
	printf("Usage: flamed %s %s\n\n%s.\n", command->name, command->usage,
	       command->summary ? command->summary : "Run by flamed itself");
	for (const struct option_group *group = groups; group->title; group++) {
		printf("\n%s:\n", group->title);
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			char letter[] = { '-', spec->letter, ',', '\0' };
			int width = printf("  %3s --%s %s", spec->letter ? letter : "", spec->name,
					   spec->argument ? spec->argument : "");
			printf("%*s%s\n", width < 30 ? 31 - width : 2, "", spec->help);
		}
	}
}

/* Whether `word` is this option. `value` is what follows in the same word: --name=V or -nV. */
static bool is_option(const struct option_spec *spec, const char *word, const char **value)
{
	if (word[1] != '-') {
		*value = word[2] ? word + 2 : NULL;
		return word[1] == spec->letter;
	}
	size_t length = strcspn(word + 2, "=");
	*value = word[2 + length] ? word + 3 + length : NULL;
	return strlen(spec->name) == length && strncmp(word + 2, spec->name, length) == 0;
}

/* Takes the option at `words`. Returns how many words it used, or a negative errno. */
static int take_option(const struct option_group *groups, char **words, struct error *error)
{
	for (const struct option_group *group = groups; group->title; group++) {
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			const char *value;
			if (!is_option(spec, words[0], &value))
				continue;
			if (value && !spec->argument)
				return error_set(error, -EINVAL, "--%s takes no value", spec->name);
			int used = spec->argument && !value ? 2 : 1;
			if (used == 2 && !(value = words[1]))
				return error_set(error, -EINVAL, "%s needs a value (%s)", words[0],
						 spec->argument);
			int r = spec->set((char *)group->target + spec->offset, value, error);
			if (r < 0)
				return error_set(error, r, "--%s: %s", spec->name, error->text);
			return used;
		}
	}
	return error_set(error, -EINVAL, "unknown option '%s'", words[0]);
}

bool options_parse(const struct command *command, const struct option_group *groups, int argc,
		   char **argv, struct arguments *arguments, int *status)
{
	for (int i = 1; i < argc;) {
		const char *word = argv[i];
		bool literal = arguments && arguments->after_dashes;
		struct error error;
		int used = 1;

		if (literal || word[0] != '-' || !word[1]) {
			if (arguments)
				vector_push(&arguments->words, word);
			else
				used = error_set(&error, -EINVAL, "unexpected argument '%s'", word);
		} else if (arguments && text_equal(word, "--")) {
			arguments->after_dashes = argv + i + 1;
		} else if (text_equal(word, "--help") || text_equal(word, "-h")) {
			print_help(command, groups);
			*status = EXIT_OK;
			return false;
		} else {
			used = take_option(groups, argv + i, &error);
		}

		if (used < 0) {
			*status = usage_error(command, "%s", error.text);
			return false;
		}
		i += used;
	}
	return true;
}
