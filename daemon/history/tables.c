#include "history/tables.h"

#include "base/text.h"
#include "profile/profile.h"

const struct table_shape table_shapes[TABLE_COUNT] = {
	[TABLE_STRINGS] = { 1, { TABLE_NONE } },
	[TABLE_BINARIES] = { 2, { TABLE_STRINGS, TABLE_STRINGS } },
	[TABLE_FUNCTIONS] = { 5,
			      { TABLE_STRINGS, TABLE_STRINGS, TABLE_NONE, TABLE_BINARIES,
				TABLE_NONE } },
	[TABLE_FRAMES] = { 3, { TABLE_FUNCTIONS, TABLE_NONE, TABLE_NONE } },
	[TABLE_STACKS] = { 2, { TABLE_STACKS, TABLE_FRAMES } },
	[TABLE_LABELS] = { 3, { TABLE_LABELS, TABLE_STRINGS, TABLE_STRINGS } },
	[TABLE_SERIES] = { 2, { TABLE_STACKS, TABLE_LABELS } },
};

static const uint32_t empty_entry[TABLE_MAX_WIDTH];

void tables_init(struct tables *tables)
{
	*tables = (struct tables){};
	vector_push(&tables->text, '\0');
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		tables->counts[table] = 1;
		for (unsigned column = 0; column < table_shapes[table].width; column++)
			vector_push(&tables->cells[table], 0);
	}
}

void tables_release(struct tables *tables)
{
	buffer_release(&tables->text);
	for (enum table table = 0; table < TABLE_COUNT; table++)
		id_vector_release(&tables->cells[table]);
	tables_drop_index(tables);
}

void tables_drop_index(struct tables *tables)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		hash_table_release(&tables->index[table]);
}

size_t tables_memory(const struct tables *tables)
{
	size_t bytes = tables->text.capacity;
	for (enum table table = 0; table < TABLE_COUNT; table++)
		bytes += tables->cells[table].capacity * sizeof(uint32_t) +
			 tables->index[table].mask * sizeof(struct hash_slot);
	return bytes;
}

uint32_t tables_intern_string(struct tables *tables, const char *text)
{
	if (!*text)
		return 0;
	size_t length = strlen(text);
	uint64_t hash = hash_bytes(text, length);
	hash_for_each_match (id, &tables->index[TABLE_STRINGS], hash)
		if (text_equal(tables_string(tables, id), text))
			return id;

	uint32_t added = tables->counts[TABLE_STRINGS]++;
	vector_push(&tables->cells[TABLE_STRINGS], tables->text.count);
	buffer_add(&tables->text, text, length + 1);
	hash_insert(&tables->index[TABLE_STRINGS], hash, added);
	return added;
}

static uint64_t hash_entry(enum table table, const uint32_t *entry)
{
	unsigned width = table_shapes[table].width;
	return width == 2 ? hash_pair(entry[0], entry[1])
			  : hash_bytes(entry, width * sizeof(*entry));
}

static bool entries_equal(enum table table, const uint32_t *a, const uint32_t *b)
{
	for (unsigned column = 0; column < table_shapes[table].width; column++)
		if (a[column] != b[column])
			return false;
	return true;
}

/*
 * Most of a chain is added in one go, each link straight after its parent. Such links stay out of
 * the index, which spares most of its memory and cache misses.
 */
static uint32_t place_after_parent(enum table table, const uint32_t *entry)
{
	return table_shapes[table].refers_to[0] == table ? entry[0] + 1 : 0;
}

uint32_t tables_find(const struct tables *tables, enum table table, const uint32_t *entry)
{
	uint32_t next = place_after_parent(table, entry);
	if (next == tables_count(tables, table))
		return 0;
	if (next && entries_equal(table, tables_entry(tables, table, next), entry))
		return next;
	uint64_t hash = hash_entry(table, entry);
	hash_for_each_match (id, &tables->index[table], hash)
		if (entries_equal(table, tables_entry(tables, table, id), entry))
			return id;
	return 0;
}

uint32_t tables_intern(struct tables *tables, enum table table, const uint32_t *entry)
{
	uint32_t id = tables_find(tables, table, entry);
	if (id || entries_equal(table, entry, empty_entry))
		return id;

	unsigned width = table_shapes[table].width;
	id = tables->counts[table]++;
	memcpy(vector_extend(&tables->cells[table], width), entry, width * sizeof(*entry));
	if (id != place_after_parent(table, entry))
		hash_insert(&tables->index[table], hash_entry(table, entry), id);
	return id;
}

void tables_prefetch(const struct tables *tables, enum table table, const uint32_t *entries,
		     size_t count)
{
	const struct hash_table *index = &tables->index[table];
	size_t width = table_shapes[table].width;
	const uint32_t *end = entries + count * width;
	for (const uint32_t *entry = entries; index->slots && entry < end; entry += width) {
		__builtin_prefetch(tables_entry(tables, table, place_after_parent(table, entry)));
		__builtin_prefetch(&index->slots[hash_entry(table, entry) & index->mask]);
	}
	for (const uint32_t *entry = entries; entry < end; entry += width) {
		uint32_t step = 0, likely = 0;
		hash_next(index, hash_entry(table, entry), &step, &likely);
		__builtin_prefetch(tables_entry(tables, table, likely));
	}
}

uint32_t tables_intern_marker(struct tables *tables, const char *name)
{
	uint32_t function[TABLE_MAX_WIDTH] = {
		[FUNCTION_NAME] = tables_intern_string(tables, name), [FUNCTION_KIND] = FRAME_MARKER
	};
	uint32_t frame[TABLE_MAX_WIDTH] = { tables_intern(tables, TABLE_FUNCTIONS, function) };
	return tables_intern(tables, TABLE_FRAMES, frame);
}

const char *tables_label(const struct tables *tables, uint32_t labels, const char *key)
{
	while (labels) {
		const uint32_t *entry = tables_entry(tables, TABLE_LABELS, labels);
		if (text_equal(tables_string(tables, entry[LABELS_KEY]), key))
			return tables_string(tables, entry[LABELS_VALUE]);
		labels = entry[LABELS_PARENT];
	}
	return "";
}

bool label_is_identity(const char *key)
{
	return text_equal(key, LABEL_PID) || text_equal(key, LABEL_THREAD) ||
	       text_equal(key, LABEL_TID) || text_equal(key, LABEL_ANCESTORS);
}
