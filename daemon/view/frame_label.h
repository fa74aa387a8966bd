/* Fitting a frame's name into the room that it has. flame_text.js does the same in the browser. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the part of a name that tells most: without its file, directories, arguments, template
 * parameters and outer namespaces. `a::b::Table<int>::insert(int)` gives `Table::insert`. Returns
 * where in that the last scope, `insert`, starts.
 */
size_t frame_label_shorten(const char *name, struct buffer *text);

/*
 * Appends the longest form that fits, or the start of the last scope, and returns the columns left
 * over. No form has a suffix such as `_[k]`: the colour tells that.
 */
size_t frame_label_fit(const char *name, size_t columns, struct buffer *text);
