/* Walks the frames of one thread state into the stack record. */
#pragma once

#include "python_code.h"
#include "python_state.h"

/* Each frame may come with an entry frame or a _PyCFrame, which takes a step too. */
#define PYTHON_FRAME_STEPS (3 * PYTHON_MAX_FRAMES)
/* Clears the bits in which 3.14 marks how a frame holds its references. */
#define PYTHON_UNTAGGED(reference) ((reference) & ~3ull)

/* Ends the frames that one call of the eval loop runs. A call may have none. */
static __always_inline void python_anchor(struct python_scratch *py, __u64 address)
{
	__u64 last = py->stack.frame_count - 1;
	py->calls_ended++;
	if (py->stack.frame_count == py->chain_start)
		return;

	struct python_frame *frame = &py->frames[last % PYTHON_MAX_FRAMES];
	if (!(frame->flags & PYTHON_FRAME_ANCHORED)) {
		frame->flags |= PYTHON_FRAME_ANCHORED;
		frame->anchor = address;
	}
}

/* Negative before the first instruction. */
static __always_inline __s64 python_instruction(const struct python_scratch *py, const __u8 *frame,
						const struct python_code *code)
{
	const struct python_layout *layout = &py->layout;
	if (layout->frame_style == PYTHON_FRAME_OBJECTS)
		return (__s64)(__s32)python_u32(frame, layout->frame_instruction) *
			       layout->lasti_unit >>
		       1;

	__u64 bytecode = code->address + layout->code_size;
	__u32 copy = python_u32(frame, layout->frame_bytecode_copy);
	if (layout->frame_bytecode_copy && copy)
		bytecode = python_read_word(code->bytecode_copies + (1ull + copy) * sizeof(__u64));

	__s64 place = (__s64)(python_u64(frame, layout->frame_instruction) - bytecode) >> 1;
	return place < -1 || place >= code->instructions ? PYTHON_NO_INSTRUCTION : place;
}

/* Adds a frame, unless it is in the preamble that tracebacks hide: cells, or making a generator. */
static __always_inline int python_add_frame(struct python_scratch *py, const __u8 *frame)
{
	const struct python_layout *layout = &py->layout;
	__u64 address = PYTHON_UNTAGGED(python_u64(frame, layout->frame_code));
	if (python_load_code(address, python_u64(frame, layout->frame_function)) || py->ring_full)
		return PYTHON_STOP;

	const struct python_code *code = python_recent_code(py, address);
	__s64 place = python_instruction(py, frame, code);
	if (layout->frame_style != PYTHON_FRAME_OBJECTS && code->first_traceable &&
	    place < (__s64)code->first_traceable && py->last_owner != PYTHON_OWNER_GENERATOR)
		return PYTHON_GO_ON;

	__u64 count = py->stack.frame_count;
	if (count >= PYTHON_MAX_FRAMES)
		return PYTHON_STOP;
	py->frames[count] = (struct python_frame){
		.code = code->id,
		.instruction = place < 0 ? PYTHON_NOT_STARTED
					 : python_at_most(place, PYTHON_NO_INSTRUCTION),
		.flags = py->frame_flags,
	};
	py->stack.frame_count = count + 1;
	return PYTHON_GO_ON;
}

/* Moves to the next _PyCFrame outwards, whose top frame is where the walk stands. */
static __always_inline void python_enter_cframe(struct python_scratch *py, __u64 cframe)
{
	py->cframe = cframe;
	py->outer_cframe = python_read_word(cframe + py->layout.cframe_previous);
	py->boundary =
		py->outer_cframe ? python_read_word(py->outer_cframe + py->layout.cframe_frame) : 0;
}

/* Each read is dear. Where frames lie close together, their callers come along in the same one. */
static __always_inline const __u8 *python_copy_frame(struct python_scratch *py)
{
	__u64 start = py->frame, end = start + py->layout.frame_size;
	if (start < py->window_start || end > py->window_end) {
		if (py->layout.frame_style != PYTHON_FRAME_OBJECTS &&
		    py->last_frame - start < PYTHON_WINDOW_BYTES / 2)
			start -= python_at_most(start % STACK_PAGE_SIZE, PYTHON_WINDOW_BYTES);
		py->window_end = 0;
		if (python_read(py->window, python_at_most(end - start, sizeof(py->window)), start))
			return NULL;
		py->window_start = start;
		py->window_end = end;
	}
	py->last_frame = py->frame;
	return py->window + python_at_most(py->frame - py->window_start, PYTHON_WINDOW_BYTES);
}

