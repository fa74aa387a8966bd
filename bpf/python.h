/*
 * Unwinds CPython's frames, in any process whose interpreter's file the daemon has announced.
 *
 * The verifier allows calls eight deep, callbacks included, and this takes six of them.
 */
#pragma once

#include "common.h"
#include "python_frames.h"
#include "python_state.h"
#include "python_threads.h"

/* Stops at the first mapping of an interpreter, and notes where its _PyRuntime is. */
__noinline int python_try_mapping(struct sample_scratch *scratch, __u32 index)
{
	struct python_scratch *py = python_state();
	if (!scratch || !py)
		return PYTHON_STOP;

	const struct sample_mapping *mapping = &scratch->mappings[index % SAMPLE_MAX_MAPPINGS];
	__u64 file_id = mapping->file_id;
	if (!(py->settings.build_bits & python_build_bit(file_id)))
		return PYTHON_GO_ON;
	const struct python_build *build = bpf_map_lookup_elem(&python_builds, &file_id);
	if (!build)
		return PYTHON_GO_ON;

	py->stack.file_id = file_id;
	py->runtime = mapping->start - mapping->file_offset + build->runtime;
	py->layout = build->layout;
	return PYTHON_STOP;
}
DEFINE_LOOP(python_try_mapping);

/* A cut stack may not reach its interpreter. */
static __always_inline bool python_is_ruled_out(const struct sample_scratch *scratch,
						__u64 build_bits)
{
	if (!build_bits || scratch->sample.end != STACK_WHOLE)
		return !build_bits;
#pragma clang loop unroll(disable)
	for (int place = 0; place < SAMPLE_MAX_MAPPINGS; place++) {
		if (place >= SHARED_READ(scratch->sample.mapping_count))
			break;
		if (build_bits & python_build_bit(scratch->mappings[place].file_id))
			return false;
	}
	return true;
}

/* Fills in the file id, the layout and the runtime. False if the process runs no Python. */
static __always_inline bool python_find_interpreter(struct sample_scratch *scratch,
						    struct python_scratch *py)
{
	py->runtime = 0;
	py->program_key = scratch->program_key;
	python_try_mapping_loop(scratch, scratch->sample.mapping_count);
	if (!py->runtime && scratch->sample.end == STACK_WHOLE)
		return false;

	const __u64 *noted = bpf_map_lookup_elem(&python_files, &py->program_key);
	if (py->runtime) {
		if (!noted || *noted != py->stack.file_id)
			bpf_map_update_elem(&python_files, &py->program_key, &py->stack.file_id,
					    BPF_ANY);
		return true;
	}

	const struct python_build *build =
		noted ? bpf_map_lookup_elem(&python_builds, noted) : NULL;
	if (!build)
		return false;
	py->stack.file_id = *noted;
	py->layout = build->layout;
	return true;
}

static __always_inline void python_begin(const struct sample_scratch *scratch,
					 struct python_scratch *py)
{
	py->code.header = py->stack.header = scratch->sample.header;
	py->code.header.type = RECORD_PYTHON_CODE;
	py->stack.header.type = RECORD_PYTHON_STACK;
	py->stack.frame_count = 0;
	py->stack.flags =
		py->layout.frame_style == PYTHON_FRAME_OBJECTS ? PYTHON_STACK_UNANCHORED : 0;

	py->ring_full = 0;
	py->code_type = py->file_object = py->file_hash = py->peeked_file = 0;
	for (int i = 0; i < PYTHON_RECENT_CODES; i++)
		py->recent[i].address = 0;
}

/* Sends the sample's Python stack, if it has one. Returns 0, or 1 if the ring is full. */
__noinline int python_sample(struct sample_scratch *scratch)
{
	__u32 key = 0;
	const struct python_settings *now = bpf_map_lookup_elem(&python_settings, &key);
	if (!scratch || !now || python_is_ruled_out(scratch, now->build_bits))
		return 0;
	struct python_scratch *py = python_state();
	if (!py)
		return 0;
	py->settings = *now;
	if (!python_find_interpreter(scratch, py))
		return 0;

	python_begin(scratch, py);
	python_touch_likely_codes();
	python_find_threads();
	for (int i = 0; i < PYTHON_MAX_THREAD_STATES; i++)
		if (i < py->thread_count)
			python_walk_thread(py->threads[i]);

	__u64 count = python_at_most(py->stack.frame_count, PYTHON_MAX_FRAMES);
	if (py->ring_full)
		return 1;
	if (count && send_record(&py->stack, sizeof(py->stack) + count * sizeof(*py->frames)))
		return 1;
	return 0;
}
