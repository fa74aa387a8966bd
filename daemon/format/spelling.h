/* How frames are spelt in collapsed stacks, flame graphs and tables. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "profile/profile.h"

struct spelling {
	bool line_numbers;
	bool threads; /* a frame for the thread after the comm */
};

/* Appends `parse_row`, `vfs_read_[k]`, `hash_[i]`, `Class.method (file.py:12)` and so on. */
void spell_frame(const struct profile *profile, uint32_t frame, const struct spelling *spelling,
		 struct buffer *text);
