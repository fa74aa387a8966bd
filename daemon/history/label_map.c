#include "history/label_map.h"

#include "base/id_map.h"

void storer_release(struct storer *storer)
{
	id_vector_release(&storer->strings);
	id_vector_release(&storer->label_sets);
}

uint32_t store_string(struct storer *storer, uint32_t string)
{
	uint32_t *known = id_map_slot(&storer->strings, string);
	if (!*known)
		*known = tables_intern_string(storer->tables,
					      profile_string(storer->profile, string)) +
			 1;
	return *known - 1;
}

struct sorted_label {
	struct profile_label label;
	const char *key;
	bool is_identity;
};

/* Equal sets must make equal chains, and the labels that vary most belong at the end. */
static int compare_labels(const void *a, const void *b)
{
	const struct sorted_label *left = a;
	const struct sorted_label *right = b;
	int order = left->is_identity - right->is_identity;
	return order ? order : strcmp(left->key, right->key);
}

uint32_t store_labels(struct storer *storer, uint32_t labels)
{
	uint32_t *known = id_map_slot(&storer->label_sets, labels);
	if (*known)
		return *known - 1;

	size_t count;
	const struct profile_label *set = profile_labels(storer->profile, labels, &count);
	AUTO_FREE struct sorted_label *sorted = xcalloc(count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++) {
		const char *key = profile_string(storer->profile, set[i].key);
		sorted[i] = (struct sorted_label){ set[i], key, label_is_identity(key) };
	}
	qsort(sorted, count, sizeof(*sorted), compare_labels);

	uint32_t entry[TABLE_MAX_WIDTH] = {};
	for (size_t i = 0; i < count && i < TABLE_MAX_CHAIN; i++) {
		entry[LABELS_KEY] = store_string(storer, sorted[i].label.key);
		entry[LABELS_VALUE] = store_string(storer, sorted[i].label.value);
		entry[LABELS_PARENT] = tables_intern(storer->tables, TABLE_LABELS, entry);
	}
	*known = entry[LABELS_PARENT] + 1;
	return entry[LABELS_PARENT];
}

void loader_release(struct loader *loader)
{
	id_vector_release(&loader->strings);
	id_vector_release(&loader->label_sets);
}

uint32_t load_string(struct loader *loader, uint32_t id)
{
	uint32_t *known = id_map_slot(&loader->strings, id);
	if (!*known)
		*known = profile_intern_string(loader->profile, tables_string(loader->tables, id)) +
			 1;
	return *known - 1;
}

uint32_t load_labels(struct loader *loader, uint32_t id)
{
	uint32_t *known = id_map_slot(&loader->label_sets, id);
	if (*known)
		return *known - 1;

	VECTOR(struct profile_label) labels = {};
	for (uint32_t link = id; link;) {
		const uint32_t *entry = tables_entry(loader->tables, TABLE_LABELS, link);
		vector_push(&labels, { load_string(loader, entry[LABELS_KEY]),
				       load_string(loader, entry[LABELS_VALUE]) });
		link = entry[LABELS_PARENT];
	}
	*known = profile_intern_labels(loader->profile, labels.items, labels.count) + 1;
	free(labels.items);
	return *known - 1;
}
