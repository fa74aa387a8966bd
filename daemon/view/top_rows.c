#include "view/top_rows.h"

#include "base/text.h"
#include "profile/import.h"
#include "profile/merge.h"

static void top_row_release(struct top_row *row)
{
	free(row->key);
	free(row->name);
	free(row->pid);
	free(row->detail);
}

void top_rows_release(struct top_rows *rows)
{
	vector_for_each (row, rows)
		top_row_release(row);
	free(rows->items);
	*rows = (struct top_rows){};
}

void top_rows_keep_matching(struct top_rows *rows, const char *text)
{
	size_t kept = 0;
	vector_for_each (row, rows) {
		if (strcasestr(row->name, text) ||
		    (row->pid && (strstr(row->pid, text) || strcasestr(row->detail, text))))
			rows->items[kept++] = *row;
		else
			top_row_release(row);
	}
	rows->count = kept;
}

static int heavier_first(const void *left, const void *right)
{
	const struct top_row *a = left;
	const struct top_row *b = right;
	return a->total != b->total ? (a->total < b->total) - (a->total > b->total)
				    : strcmp(a->name, b->name);
}

static void sort_rows(struct top_rows *rows)
{
	if (rows->count)
		qsort(rows->items, rows->count, sizeof(*rows->items), heavier_first);
}

/* A pid's comm changes when it runs another program. */
static char *group_key(const struct profile *profile, uint32_t labels, const char *label)
{
	bool by_process = text_equal(label, LABEL_PID);
	return xasprintf("%s %s", profile_label(profile, labels, label),
			 by_process ? profile_label(profile, labels, LABEL_COMM) : "");
}

static char *describe_process(const struct profile *profile, uint32_t labels)
{
	const char *script = profile_label(profile, labels, LABEL_SCRIPT);
	const char *home = profile_label(profile, labels, LABEL_POD);
	if (!*home)
		home = profile_label(profile, labels, LABEL_CONTAINER);
	if (!*home)
		home = profile_label(profile, labels, LABEL_UNIT);
	const char *program = *script ? script : profile_label(profile, labels, LABEL_EXE);
	return xasprintf("%s%s%s", home, *home && *program ? "  " : "", program);
}

static struct top_row new_group(const struct profile *profile, uint32_t labels, const char *label,
				const char *key)
{
	bool by_process = text_equal(label, LABEL_PID);
	const char *name = profile_label(profile, labels, by_process ? LABEL_COMM : label);
	return (struct top_row){
		.key = xstrdup(key),
		.name = xstrdup(*name ? name : "[none]"),
		.pid = xstrdup(by_process ? profile_label(profile, labels, LABEL_PID) : ""),
		.detail = by_process ? describe_process(profile, labels) : xstrdup(""),
		.kind = NAME_PROCESS,
	};
}

static bool ends_in_kernel(const struct profile *profile, uint32_t stack)
{
	size_t depth;
	const uint32_t *frames = profile_stack(profile, stack, &depth);
	return depth &&
	       profile->functions.items[profile->frames.items[frames[depth - 1]].function].kind ==
		       FRAME_KERNEL;
}

void top_rows_of_groups(struct top_rows *rows, const struct profile *profile, const char *label)
{
	AUTO(pool) keys = {};
	AUTO_FREE uint32_t *groups = xcalloc(profile_label_set_count(profile), sizeof(*groups));
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];
		if (!groups[row->labels]) {
			AUTO_FREE char *key = group_key(profile, row->labels, label);
			groups[row->labels] = pool_intern(&keys, key, strlen(key)) + 1;
			if (groups[row->labels] > rows->count)
				vector_push(rows, new_group(profile, row->labels, label, key));
		}
		struct top_row *group = &rows->items[groups[row->labels] - 1];
		int64_t weight = profile_values(profile, i)[VALUE_CPU_NS];
		value_add(&group->total, weight);
		if (ends_in_kernel(profile, row->stack))
			value_add(&group->kernel, weight);
	}
	sort_rows(rows);
}

