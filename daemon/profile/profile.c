#include "profile/profile.h"

#include "base/pool.h"
#include "base/text.h"

struct profile_tables {
	struct pool strings, stacks, label_sets;
	VECTOR(int64_t) values; /* one for each value type, row after row */
	struct hash_table binary_index, function_index, frame_index, row_index, counter_index;
	VECTOR(struct profile_label) sorted_labels; /* scratch */
};

struct profile *profile_new(void)
{
	struct profile *profile = NEW(struct profile);
	profile->tables = NEW(struct profile_tables);
	profile->tables->strings = TEXT_POOL;
	pool_intern(&profile->tables->strings, "", 0);
	pool_intern(&profile->tables->label_sets, "", 0);
	profile_intern_binary(profile, &(struct profile_binary){});
	return profile;
}

struct profile *profile_new_cpu(uint64_t period_ns)
{
	struct profile *profile = profile_new();
	profile->period_ns = period_ns;
	profile_add_value_type(profile, "samples", "count");
	profile_add_value_type(profile, "cpu", "nanoseconds");
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	struct profile_tables *tables = profile->tables;
	pool_release(&tables->strings);
	pool_release(&tables->stacks);
	pool_release(&tables->label_sets);
	free(tables->values.items);
	free(tables->sorted_labels.items);
	hash_table_release(&tables->binary_index);
	hash_table_release(&tables->function_index);
	hash_table_release(&tables->frame_index);
	hash_table_release(&tables->row_index);
	hash_table_release(&tables->counter_index);
	free(tables);
	free(profile->value_types.items);
	free(profile->binaries.items);
	free(profile->functions.items);
	free(profile->frames.items);
	free(profile->rows.items);
	free(profile->counters.items);
	free(profile->spans.list.items);
	free(profile->spans.tallies.items);
	hash_table_release(&profile->spans.tally_index);
	free(profile->readings.items);
	free(profile);
}

void profile_add_value_type(struct profile *profile, const char *name, const char *unit)
{
	struct profile_value_type type = { .name = profile_intern_string(profile, name) };
	type.unit = profile_intern_string(profile, unit);
	vector_push(&profile->value_types, type);
}

int profile_find_value_type(const struct profile *profile, const char *name, const char *unit)
{
	vector_for_each (type, &profile->value_types) {
		if (text_equal(profile_string(profile, type->name), name) &&
		    text_equal(profile_string(profile, type->unit), unit))
			return (int)(type - profile->value_types.items);
	}
	return -1;
}

unsigned profile_timed_value(const struct profile *profile)
{
	int cpu = profile_find_value_type(profile, "cpu", "nanoseconds");
	int samples = profile_find_value_type(profile, "samples", "count");
	return cpu >= 0 && (int)profile->shown_value == samples ? (unsigned)cpu
								: profile->shown_value;
}

bool profile_set_decimals(struct profile *profile, unsigned value, unsigned decimals)
{
	struct profile_value_type *type = &profile->value_types.items[value];
	if (decimals <= type->decimals)
		return true;

	int64_t scale = value_scale(decimals - type->decimals);
	int64_t *values = profile->tables->values.items;
	size_t count = profile->tables->values.count;
	for (size_t i = value; i < count; i += profile->value_types.count)
		if (values[i] > INT64_MAX / scale || values[i] < INT64_MIN / scale)
			return false;
	for (size_t i = value; i < count; i += profile->value_types.count)
		values[i] *= scale;
	type->decimals = decimals;
	return true;
}

void profile_keep_values(struct profile *profile, const unsigned *places, size_t count)
{
	int64_t *values = profile->tables->values.items;
	for (size_t row = 0; row < profile->rows.count; row++)
		for (size_t i = 0; i < count; i++)
			values[row * count + i] =
				values[row * profile->value_types.count + places[i]];
	profile->tables->values.count = profile->rows.count * count;

	unsigned shown = 0;
	for (size_t i = 0; i < count; i++) {
		profile->value_types.items[i] = profile->value_types.items[places[i]];
		if (places[i] == profile->shown_value)
			shown = i;
	}
	profile->value_types.count = count;
	profile->shown_value = shown;
}

