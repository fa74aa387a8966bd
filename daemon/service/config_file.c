#include "service/config_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "format/utf16.h"

#define FILE_MAX_BYTES (1 << 20)
#define BLANKS " \t\f\v"

void config_lines_release(struct config_lines *lines)
{
	vector_for_each (line, lines) {
		free(line->key);
		free(line->value);
		free(line->place);
	}
	free(lines->items);
	*lines = (struct config_lines){};
}

bool config_decode(const char *bytes, size_t size, struct buffer *text)
{
	AUTO(source) raw = source_from_memory(bytes, size);
	enum text_encoding encoding = encoding_of(&raw);
	AUTO(source) converted = source_from_utf16(&raw, encoding);
	struct source *source = encoding == ENCODING_UTF8 ? &raw : &converted;
	if (source_fill(source, 2 * size + 1, NULL) < 0)
		return false;
	AUTO(buffer) utf8 = {};
	buffer_add(&utf8, source->next, source->left);
	if (strlen(buffer_text(&utf8)) != utf8.count)
		return false;

	for (const char *next = utf8.items; *next; next++) {
		if (text_starts_with(next, "\xef\xbb\xbf")) {
			next += 2;
		} else if (text_starts_with(next, "\xc2\xa0")) {
			vector_push(text, ' ');
			next++;
		} else if (!text_starts_with(next, "\r\n")) {
			vector_push(text, *next == '\r' ? '\n' : *next);
		}
	}
	return true;
}

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

static bool is_comment(const char *text)
{
	text += strspn(text, BLANKS);
	return !*text || *text == '#' || *text == ';';
}

/* Cuts the quotes or the comment off. NULL if a quote is not closed at the value's end. */
static char *take_value(char *text)
{
	static const char *const quotes[][2] = {
		{ "\"", "\"" },
		{ "'", "'" },
		{ "\u201c", "\u201d" },
		{ "\u2018", "\u2019" },
	};

	char *value = text + strspn(text, BLANKS);
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		if (!text_starts_with(value, quotes[i][0]))
			continue;
		value += strlen(quotes[i][0]);
		char *end = strstr(value, quotes[i][1]);
		if (!end || !is_comment(end + strlen(quotes[i][1])))
			return NULL;
		*end = '\0';
		return value;
	}
	for (char *next = text; *next; next++) {
		if (strchr(BLANKS, next[0]) && (next[1] == '#' || next[1] == ';')) {
			*next = '\0';
			break;
		}
	}
	return trim(text);
}

/* A file has one section, so its heading is optional. */
static bool is_heading(const char *line)
{
	static const char *const headings[] = { "[flamed]", "[daemon]", "[push]", "[serve]" };
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		if (strncasecmp(line, headings[i], strlen(headings[i])) == 0)
			return is_comment(line + strlen(headings[i]));
	return false;
}

static int parse_line(char *line, const char *place, struct config_lines *lines,
		      struct error *error)
{
	if (is_comment(line) || is_heading(line))
		return 0;
	char *separator = strpbrk(line, "=:");
	if (!separator || separator == line || *line == '[')
		return error_set(error, -EINVAL, "%s: '%.80s' is not of the form key = value",
				 place, line);
	*separator = '\0';

	char *key = trim(line);
	for (char *letter = key; *letter; letter++)
		*letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
	char *value = take_value(separator + 1);
	if (!value)
		return error_set(error, -EINVAL,
				 "%s: the quotes must enclose the whole value of %.80s", place,
				 key);
	vector_push(lines, { xstrdup(key), xstrdup(value), xstrdup(place) });
	return 0;
}

int config_parse(const char *name, const char *bytes, size_t size, struct config_lines *lines,
		 struct error *error)
{
	AUTO(buffer) text = {};
	if (!config_decode(bytes, size, &text))
		return error_set(error, -EINVAL, "%s is not a text file", name);

	int r = 0;
	char *rest = buffer_text(&text);
	for (unsigned number = 1; rest && r == 0; number++) {
		AUTO_FREE char *place = xasprintf("%s:%u", name, number);
		r = parse_line(trim(strsep(&rest, "\n")), place, lines, error);
	}
	return r;
}

int config_read_file(const char *path, struct config_lines *lines, struct error *error)
{
	AUTO(buffer) bytes = {};
	int r = buffer_read_file(&bytes, AT_FDCWD, path, FILE_MAX_BYTES);
	if (r < 0)
		return error_set(error, r, "cannot read %s: %s", path, strerror(-r));
	return config_parse(path, bytes.items, bytes.count, lines, error);
}

static int is_fragment(const struct dirent *file)
{
	return file->d_name[0] != '.' && text_ends_with(file->d_name, ".conf");
}

static int read_fragments(const char *directory, struct config_lines *lines, struct error *error)
{
	AUTO_FREE struct dirent **files = NULL;
	int count = scandir(directory, &files, is_fragment, alphasort);
	if (count < 0 && errno != ENOENT)
		return error_set(error, -errno, "cannot read %s: %m", directory);

	int r = 0;
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, files[i]->d_name);
		if (r == 0)
			r = config_read_file(path, lines, error);
		free(files[i]);
	}
	return r;
}

int config_read(const char *path, struct config_lines *lines, struct error *error)
{
	const char *file = path ? path : DEFAULT_CONFIG_FILE;
	int r = config_read_file(file, lines, error);
	if (r < 0 && (path || r != -ENOENT))
		return r;
	AUTO_FREE char *directory =
		xasprintf("%.*sconf.d", (int)(text_basename(file) - file), file);
	return read_fragments(directory, lines, error);
}
