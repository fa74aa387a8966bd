#include <errno.h>
#include <inttypes.h>

#include "base/id_map.h"
#include "format/collapsed.h"
#include "format/collapsed_line.h"
#include "format/first_frame.h"
#include "format/limits.h"

/* How much of a file tells whether it has two counts on a line. */
#define LOOK_AHEAD ((size_t)256 * 1024)
/* With this many unreadable lines, and fewer good ones, the rest is not worth reading. */
#define HOPELESS_LINES 1000

/* The guess at first frames is made after this many rows, which saves copying all the others. */
#define VOTING_ROWS 4096

struct reader {
	struct profile *profile;
	struct line_reader lines;
	struct collapsed_notes *notes;
	struct error *error;
	enum first_frame first_frame;
	uint64_t good_lines;
	unsigned decimals;
	int64_t total; /* of all columns */

	/* Each spelling is parsed once. The maps hold ids plus one. */
	struct pool spellings;
	struct id_vector frames, label_sets;
	VECTOR(struct span) names; /* of the frames that are new in this line */

	/* The line before, since in a sorted file the next one mostly repeats its frames. */
	struct buffer previous;
	struct id_vector ends; /* where each of its frames ends */
	struct id_vector stack; /* its frames; in the place of a comm, a label set */
};

static void reader_release(struct reader *reader)
{
	profile_free(reader->profile);
	pool_release(&reader->spellings);
	id_vector_release(&reader->frames);
	id_vector_release(&reader->label_sets);
	free(reader->names.items);
	buffer_release(&reader->previous);
	id_vector_release(&reader->ends);
	id_vector_release(&reader->stack);
}

/* A name may end in a number, so it takes two numbers on every line. */
static bool is_differential(const struct source *source)
{
	AUTO(source) start = source_from_memory(source->next, source->left);
	struct line_reader lines = line_reader_for(&start);
	bool any = false;
	for (struct span line; line_read(&lines, &line, NULL) > 0;) {
		struct collapsed_count count;
		if ((lines.unterminated && !source->ended) || !line_trim(&line) ||
		    !line_take_count(&line, &count))
			continue;
		if (!line_take_count(&line, &count))
			return false;
		any = true;
	}
	return any;
}

static uint32_t frame_of(struct reader *reader, uint32_t spelling, struct span name)
{
	uint32_t *known = id_map_slot(&reader->frames, spelling);
	if (!*known)
		*known = parse_frame(reader->profile, name.text, name.length) + 1;
	return *known - 1;
}

static uint32_t labels_of(struct reader *reader, uint32_t spelling, struct span comm)
{
	uint32_t *known = id_map_slot(&reader->label_sets, spelling);
	if (!*known) {
		struct profile_label label = { profile_intern_string(reader->profile, LABEL_COMM) };
		label.value = profile_intern_bytes(reader->profile, comm.text, comm.length);
		*known = profile_intern_labels(reader->profile, &label, 1) + 1;
	}
	return *known - 1;
}

static size_t common_length(const char *a, const char *b, size_t limit)
{
	const size_t step = 16;
	size_t length = 0;
	while (length + step <= limit && memcmp(a + length, b + length, step) == 0)
		length += step;
	while (length < limit && a[length] == b[length])
		length++;
	return length;
}

/* Keeps the frames that the line shares with the one before, and gives where the others start. */
static size_t reuse_frames(struct reader *reader, struct span line)
{
	struct buffer *previous = &reader->previous;
	size_t shared =
		common_length(previous->items, line.text,
			      previous->count < line.length ? previous->count : line.length);
	/* The byte after a semicolon has a say in whether it ends a frame. */
	while (reader->ends.count && reader->ends.items[reader->ends.count - 1] + 2 > shared)
		reader->ends.count--;
	reader->stack.count = reader->ends.count;
	previous->count = shared;
	buffer_add(previous, line.text + shared, line.length - shared);
	return reader->ends.count ? reader->ends.items[reader->ends.count - 1] + 1 : 0;
}

static int split_frames(struct reader *reader, struct span line)
{
	reader->names.count = 0;
	for (size_t start = reuse_frames(reader, line); start < line.length;) {
		struct span name = { line.text + start, line.length - start };
		name.length = line_frame_length(name);
		start += name.length + 1;
		if (!name.length)
			continue;
		if (reader->ends.count == LIMIT_STACK_DEPTH)
			return error_set(reader->error, -E2BIG,
					 "line %" PRIu64 " is deeper than the limit of %d frames",
					 reader->lines.number, LIMIT_STACK_DEPTH);
		vector_push(&reader->names, name);
		vector_push(&reader->ends, start - 1);
	}
	return 0;
}

static struct profile_row intern_frames(struct reader *reader)
{
	struct id_vector *stack = &reader->stack;
	const struct span *names = reader->names.items;
	bool has_comm = reader->first_frame != FIRST_FRAME_FUNCTION;
	uint32_t *ids = vector_extend(stack, reader->names.count);
	pool_intern_all(&reader->spellings, names, reader->names.count, ids);
	for (size_t i = 0; i < reader->names.count; i++)
		ids[i] = has_comm && ids + i == stack->items ? labels_of(reader, ids[i], names[i])
							     : frame_of(reader, ids[i], names[i]);