static bool is_printable_ascii(const char *text, size_t length)
{
	bool printable = true;
	for (size_t i = 0; i < length; i++)
		printable &= (uint8_t)(text[i] - ' ') <= '~' - ' ';
	return printable;
}

uint32_t profile_intern_bytes(struct profile *profile, const char *text, size_t length)
{
	struct pool *strings = &profile->tables->strings;
	if (is_printable_ascii(text, length))
		return pool_intern(strings, text, length);

	AUTO_FREE char *clean = xcalloc(length + 1, 1);
	for (size_t i = 0; i < length; i++)
		clean[i] = (char)(text[i] ? text[i] : '?');
	text_make_printable(clean, false);
	return pool_intern(strings, clean, length);
}

uint32_t profile_intern_string(struct profile *profile, const char *text)
{
	return text ? profile_intern_bytes(profile, text, strlen(text)) : 0;
}

/* For tables whose items have no padding, so that equal items have equal bytes. */
#define INTERN_ITEM(table, index, item)                                                            \
	({                                                                                         \
		uint64_t hash_ = hash_bytes(item, sizeof(*(item)));                                \
		uint32_t id_ = find_item(index, hash_, (table)->items, item, sizeof(*(item)));     \
		if (id_ == UINT32_MAX) {                                                           \
			id_ = (table)->count;                                                      \
			vector_push(table, *(item));                                               \
			hash_insert(index, hash_, id_);                                            \
		}                                                                                  \
		id_;                                                                               \
	})

static inline uint32_t find_item(const struct hash_table *index, uint64_t hash, const void *items,
				 const void *item, size_t size)
{
	hash_for_each_match (id, index, hash)
		if (memcmp((const char *)items + id * size, item, size) == 0)
			return id;
	return UINT32_MAX;
}

uint32_t profile_intern_binary(struct profile *profile, const struct profile_binary *binary)
{
	return INTERN_ITEM(&profile->binaries, &profile->tables->binary_index, binary);
}

uint32_t profile_intern_function(struct profile *profile, const struct profile_function *function)
{
	return INTERN_ITEM(&profile->functions, &profile->tables->function_index, function);
}

uint32_t profile_intern_frame(struct profile *profile, const struct profile_frame *frame)
{
	uint64_t hash = hash_pair(frame->address * 2 + frame->inlined,
				  (uint64_t)frame->function << 32 | frame->line);
	hash_for_each_match (id, &profile->tables->frame_index, hash) {
		const struct profile_frame *known = &profile->frames.items[id];
		if (known->address == frame->address && known->function == frame->function &&
		    known->line == frame->line && known->inlined == frame->inlined)
			return id;
	}
	hash_insert(&profile->tables->frame_index, hash, profile->frames.count);
	vector_push(&profile->frames, *frame);
	return profile->frames.count - 1;
}

uint32_t profile_intern_marker(struct profile *profile, const char *name)
{
	struct profile_function function = { .name = profile_intern_string(profile, name),
					     .kind = FRAME_MARKER };
	struct profile_frame frame = { .function = profile_intern_function(profile, &function) };
	return profile_intern_frame(profile, &frame);
}

uint32_t profile_intern_stack(struct profile *profile, const uint32_t *frames, size_t count)
{
	return pool_intern(&profile->tables->stacks, frames, count * sizeof(*frames));
}

static int compare_labels(const void *left, const void *right)
{
	const struct profile_label *a = left;
	const struct profile_label *b = right;
	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->value > b->value) - (a->value < b->value);
}

uint32_t profile_intern_labels(struct profile *profile, const struct profile_label *labels,
			       size_t count)
{
	struct profile_tables *tables = profile->tables;
	tables->sorted_labels.count = 0;
	for (size_t i = 0; i < count; i++)
		if (labels[i].value)
			vector_push(&tables->sorted_labels, labels[i]);
	count = tables->sorted_labels.count;
	if (!count)
		return 0;
	qsort(tables->sorted_labels.items, count, sizeof(*labels), compare_labels);
	return pool_intern(&tables->label_sets, tables->sorted_labels.items,
			   count * sizeof(*labels));
}

