#include "format/spelling.h"

#include "base/id_map.h"
#include "base/text.h"

#define SUFFIX_LENGTH (sizeof("_[k]") - 1)

static const char *suffix_of(const struct profile_frame *frame, enum frame_kind kind)
{
	if (kind == FRAME_KERNEL)
		return "_[k]";
	if (frame->inlined)
		return "_[i]";
	return kind == FRAME_JIT ? "_[j]" : "";
}

void spell_frame(const struct profile *profile, uint32_t frame, const struct spelling *spelling,
		 struct buffer *text)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_function *function = &profile->functions.items[place->function];
	bool with_line = spelling->line_numbers && place->line;

	buffer_add_text(text, profile_string(profile, function->name));
	if (function->file && (with_line || function->kind == FRAME_PYTHON)) {
		buffer_add_text(text, " (");
		buffer_add_text(text, profile_string(profile, function->file));
		if (with_line)
			buffer_printf(text, ":%u", place->line);
		buffer_add_text(text, ")");
	}
	buffer_add_text(text, suffix_of(place, function->kind));
}

/* Takes `_[k]` and its like off the end. */
static void take_suffix(const char *text, size_t *length, struct profile_frame *frame,
			struct profile_function *function)
{
	if (*length <= SUFFIX_LENGTH)
		return;
	const char *suffix = text + *length - SUFFIX_LENGTH;
	if (memcmp(suffix, "_[k]", SUFFIX_LENGTH) == 0)
		function->kind = FRAME_KERNEL;
	else if (memcmp(suffix, "_[j]", SUFFIX_LENGTH) == 0)
		function->kind = FRAME_JIT;
	else if (memcmp(suffix, "_[i]", SUFFIX_LENGTH) == 0)
		frame->inlined = true;
	else
		return;
	*length -= SUFFIX_LENGTH;
}

/* Takes `:12` off the end and gives the number, or 0. */
static uint32_t take_line(const char *text, size_t *length)
{
	size_t start = *length;
	uint32_t line = 0;
	for (uint32_t scale = 1; start && scale <= 100000000; scale *= 10, start--) {
		if (text[start - 1] < '0' || text[start - 1] > '9')
			break;
		line += (text[start - 1] - '0') * scale;
	}
	if (start == *length || start < 2 || text[start - 1] != ':')
		return 0;
	*length = start - 1;
	return line;
}

bool is_marker_name(const char *name)
{
	return text_equal(name, MARKER_TRUNCATED) || text_equal(name, MARKER_LOST) ||
	       text_equal(name, MARKER_RARE);
}

bool is_python_file(const char *file)
{
	return text_ends_with(file, ".py") || text_ends_with(file, ".pyw") ||
	       text_ends_with(file, ".pyx") || (file[0] == '<' && text_ends_with(file, ">"));
}

/* A script such as /usr/bin/pip has no extension, and a C++ parameter list never has a slash. */
static bool is_script(const char *file)
{
	return strchr(file, '/') && !strchr(text_basename(file), '.');
}

/* Takes ` (file.py)` or ` (any/file:12)` off the end. */
static void take_source(struct profile *profile, const char *text, size_t *length,
			struct profile_frame *frame, struct profile_function *function)
{
	const char *open =
		*length && text[*length - 1] == ')' ? memmem(text, *length, " (", 2) : NULL;
	if (!open || open == text)
		return;
	size_t file_length = text + *length - 1 - (open + 2);
	uint32_t line = take_line(open + 2, &file_length);
	AUTO_FREE char *file = xstrndup(open + 2, file_length);

	if (function->kind == FRAME_NATIVE && (is_python_file(file) || is_script(file)))
		function->kind = FRAME_PYTHON;
	else if (!line)
		return;
	function->file = profile_intern_bytes(profile, open + 2, file_length);
	frame->line = line;
	*length = open - text;
}

uint32_t parse_frame(struct profile *profile, const char *text, size_t length)
{
	struct profile_frame frame = {};
	struct profile_function function = { .kind = FRAME_NATIVE };
	take_suffix(text, &length, &frame, &function);
	take_source(profile, text, &length, &frame, &function);
	function.name = profile_intern_bytes(profile, text, length);

	if (function.kind == FRAME_NATIVE && is_marker_name(profile_string(profile, function.name)))
		function.kind = FRAME_MARKER;
	frame.function = profile_intern_function(profile, &function);
	return profile_intern_frame(profile, &frame);
}

struct speller speller_for(const struct profile *profile, const struct spelling *spelling)
{
	return (struct speller){ .profile = profile, .spelling = *spelling, .names = TEXT_POOL };
}

void speller_release(struct speller *speller)
{
	pool_release(&speller->names);
	id_vector_release(&speller->path);
	id_vector_release(&speller->frame_names);
	id_vector_release(&speller->comm_names);
	id_vector_release(&speller->thread_names);
	buffer_release(&speller->scratch);
}

/* Makes a name of what is in `scratch`, and empties that. */
static uint32_t take_name(struct speller *speller)
{
	struct buffer *text = &speller->scratch;
	if (speller->tidy)
		speller->tidy(text);
	uint32_t name = pool_intern(&speller->names, text->items, text->count);
	text->count = 0;
	return name;
}

uint32_t speller_frame(struct speller *speller, uint32_t frame)
{
	uint32_t *known = id_map_slot(&speller->frame_names, frame);
	if (!*known) {
		spell_frame(speller->profile, frame, &speller->spelling, &speller->scratch);
		*known = take_name(speller) + 1;
	}
	return *known - 1;
}

static void push_label(struct speller *speller, struct id_vector *names, uint32_t labels,
		       const char *key)
{
	const uint32_t none = UINT32_MAX;
	uint32_t *known = id_map_slot(names, labels);
	if (!*known) {
		const char *value = profile_label(speller->profile, labels, key);
		buffer_add_text(&speller->scratch, value);
		*known = *value ? take_name(speller) + 1 : none;
	}
	if (*known != none)
		vector_push(&speller->path, *known - 1);
}

size_t speller_row(struct speller *speller, const struct profile_row *row)
{
	speller->path.count = 0;
	push_label(speller, &speller->comm_names, row->labels, LABEL_COMM);
	if (speller->spelling.threads)
		push_label(speller, &speller->thread_names, row->labels, LABEL_THREAD);
	size_t roots = speller->path.count;

	size_t depth;
	const uint32_t *frames = profile_stack(speller->profile, row->stack, &depth);
	uint32_t *names = vector_extend(&speller->path, depth);
	const struct id_vector *known = &speller->frame_names;
	for (size_t i = 0; i < depth; i++)
		names[i] = frames[i] < known->count && known->items[frames[i]]
				   ? known->items[frames[i]] - 1
				   : speller_frame(speller, frames[i]);
	return roots;
}
