/* Marks processes for sampling. From then on BPF marks their new children by itself. */
#pragma once

#include "base/vector.h"

/* Sets the bits of `pids`, and of every descendant that /proc shows. */
void follow_with_descendants(uint64_t *followed, const struct id_vector *pids);
