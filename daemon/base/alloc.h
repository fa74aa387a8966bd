/*
 * Allocation that cannot fail: running out of memory ends the process with a message.
 *
 * Everything that input can grow has a cap that is checked first, and Linux kills a process long
 * before malloc fails, so no caller could recover usefully. Code that runs under an address-space
 * limit and can do without (the reader's line tables) calls malloc itself.
 */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *memory, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t limit) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));

/* Only a hint: all of this is about to be written, so its pages are best faulted in at once. */
void prefault(void *memory, size_t size);
/* As xcalloc(), for an array that will be written all over. */
void *xcalloc_dense(size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
