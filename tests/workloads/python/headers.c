/*
 * Built against one CPython's own headers, with cpython_layout.c. Prints each member of the layout
 * as "name ours theirs".
 */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "runtime/cpython_build.h"
#include "runtime/cpython_layout.h"

#define SHOW(ours, theirs) printf("%s %ld %ld\n", #ours, (long)(ours), (long)(theirs))
#define MEMBER(name, type, member) SHOW(layout->name, offsetof(type, member))
#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

static unsigned lowest_bit(const PyASCIIObject *string)
{
	unsigned state;
	memcpy(&state, &string->state, sizeof(state));
	return __builtin_ctz(state);
}

static void show_objects(const struct python_layout *layout)
{
	MEMBER(object_type, PyObject, ob_type);
	MEMBER(object_size, PyVarObject, ob_size);
	MEMBER(type_name, PyTypeObject, tp_name);
	MEMBER(bytes_data, PyBytesObject, ob_sval);
	MEMBER(string_length, PyASCIIObject, length);
	MEMBER(string_state, PyASCIIObject, state);
	MEMBER(string_wide_data, PyUnicodeObject, data);
	SHOW(layout->string_wide_data, sizeof(PyCompactUnicodeObject));
	SHOW(layout->string_ascii_data, sizeof(PyASCIIObject));
	SHOW(layout->string_kind_bit, lowest_bit(&(PyASCIIObject){ .state.kind = 1 }));
	SHOW(layout->string_kind_bit + 3, lowest_bit(&(PyASCIIObject){ .state.compact = 1 }));
	SHOW(layout->string_kind_bit + 4, lowest_bit(&(PyASCIIObject){ .state.ascii = 1 }));
}

static void show_threads(const struct python_layout *layout)
{
#if PY_MINOR_VERSION >= 13
	/* The places that cpython_build.c reads the lists from. */
	SHOW(0, offsetof(_PyRuntimeState, debug_offsets));
	SHOW(5 * 8, offsetof(_Py_DebugOffsets, runtime_state.interpreters_head));
	SHOW(8 * 8, offsetof(_Py_DebugOffsets, interpreter_state.next));
	SHOW(9 * 8, offsetof(_Py_DebugOffsets, interpreter_state.threads_head));
#else
	MEMBER(lists.runtime_interpreters, _PyRuntimeState, interpreters.head);
	MEMBER(lists.interpreter_next, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
	MEMBER(lists.interpreter_threads, PyInterpreterState, threads.head);
#else
	MEMBER(lists.interpreter_threads, PyInterpreterState, tstate_head);
#endif
#endif
	MEMBER(thread_next, PyThreadState, next);
	MEMBER(thread_interpreter, PyThreadState, interp);
	MEMBER(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
	MEMBER(thread_frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
	MEMBER(thread_frame, PyThreadState, cframe);
	MEMBER(cframe_frame, _PyCFrame, current_frame);
	MEMBER(cframe_previous, _PyCFrame, previous);
#else
	MEMBER(thread_frame, PyThreadState, frame);
#endif
}

static void show_frames(const struct python_layout *layout)
{
#if PY_MINOR_VERSION >= 11
	SHOW(layout->frame_size, END_OF(_PyInterpreterFrame, owner));
	MEMBER(frame_previous, _PyInterpreterFrame, previous);
	MEMBER(frame_owner, _PyInterpreterFrame, owner);
	SHOW(PYTHON_OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
	SHOW(PYTHON_OWNER_FIRST_INTERNAL, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#else
	SHOW(layout->frame_size, END_OF(PyFrameObject, f_lasti));
	MEMBER(frame_previous, PyFrameObject, f_back);
	MEMBER(frame_code, PyFrameObject, f_code);
	MEMBER(frame_instruction, PyFrameObject, f_lasti);
#endif
#if PY_MINOR_VERSION >= 13
	MEMBER(frame_code, _PyInterpreterFrame, f_executable);
	MEMBER(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
	MEMBER(frame_code, _PyInterpreterFrame, f_code);
	MEMBER(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	MEMBER(frame_bytecode_copy, _PyInterpreterFrame, tlbc_index);
	MEMBER(code_bytecode_copies, PyCodeObject, co_tlbc);
	SHOW(8, offsetof(_PyCodeArray, entries));
#endif
}

static void show_code(const struct python_layout *layout)
{
	MEMBER(code_file, PyCodeObject, co_filename);
	MEMBER(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 12
	MEMBER(code_version, PyCodeObject, co_version);
	SHOW(layout->entry_frames, FRAME_OWNED_BY_CSTACK >= PYTHON_OWNER_FIRST_INTERNAL);
#elif PY_MINOR_VERSION == 11
	MEMBER(frame_function, _PyInterpreterFrame, f_func);
	MEMBER(function_version, PyFunctionObject, func_version);
#endif
#if PY_MINOR_VERSION >= 11
	MEMBER(code_size, PyCodeObject, co_code_adaptive);
	MEMBER(code_name, PyCodeObject, co_qualname);
	MEMBER(code_first_traceable, PyCodeObject, _co_firsttraceable);
#else
	SHOW(layout->code_size, layout->code_lines + sizeof(PyObject *));
	MEMBER(code_name, PyCodeObject, co_name);
#endif
#if PY_MINOR_VERSION >= 10
	MEMBER(code_lines, PyCodeObject, co_linetable);
#else
	MEMBER(code_lines, PyCodeObject, co_lnotab);
#endif
}

int main(void)
{
#ifdef Py_GIL_DISABLED
	const struct python_layout *layout = cpython_layout(PY_VERSION_HEX, CPYTHON_FREE_THREADED);
#else
	const struct python_layout *layout = cpython_layout(PY_VERSION_HEX, 0);
#endif
	if (!layout)
		return 1;
	show_objects(layout);
	show_threads(layout);
	show_frames(layout);
	show_code(layout);
	return 0;
}
