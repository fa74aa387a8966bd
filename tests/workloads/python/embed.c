/*
 * A program with libpython inside, which runs its argument. Built without PIE, it takes PyCode_Type
 * out of the library by a copy relocation.
 */
#include <Python.h>

__attribute__((noinline)) static int run_plugin(const char *source)
{
	PyObject *code = Py_CompileString(source, "plugin.py", Py_file_input);
	PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
	return !code || !PyCode_Check(code) || !PyEval_EvalCode(code, globals, globals);
}

int main(int argc, char **argv)
{
	Py_Initialize();
	int failed = argc != 2 || run_plugin(argv[1]);
	return Py_FinalizeEx() || failed;
}
