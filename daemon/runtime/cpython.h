/* The daemon's side of Python unwinding: tells BPF about interpreters, and reads what it sends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpython_build.h"
#include "runtime/cpython_weave.h"

struct bpf_object;
struct cpython;

/* `object` is loaded, and outlives the result. */
struct cpython *cpython_new(struct bpf_object *object, bool interpreter_frames);
void cpython_free(struct cpython *python);

/* A file with an interpreter was opened, or is forgotten. Gives one notice if it is unreadable. */
void cpython_add_build(struct cpython *python, uint64_t file_id, const char *path,
		       const struct cpython_build *build);
void cpython_remove_build(struct cpython *python, uint64_t file_id);

/* Takes in a RECORD_PYTHON_CODE. */
void cpython_add_code(struct cpython *python, const void *record, size_t size);

/* Forgets the code objects that no sample has needed since the last call. */
void cpython_age(struct cpython *python);

/*
 * Weaves a RECORD_PYTHON_STACK into its sample's native frames, replacing `merged`. Both lists are
 * innermost first; `whole` says that the native one reached its root. The record is aligned to 8
 * bytes. Returns false if Python frames were cut off at the outer end.
 */
bool cpython_merge(struct cpython *python, const void *record, size_t size,
		   const struct native_frame *native, size_t count, bool whole,
		   struct merged_frames *merged);

void cpython_report(const struct cpython *python,
		    void (*gauge)(const char *name, uint64_t value, void *context), void *context);
