#include "history/convert.h"

#include "history/side_coding.h"

/* A profile on its way into tables. The arrays hold ids plus one, or 0 until they are needed. */
struct import {
	struct tables *tables;
	const struct profile *profile;
	uint32_t *frames, *stacks;
	struct storer names;
};

static void import_release(struct import *import)
{
	free(import->frames);
	free(import->stacks);
	storer_release(&import->names);
}

static uint32_t import_function(struct import *import, uint32_t id)
{
	const struct profile_function *function = &import->profile->functions.items[id];
	uint32_t binary[TABLE_MAX_WIDTH] = {};
	if (function->binary) {
		const struct profile_binary *from =
			&import->profile->binaries.items[function->binary];
		binary[BINARY_PATH] = store_string(&import->names, from->path);
		binary[BINARY_BUILD_ID] = store_string(&import->names, from->build_id);
	}
	uint32_t entry[TABLE_MAX_WIDTH] = {
		[FUNCTION_START_LINE] = function->start_line, [FUNCTION_KIND] = function->kind
	};
	entry[FUNCTION_BINARY] = tables_intern(import->tables, TABLE_BINARIES, binary);
	entry[FUNCTION_NAME] = store_string(&import->names, function->name);
	entry[FUNCTION_FILE] = store_string(&import->names, function->file);
	return tables_intern(import->tables, TABLE_FUNCTIONS, entry);
}

static uint32_t import_frame(struct import *import, uint32_t id)
{
	if (!import->frames[id]) {
		const struct profile_frame *frame = &import->profile->frames.items[id];
		uint32_t entry[TABLE_MAX_WIDTH] = { import_function(import, frame->function),
						    frame->line, frame->inlined };
		import->frames[id] = tables_intern(import->tables, TABLE_FRAMES, entry) + 1;
	}
	return import->frames[id] - 1;
}

static uint32_t import_stack(struct import *import, uint32_t id)
{
	if (import->stacks[id])
		return import->stacks[id] - 1;

	size_t count;
	size_t first = 0;
	const uint32_t *frames = profile_stack(import->profile, id, &count);
	uint32_t entry[TABLE_MAX_WIDTH] = {};
	if (count > TABLE_MAX_CHAIN) {
		first = count - TABLE_MAX_CHAIN + 1;
		entry[STACK_FRAME] = tables_intern_marker(import->tables, MARKER_TRUNCATED);
		entry[STACK_PARENT] = tables_intern(import->tables, TABLE_STACKS, entry);
	}
	for (size_t i = first; i < count; i++) {
		entry[STACK_FRAME] = import_frame(import, frames[i]);
		entry[STACK_PARENT] = tables_intern(import->tables, TABLE_STACKS, entry);
	}
	import->stacks[id] = entry[STACK_PARENT] + 1;
	return entry[STACK_PARENT];
}

void counters_to_notes(const struct profile *profile, struct buffer *notes)
{
	AUTO(buffer) note = {};
	vector_for_each (counter, &profile->counters) {
		const char *name = profile_string(profile, counter->name);
		note.count = 0;
		buffer_add(&note, name, strlen(name) + 1);
		buffer_add_varint(&note, counter->count);
		notes_add(notes, NOTE_COUNTER, note.items, note.count);
	}
}

void counters_from_notes(struct cursor notes, struct profile *profile)
{
	uint64_t kind;
	for (struct cursor note; notes_next(&notes, &kind, &note);) {
		const char *name = cursor_string(&note);
		uint64_t count = cursor_varint(&note);
		if (kind == NOTE_COUNTER && !note.failed)
			profile_count(profile, name, count);
	}
}

void segment_add_profile(struct segment *segment, const struct profile *profile, uint64_t number)
{
	AUTO(import) import = {
		.tables = &segment->tables,
		.profile = profile,
		.frames = xcalloc(profile->frames.count + 1, sizeof(uint32_t)),
		.stacks = xcalloc(profile_stack_count(profile) + 1, sizeof(uint32_t)),
		.names = { &segment->tables, profile },
	};
	AUTO(row_vector) rows = {};
	for (size_t i = 0; i < profile->rows.count; i++) {
		const int64_t *values = profile_values(profile, i);
		uint32_t series[TABLE_MAX_WIDTH] = { import_stack(&import,
								  profile->rows.items[i].stack) };
		series[SERIES_LABELS] = store_labels(&import.names, profile->rows.items[i].labels);
		vector_push(&rows, { tables_intern(&segment->tables, TABLE_SERIES, series),
				     { values[VALUE_SAMPLES], values[VALUE_CPU_NS] } });
	}

	AUTO(buffer) notes = {};
	counters_to_notes(profile, &notes);
	struct slot slot = { .number = number,
			     .start_ns = profile->start_ns,
			     .end_ns = profile->end_ns,
			     .covered_ns = profile->covered_ns,
			     .period_ns = profile->period_ns };
	segment_add_slot(segment, &slot, cursor_over(notes.items, notes.count), &rows);
	segment_add_sides(segment, &import.names);
}

/* A stack of the tables is the first `depth` frames of this one in the profile. */
struct prefix {
	uint32_t stack;
	uint16_t depth; /* 0 until that is known */
	bool is_whole;
};

