/*
 * What a COMMAND will probably run. Nothing can hold a program back without its noticing, so the
 * functions of --span-of are probed in these files before it starts.
 */
#pragma once

#include "base/vector.h"
#include "cli/options.h"

/*
 * Adds absolute paths, which the caller frees: every program that the words name, the libraries
 * that those need, and the LIBs among `functions` that can be found.
 */
void expect_files(char *const *command, const struct word_list *functions, struct word_list *paths);
