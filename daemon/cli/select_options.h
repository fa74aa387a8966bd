/* SELECT on the command line. */
#pragma once

#include "cli/options.h"

/* For an option_group whose target is a struct selection. */
extern const struct option_spec select_option_specs[];
