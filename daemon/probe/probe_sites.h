/* The instructions of a binary on which to put probes. Only the reader looks for them. */
#pragma once

#include "base/log.h"
#include "binary/binary.h"
#include "span_records.h"

struct probe_site {
	uint64_t offset; /* in the file */
	uint16_t roles; /* enum probe_role */
	uint16_t function; /* the caller's number for it; 0 for a signpost */
	uint32_t padding;
};
DEFINE_VECTOR(probe_sites, struct probe_site);

/* In one file. */
#define MAX_PROBE_SITES 16384

/* Adds the no-ops that flamed/signpost.h left. A note that points at anything else is ignored. */
void signposts_find(struct binary *binary, struct probe_sites *sites);

/*
 * Adds the entry and every way out of each function that has this name, as a symbol or demangled.
 * Returns -ENOENT if there is none, and -ENOTSUP, with the reason, if one cannot be followed.
 */
int function_sites_find(struct binary *binary, const char *name, uint16_t number,
			struct probe_sites *sites, struct error *error);

/* Adds a site at a linked address. False unless the file has code there. */
bool probe_sites_add(struct probe_sites *sites, const struct binary *binary, uint64_t address,
		     uint16_t roles, uint16_t function);
/* Joins the sites, from the place `first` on, that have one offset. */
void probe_sites_join(struct probe_sites *sites, size_t first);
