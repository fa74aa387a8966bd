#include "view/top_state.h"

#include "base/text.h"

static const struct top_grouping groupings[] = {
	{ LABEL_PID, "PROCESS" },	  { LABEL_COMM, "PROGRAM" }, { LABEL_UNIT, "UNIT" },
	{ LABEL_CONTAINER, "CONTAINER" }, { LABEL_POD, "POD" },
};

const struct top_grouping *top_state_grouping(const struct top_state *state)
{
	return &groupings[state->grouping];
}

void top_state_release(struct top_state *state)
{
	profile_free(state->profile);
	for (int i = 0; i < PANE_COUNT; i++) {
		top_rows_release(&state->panes[i].rows);
		free(state->panes[i].followed);
	}
	buffer_release(&state->search);
	free(state->scope_key);
	free(state->scope_name);
	vector_for_each (name, &state->chain)
		free(*name);
	free(state->chain.items);
	id_vector_release(&state->steps);
}

static void place_cursor(struct top_pane *pane)
{
	for (size_t i = 0; pane->followed && i < pane->rows.count; i++)
		if (pane->rows.items[i].key && text_equal(pane->rows.items[i].key, pane->followed))
			pane->cursor = i;
	if (pane->cursor >= pane->rows.count)
		pane->cursor = pane->rows.count ? pane->rows.count - 1 : 0;
}

void top_state_update(struct top_state *state)
{
	const char *label = top_state_grouping(state)->label;
	AUTO_PTR(profile) part =
		state->scope_key ? top_group_profile(state->profile, label, state->scope_key)
				 : NULL;
	AUTO(function_table) table = {};
	function_table_build(&table, part ?: state->profile, VALUE_CPU_NS, &(struct spelling){});
	state->total = profile_total(state->profile, VALUE_CPU_NS);
	state->scope_total = table.total;

	struct top_rows *upper = &state->panes[PANE_UPPER].rows;
	struct top_rows *lower = &state->panes[PANE_LOWER].rows;
	top_rows_release(upper);
	top_rows_release(lower);
	if (state->chain.count) {
		state->chain_total = top_rows_of_chain(&table, &state->chain, upper, lower);
	} else {
		top_rows_of_groups(upper, state->profile, label);
		function_rows_sort(&table.rows, state->order);
		top_rows_of_functions(lower, &table.rows);
	}
	top_rows_keep_matching(&state->panes[state->active].rows, buffer_text(&state->search));
	for (int i = 0; i < PANE_COUNT; i++)
		place_cursor(&state->panes[i]);
}

void top_state_show(struct top_state *state, struct profile *profile)
{
	profile_free(state->profile);
	state->profile = profile;
	top_state_update(state);
}

/* Takes `key`, which may be NULL. */
static void follow(struct top_pane *pane, char *key)
{
	free(pane->followed);
	pane->followed = key;
}

static void start_afresh(struct top_state *state, enum top_pane_place active)
{
	state->active = active;
	state->search.count = 0;
	for (int i = 0; i < PANE_COUNT; i++) {
		follow(&state->panes[i], NULL);
		state->panes[i].cursor = 0;
	}
}

void top_state_next_grouping(struct top_state *state)
{
	if (state->chain.count)
		return;
	state->grouping = (state->grouping + 1) % ARRAY_SIZE(groupings);
	free(TAKE(state->scope_key));
	free(TAKE(state->scope_name));
	start_afresh(state, PANE_UPPER);
	top_state_update(state);
}

void top_state_move(struct top_state *state, int rows)
{
	struct top_pane *pane = &state->panes[state->active];
	if (!pane->rows.count)
		return;
	int64_t place = (int64_t)pane->cursor + rows;
	pane->cursor = place < 0 ? 0 : place;
	follow(pane, NULL);
	place_cursor(pane);
	/* At the top, the cursor stays with whatever is hottest. */
	const char *key = pane->rows.items[pane->cursor].key;
	if (pane->cursor && key)
		follow(pane, xstrdup(key));
}

static void enter_group(struct top_state *state, const struct top_row *group)
{
	free(state->scope_key);
	free(state->scope_name);
	state->scope_key = xstrdup(group->key);
	state->scope_name =
		*group->pid ? xasprintf("%s (%s)", group->name, group->pid) : xstrdup(group->name);
	start_afresh(state, PANE_LOWER);
	follow(&state->panes[PANE_UPPER], xstrdup(state->scope_key));
}

static void enter_function(struct top_state *state, const struct top_row *function)
{
	struct top_chain *chain = &state->chain;
	bool is_first = !chain->count;
	vector_push(chain, xstrdup(function->key));
	if (state->active == PANE_UPPER) {
		char *caller = chain->items[chain->count - 1];
		memmove(chain->items + 1, chain->items, (chain->count - 1) * sizeof(*chain->items));
		chain->items[0] = caller;
	}
	vector_push(&state->steps, state->active);
	start_afresh(state, is_first ? PANE_UPPER : state->active);
}

void top_state_enter(struct top_state *state)
{
	const struct top_pane *pane = &state->panes[state->active];
	if (!pane->rows.count || !pane->rows.items[pane->cursor].key)
		return;
	if (!state->chain.count && state->active == PANE_UPPER)
		enter_group(state, &pane->rows.items[pane->cursor]);
	else
		enter_function(state, &pane->rows.items[pane->cursor]);
	top_state_update(state);
}

static void leave_function(struct top_state *state)
{
	struct top_chain *chain = &state->chain;
	enum top_pane_place from = state->steps.items[--state->steps.count];
	char *name = chain->items[from == PANE_UPPER ? 0 : chain->count - 1];
	chain->count--;
	if (from == PANE_UPPER)
		memmove(chain->items, chain->items + 1, chain->count * sizeof(*chain->items));
	start_afresh(state, from);
	follow(&state->panes[from], name);
}

void top_state_leave(struct top_state *state)
{
	if (state->search.count) {
		state->search.count = 0;
	} else if (state->chain.count) {
		leave_function(state);
	} else if (state->scope_key) {
		start_afresh(state, PANE_UPPER);
		follow(&state->panes[PANE_UPPER], TAKE(state->scope_key));
		free(TAKE(state->scope_name));
	}
	top_state_update(state);
}
