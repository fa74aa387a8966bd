#include "base/alloc.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"

static void *checked(void *memory)
{
	if (!memory) {
		log_error("out of memory");
		_exit(1);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

/*
 * Huge pages would be faster still in a loop, but a virtual machine's host may take free ones back
 * within seconds, and fetching them again costs more than they save.
 */
void prefault(void *memory, size_t size)
{
	enum { LEAST_SIZE = 256 << 10 };
	if (size < LEAST_SIZE)
		return;
	size_t before = (uintptr_t)memory % getpagesize();
	madvise((char *)memory - before, before + size, MADV_POPULATE_WRITE);
}

void *xcalloc_dense(size_t count, size_t size)
{
	void *memory = xcalloc(count, size);
	prefault(memory, count * size);
	return memory;
}

void *xmemdup(const void *memory, size_t size)
{
	void *copy = xrealloc(NULL, size, 1);
	return size ? memcpy(copy, memory, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t limit)
{
	return checked(strndup(text, limit));
}

char *xasprintf(const char *format, ...)
{
	char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}
