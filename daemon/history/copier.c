#include "history/copier.h"

#include "profile/profile.h"

struct copier copier_between(struct tables *to, const struct tables *from, bool drop_identity)
{
	struct copier copier = { .to = to, .from = from, .drop_identity = drop_identity };
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		copier.copies[table] = xcalloc(tables_count(from, table), sizeof(uint32_t));
		copier.copies[table][0] = 1;
	}
	return copier;
}

void copier_release(struct copier *copier)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		free(copier->copies[table]);
	free(copier->rare);
}

static bool is_marker(const struct tables *tables, uint32_t frame)
{
	uint32_t function = tables_entry(tables, TABLE_FRAMES, frame)[FRAME_FUNCTION];
	return tables_entry(tables, TABLE_FUNCTIONS, function)[FUNCTION_KIND] == FRAME_MARKER;
}

void copier_fold_rare(struct copier *copier, const struct weight *weights, uint64_t threshold)
{
	const struct tables *from = copier->from;
	uint32_t stacks = tables_count(from, TABLE_STACKS);
	AUTO_FREE uint64_t *through = xcalloc(stacks, sizeof(*through));
	for (uint32_t id = 0, count = tables_count(from, TABLE_SERIES); id < count; id++)
		through[tables_entry(from, TABLE_SERIES, id)[SERIES_STACK]] += weights[id].samples;

	copier->rare = xcalloc(stacks, sizeof(bool));
	for (uint32_t id = stacks - 1; id > 0; id--) {
		const uint32_t *entry = tables_entry(from, TABLE_STACKS, id);
		through[entry[STACK_PARENT]] += through[id];
		/* Lost and truncated samples stay recognisable, however few. */
		copier->rare[id] = through[id] < threshold &&
				   (entry[STACK_PARENT] || !is_marker(from, entry[STACK_FRAME]));
	}
	copier->may_know_stacks = tables_count(copier->to, TABLE_STACKS) > 1;
	copier->rare_frame = tables_intern_marker(copier->to, MARKER_RARE);
}

// NOLINTBEGIN(misc-no-recursion): no chain is longer than TABLE_MAX_CHAIN.
static uint32_t copy_stack(struct copier *copier, uint32_t id)
{
	const uint32_t *entry = tables_entry(copier->from, TABLE_STACKS, id);
	uint32_t copy[TABLE_MAX_WIDTH] = { copier_copy(copier, TABLE_STACKS, entry[STACK_PARENT]) };
	if (copier->rare && copy[STACK_PARENT] &&
	    tables_entry(copier->to, TABLE_STACKS, copy[STACK_PARENT])[STACK_FRAME] ==
		    copier->rare_frame)
		return copy[STACK_PARENT];

	if (copier->rare && copier->rare[id]) {
		uint32_t known = 0;
		if (copier->may_know_stacks) {
			copy[STACK_FRAME] = copier_copy(copier, TABLE_FRAMES, entry[STACK_FRAME]);
			known = tables_find(copier->to, TABLE_STACKS, copy);
		}
		copy[STACK_FRAME] = copier->rare_frame;
		return known ? known : tables_intern(copier->to, TABLE_STACKS, copy);
	}
	copy[STACK_FRAME] = copier_copy(copier, TABLE_FRAMES, entry[STACK_FRAME]);
	return tables_intern(copier->to, TABLE_STACKS, copy);
}

static uint32_t copy_entry(struct copier *copier, enum table table, uint32_t id)
{
	if (table == TABLE_STRINGS)
		return tables_intern_string(copier->to, tables_string(copier->from, id));
	if (table == TABLE_STACKS)
		return copy_stack(copier, id);

	const uint32_t *entry = tables_entry(copier->from, table, id);
	if (table == TABLE_LABELS && copier->drop_identity &&
	    label_is_identity(tables_string(copier->from, entry[LABELS_KEY])))
		return copier_copy(copier, table, entry[LABELS_PARENT]);

	const struct table_shape *shape = &table_shapes[table];
	uint32_t copy[TABLE_MAX_WIDTH] = {};
	for (unsigned column = 0; column < shape->width; column++)
		copy[column] =
			shape->refers_to[column] == TABLE_NONE
				? entry[column]
				: copier_copy(copier, shape->refers_to[column], entry[column]);
	return tables_intern(copier->to, table, copy);
}

uint32_t copier_copy(struct copier *copier, enum table table, uint32_t id)
{
	uint32_t *copy = &copier->copies[table][id];
	if (!*copy)
		*copy = copy_entry(copier, table, id) + 1;
	return *copy - 1;
}
// NOLINTEND(misc-no-recursion)
