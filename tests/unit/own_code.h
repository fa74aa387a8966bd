/* The test program and the system's libraries, as binaries to ask about. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include "binary/binary.h"
#include "unit.h"

static inline struct binary *open_path(const char *path)
{
	struct binary *binary = NULL;

	ck_assert_int_eq(binary_open(open(path, O_RDONLY), &binary), 0);
	return binary;
}

static inline struct binary *open_self(void)
{
	return open_path("/proc/self/exe");
}

/* Loads it, or the program itself for NULL. */
static inline const struct link_map *load_library(const char *name)
{
	void *handle = dlopen(name, RTLD_LAZY);
	struct link_map *map = NULL;

	ck_assert_msg(handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0, "%s", dlerror());
	return map;
}

static inline struct binary *open_library(const char *name)
{
	return open_path(load_library(name)->l_name);
}

static inline uint64_t linked_address(const void *own_code)
{
	return (uintptr_t)own_code - load_library(NULL)->l_addr;
}