	size_t heads = has_comm && stack->count;
	return (struct profile_row){
		.labels = heads ? stack->items[0] : 0,
		.stack = profile_intern_stack(reader->profile, stack->items + heads,
					      stack->count - heads),
	};
}

static bool scale_up(int64_t *value, unsigned decimals)
{
	return !__builtin_mul_overflow(*value, value_scale(decimals), value);
}

/* Brings the counts and the profile to the same decimals. False if the total would overflow. */
static bool weigh(struct reader *reader, const struct collapsed_count *counts, int64_t *values)
{
	size_t columns = reader->profile->value_types.count;
	for (size_t i = 0; i < columns; i++) {
		if (counts[i].decimals <= reader->decimals)
			continue;
		if (!scale_up(&reader->total, counts[i].decimals - reader->decimals))
			return false;
		reader->decimals = counts[i].decimals;
		for (size_t column = 0; column < columns; column++)
			profile_set_decimals(reader->profile, column, reader->decimals);
	}
	for (size_t i = 0; i < columns; i++) {
		values[i] = counts[i].value;
		if (!scale_up(&values[i], reader->decimals - counts[i].decimals))
			return false;
		reader->total = value_sum(reader->total, values[i]);
	}
	return reader->total < INT64_MAX;
}

static int refuse_foreign(const struct reader *reader)
{
	return error_set(reader->error, -EBADMSG,
			 "it is neither pprof nor collapsed stacks: line %" PRIu64
			 " does not end in a count, as `main;parse 12` does",
			 reader->notes->first_skipped_line);
}

static int skip_line(struct reader *reader, struct span line)
{
	struct collapsed_notes *notes = reader->notes;
	if (reader->lines.unterminated && memchr(line.text, ';', line.length) &&
	    reader->good_lines >= notes->skipped_lines)
		return error_set(reader->error, -EBADMSG,
				 "it is cut off: it ends in line %" PRIu64 ", before the count",
				 reader->lines.number);
	if (!notes->skipped_lines++)
		notes->first_skipped_line = reader->lines.number;
	if (notes->skipped_lines >= HOPELESS_LINES && notes->skipped_lines > reader->good_lines)
		return refuse_foreign(reader);
	return 0;
}

static void settle_first_frame(struct reader *reader)
{
	if (reader->first_frame != FIRST_FRAME_GUESS)
		return;
	reader->first_frame = FIRST_FRAME_COMM;
	if (first_frames_are_comms(reader->profile))
		return;
	AUTO_PTR(profile) with_comms = reader->profile;
	reader->profile = first_frames_to_functions(with_comms);
	reader->first_frame = FIRST_FRAME_FUNCTION;
	reader->frames.count = reader->ends.count = 0;
}

static int read_line(struct reader *reader, struct span line)
{
	struct collapsed_count counts[DIFFERENTIAL_COLUMNS] = {};
	for (size_t i = reader->profile->value_types.count; i--;)
		if (!line_take_count(&line, &counts[i]))
			return skip_line(reader, line);
	reader->good_lines++;

	int64_t values[DIFFERENTIAL_COLUMNS] = {};
	if (!weigh(reader, counts, values))
		return error_set(reader->error, -ERANGE,
				 "at line %" PRIu64 " its counts add up to more than 63 bits hold",
				 reader->lines.number);
	if (!values[0] && !values[1])
		return 0;

	int r = split_frames(reader, line);
	if (r < 0)
		return r;
	struct profile_row row = intern_frames(reader);
	profile_add(reader->profile, &row, values);
	if (reader->profile->rows.count == VOTING_ROWS)
		settle_first_frame(reader);
	if (profile_memory(reader->profile) + pool_memory(&reader->spellings) > LIMIT_PROFILE_BYTES)
		return error_set(reader->error, -EFBIG,
				 "its stacks take more than the limit of %" PRIu64 " MiB",
				 LIMIT_PROFILE_BYTES / MIB);
	return 0;
}

static int read_lines(struct reader *reader)
{
	struct span line;
	int r;
	while ((r = line_read(&reader->lines, &line, reader->error)) > 0) {
		r = line_trim(&line) ? read_line(reader, line) : 0;
		if (r < 0)
			break;
	}
	if (r < 0)
		return r;
	if (reader->notes->skipped_lines > reader->good_lines)
		return refuse_foreign(reader);
	if (!reader->good_lines)
		return error_set(reader->error, -ENODATA,
				 "it is empty: it has only blank lines and comments");
	return 0;
}

int collapsed_read(struct source *source, enum first_frame first_frame, struct profile **out,
		   struct collapsed_notes *notes, struct error *error)
{
	int r = source_fill(source, LOOK_AHEAD, error);
	if (r < 0)
		return r;
	*notes = (struct collapsed_notes){ .differential = is_differential(source) };

	AUTO(reader) reader = { profile_new(), line_reader_for(source), notes, error, first_frame };
	if (notes->differential) {
		profile_add_value_type(reader.profile, "before", "count");
		profile_add_value_type(reader.profile, "after", "count");
		reader.profile->shown_value = DIFFERENTIAL_AFTER;
	} else {
		profile_add_value_type(reader.profile, "samples", "count");
	}
	r = read_lines(&reader);
	if (r < 0)
		return r;

	settle_first_frame(&reader);
	*out = TAKE(reader.profile);
	return 0;
}
