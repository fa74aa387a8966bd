#include "history/copier.h"

#include "profile/profile.h"

/* How long before its turn a scattered entry is fetched into the cache. */
#define AHEAD 64

struct copier copier_between(struct tables *to, const struct tables *from, bool drop_identity)
{
	struct copier copier = { .to = to, .from = from, .drop_identity = drop_identity };
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		copier.copies[table] = xcalloc_dense(tables_count(from, table), sizeof(uint32_t));
		copier.copies[table][0] = 1;
	}
	return copier;
}

void copier_release(struct copier *copier)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		free(copier->copies[table]);
}

static bool is_marker(const struct tables *tables, uint32_t frame)
{
	uint32_t function = tables_entry(tables, TABLE_FRAMES, frame)[FRAME_FUNCTION];
	return tables_entry(tables, TABLE_FUNCTIONS, function)[FUNCTION_KIND] == FRAME_MARKER;
}

static inline void add_up_to_limit(uint32_t *sum, uint64_t added)
{
	*sum = added < UINT32_MAX - *sum ? *sum + added : UINT32_MAX;
}

/* Leaves in `copies` how many samples pass through each stack. */
static void weigh_stacks(const struct copier *copier, const struct weight *weights)
{
	const struct tables *from = copier->from;
	const uint32_t(*series)[2] = (const void *)tables_entry(from, TABLE_SERIES, 0);
	const uint32_t(*stacks)[2] = (const void *)tables_entry(from, TABLE_STACKS, 0);
	uint32_t *through = copier->copies[TABLE_STACKS];
	for (uint32_t id = 0, count = tables_count(from, TABLE_SERIES); id < count; id++) {
		if (!weights[id].samples && !weights[id].cpu_ns)
			continue;
		if (id + AHEAD < count)
			__builtin_prefetch(&through[series[id + AHEAD][SERIES_STACK]]);
		add_up_to_limit(&through[series[id][SERIES_STACK]], weights[id].samples ?: 1);
	}
	for (uint32_t id = tables_count(from, TABLE_STACKS) - 1; id > 0; id--) {
		if (!through[id])
			continue;
		if (id > AHEAD)
			__builtin_prefetch(&through[stacks[id - AHEAD][STACK_PARENT]]);
		add_up_to_limit(&through[stacks[id][STACK_PARENT]], through[id]);
	}
	through[0] = 1;
}

/* What follows one stack in `to`. */
struct callees {
	uint32_t hints; /* a bit for each frame, shared with others, which spares most vain searches
			 */
	uint32_t rare; /* the stack that has MARKER_RARE there; 0 until it is needed */
};
DEFINE_VECTOR(callee_list, struct callees);

static inline struct callees *callees_of(struct callee_list *list, uint32_t stack)
{
	while (list->count <= stack)
		vector_push(list, {});
	return &list->items[stack];
}

static uint32_t hint_of(uint32_t frame)
{
	return UINT32_C(1) << frame % 32;
}

static void list_callees(const struct tables *tables, struct callee_list *list)
{
	for (uint32_t id = 1; id < tables_count(tables, TABLE_STACKS); id++) {
		const uint32_t *entry = tables_entry(tables, TABLE_STACKS, id);
		callees_of(list, entry[STACK_PARENT])->hints |= hint_of(entry[STACK_FRAME]);
	}
}

/* Gives what `copies` is to hold. */
static uint32_t copy_rare(struct copier *copier, uint32_t parent, uint32_t frame,
			  struct callees *callees)
{
	uint32_t entry[TABLE_MAX_WIDTH] = { parent };
	if (callees->hints) {
		entry[STACK_FRAME] = copier_copy(copier, TABLE_FRAMES, frame);
		uint32_t known = callees->hints & hint_of(entry[STACK_FRAME])
					 ? tables_find(copier->to, TABLE_STACKS, entry)
					 : 0;
		if (known)
			return known + 1;
	}
	entry[STACK_FRAME] = copier->rare_frame;
	if (!callees->rare)
		callees->rare = tables_intern(copier->to, TABLE_STACKS, entry);
	return (callees->rare + 1) | COPY_IS_CUT;
}

