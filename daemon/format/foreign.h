/*
 * Files that people take for a profile that we read. Given the start of one, each function says
 * what it is and what to do instead, to follow "it is"; or NULL.
 */
#pragma once

#include <stddef.h>

const char *foreign_by_signature(const char *bytes, size_t size);
/* For what may be text, once it is UTF-8. */
const char *foreign_by_content(const char *text, size_t size);
