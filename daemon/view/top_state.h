/* What `flamed top` is looking at, and how the user moves around. It knows of no terminal. */
#pragma once

#include "view/top_rows.h"

/* Groups above functions; or, with a chain, its callers above its callees. */
enum top_pane_place { PANE_UPPER, PANE_LOWER, PANE_COUNT };

struct top_pane {
	struct top_rows rows;
	size_t cursor;
	char *followed; /* the key of the row that the cursor stays on; NULL keeps it in place */
};

struct top_grouping {
	const char *label;
	const char *heading;
};

/* Zeroed, it is ready for top_state_show(). */
struct top_state {
	struct profile *profile;
	struct top_pane panes[PANE_COUNT];
	enum top_pane_place active;

	unsigned grouping;
	enum function_order order;
	struct buffer search; /* only rows that hold this text, in any letter case */
	char *scope_key, *scope_name; /* the group whose functions are shown; NULL for all */
	struct top_chain chain;
	struct id_vector steps; /* the pane in which each of the chain's functions was chosen */

	int64_t total, scope_total, chain_total;
};
void top_state_release(struct top_state *state);

/* Takes a CPU profile in place of the last. */
void top_state_show(struct top_state *state, struct profile *profile);
/* Makes the rows again, after a change to `order` or `search`. */
void top_state_update(struct top_state *state);

const struct top_grouping *top_state_grouping(const struct top_state *state);
void top_state_next_grouping(struct top_state *state);

/* Moves the cursor, which stops at the ends. */
void top_state_move(struct top_state *state, int rows);
/* Goes into the row under the cursor: a group's functions, or a function's calls. */
void top_state_enter(struct top_state *state);
/* Undoes the search, or else the last step in. */
void top_state_leave(struct top_state *state);
