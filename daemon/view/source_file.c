#include "view/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

#define SOURCE_SIZE_LIMIT (64 << 20)
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void source_file_release(struct source_file *file)
{
	vector_for_each (line, &file->lines)
		free(*line);
	free(file->lines.items);
	free(file->path);
	*file = (struct source_file){};
}

int64_t file_modified_ns(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	return status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
}

static char *printable_line(const char *text, size_t length)
{
	AUTO(buffer) line = {};
	if (length && text[length - 1] == '\r')
		length--;
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\t')
			buffer_printf(&line, "%*s", (int)(TAB_WIDTH - line.count % TAB_WIDTH), "");
		else
			vector_push(&line, text[i] ? text[i] : '?');
	}
	text_make_printable(buffer_text(&line), false);
	return TAKE(line.items);
}

static void split_lines(struct source_file *file, struct buffer *content)
{
	const char *next = buffer_text(content), *end = next + content->count;
	if (text_starts_with(next, BYTE_ORDER_MARK))
		next += strlen(BYTE_ORDER_MARK);
	while (next < end) {
		const char *newline = memchr(next, '\n', end - next) ?: end;
		vector_push(&file->lines, printable_line(next, newline - next));
		next = newline + 1;
	}
}

/* The path comes from a profile, so it may name a pipe or a device. */
static int read_regular(struct source_file *file, const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOENT;

	AUTO(buffer) content = {};
	int r = buffer_read_file(&content, AT_FDCWD, path, SOURCE_SIZE_LIMIT);
	if (r < 0)
		return r;
	file->path = xstrdup(path);
	file->modified_ns = file_modified_ns(path);
	split_lines(file, &content);
	return 0;
}

int source_file_read(struct source_file *file, const char *recorded_path,
		     const char *const *directories, size_t directory_count)
{
	*file = (struct source_file){};
	for (const char *tail = recorded_path; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		for (size_t i = 0; i < directory_count; i++) {
			AUTO_FREE char *path = xasprintf("%s/%s", directories[i], tail);
			if (read_regular(file, path) == 0)
				return 0;
		}
	}
	return read_regular(file, recorded_path);
}

uint32_t source_file_block_end(const struct source_file *file, uint32_t first, uint32_t inside)
{
	size_t outer = strspn(source_file_line(file, first), " ");
	uint32_t last = inside;
	for (uint32_t number = inside; number && number <= file->lines.count; number++) {
		const char *line = source_file_line(file, number);
		size_t indent = strspn(line, " ");
		if (!line[indent])
			continue;
		if (indent <= outer && line[indent] == '}')
			return number;
		if (indent > outer || line[indent] == '{')
			last = number;
		else if (number > inside && line[indent] != '#')
			break;
	}
	return last;
}