struct profile *top_group_profile(const struct profile *profile, const char *label, const char *key)
{
	AUTO_FREE bool *wanted = xcalloc(profile_label_set_count(profile), sizeof(*wanted));
	for (size_t labels = 0; labels < profile_label_set_count(profile); labels++) {
		AUTO_FREE char *candidate = group_key(profile, labels, label);
		wanted[labels] = text_equal(candidate, key);
	}

	struct profile *part = profile_new_like(profile);
	AUTO(importer) importer = { .into = part, .from = profile };
	for (size_t i = 0; i < profile->rows.count; i++) {
		struct profile_row row = profile->rows.items[i];
		if (!wanted[row.labels])
			continue;
		row.stack = import_stack(&importer, row.stack);
		row.labels = import_labels(&importer, row.labels);
		profile_add(part, &row, profile_values(profile, i));
	}
	return part;
}

/* A process may have the name of a function. */
static char *function_key(const char *name, enum name_kind kind)
{
	return kind == NAME_PROCESS ? NULL : xstrdup(name);
}

void top_rows_of_functions(struct top_rows *rows, const struct function_rows *functions)
{
	vector_for_each (function, functions)
		vector_push(rows, { .key = function_key(function->name, function->kind),
				    .name = xstrdup(function->name),
				    .kind = function->kind,
				    .self = function->self,
				    .total = function->total });
}

/* False if one of the functions is in no stack now. */
static bool find_chain(const struct function_table *table, const struct top_chain *chain,
		       struct id_vector *ids)
{
	vector_for_each (name, chain)
		vector_for_each (function, &table->rows)
			if (function->kind != NAME_PROCESS && text_equal(function->name, *name)) {
				vector_push(ids, function->id);
				break;
			}
	return ids->count == chain->count;
}

/* The level of the innermost place where the stack holds the chain, or -1. */
static int64_t find_in_stack(const struct stack_list *list, const struct named_stack *stack,
			     const struct id_vector *ids)
{
	for (int64_t level = (int64_t)stack->depth - (int64_t)ids->count; level >= 0; level--) {
		size_t matched = 0;
		while (matched < ids->count &&
		       stack_list_name(list, stack, level + matched) == ids->items[matched])
			matched++;
		if (matched == ids->count)
			return level;
	}
	return -1;
}

static void add_neighbours(struct top_rows *rows, const struct stack_list *list,
			   const int64_t *weights)
{
	for (uint32_t id = 0; id < list->names.count; id++) {
		const char *name = stack_list_text(list, id);
		enum name_kind kind = list->names.items[id].kind;
		if (weights[id])
			vector_push(rows, { .key = function_key(name, kind),
					    .name = xstrdup(name),
					    .kind = kind,
					    .total = weights[id] });
	}
	sort_rows(rows);
}

/* Each stack counts once, at its innermost match, so both lists add up to the chain's weight. */
int64_t top_rows_of_chain(const struct function_table *table, const struct top_chain *chain,
			  struct top_rows *callers, struct top_rows *callees)
{
	AUTO(id_vector) ids = {};
	if (!find_chain(table, chain, &ids))
		return 0;

	const struct stack_list *list = &table->stacks;
	AUTO_FREE int64_t *above = xcalloc(list->names.count, sizeof(*above));
	AUTO_FREE int64_t *below = xcalloc(list->names.count, sizeof(*below));
	int64_t total = 0;
	int64_t self = 0;
	vector_for_each (stack, &list->stacks) {
		int64_t level = find_in_stack(list, stack, &ids);
		if (level < 0)
			continue;
		value_add(&total, stack->value);
		if (level > 0)
			value_add(&above[stack_list_name(list, stack, level - 1)], stack->value);
		size_t next = level + ids.count;
		value_add(next < stack->depth ? &below[stack_list_name(list, stack, next)] : &self,
			  stack->value);
	}
	if (self)
		vector_push(
			callees,
			{ .name = xstrdup("[its own code]"), .kind = NAME_PROCESS, .total = self });
	add_neighbours(callers, list, above);
	add_neighbours(callees, list, below);
	return total;
}
