/*
 * The file is one dictionary in Python's marshal format:
 *
 *	{(file, line, name): (calls, calls, self, total, {caller: (calls, calls, self, total)})}
 */
#include "format/pstats.h"

#include <math.h>

#include "base/atomic_file.h"
#include "base/id_map.h"
#include "base/text.h"

/* The file that pstats gives built-in functions, and prints as nothing. */
#define NO_FILE "~"
#define MARSHAL_LONG_BITS 15

struct tally {
	double samples, self, total;
	size_t last_row; /* plus one, so that recursion counts once */
};

struct function {
	struct tally tally;
	uint32_t last_call; /* plus one: heads the list of calls to it */
};

struct call {
	struct tally tally;
	uint32_t caller;
	uint32_t earlier_call; /* to the same function, plus one */
};

struct graph {
	const struct profile *profile;
	const struct spelling *spelling;
	struct pool keys; /* of the functions, marshalled */
	struct pool call_pairs;
	VECTOR(struct function) functions;
	VECTOR(struct call) calls;
	struct id_vector frame_functions; /* plus one */
	struct id_vector path;
};

static void graph_release(struct graph *graph)
{
	pool_release(&graph->keys);
	pool_release(&graph->call_pairs);
	free(graph->functions.items);
	free(graph->calls.items);
	id_vector_release(&graph->frame_functions);
	id_vector_release(&graph->path);
}

static void marshal_header(struct buffer *bytes, char type, uint32_t number)
{
	vector_push(bytes, type);
	buffer_add(bytes, &number, sizeof(number));
}

static void marshal_text(struct buffer *bytes, const char *text)
{
	marshal_header(bytes, 'u', strlen(text));
	buffer_add_text(bytes, text);
}

static void marshal_integer(struct buffer *bytes, uint64_t number)
{
	if (number <= INT32_MAX) {
		marshal_header(bytes, 'i', number);
		return;
	}
	marshal_header(bytes, 'l', (63 - __builtin_clzll(number)) / MARSHAL_LONG_BITS + 1);
	for (; number; number >>= MARSHAL_LONG_BITS) {
		uint16_t digit = number & ((1U << MARSHAL_LONG_BITS) - 1);
		buffer_add(bytes, &digit, sizeof(digit));
	}
}

static void marshal_float(struct buffer *bytes, double number)
{
	vector_push(bytes, 'g');
	buffer_add(bytes, &number, sizeof(number));
}

static uint32_t function_keyed(struct graph *graph, const char *file, uint32_t line,
			       const char *name)
{
	AUTO(buffer) key = {};
	marshal_header(&key, '(', 3);
	marshal_text(&key, file);
	marshal_integer(&key, line);
	marshal_text(&key, name);
	uint32_t id = pool_intern(&graph->keys, key.items, key.count);
	if (id == graph->functions.count)
		vector_push(&graph->functions, (struct function){});
	return id;
}

static uint32_t function_of_frame(struct graph *graph, uint32_t frame)
{
	uint32_t *known = id_map_slot(&graph->frame_functions, frame);
	if (*known)
		return *known - 1;

	const struct profile *profile = graph->profile;
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_function *function = &profile->functions.items[place->function];
	const char *file = profile_string(
		profile, function->file ?: profile->binaries.items[function->binary].path);
	bool by_line = graph->spelling->line_numbers && place->line;
	AUTO_FREE char *name = xasprintf("%s%s", profile_string(profile, function->name),
					 function->kind == FRAME_KERNEL ? "_[k]" : "");
	uint32_t id = function_keyed(graph, *file ? file : NO_FILE,
				     by_line ? place->line : function->start_line, name);
	*known = id + 1;
	return id;
}

static void push_label(struct graph *graph, uint32_t labels, const char *key, const char *noun)
{
	const char *value = profile_label(graph->profile, labels, key);
	if (!*value)
		return;
	AUTO_FREE char *name = xasprintf("<%s %s>", noun, value);
	vector_push(&graph->path, function_keyed(graph, NO_FILE, 0, name));
}

static struct call *call_between(struct graph *graph, uint32_t caller, uint32_t callee)
{
	uint32_t id = pool_intern(&graph->call_pairs, (uint32_t[]){ caller, callee },
				  2 * sizeof(uint32_t));
	if (id == graph->calls.count) {
		uint32_t *last = &graph->functions.items[callee].last_call;
		vector_push(&graph->calls,
			    (struct call){ .caller = caller, .earlier_call = *last });
		*last = id + 1;
	}
	return &graph->calls.items[id];
}

