/* How frames are spelt in collapsed stacks, flame graphs and tables. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/pool.h"
#include "profile/profile.h"

struct spelling {
	bool line_numbers;
	bool threads; /* a frame for the thread after the comm */
};

/* Appends `parse_row`, `vfs_read_[k]`, `hash_[i]`, `Class.method (file.py:12)` and so on. */
void spell_frame(const struct profile *profile, uint32_t frame, const struct spelling *spelling,
		 struct buffer *text);

/* The reverse: interns the frame, with the kind, file and line that its spelling tells. */
uint32_t parse_frame(struct profile *profile, const char *text, size_t length);

/* Whether code from this source file is Python, as far as its name tells. */
bool is_python_file(const char *file);
bool is_marker_name(const char *name);

/*
 * Spells each frame once, and gives frames that are spelt alike one name, an id in `names`.
 * `AUTO(speller) speller = speller_for(profile, spelling);`
 */
struct speller {
	const struct profile *profile;
	struct spelling spelling;
	void (*tidy)(struct buffer *name); /* if set, it may change each name first */
	struct pool names; /* read with pool_text() */
	struct id_vector path; /* the result of speller_row() */

	/* Private: names plus one. */
	struct id_vector frame_names, comm_names, thread_names;
	struct buffer scratch;
};

struct speller speller_for(const struct profile *profile, const struct spelling *spelling);
void speller_release(struct speller *speller);

uint32_t speller_frame(struct speller *speller, uint32_t frame);

/*
 * Fills `path` with the names of a row: its comm if it has one, its thread if that is asked for,
 * then its frames from the outermost. Returns how many come before the frames.
 */
size_t speller_row(struct speller *speller, const struct profile_row *row);
