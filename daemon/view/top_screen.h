/* Draws `flamed top`. */
#pragma once

#include "view/top_state.h"
#include "view/top_window.h"

struct top_screen {
	bool paused;
	bool typing; /* the search */
	const char *trouble; /* why the picture is not fresh; or NULL */

	/* Kept by top_screen_draw(). */
	size_t first_rows[PANE_COUNT];
	int heights[PANE_COUNT];
};

void top_screen_draw(struct top_screen *screen, const struct top_state *state,
		     const struct top_window *window);