/* Tables on their way into a profile. */
struct export
{
	struct profile *profile;
	const struct tables *tables;
	uint32_t *frames; /* as in struct import */
	struct prefix *prefixes;
	struct loader names;
	struct id_vector stack;
};

static void export_release(struct export *export)
{
	free(export->frames);
	free(export->prefixes);
	loader_release(&export->names);
	id_vector_release(&export->stack);
}

static uint32_t export_function(struct export *export, uint32_t id)
{
	const uint32_t *entry = tables_entry(export->tables, TABLE_FUNCTIONS, id);
	struct profile_function function = {
		.name = load_string(&export->names, entry[FUNCTION_NAME]),
		.file = load_string(&export->names, entry[FUNCTION_FILE]),
		.start_line = entry[FUNCTION_START_LINE],
		.kind = entry[FUNCTION_KIND] <= FRAME_MARKER ? entry[FUNCTION_KIND] : FRAME_NATIVE,
	};
	if (entry[FUNCTION_BINARY]) {
		entry = tables_entry(export->tables, TABLE_BINARIES, entry[FUNCTION_BINARY]);
		struct profile_binary binary = { load_string(&export->names, entry[BINARY_PATH]),
						 load_string(&export->names,
							     entry[BINARY_BUILD_ID]) };
		function.binary = profile_intern_binary(export->profile, &binary);
	}
	return profile_intern_function(export->profile, &function);
}

static uint32_t export_frame(struct export *export, uint32_t id)
{
	if (!export->frames[id]) {
		const uint32_t *entry = tables_entry(export->tables, TABLE_FRAMES, id);
		struct profile_frame frame = { .function = export_function(export,
									   entry[FRAME_FUNCTION]),
					       .line = entry[FRAME_LINE],
					       .inlined = entry[FRAME_INLINED] != 0 };
		export->frames[id] = profile_intern_frame(export->profile, &frame) + 1;
	}
	return export->frames[id] - 1;
}

static uint32_t export_stack(struct export *export, uint32_t leaf)
{
	const uint32_t(*stacks)[2] = (const void *)tables_entry(export->tables, TABLE_STACKS, 0);
	struct prefix *prefixes = export->prefixes;
	if (prefixes[leaf].is_whole)
		return prefixes[leaf].stack;

	uint32_t *end = export->stack.items + TABLE_MAX_CHAIN;
	uint32_t *first = end;
	uint32_t known = leaf;
	for (; known && !prefixes[known].depth; known = stacks[known][STACK_PARENT])
		*--first = export_frame(export, stacks[known][STACK_FRAME]);
	if (known) {
		size_t count;
		first -= prefixes[known].depth;
		memcpy(first, profile_stack(export->profile, prefixes[known].stack, &count),
		       prefixes[known].depth * sizeof(*first));
	}

	struct prefix prefix = { profile_intern_stack(export->profile, first, end - first),
				 end - first };
	for (uint32_t id = leaf; id != known; id = stacks[id][STACK_PARENT], prefix.depth--)
		prefixes[id] = prefix;
	prefixes[leaf] = (struct prefix){ prefix.stack, end - first, true };
	return prefix.stack;
}

static void add_slot_facts(struct profile *profile, const struct segment *segment,
			   const struct slot *slot)
{
	bool first = slot == segment->slots.items;
	if (first || slot->start_ns < profile->start_ns)
		profile->start_ns = slot->start_ns;
	if (slot->end_ns > profile->end_ns)
		profile->end_ns = slot->end_ns;
	profile->period_ns = first || profile->period_ns == slot->period_ns ? slot->period_ns : 0;
	profile->covered_ns += slot->covered_ns;
	counters_from_notes(segment_bytes(segment, slot->notes), profile);
}

struct profile *segment_to_profile(const struct segment *segment)
{
	const struct tables *tables = &segment->tables;
	AUTO(export) export = {
		.profile = profile_new_cpu(0),
		.tables = tables,
		.frames = xcalloc(tables_count(tables, TABLE_FRAMES), sizeof(uint32_t)),
		.prefixes =
			xcalloc_dense(tables_count(tables, TABLE_STACKS), sizeof(struct prefix)),
	};
	export.names = (struct loader){ export.profile, tables };
	vector_reserve(&export.stack, TABLE_MAX_CHAIN);

	vector_for_each (slot, &segment->slots) {
		add_slot_facts(export.profile, segment, slot);
		struct row_reader reader = row_reader_of(segment, slot);
		for (struct row row; row_next(&reader, &row);) {
			const uint32_t *series = tables_entry(tables, TABLE_SERIES, row.series);
			struct profile_row added = {
				.stack = export_stack(&export, series[SERIES_STACK]),
				.labels = load_labels(&export.names, series[SERIES_LABELS]),
			};
			int64_t values[CPU_VALUE_COUNT] = { (int64_t)row.weight.samples,
							    (int64_t)row.weight.cpu_ns };
			profile_add(export.profile, &added, values);
		}
		sides_decode(segment_bytes(segment, slot->sides), slot->start_ns, &export.names);
	}
	return export.profile;
}
