/* Source lines and inlined calls from DWARF. */
#pragma once

#include "binary/parts.h"

/* Adds what is known to `names`, whose first frame may already have its symbol's name. */
void lines_add(struct binary *binary, struct code_names *names);
