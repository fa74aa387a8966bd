/* The profile of one stretch of a recording, while its samples come in. */
#pragma once

#include "base/pair_map.h"
#include "pipeline/late_jit.h"
#include "pipeline/sites.h"
#include "pipeline/stackless.h"
#include "profile/import.h"

struct window {
	struct window *next;
	uint64_t serial; /* from 1, across all recordings */
	uint64_t start_ns, end_ns; /* monotonic; the end is UINT64_MAX while it is open */
	uint64_t paused_ns;
	enum sampled_event event;
	uint64_t period_ns;
	bool sample_times;
	bool times_threads; /* rows get their time and LABEL_TID, to tell which spans they fall in
			     */
	bool sealed; /* its last sample has left the ring */
	unsigned waiting_samples;
	uint64_t finished_in_kernel;

	struct profile *profile;
	struct importer names; /* from the dictionary of sites */
	uint64_t names_generation;
	struct pair_map python_frames; /* from a code object and a line, to a frame plus one */
	struct late_jit late_jit;
	struct stackless stackless;
	size_t budget_bytes; /* a profile this large takes no more stacks; 0 for no budget */
	size_t refused_bytes;
};

struct window *window_new(uint64_t serial, enum sampled_event event, uint64_t period_ns,
			  bool sample_times);
void window_free(struct window *window);
/* Moves its start to now. */
void window_begin(struct window *window);
/* Ends it now, and begins `next` at the same moment unless that is NULL. */
void window_end(struct window *window, struct window *next);
/* The frame in the window for one in the dictionary. */
uint32_t window_import(struct window *window, const struct sites *sites, uint32_t frame);

/* Only a hint, that this frame is about to be imported. */
static inline void window_prefetch(const struct window *window, const struct sites *sites,
				   uint32_t frame)
{
	if (frame < window->names.frames.count)
		__builtin_prefetch(&window->names.frames.items[frame]);
	if (frame < sites->dictionary->frames.count)
		__builtin_prefetch(&sites->dictionary->frames.items[frame]);
}

/* The value of LABEL_STATE, or NULL if the event has none. */
const char *window_state_label(const struct window *window, const struct sample_record *sample);

/* The label set with LABEL_TID added. */
uint32_t window_label_thread(struct window *window, uint32_t labels, uint32_t tid);

/* False once the profile has outgrown its cap: further samples are only counted. */
bool window_has_room(const struct window *window);
void window_add(struct window *window, const struct id_vector *frames, uint32_t labels,
		const struct sample_record *sample);
void window_add_lost(struct window *window, uint32_t labels, const char *cause, uint64_t samples);
/* `reading` has its values and labels. The times are monotonic, and may precede it. */
void window_add_reading(struct window *window, const char *metric, uint64_t start_ns,
			uint64_t end_ns, struct profile_reading reading);
void window_count_cut(struct window *window, const struct sample_record *sample,
		      const char *binary);

/* If the budget has no room for the sample's stack, counts it for its thread and returns true. */
bool window_leave_out(struct window *window, uint32_t labels, const struct sample_record *sample);
/* How large the profile would be, had it refused no stack. */
size_t window_wanted_bytes(const struct window *window);
/* Once it has all its samples, puts those that were only counted into rows. */
void window_settle_stackless(struct window *window);

/* Gives up the profile, with its times and counters filled in. */
struct profile *window_take_profile(struct window *window);
