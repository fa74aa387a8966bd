#include "profile/import.h"

#include "base/id_map.h"
#include "base/text.h"

void importer_release(struct importer *importer)
{
	id_vector_release(&importer->strings);
	id_vector_release(&importer->functions);
	id_vector_release(&importer->frames);
	id_vector_release(&importer->stacks);
	id_vector_release(&importer->label_sets);
	id_vector_release(&importer->scratch);
}

uint32_t import_string(struct importer *importer, uint32_t string)
{
	uint32_t *known = id_map_slot(&importer->strings, string);
	if (!*known) {
		const char *text = profile_string(importer->from, string);
		*known = profile_intern_string(importer->into, text) + 1;
	}
	return *known - 1;
}

uint32_t import_binary(struct importer *importer, uint32_t binary)
{
	struct profile_binary copy = importer->from->binaries.items[binary];
	copy.path = import_string(importer, copy.path);
	copy.build_id = import_string(importer, copy.build_id);
	return profile_intern_binary(importer->into, &copy);
}

uint32_t import_function(struct importer *importer, uint32_t function)
{
	uint32_t *known = id_map_slot(&importer->functions, function);
	if (!*known) {
		struct profile_function copy = importer->from->functions.items[function];
		copy.name = import_string(importer, copy.name);
		copy.file = import_string(importer, copy.file);
		copy.binary = import_binary(importer, copy.binary);
		*known = profile_intern_function(importer->into, &copy) + 1;
	}
	return *known - 1;
}

uint32_t import_frame(struct importer *importer, uint32_t frame)
{
	uint32_t *known = id_map_slot(&importer->frames, frame);
	if (!*known) {
		struct profile_frame copy = importer->from->frames.items[frame];
		copy.function = import_function(importer, copy.function);
		*known = profile_intern_frame(importer->into, &copy) + 1;
	}
	return *known - 1;
}

void import_frame_as(struct importer *importer, uint32_t frame, uint32_t replacement)
{
	*id_map_slot(&importer->frames, frame) = replacement + 1;
}

uint32_t import_stack(struct importer *importer, uint32_t stack)
{
	uint32_t *known = id_map_slot(&importer->stacks, stack);
	if (!*known) {
		size_t depth;
		const uint32_t *frames = profile_stack(importer->from, stack, &depth);
		vector_reserve(&importer->scratch, depth);
		for (size_t i = 0; i < depth; i++)
			importer->scratch.items[i] = import_frame(importer, frames[i]);
		*known = profile_intern_stack(importer->into, importer->scratch.items, depth) + 1;
	}
	return *known - 1;
}

static bool is_dropped(const struct importer *importer, uint32_t key)
{
	for (const char *const *dropped = importer->dropped_labels; dropped && *dropped; dropped++)
		if (text_equal(*dropped, profile_string(importer->from, key)))
			return true;
	return false;
}

uint32_t import_labels(struct importer *importer, uint32_t labels)
{
	uint32_t *known = id_map_slot(&importer->label_sets, labels);
	if (!*known) {
		size_t count;
		const struct profile_label *set = profile_labels(importer->from, labels, &count);
		AUTO_FREE struct profile_label *copy = xcalloc(count, sizeof(*copy));
		for (size_t i = 0; i < count; i++) {
			if (is_dropped(importer, set[i].key))
				continue;
			copy[i].key = import_string(importer, set[i].key);
			copy[i].value = import_string(importer, set[i].value);
		}
		*known = profile_intern_labels(importer->into, copy, count) + 1;
	}
	return *known - 1;
}
