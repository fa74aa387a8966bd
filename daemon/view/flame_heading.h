/* What stands above a flame graph's frames: the title, the facts and the legend. */
#pragma once

#include "view/flame_layout.h"

struct flame_heading {
	struct buffer title;
	struct buffer facts; /* a line for each paragraph */
};
void flame_heading_release(struct flame_heading *heading);

void flame_heading_describe(struct flame_heading *heading, const struct profile *profile,
			    const struct flame_layout *layout);

struct legend_entry {
	const char *class, *text;
};
#define LEGEND_MAX_ENTRIES NAME_KIND_COUNT

/* Fills in the colours that the graph uses, and returns how many there are. */
size_t flame_legend(const struct flame_layout *layout, struct legend_entry *entries);

/* Returns the height that it takes. With `out` NULL, only measures. */
unsigned flame_heading_write(const struct flame_heading *heading, const struct flame_layout *layout,
			     FILE *out);
