/* What DWARF calls a function. */
#pragma once

#include <elfutils/libdw.h>

/* Qualified like a demangled symbol. The caller frees it. NULL if it has no name. */
char *dwarf_function_name(Dwarf_Die *function);
