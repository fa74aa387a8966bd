#include "view/group_table.h"

#include <errno.h>

#include "base/id_map.h"
#include "base/text.h"

#define NO_GROUP "(none)"

/* The weight of one stack, in the group and the function where it ends. */
struct leaf {
	uint32_t group, name;
	int64_t value;
};
DEFINE_VECTOR(leaf_list, struct leaf);

struct grouping {
	struct group_table *table;
	const struct profile *profile;
	const char *key;
	struct id_vector groups; /* plus one, by label set or by function */
	struct u64_vector last_stacks; /* plus one, by group */
};

static void grouping_release(struct grouping *grouping)
{
	id_vector_release(&grouping->groups);
	u64_vector_release(&grouping->last_stacks);
}

static uint32_t group_named(struct grouping *grouping, const char *name)
{
	struct group_table *table = grouping->table;
	name = *name ? name : NO_GROUP;
	uint32_t id = pool_intern(&table->names, name, strlen(name));
	if (id == table->rows.count) {
		vector_push(&table->rows, { .id = id, .kind = NAME_NATIVE });
		vector_push(&grouping->last_stacks, 0);
	}
	return id;
}

static uint32_t group_of_labels(struct grouping *grouping, uint32_t labels)
{
	const struct profile *profile = grouping->profile;
	uint32_t *known = id_map_slot(&grouping->groups, labels);
	if (*known)
		return *known - 1;

	bool by_process = text_equal(grouping->key, GROUP_BY_PROCESS);
	const char *value = profile_label(profile, labels, by_process ? LABEL_COMM : grouping->key);
	const char *pid = profile_label(profile, labels, LABEL_PID);
	AUTO_FREE char *name = by_process && *pid ? xasprintf("%s (%s)", value, pid) : NULL;
	*known = group_named(grouping, name ?: value) + 1;
	return *known - 1;
}

static const char *binary_of(const struct profile *profile, const struct profile_function *function)
{
	if (function->kind == FRAME_KERNEL)
		return "[kernel]";
	const char *path = profile_binary_path(profile, function->binary);
	if (*path || function->kind == FRAME_NATIVE)
		return path;
	if (function->kind == FRAME_MARKER)
		return profile_string(profile, function->name);
	return function->kind == FRAME_PYTHON ? "[python]" : "[jit]";
}

static uint32_t group_of_frame(struct grouping *grouping, uint32_t frame)
{
	const struct profile *profile = grouping->profile;
	uint32_t function = profile->frames.items[frame].function;
	uint32_t *known = id_map_slot(&grouping->groups, function);
	if (!*known)
		*known = group_named(grouping,
				     binary_of(profile, &profile->functions.items[function])) +
			 1;
	return *known - 1;
}

static void count_total(struct grouping *grouping, uint32_t group, size_t stack, int64_t value)
{
	if (grouping->last_stacks.items[group] != stack + 1)
		value_add(&grouping->table->rows.items[group].total, value);
	grouping->last_stacks.items[group] = stack + 1;
}

/* Returns the group that the stack ends in. */
static uint32_t count_stack(struct grouping *grouping, const struct stack_list *list, size_t index)
{
	const struct named_stack *stack = &list->stacks.items[index];
	bool by_binary = text_equal(grouping->key, GROUP_BY_BINARY);
	uint32_t frames = by_binary ? stack->depth - stack->head_count : 0;
	uint32_t group = 0;
	for (uint32_t i = 0; i < frames; i++) {
		group = group_of_frame(grouping, stack->frames[i]);
		count_total(grouping, group, index, stack->value);
	}
	if (!frames)
		group = by_binary ? group_named(grouping, "")
				  : group_of_labels(grouping, stack->labels);
	count_total(grouping, group, index, stack->value);
	value_add(&grouping->table->rows.items[group].self, stack->value);
	return group;
}

static int compare_leaves(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;
	return (a->group > b->group) - (a->group < b->group)
		       ?: (a->name > b->name) - (a->name < b->name);
}

static void find_hottest(struct group_table *table, const struct stack_list *list,
			 struct leaf_list *leaves)
{
	table->hottest = xcalloc(table->rows.count, sizeof(*table->hottest));
	if (leaves->count)
		qsort(leaves->items, leaves->count, sizeof(*leaves->items), compare_leaves);
	int64_t sum = 0;
	for (size_t i = 0; i < leaves->count; i++) {
		const struct leaf *leaf = &leaves->items[i];
		value_add(&sum, leaf->value);
		if (i + 1 < leaves->count && compare_leaves(leaf, leaf + 1) == 0)
			continue;
		if (sum > table->hottest[leaf->group].self)
			table->hottest[leaf->group] =
				(struct hottest){ stack_list_text(list, leaf->name),
						  list->names.items[leaf->name].kind, sum };
		sum = 0;
	}
}

static int check_key(const struct profile *profile, const char *key, struct error *error)
{
	static const char *const usual[] = {
		GROUP_BY_PROCESS, GROUP_BY_BINARY, LABEL_COMM,	 LABEL_PID,  LABEL_THREAD,
		LABEL_EXE,	  LABEL_SCRIPT,	   LABEL_CGROUP, LABEL_UNIT, LABEL_CONTAINER,
		LABEL_POD,	  LABEL_NAMESPACE, LABEL_HOST,
	};
	for (uint32_t labels = 0; labels < profile_label_set_count(profile); labels++)
		if (*profile_label(profile, labels, key))
			return 0;
	AUTO(buffer) choices = {};
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		if (text_equal(key, usual[i]))
			return 0;
		buffer_printf(&choices, "%s%s", i ? ", " : "", usual[i]);
	}
	return error_set(error, -EINVAL,
			 "--group-by: no sample has the label '%s'. Choose from %s.", key,
			 buffer_text(&choices));
}

int group_table_build(struct group_table *table, const struct profile *profile,
		      const struct function_table *functions, const char *key, struct error *error)
{
	*table = (struct group_table){ .names = TEXT_POOL };
	int r = check_key(profile, key, error);
	if (r < 0)
		return r;

	const struct stack_list *list = &functions->stacks;
	AUTO(grouping) grouping = { table, profile, key };
	AUTO(leaf_list) leaves = {};
	for (size_t i = 0; i < list->stacks.count; i++) {
		const struct named_stack *stack = &list->stacks.items[i];
		uint32_t group = count_stack(&grouping, list, i);
		if (stack->depth > stack->head_count)
			vector_push(&leaves,
				    { group, stack_list_name(list, stack, stack->depth - 1),
				      stack->value });
	}
	find_hottest(table, list, &leaves);
	vector_for_each (row, &table->rows)
		row->name = pool_text(&table->names, row->id);
	return 0;
}

void group_table_release(struct group_table *table)
{
	function_rows_release(&table->rows);
	free(table->hottest);
	pool_release(&table->names);
}
