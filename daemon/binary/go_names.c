#include <sys/param.h>

#include "binary/demangle.h"
#include "binary/go.h"

/* Deeper than any compiler inlines, so that a damaged table's loop ends. */
#define INLINING_LIMIT 256

struct inlined_call {
	uint32_t name, start_line;
	uint32_t caller_offset; /* of an instruction whose line is that of the call */
};

struct namer {
	struct binary *binary;
	struct go_reader reader;
	struct go_function function;
	struct buffer text;
};

static void namer_release(struct namer *namer)
{
	go_reader_release(&namer->reader);
	buffer_release(&namer->text);
}

static const char *keep_string(struct namer *namer, const struct extent *strings, uint32_t at)
{
	char before = '\0';

	/* A damaged offset is unlikely to hit the start of a string. */
	if ((at && (!extent_read(strings, at - 1, &before, 1) || before)) ||
	    !extent_string(strings, at, &namer->text)[0])
		return NULL;
	return binary_keep(namer->binary, xstrndup(namer->text.items, DEMANGLED_LIMIT));
}

static void add_position(struct namer *namer, uint64_t address, struct source_frame *frame)
{
	const struct go_table *table = namer->reader.table;
	const struct go_function *function = &namer->function;
	int32_t number = go_value_at(&namer->reader, function, function->file_numbers, address);
	int32_t line = go_value_at(&namer->reader, function, function->lines, address);
	uint32_t file;

	if (number < 0 || !extent_read(&table->units,
				       ((uint64_t)function->unit + (uint64_t)number) * sizeof(file),
				       &file, sizeof(file)))
		return;
	frame->file = keep_string(namer, &table->files, file);
	frame->line = (uint32_t)MAX(line, 0);
}

static bool read_inlined_call(const struct namer *namer, uint64_t number, struct inlined_call *call)
{
	const struct go_table *table = namer->reader.table;
	const struct go_function *function = &namer->function;
	uint32_t words[5] = {};
	size_t size = table->has_start_lines ? 4 * sizeof(uint32_t) : sizeof(words);

	if (function->inline_records == UINT32_MAX ||
	    !extent_read(&table->function_data, function->inline_records + number * size, words,
			 size))
		return false;
	if (table->has_start_lines)
		*call = (struct inlined_call){ words[1], words[3], words[2] };
	else
		*call = (struct inlined_call){ words[3], 0, words[4] };
	return call->caller_offset < function->range.end - function->range.start;
}

/* Fills `chain` from the innermost call outwards, and moves `address` to the outermost's site. */
static bool follow_inlining(struct namer *namer, uint64_t *address, struct source_frame *chain,
			    unsigned *count)
{
	const struct go_function *function = &namer->function;

	for (*count = 0; *count < INLINING_LIMIT; ++*count) {
		int32_t number =
			go_value_at(&namer->reader, function, function->inline_numbers, *address);
		struct inlined_call call;
		if (number < 0)
			return true;
		if (!read_inlined_call(namer, (uint64_t)number, &call))
			return false;

		struct source_frame *frame = &chain[*count];
		*frame = (struct source_frame){
			.name = keep_string(namer, &namer->reader.table->names, call.name),
			.start_line = call.start_line,
		};
		if (!frame->name)
			return false;
		add_position(namer, *address, frame);
		*address = function->range.start + call.caller_offset;
	}
	return false;
}

static void add_lines(struct namer *namer, struct code_names *names)
{
	struct source_frame chain[INLINING_LIMIT];
	uint64_t address = names->address;
	unsigned count;

	if (!follow_inlining(namer, &address, chain, &count))
		return;
	add_position(namer, address, &names->frames[0]);
	names->frames[0].start_line = namer->function.start_line;
	while (count && names->count < CODE_MAX_FRAMES)
		names->frames[names->count++] = chain[--count];
}

bool go_names(struct binary *binary, bool lines, struct code_names *names)
{
	const struct go_table *table = binary_go_table(binary);
	if (!table)
		return false;

	AUTO(namer) namer = { .binary = binary, .reader = go_reader_over(table, 0) };
	uint32_t after = go_functions_up_to(&namer.reader, names->address);
	if (!after || !go_read_function(&namer.reader, after - 1, &namer.function) ||
	    !namer.function.frame_sizes || !range_holds(namer.function.range, names->address))
		return false;

	names->function_start = namer.function.range.start;
	names->frames[0].name = keep_string(&namer, &table->names, namer.function.name);
	if (lines)
		add_lines(&namer, names);
	return true;
}
