/* Where the calls of a function return to, for one that jumps away to code we cannot see. */
#pragma once

#include "probe/function_index.h"

/*
 * Adds the addresses that the index's named functions return to. False if they may have callers
 * that this file does not show: they are exported, or their address is taken.
 */
bool callers_find_returns(const struct function_index *index, struct u64_vector *addresses);
