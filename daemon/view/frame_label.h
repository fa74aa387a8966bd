/* Fitting a frame's name into the room that it has. flame_text.js does the same in the browser. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the part of a name that tells most: without its file, directories, arguments, template
 * parameters, outer namespaces and suffix. `a::b::Table<int>::insert(int)` gives `Table::insert`.
 */
void frame_label_shorten(const char *name, struct buffer *text);

/* Appends the name, its short form or the start of that, and returns the columns left over. */
size_t frame_label_fit(const char *name, size_t columns, struct buffer *text);
