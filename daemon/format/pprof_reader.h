/* Shared by pprof_read.c, which reads the header and samples, and the readers of tables. */
#pragma once

#include "base/hash.h"
#include "format/protobuf.h"
#include "profile/profile.h"

/* From the ids of a file, which may be any numbers, to places in the order they were read. */
struct pprof_ids {
	struct u64_vector ids;
	struct hash_table index; /* of the ids that are not their place plus one */
};

struct pprof_mapping {
	uint32_t binary;
	uint64_t start, offset;
};

struct pprof_reader {
	struct profile *profile;
	struct cursor file;
	struct error *error;

	bool has_extension;
	struct u64_vector decimals, function_kinds, inlined_locations, sample_times;

	struct id_vector strings;
	struct pprof_ids mapping_ids, function_ids, location_ids;
	VECTOR(struct pprof_mapping) mappings;
	VECTOR(struct profile_function) functions;
	struct id_vector location_frames; /* of each location in turn, innermost first */
	struct id_vector location_ends;
	size_t inlined_locations_seen;
	struct id_vector label_sets; /* of the side tables */
	uint64_t entry_start_ns; /* of their last entry */

	/* The sample being read. */
	struct u64_vector locations, values;
	struct id_vector stack;
	VECTOR(struct profile_label) labels;
	size_t sample_count;
	uint64_t time_ns, frames_seen;
};

void pprof_reader_release(struct pprof_reader *reader);

/* Each returns 0, or a negative errno with the reason in `reader->error`. */

int pprof_damaged(struct pprof_reader *reader, const char *fault);
int pprof_string(struct pprof_reader *reader, uint64_t index, uint32_t *string);
/* Adds it to `reader->labels`. */
int pprof_read_label(struct pprof_reader *reader, struct cursor message);

typedef int pprof_visitor(struct pprof_reader *reader, struct cursor message);
/* Visits each field of the profile that has this number. */
int pprof_visit(struct pprof_reader *reader, unsigned number, pprof_visitor *visit);

int pprof_read_strings(struct pprof_reader *reader);
/* Mappings, functions and locations. */
int pprof_read_tables(struct pprof_reader *reader);

/* Gives the frames of a location, innermost first. */
int pprof_location(struct pprof_reader *reader, uint64_t id, const uint32_t **frames,
		   size_t *count);
