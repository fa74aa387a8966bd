/* The three signposts, for Python to call. */
#include <Python.h>

#include "signpost.h"

struct mark {
	const char *name, *message;
	uint64_t id;
	PyObject *encoded[2]; /* stand-ins for strings that are not valid UTF-8 */
};

static const char *text_of(PyObject *object, const char *what, PyObject **encoded)
{
	if (!PyUnicode_Check(object)) {
		PyErr_Format(PyExc_TypeError, "a signpost's %s must be a str, not %s", what,
			     Py_TYPE(object)->tp_name);
		return NULL;
	}
	const char *text = PyUnicode_AsUTF8(object);
	if (text)
		return text;
	/* Such as a file name: it must not fail the program. */
	PyErr_Clear();
	*encoded = PyUnicode_AsEncodedString(object, "utf-8", "replace");
	return *encoded ? PyBytes_AsString(*encoded) : NULL;
}

static int read_mark(PyObject *const *arguments, Py_ssize_t count, struct mark *mark)
{
	if (count != 3) {
		PyErr_SetString(PyExc_TypeError, "a signpost takes a name, an id and a message");
		return 0;
	}
	mark->name = text_of(arguments[0], "name", &mark->encoded[0]);
	if (!mark->name)
		return 0;
	if (!PyIndex_Check(arguments[1])) {
		PyErr_Format(PyExc_TypeError, "a signpost's id must be an int, not %s",
			     Py_TYPE(arguments[1])->tp_name);
		return 0;
	}
	mark->id = PyLong_AsUnsignedLongLongMask(arguments[1]);
	if (mark->id == UINT64_MAX && PyErr_Occurred())
		return 0;
	return arguments[2] == Py_None ||
	       (mark->message = text_of(arguments[2], "message", &mark->encoded[1]));
}

#define DEFINE_SIGNPOST(function, SIGNPOST)                                                        \
	static PyObject *function(PyObject *module, PyObject *const *arguments, Py_ssize_t count)  \
	{                                                                                          \
		struct mark mark = { 0 };                                                          \
		int is_valid = read_mark(arguments, count, &mark);                                 \
		if (is_valid)                                                                      \
			SIGNPOST(mark.name, mark.id, mark.message);                                \
		Py_XDECREF(mark.encoded[0]);                                                       \
		Py_XDECREF(mark.encoded[1]);                                                       \
		(void)module;                                                                      \
		if (!is_valid)                                                                     \
			return NULL;                                                               \
		Py_RETURN_NONE;                                                                    \
	}

DEFINE_SIGNPOST(begin, FLAMED_BEGIN_MESSAGE)
DEFINE_SIGNPOST(end, FLAMED_END_MESSAGE)
DEFINE_SIGNPOST(event, FLAMED_EVENT_MESSAGE)

static PyMethodDef methods[] = {
	{ "begin", (PyCFunction)(void (*)(void))begin, METH_FASTCALL, NULL },
	{ "end", (PyCFunction)(void (*)(void))end, METH_FASTCALL, NULL },
	{ "event", (PyCFunction)(void (*)(void))event, METH_FASTCALL, NULL },
	{ 0 },
};

/* The module has no state. */
static PyModuleDef_Slot slots[] = {
#ifdef Py_mod_multiple_interpreters
	{ Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED },
#endif
#ifdef Py_mod_gil
	{ Py_mod_gil, Py_MOD_GIL_NOT_USED },
#endif
	{ 0 },
};

static PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "flamed._signpost",
	.m_methods = methods,
	.m_slots = slots,
};

PyMODINIT_FUNC PyInit__signpost(void);
PyMODINIT_FUNC PyInit__signpost(void)
{
	return PyModuleDef_Init(&definition);
}
