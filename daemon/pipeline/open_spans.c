#include "pipeline/open_spans.h"

/* How many spans with one key are searched for the thread's own. */
#define LOOK_BACK 4096

struct open_group {
	uint64_t key;
	struct open_span_list spans;
};

void open_spans_init(struct open_spans *spans)
{
	*spans = (struct open_spans){};
	TAILQ_INIT(&spans->by_age);
}

void open_spans_release(struct open_spans *spans)
{
	vector_for_each (group, &spans->groups)
		free(*group);
	free(spans->groups.items);
	id_vector_release(&spans->free_groups);
	hash_table_release(&spans->by_key);
}

static uint32_t find_group(const struct open_spans *spans, uint64_t key)
{
	hash_for_each_match (place, &spans->by_key, key)
		if (spans->groups.items[place]->key == key)
			return place;
	return UINT32_MAX;
}

static uint32_t add_group(struct open_spans *spans, uint64_t key)
{
	if (!spans->free_groups.count) {
		vector_push(&spans->free_groups, spans->groups.count);
		vector_push(&spans->groups, NEW(struct open_group));
	}
	uint32_t place = spans->free_groups.items[--spans->free_groups.count];
	spans->groups.items[place]->key = key;
	TAILQ_INIT(&spans->groups.items[place]->spans);
	hash_insert(&spans->by_key, key, place);
	return place;
}

struct open_span *open_spans_add(struct open_spans *spans, uint64_t key,
				 const struct probe_record *begin, size_t size)
{
	struct open_span *span = xcalloc(1, sizeof(*span) + size - sizeof(*begin));
	span->begin = *begin;
	memcpy(span->text, begin + 1, size - sizeof(*begin));
	span->group = find_group(spans, key);
	if (span->group == UINT32_MAX)
		span->group = add_group(spans, key);
	TAILQ_INSERT_TAIL(&spans->groups.items[span->group]->spans, span, by_key);
	TAILQ_INSERT_TAIL(&spans->by_age, span, by_age);
	spans->count++;
	return span;
}

struct open_span *open_spans_find(const struct open_spans *spans, uint64_t key, uint32_t tid)
{
	uint32_t place = find_group(spans, key);
	if (place == UINT32_MAX)
		return NULL;
	struct open_span_list *list = &spans->groups.items[place]->spans;
	struct open_span *span = TAILQ_LAST(list, open_span_list);
	for (unsigned left = LOOK_BACK; span && left; left--) {
		if (span->begin.tid == tid)
			return span;
		span = TAILQ_PREV(span, open_span_list, by_key);
	}
	return TAILQ_FIRST(list);
}

void open_spans_remove(struct open_spans *spans, struct open_span *span)
{
	struct open_group *group = spans->groups.items[span->group];
	TAILQ_REMOVE(&group->spans, span, by_key);
	TAILQ_REMOVE(&spans->by_age, span, by_age);
	spans->count--;
	if (TAILQ_EMPTY(&group->spans)) {
		hash_remove(&spans->by_key, group->key, span->group);
		vector_push(&spans->free_groups, span->group);
	}
	free(span);
}