static void add_to(struct tally *tally, const struct tally *row, bool is_leaf)
{
	if (is_leaf)
		tally->self += row->total;
	if (tally->last_row == row->last_row)
		return;
	tally->last_row = row->last_row;
	tally->samples += row->samples;
	tally->total += row->total;
}

static void add_row(struct graph *graph, const struct profile_row *row, const struct tally *weight)
{
	struct id_vector *path = &graph->path;
	path->count = 1;
	push_label(graph, row->labels, LABEL_COMM, "process");
	if (graph->spelling->threads)
		push_label(graph, row->labels, LABEL_THREAD, "thread");
	size_t depth;
	const uint32_t *frames = profile_stack(graph->profile, row->stack, &depth);
	for (size_t i = 0; i < depth; i++)
		vector_push(path, function_of_frame(graph, frames[i]));

	for (size_t i = 0; i < path->count; i++) {
		bool is_leaf = i + 1 == path->count;
		add_to(&graph->functions.items[path->items[i]].tally, weight, is_leaf);
		if (i)
			add_to(&call_between(graph, path->items[i - 1], path->items[i])->tally,
			       weight, is_leaf);
	}
}

/* What one of a value is worth: seconds if it is a time, else its own unit. */
static double worth_of(const struct profile *profile, unsigned value)
{
	static const char *const times[] = { "seconds", "milliseconds", "microseconds",
					     "nanoseconds" };
	const struct profile_value_type *type = &profile->value_types.items[value];
	unsigned decimals = type->decimals;
	for (unsigned i = 0; i < ARRAY_SIZE(times); i++)
		if (text_equal(profile_string(profile, type->unit), times[i]))
			decimals += 3 * i;
	return 1 / (double)value_scale(decimals);
}

static void add_rows(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	/* snakeviz draws one root, and pstats refuses a file without functions. */
	vector_push(&graph->path, function_keyed(graph, NO_FILE, 0, "<all>"));
	if (!profile->rows.count)
		return;

	unsigned timed = profile_timed_value(profile);
	int counted = profile_find_value_type(profile, "samples", "count");
	double time_worth = worth_of(profile, timed);
	double sample_worth = counted < 0 ? 0 : worth_of(profile, counted);
	for (size_t row = 0; row < profile->rows.count; row++) {
		const int64_t *values = profile_values(profile, row);
		struct tally weight = {
			.samples = counted < 0 ? 1 : (double)values[counted] * sample_worth,
			.total = (double)values[timed] * time_worth,
			.last_row = row + 1,
		};
		if (values[timed])
			add_row(graph, &profile->rows.items[row], &weight);
	}
}

static void marshal_entry(struct buffer *bytes, const struct graph *graph, uint32_t key,
			  const struct tally *tally, uint32_t items)
{
	size_t size;
	const void *marshalled = pool_get(&graph->keys, key, &size);
	buffer_add(bytes, marshalled, size);
	marshal_header(bytes, '(', items);
	uint64_t samples = (uint64_t)fmin(fmax(round(tally->samples), tally->total > 0), 0x1p63);
	marshal_integer(bytes, samples);
	marshal_integer(bytes, samples);
	marshal_float(bytes, tally->self);
	marshal_float(bytes, tally->total);
}

int pstats_write(const struct profile *profile, const struct spelling *spelling, FILE *out)
{
	AUTO(graph) graph = { .profile = profile, .spelling = spelling };
	add_rows(&graph);

	AUTO(buffer) bytes = {};
	fputc('{', out);
	for (size_t id = 0; id < graph.functions.count; id++) {
		bytes.count = 0;
		marshal_entry(&bytes, &graph, id, &graph.functions.items[id].tally, 5);
		vector_push(&bytes, '{');
		for (uint32_t next = graph.functions.items[id].last_call; next;) {
			const struct call *call = &graph.calls.items[next - 1];
			marshal_entry(&bytes, &graph, call->caller, &call->tally, 4);
			next = call->earlier_call;
		}
		vector_push(&bytes, '0');
		fwrite(bytes.items, 1, bytes.count, out);
	}
	fputc('0', out);
	return stream_flush(out);
}
