/* Carries strings and label sets between a profile and a segment's tables, each only once. */
#pragma once

#include "history/tables.h"
#include "profile/profile.h"

/* `AUTO(storer) storer = { tables, profile };` The profile may grow meanwhile. */
struct storer {
	struct tables *tables;
	const struct profile *profile;
	struct id_vector strings, label_sets; /* private */
};
void storer_release(struct storer *storer);

uint32_t store_string(struct storer *storer, uint32_t string);
uint32_t store_labels(struct storer *storer, uint32_t labels);

/* `AUTO(loader) loader = { profile, tables };` */
struct loader {
	struct profile *profile;
	const struct tables *tables;
	struct id_vector strings, label_sets; /* private */
};
void loader_release(struct loader *loader);

uint32_t load_string(struct loader *loader, uint32_t id);
uint32_t load_labels(struct loader *loader, uint32_t id);
