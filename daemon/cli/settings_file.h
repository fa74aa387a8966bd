/* A command's options as the keys of a configuration file. */
#pragma once

#include "cli/options.h"
#include "service/config_file.h"

/* Sets the option that each line names. Its text stays in `lines`. The error names the line. */
int options_apply_lines(const char *command, const struct option_group *groups,
			const struct config_lines *lines, struct error *error);

/* Reads and applies `path`; or if that is NULL, `default_path`, which need not exist. */
int settings_file_apply(const char *command, const char *path, const char *default_path,
			const struct option_group *groups, struct config_lines *lines,
			struct error *error);