void profile_add(struct profile *profile, const struct profile_row *row, const int64_t *values)
{
	struct profile_tables *tables = profile->tables;
	size_t width = profile->value_types.count;
	size_t known = profile->rows.count;
	size_t id = INTERN_ITEM(&profile->rows, &tables->row_index, row);
	if (id == known) {
		memcpy(vector_extend(&tables->values, width), values, width * sizeof(*values));
		return;
	}
	int64_t *sums = tables->values.items + id * width;
	for (size_t i = 0; i < width; i++)
		sums[i] = value_sum(sums[i], values[i]);
}

void profile_count(struct profile *profile, const char *counter, uint64_t count)
{
	if (!count)
		return;
	uint32_t name = profile_intern_string(profile, counter);
	uint64_t hash = hash_pair(name, 0);
	hash_for_each_match (id, &profile->tables->counter_index, hash) {
		if (profile->counters.items[id].name == name) {
			profile->counters.items[id].count += count;
			return;
		}
	}
	hash_insert(&profile->tables->counter_index, hash, profile->counters.count);
	vector_push(&profile->counters, (struct profile_counter){ name, count });
}

const char *profile_string(const struct profile *profile, uint32_t string)
{
	return pool_text(&profile->tables->strings, string);
}

const char *profile_binary_path(const struct profile *profile, uint32_t binary)
{
	return profile_string(profile, profile->binaries.items[binary].path);
}

const uint32_t *profile_stack(const struct profile *profile, uint32_t stack, size_t *count)
{
	const uint32_t *frames = pool_get(&profile->tables->stacks, stack, count);
	*count /= sizeof(*frames);
	return frames;
}

const struct profile_label *profile_labels(const struct profile *profile, uint32_t labels,
					   size_t *count)
{
	const struct profile_label *set = pool_get(&profile->tables->label_sets, labels, count);
	*count /= sizeof(*set);
	return set;
}

const char *profile_label(const struct profile *profile, uint32_t labels, const char *key)
{
	size_t count;
	const struct profile_label *set = profile_labels(profile, labels, &count);
	for (size_t i = 0; i < count; i++)
		if (text_equal(profile_string(profile, set[i].key), key))
			return profile_string(profile, set[i].value);
	return "";
}

bool profile_is_off_cpu(const struct profile *profile, uint32_t labels)
{
	const char *state = profile_label(profile, labels, LABEL_STATE);
	return text_equal(state, "waiting") || text_equal(state, "preempted");
}

const int64_t *profile_values(const struct profile *profile, size_t row)
{
	return profile->tables->values.items + row * profile->value_types.count;
}

size_t profile_string_count(const struct profile *profile)
{
	return pool_count(&profile->tables->strings);
}

size_t profile_stack_count(const struct profile *profile)
{
	return pool_count(&profile->tables->stacks);
}

size_t profile_label_set_count(const struct profile *profile)
{
	return pool_count(&profile->tables->label_sets);
}

int64_t profile_total(const struct profile *profile, unsigned value)
{
	int64_t total = 0;
	for (size_t row = 0; row < profile->rows.count; row++)
		total = value_sum(total, profile_values(profile, row)[value]);
	return total;
}

uint64_t profile_counted(const struct profile *profile, const char *prefix)
{
	uint64_t total = 0;
	vector_for_each (counter, &profile->counters) {
		if (text_starts_with(profile_string(profile, counter->name), prefix))
			total += counter->count;
	}
	return total;
}

size_t profile_memory(const struct profile *profile)
{
	const struct profile_tables *tables = profile->tables;
	size_t slots = (size_t)tables->function_index.mask + tables->frame_index.mask +
		       tables->row_index.mask;
	return pool_memory(&tables->strings) + pool_memory(&tables->stacks) +
	       pool_memory(&tables->label_sets) + slots * sizeof(struct hash_slot) +
	       tables->values.count * sizeof(int64_t) +
	       profile->functions.count * sizeof(struct profile_function) +
	       profile->frames.count * sizeof(struct profile_frame) +
	       profile->rows.count * sizeof(struct profile_row) +
	       profile->spans.list.count * sizeof(struct profile_span) +
	       profile->spans.tallies.count * sizeof(struct span_tally) +
	       profile->readings.count * sizeof(struct profile_reading);
}
