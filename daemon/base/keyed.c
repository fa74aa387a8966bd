#include "base/keyed.h"

static uint64_t key_at(const struct keyed_table *table, size_t place)
{
	return *(const uint64_t *)table->items[place];
}

void *keyed_find(const struct keyed_table *table, uint64_t key)
{
	hash_for_each_match (place, &table->index, hash_pair(key, 0))
		if (key_at(table, place) == key)
			return table->items[place];
	return NULL;
}

void *keyed_add(struct keyed_table *table, uint64_t key, size_t size)
{
	uint64_t *object = xcalloc(1, size);
	*object = key;
	hash_insert(&table->index, hash_pair(key, 0), table->count);
	vector_push(table, object);
	return object;
}

void keyed_remove_at(struct keyed_table *table, size_t place)
{
	size_t last = --table->count;
	hash_remove(&table->index, hash_pair(key_at(table, place), 0), place);
	free(table->items[place]);
	if (place == last)
		return;
	hash_remove(&table->index, hash_pair(key_at(table, last), 0), last);
	hash_insert(&table->index, hash_pair(key_at(table, last), 0), place);
	table->items[place] = table->items[last];
}

void keyed_table_release(struct keyed_table *table)
{
	vector_for_each (object, table)
		free(*object);
	free(table->items);
	hash_table_release(&table->index);
	*table = (struct keyed_table){};
}