/* Links that are not yet set may lead back into the chain. This is Brent's test. */
static __always_inline bool python_is_in_cycle(struct python_scratch *py, __u32 step)
{
	if (py->frame == py->marked_frame)
		return true;
	if (!(step & (step + 1)))
		py->marked_frame = py->frame;
	return false;
}

static long python_frame_step(__u32 index, void *unused)
{
	struct python_scratch *py = python_state();
	if (!py)
		return PYTHON_STOP;

	const struct python_layout *layout = &py->layout;
	if (py->frame && py->frame == py->boundary) {
		python_anchor(py, py->cframe);
		python_enter_cframe(py, py->outer_cframe);
		return PYTHON_GO_ON;
	}
	if (!py->frame) {
		/* A generator is unlinked from its caller just before it stops being the top frame.
		 */
		py->chain_ended = !py->boundary && (!layout->entry_frames ||
						    py->last_owner >= PYTHON_OWNER_FIRST_INTERNAL);
		if (py->chain_ended && py->cframe)
			python_anchor(py, py->cframe);
		return PYTHON_STOP;
	}
	if (python_is_in_cycle(py, index)) {
		py->stack.frame_count = py->chain_start;
		return PYTHON_STOP;
	}
	const __u8 *frame = python_copy_frame(py);
	if (!frame)
		return PYTHON_STOP;

	py->last_owner = frame[layout->frame_owner];
	if (layout->frame_style == PYTHON_FRAME_OBJECTS ||
	    py->last_owner < PYTHON_OWNER_FIRST_INTERNAL) {
		if (python_add_frame(py, frame) != PYTHON_GO_ON)
			return PYTHON_STOP;
	} else if (layout->frame_style == PYTHON_ENTRY_FRAMES) {
		python_anchor(py, py->frame);
	}
	py->frame = python_u64(frame, layout->frame_previous);
	return PYTHON_GO_ON;
}

/* `top` is the innermost frame, or _PyCFrame. */
static __always_inline void python_walk_from(struct python_scratch *py, __u64 top)
{
	py->stack.frame_count = py->chain_start;
	py->chain_ended = py->calls_ended = 0;
	py->cframe = py->outer_cframe = py->boundary = 0;
	py->last_owner = PYTHON_OWNER_FIRST_INTERNAL;
	py->last_frame = py->marked_frame = py->window_end = 0;
	py->frame = top;
	if (py->layout.frame_style == PYTHON_CFRAMES) {
		py->frame = python_read_word(top + py->layout.cframe_frame);
		python_enter_cframe(py, top);
	}
	bpf_loop(PYTHON_FRAME_STEPS, python_frame_step, NULL, 0);
}

/* Appends the thread state's frames. Any after the first state's are foreign. */
__noinline int python_walk_thread(__u64 thread)
{
	struct python_scratch *py = python_state();
	if (!py || (py->stack.flags & PYTHON_STACK_CUT))
		return 0;

	py->frame_flags = py->stack.frame_count ? PYTHON_FRAME_FOREIGN : 0;
	py->chain_start = py->stack.frame_count;
	python_walk_from(py, python_read_word(thread + py->layout.thread_frame));

	/* A new _PyCFrame is linked in before it is filled, so it may point anywhere for a moment.
	 */
	if (!py->chain_ended && !py->calls_ended && py->outer_cframe &&
	    py->stack.frame_count < PYTHON_MAX_FRAMES) {
		py->stack.flags |= PYTHON_STACK_HEADLESS;
		python_walk_from(py, py->outer_cframe);
	}

	if (!py->chain_ended && py->chain_start)
		py->stack.frame_count = py->chain_start;
	else if (!py->chain_ended)
		py->stack.flags |= PYTHON_STACK_CUT;
	return 0;
}
