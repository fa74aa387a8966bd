#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/cleanup.h"

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 128;;) {
		vector_reserve(buffer, buffer->count + room);
		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf(buffer->items + buffer->count, room, format, arguments);
		va_end(arguments);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			buffer->count += length;
			return;
		}
		room = (size_t)length + 1;
	}
}

char *buffer_text(struct buffer *buffer)
{
	vector_reserve(buffer, buffer->count + 1);
	buffer->items[buffer->count] = '\0';
	return buffer->items;
}

int buffer_read_fd(struct buffer *buffer, int fd, size_t limit)
{
	for (;;) {
		vector_reserve(buffer, buffer->count + 4096);
		ssize_t got =
			read(fd, buffer->items + buffer->count, buffer->capacity - buffer->count);
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got < 0 ? -errno : 0;
		buffer->count += got;
		if (buffer->count > limit)
			return -EFBIG;
	}
}

int buffer_read_file(struct buffer *buffer, int dir_fd, const char *path, size_t limit)
{
	AUTO_FD fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return fd < 0 ? -errno : buffer_read_fd(buffer, fd, limit);
}

static ssize_t add_written(void *buffer, const char *bytes, size_t size)
{
	buffer_add(buffer, bytes, size);
	return (ssize_t)size;
}

FILE *buffer_stream(struct buffer *buffer)
{
	return fopencookie(buffer, "w", (cookie_io_functions_t){ .write = add_written });
}