#define BLOCK 512

/*
 * A stack that branches off an old one is found by a run of cache misses. Those of a block's stacks
 * can overlap, if they are taken a step at a time.
 */
static void prefetch_block(const struct copier *copier, const struct callee_list *callees,
			   uint32_t first, uint32_t end)
{
	const uint32_t(*stacks)[2] = (const void *)tables_entry(copier->from, TABLE_STACKS, 0);
	const uint32_t *copies = copier->copies[TABLE_STACKS];
	const uint32_t *frames = copier->copies[TABLE_FRAMES];
	uint32_t branches[BLOCK] = {}, wanted[BLOCK][2];
	size_t branch_count = 0, count = 0;
	for (uint32_t id = first; id < end; id++) {
		branches[branch_count] = id;
		branch_count += (copies[id] != 0) & (stacks[id][STACK_PARENT] < first);
	}
	for (size_t i = 0; i < branch_count; i++) {
		__builtin_prefetch(&copies[stacks[branches[i]][STACK_PARENT]]);
		__builtin_prefetch(&frames[stacks[branches[i]][STACK_FRAME]]);
	}
	for (size_t i = 0; i < branch_count; i++) {
		uint32_t parent = copies[stacks[branches[i]][STACK_PARENT]];
		if (parent & COPY_IS_CUT)
			continue;
		if (parent <= callees->count)
			__builtin_prefetch(&callees->items[parent - 1]);
		wanted[count][STACK_PARENT] = parent - 1;
		wanted[count++][STACK_FRAME] = frames[stacks[branches[i]][STACK_FRAME]] - 1;
	}
	tables_prefetch(copier->to, TABLE_STACKS, wanted[0], count);
}

static void copy_block(struct copier *copier, struct callee_list *callees, uint64_t threshold,
		       uint32_t first, uint32_t end)
{
	const uint32_t(*stacks)[2] = (const void *)tables_entry(copier->from, TABLE_STACKS, 0);
	uint32_t *copies = copier->copies[TABLE_STACKS];
	for (uint32_t id = first; id < end; id++) {
		uint32_t samples = copies[id];
		if (!samples)
			continue;
		uint32_t parent = copies[stacks[id][STACK_PARENT]], frame = stacks[id][STACK_FRAME];
		/* Lost and truncated samples stay recognisable, however few. */
		if (parent & COPY_IS_CUT) {
			copies[id] = parent;
		} else if (samples < threshold && (parent > 1 || !is_marker(copier->from, frame))) {
			copies[id] = copy_rare(copier, parent - 1, frame,
					       callees_of(callees, parent - 1));
		} else {
			uint32_t entry[TABLE_MAX_WIDTH] = {
				parent - 1, copier_copy(copier, TABLE_FRAMES, frame)
			};
			copies[id] = tables_intern(copier->to, TABLE_STACKS, entry) + 1;
		}
	}
}

/* In order, since a parent comes before its children, and memory is quick only when read so. */
void copier_copy_stacks(struct copier *copier, const struct weight *weights, uint64_t threshold)
{
	AUTO(callee_list) callees = {};
	if (threshold > 1) {
		copier->rare_frame = tables_intern_marker(copier->to, MARKER_RARE);
		list_callees(copier->to, &callees);
	}
	weigh_stacks(copier, weights);

	uint32_t count = tables_count(copier->from, TABLE_STACKS);
	for (uint32_t first = 1, end; first < count; first = end) {
		end = count - first < BLOCK ? count : first + BLOCK;
		prefetch_block(copier, &callees, first, end);
		copy_block(copier, &callees, threshold, first, end);
	}
}

// NOLINTBEGIN(misc-no-recursion): no chain is longer than TABLE_MAX_CHAIN.
uint32_t copier_copy_new(struct copier *copier, enum table table, uint32_t id)
{
	if (table == TABLE_STRINGS)
		return tables_intern_string(copier->to, tables_string(copier->from, id));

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
// NOLINTEND(misc-no-recursion)
