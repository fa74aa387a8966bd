/* The tree as JSON, for a flame graph's script. flame_tree.js describes and reads it. */
#pragma once

#include "view/flame_layout.h"

void flame_data_write(const struct flame_layout *layout, FILE *out);
