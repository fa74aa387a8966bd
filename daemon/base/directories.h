/* Making a directory together with those that lead to it. */
#pragma once

#include <sys/types.h>

/* Those that exist keep their modes. Returns 0, or the negative errno of the first that failed. */
int make_directories(const char *path, mode_t mode, mode_t parents_mode);
