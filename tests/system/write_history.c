/*
 * write-history DIRECTORY: stores the files of slots that standard input describes, as the daemon
 * would. harness/made_history.py writes the description.
 */
#include <jansson.h>

#include "format/spelling.h"
#include "history/convert.h"
#include "history/history.h"
#include "service/settings.h"

static json_int_t integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static uint32_t labels_of(struct profile *profile, json_t *object)
{
	struct profile_label labels[16];
	size_t count = 0;
	const char *key;
	json_t *value;
	json_object_foreach(object, key, value) if (count < ARRAY_SIZE(labels)) labels[count++] =
		(struct profile_label){
			profile_intern_string(profile, key),
			profile_intern_string(profile, json_string_value(value)),
		};
	return profile_intern_labels(profile, labels, count);
}

static void add_row(struct profile *profile, const json_t *row)
{
	AUTO(id_vector) frames = {};
	size_t i;
	json_t *name;
	json_array_foreach(json_object_get(row, "stack"), i, name) vector_push(
		&frames, parse_frame(profile, json_string_value(name), json_string_length(name)));
	struct profile_row added = {
		.stack = profile_intern_stack(profile, frames.items, frames.count),
		.labels = labels_of(profile, json_object_get(row, "labels")),
	};
	int64_t samples = integer(row, "samples");
	profile_add(profile, &added, (int64_t[]){ samples, samples * (int64_t)profile->period_ns });
}

static void add_slot(struct segment *segment, const json_t *slot)
{
	AUTO_PTR(profile) profile = profile_new_cpu(integer(slot, "period_ns"));
	profile->start_ns = integer(slot, "start_ns");
	profile->end_ns = segment->age_clock_ns = integer(slot, "end_ns");
	profile->covered_ns = profile->end_ns - profile->start_ns;
	size_t i;
	json_t *row;
	json_array_foreach(json_object_get(slot, "rows"), i, row) add_row(profile, row);
	segment_add_profile(segment, profile, integer(slot, "number"));
}

static int save_file(const struct history *history, const json_t *slots, struct error *error)
{
	AUTO_PTR(segment) segment = segment_new();
	size_t i;
	json_t *slot;
	json_array_foreach(slots, i, slot) add_slot(segment, slot);
	return history_save(history, segment, COMPRESS_FAST, error);
}

int main(int argc, char **argv)
{
	json_auto_t *files = json_loadf(stdin, 0, NULL);
	if (argc != 2 || !files) {
		log_error("usage: write-history DIRECTORY < JSON");
		return 2;
	}
	AUTO_PTR(settings) defaults = settings_new();
	struct history history = { .disk = &real_disk, .limits = defaults->limits };
	struct error error;
	int r = history_open(&history, argv[1], &error);
	for (size_t i = 0; i < json_array_size(files) && r >= 0; i++)
		r = save_file(&history, json_array_get(files, i), &error);
	if (r < 0)
		log_error("%s", error.text);
	return r < 0;
}
