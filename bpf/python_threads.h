/*
 * Finds the sampled thread's states, whether or not it holds the GIL.
 *
 * CPython files each thread's state under a pthread key, so looking through the thread's few
 * values finds it in the same time with any number of threads. The interpreters' lists are searched
 * only where that fails, and for the states that a thread has in other interpreters.
 */
#pragma once

#include "python_state.h"

#ifdef BPF_ARCH_x86_64
#include "python_x86_64.h"
#else
#include "python_aarch64.h"
#endif

#define PYTHON_LIST_STEPS 1024
#define PYTHON_LOWEST_ADDRESS 65536

static __always_inline int python_is_this_thread(const struct python_scratch *py, __u64 thread)
{
	return python_read_word(thread + py->layout.thread_id) == py->pthread;
}

static __always_inline void python_note_thread(struct python_scratch *py, __u64 thread)
{
	__u64 count = py->thread_count;
	if (count < PYTHON_MAX_THREAD_STATES) {
		py->threads[count] = thread;
		py->thread_count = count + 1;
	}
}

static long python_specific_step(__u32 index, void *unused)
{
	struct python_scratch *py = python_state();
	if (!py)
		return PYTHON_STOP;

	__u64 value = py->specific[index % PYTHON_SPECIFIC_WORDS];
	if (value < PYTHON_LOWEST_ADDRESS || !python_is_this_thread(py, value))
		return PYTHON_GO_ON;

	/* Other libraries keep the thread's identity in their values too. */
	__u64 interpreter = python_read_word(value + py->layout.thread_interpreter);
	__u64 first = python_read_word(interpreter + py->layout.lists.interpreter_threads);
	if (!interpreter || python_read_word(first + py->layout.thread_interpreter) != interpreter)
		return PYTHON_GO_ON;

	python_note_thread(py, value);
	py->own_interpreter = interpreter;
	return PYTHON_STOP;
}

static __always_inline void python_search_specific(struct python_scratch *py, __u64 values)
{
	if (!python_read(py->specific, sizeof(py->specific), values))
		bpf_loop(PYTHON_SPECIFIC_WORDS, python_specific_step, NULL, 0);
}

/* Looks at one thread state, or moves to the next interpreter. */
static long python_list_step(__u32 index, void *unused)
{
	struct python_scratch *py = python_state();
	if (!py)
		return PYTHON_STOP;

	const struct python_lists *lists = &py->layout.lists;
	__u64 thread = py->thread, interpreter = py->interpreter;
	if (thread) {
		py->thread = python_read_word(thread + py->layout.thread_next);
		if (python_is_this_thread(py, thread))
			python_note_thread(py, thread);
		return PYTHON_GO_ON;
	}
	if (!interpreter)
		return PYTHON_STOP;

	py->interpreter = python_read_word(interpreter + lists->interpreter_next);
	if (py->interpreter)
		py->stack.flags |= PYTHON_STACK_SUBINTERPRETERS;
	if (interpreter != py->own_interpreter)
		py->thread = python_read_word(interpreter + lists->interpreter_threads);
	return PYTHON_GO_ON;
}

/* Fills `threads`. */
__noinline int python_find_threads(void)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 0;

	py->pthread = python_pthread_self();
	py->own_interpreter = py->thread_count = 0;
	if (!py->pthread)
		return 0;

	python_search_specific(py, py->pthread + GLIBC_SPECIFIC_VALUES);
	if (!py->thread_count)
		python_search_specific(py, python_read_word(py->pthread + MUSL_SPECIFIC_VALUES));

	if (py->runtime) {
		py->thread = 0;
		py->interpreter =
			python_read_word(py->runtime + py->layout.lists.runtime_interpreters);
		bpf_loop(PYTHON_LIST_STEPS, python_list_step, NULL, 0);
	}
	return 0;
}
