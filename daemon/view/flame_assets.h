/* The flame graph's style sheet and script, which are built into the executable. */
#pragma once

#include <stdio.h>

void flame_assets_write_style(FILE *out);
void flame_assets_write_script(FILE *out);
