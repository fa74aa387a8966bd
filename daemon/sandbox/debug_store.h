/* Names for binaries that are known by their build-ids alone. Blocks: it is not for the daemon. */
#pragma once

#include "base/log.h"
#include "binary/binary.h"

struct debug_store {
	const char *const *directories; /* NULL-terminated, or NULL */
	const char *debuginfod_urls; /* or NULL */
};

struct wanted_binary {
	const char *build_id;
	struct u64_vector addresses; /* as linked */
	bool has_lines; /* a file with DWARF has been found */
};

typedef void stored_names_fn(size_t binary, size_t index, const struct code_names *names,
			     void *context);

/*
 * Calls `take` for each address, once for each file that has its binary's build-id. Looks in the
 * directories, whatever their files are called, then in /usr/lib/debug, then asks debuginfod.
 */
int debug_store_name(const struct debug_store *store, struct wanted_binary *binaries, size_t count,
		     stored_names_fn *take, void *context, struct error *error);
