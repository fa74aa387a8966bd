/* Command-line options from tables, which also give --help. Names are never abbreviated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/log.h"
#include "base/vector.h"
#include "cli/command.h"

/* The strings belong to argv. */
DEFINE_VECTOR(word_list, const char *);

struct option_spec {
	const char *name; /* without the dashes; NULL ends a table */
	char letter; /* or 0 */
	const char *argument; /* as --help shows it; NULL if the option takes none */
	const char *help;
	/* Stores `value` in the field. Returns 0, or a negative errno with the reason. */
	int (*set)(void *field, const char *value, struct error *error);
	size_t offset; /* of the field in the group's target */
};

struct option_group {
	const char *title; /* NULL ends a list of groups */
	const struct option_spec *specs;
	void *target;
};

struct arguments {
	struct word_list words; /* what is not an option, from before and after `--` */
	char **after_dashes; /* the NULL-terminated rest of argv, or NULL if there was no `--` */
};
void arguments_release(struct arguments *arguments);

/*
 * Returns true if the command should go on. Otherwise it has printed the help or an error, and
 * `status` is the exit status. With `arguments` NULL, anything but an option is an error.
 */
bool options_parse(const struct command *command, const struct option_group *groups, int argc,
		   char **argv, struct arguments *arguments, int *status);

/* Logs a wrong call with a pointer to --help, and returns EXIT_USAGE. */
int usage_error(const struct command *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Setters for a bool, a const char *, a word_list, a positive unsigned and uint64_t nanoseconds. */
int option_flag(void *field, const char *value, struct error *error);
int option_text(void *field, const char *value, struct error *error);
int option_list(void *field, const char *value, struct error *error);
int option_count(void *field, const char *value, struct error *error);
int option_duration(void *field, const char *value, struct error *error);
/* As option_text(), but refuses an empty one. */
int option_path(void *field, const char *value, struct error *error);
