#include "format/collapsed_line.h"

#include <errno.h>
#include <inttypes.h>

#include "format/limits.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MARK_LENGTH (sizeof(BYTE_ORDER_MARK) - 1)
#define DOS_END_OF_FILE '\x1a'

struct line_reader line_reader_for(struct source *source)
{
	bool returns_only = source->left && !memchr(source->next, '\n', source->left) &&
			    memchr(source->next, '\r', source->left);
	return (struct line_reader){ .source = source, .terminator = returns_only ? '\r' : '\n' };
}

int line_read(struct line_reader *reader, struct span *line, struct error *error)
{
	struct source *source = reader->source;
	const char *end = NULL;
	for (size_t searched = 0; searched <= LIMIT_LINE_BYTES;) {
		if (source->left > searched)
			end = memchr(source->next + searched, reader->terminator,
				     source->left - searched);
		if (end || source->ended)
			break;
		searched = source->left;
		int r = source_fill(source, searched + searched / 4 + 1, error);
		if (r < 0)
			return r;
	}
	if (!source->left)
		return 0;

	reader->number++;
	reader->unterminated = !end;
	*line = (struct span){ source->next, end ? (size_t)(end - source->next) : source->left };
	if (line->length > LIMIT_LINE_BYTES)
		return error_set(error, -E2BIG,
				 "line %" PRIu64 " is longer than the limit of %" PRIu64 " MiB",
				 reader->number, LIMIT_LINE_BYTES / MIB);
	source_skip(source, line->length + !reader->unterminated);
	return 1;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\0' || c == DOS_END_OF_FILE;
}

static void trim_end(struct span *line)
{
	while (line->length && is_blank(line->text[line->length - 1]))
		line->length--;
}

static void skip(struct span *line, size_t length)
{
	line->text += length;
	line->length -= length;
}

bool line_trim(struct span *line)
{
	/* Joined files have a mark at the start of each. */
	while (line->length >= MARK_LENGTH && memcmp(line->text, BYTE_ORDER_MARK, MARK_LENGTH) == 0)
		skip(line, MARK_LENGTH);
	trim_end(line);

	/* A count with nothing before it keeps its blank: py-spy writes an empty stack so. */
	size_t indent = 0;
	while (indent < line->length && is_blank(line->text[indent]))
		indent++;
	struct collapsed_count count;
	if (indent && collapsed_parse_count(line->text + indent, line->length - indent, &count))
		return true;
	skip(line, indent);

	if (!line->length || line->text[0] != '#')
		return line->length > 0;
	/* A thread may be called `#1`, and a private method `#run`. */
	struct span stack = *line;
	return line->length > 1 && !is_blank(line->text[1]) && line->text[1] != '#' &&
	       memchr(line->text, ';', line->length) && line_take_count(&stack, &count);
}

bool line_take_count(struct span *line, struct collapsed_count *count)
{
	size_t start = line->length;
	while (start && !is_blank(line->text[start - 1]))
		start--;
	if (!start || !collapsed_parse_count(line->text + start, line->length - start, count))
		return false;
	line->length = start;
	trim_end(line);
	return true;
}

size_t line_frame_length(struct span stack)
{
	size_t counted = 0;
	long open_brackets = 0;
	for (size_t start = 0;;) {
		const char *semicolon = memchr(stack.text + start, ';', stack.length - start);
		if (!semicolon)
			return stack.length;
		size_t length = semicolon - stack.text;
		if (length + 1 == stack.length || semicolon[1] != ' ')
			return length;

		/* Rust's array types, such as [u8; 4], are part of a name. */
		for (; counted < length; counted++)
			open_brackets +=
				(stack.text[counted] == '[') - (stack.text[counted] == ']');
		if (open_brackets <= 0)
			return length;
		start = length + 1;
	}
}
