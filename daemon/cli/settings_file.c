#include "cli/settings_file.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"

static int set_boolean(bool *field, const char *value, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			*field = i % 2;
			return 0;
		}
	}
	return error_set(error, -EINVAL, "'%s' is neither yes nor no", value);
}

static int apply_value(const struct option_spec *spec, void *target, const char *value,
		       struct error *error)
{
	void *field = (char *)target + spec->offset;
	if (!*value)
		return error_set(error, -EINVAL, "the value is missing");
	return spec->argument ? spec->set(field, value, error) : set_boolean(field, value, error);
}

static int apply_line(const char *command, const struct option_group *groups,
		      const struct config_line *line, struct error *error)
{
	for (const struct option_group *group = groups; group->title; group++)
		for (const struct option_spec *spec = group->specs; spec->name; spec++)
			if (text_equal(spec->name, line->key))
				return apply_value(spec, group->target, line->value, error);
	return error_set(error, -EINVAL, "no such setting; `flamed %s --help` lists them", command);
}

int options_apply_lines(const char *command, const struct option_group *groups,
			const struct config_lines *lines, struct error *error)
{
	vector_for_each (line, lines) {
		int r = apply_line(command, groups, line, error);
		if (r < 0)
			return error_set(error, r, "%s: %.80s: %s", line->place, line->key,
					 error->text);
	}
	return 0;
}

int settings_file_apply(const char *command, const char *path, const char *default_path,
			const struct option_group *groups, struct config_lines *lines,
			struct error *error)
{
	int r = config_read_file(path ? path : default_path, lines, error);
	if (r < 0)
		return !path && r == -ENOENT ? 0 : r;
	return options_apply_lines(command, groups, lines, error);
}
