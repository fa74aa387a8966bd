#include "net/serve_functions.h"

#include <inttypes.h>

#include "service/protocol.h"
#include "view/function_table.h"

struct function {
	const char *name;
	enum name_kind kind;
	int64_t self[SIDE_COUNT], total[SIDE_COUNT];
};

struct call {
	uint32_t caller, callee;
	int64_t total[SIDE_COUNT];
	const struct named_stack *last_stack; /* so that recursion counts once */
};

/* The sides, joined by name. */
struct call_graph {
	struct function_table sides[SIDE_COUNT];
	struct pool names;
	VECTOR(struct function) functions;
	VECTOR(struct call) calls;
	struct hash_table call_index;
};

static void call_graph_release(struct call_graph *graph)
{
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		function_table_release(&graph->sides[side]);
	pool_release(&graph->names);
	free(graph->functions.items);
	free(graph->calls.items);
	hash_table_release(&graph->call_index);
}

/* A process and a function may share a name. */
static uint32_t find_function(struct call_graph *graph, const char *name, enum name_kind kind)
{
	uint32_t id = pool_intern(&graph->names, name, strlen(name) + (kind == NAME_PROCESS));
	if (id == graph->functions.count)
		vector_push(&graph->functions, { name, kind });
	return id;
}

static struct call *find_call(struct call_graph *graph, uint32_t caller, uint32_t callee)
{
	uint64_t hash = hash_pair(caller, callee);
	hash_for_each_match (id, &graph->call_index, hash)
		if (graph->calls.items[id].caller == caller &&
		    graph->calls.items[id].callee == callee)
			return &graph->calls.items[id];
	hash_insert(&graph->call_index, hash, graph->calls.count);
	vector_push(&graph->calls, { caller, callee });
	return &graph->calls.items[graph->calls.count - 1];
}

static void add_side(struct call_graph *graph, enum side side)
{
	const struct stack_list *list = &graph->sides[side].stacks;
	vector_for_each (row, &graph->sides[side].rows) {
		uint32_t id = find_function(graph, row->name, row->kind);
		value_add(&graph->functions.items[id].self[side], row->self);
		value_add(&graph->functions.items[id].total[side], row->total);
	}

	AUTO_FREE uint32_t *ids = xcalloc(list->names.count, sizeof(*ids));
	for (uint32_t name = 0; name < list->names.count; name++)
		ids[name] = find_function(graph, stack_list_text(list, name),
					  list->names.items[name].kind);
	vector_for_each (stack, &list->stacks) {
		for (uint32_t level = 1; level < stack->depth; level++) {
			struct call *call =
				find_call(graph, ids[stack_list_name(list, stack, level - 1)],
					  ids[stack_list_name(list, stack, level)]);
			if (call->last_stack != stack)
				value_add(&call->total[side], stack->value);
			call->last_stack = stack;
		}
	}
}

static void write_weights(const struct comparison *comparison, const int64_t *values, FILE *out)
{
	if (comparison)
		fprintf(out, ",%" PRId64 ",%" PRId64 ",%d", values[SIDE_BEFORE], values[SIDE_AFTER],
			comparison_within_noise(comparison, values));
	else
		fprintf(out, ",%" PRId64, values[0]);
}

void functions_write(const struct profile *profile, const struct comparison *comparison,
		     const struct spelling *spelling, FILE *out)
{
	AUTO(call_graph) graph = {};
	for (unsigned side = 0; side < (comparison ? SIDE_COUNT : 1); side++) {
		function_table_build(
			&graph.sides[side], comparison ? comparison->profiles[side] : profile,
			comparison ? comparison->measures[side].value : profile->shown_value,
			spelling);
		add_side(&graph, side);
	}

	fputs("{\"rows\":[", out);
	vector_for_each (function, &graph.functions) {
		AUTO_JSON name = json_text(function->name);
		fputs(function == graph.functions.items ? "[" : ",[", out);
		json_dumpf(name, out, JSON_ENCODE_ANY);
		fprintf(out, ",%d", function->kind);
		write_weights(comparison, function->self, out);
		write_weights(comparison, function->total, out);
		putc(']', out);
	}
	fputs("],\n\"calls\":[", out);
	vector_for_each (call, &graph.calls) {
		fprintf(out, "%s%u,%u", call == graph.calls.items ? "" : ",", call->caller,
			call->callee);
		write_weights(comparison, call->total, out);
	}
	fputs("]}", out);
}
