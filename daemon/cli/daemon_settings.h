/* The daemon's settings. Each is a flag and a key in the configuration, under one name. */
#pragma once

#include "cli/options.h"
#include "service/settings.h"

/* For an option_group whose target is a struct settings. */
extern const struct option_spec setting_specs[];

/* Applies `settings->lines`. Returns 0, or a negative errno naming the first bad line. */
int settings_apply_lines(struct settings *settings, struct error *error);
