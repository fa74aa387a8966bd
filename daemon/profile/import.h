/* Copies parts of one profile into another. Each id is translated once, on first use. */
#pragma once

#include "profile/profile.h"

struct importer {
	struct profile *into;
	const struct profile *from; /* another profile, which may grow meanwhile */
	/* Keys of labels to leave out, ended by NULL; or NULL. Set it before the first import. */
	const char *const *dropped_labels;

	/* Private: for each id in `from`, the id in `into` plus one. */
	struct id_vector strings, functions, frames, stacks, label_sets;
	struct id_vector scratch;
};

/* `AUTO(importer) importer = { .into = a, .from = b };` */
void importer_release(struct importer *importer);

/* Each takes an id in `from` and gives the id in `into`. */
uint32_t import_string(struct importer *importer, uint32_t string);
uint32_t import_binary(struct importer *importer, uint32_t binary);
uint32_t import_function(struct importer *importer, uint32_t function);
uint32_t import_frame(struct importer *importer, uint32_t frame);
uint32_t import_stack(struct importer *importer, uint32_t stack);
uint32_t import_labels(struct importer *importer, uint32_t labels);

/* From now on `frame` of `from` becomes `replacement`, a frame of `into`. */
void import_frame_as(struct importer *importer, uint32_t frame, uint32_t replacement);
