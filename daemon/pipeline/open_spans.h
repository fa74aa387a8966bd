/* Spans that have begun and not ended, found by a key that several may share. */
#pragma once

#include <sys/queue.h>

#include "base/hash.h"
#include "base/vector.h"
#include "span_records.h"

struct process;

struct open_span {
	TAILQ_ENTRY(open_span) by_age, by_key;
	uint32_t group;
	bool looping; /* a call that is about to pass its entry again */
	uint64_t orphaned_ns; /* when its process was found to have ended, or 0 */
	struct process *process;
	struct probe_record begin;
	char text[]; /* as after a record */
};

TAILQ_HEAD(open_span_list, open_span);

struct open_spans {
	struct open_span_list by_age;
	size_t count;
	VECTOR(struct open_group *) groups;
	struct id_vector free_groups;
	struct hash_table by_key;
};

void open_spans_init(struct open_spans *spans);
/* It must be empty. */
void open_spans_release(struct open_spans *spans);

struct open_span *open_spans_add(struct open_spans *spans, uint64_t key,
				 const struct probe_record *begin, size_t size);
/* The one that an end on this thread closes: the thread's newest, or else the oldest of all. */
struct open_span *open_spans_find(const struct open_spans *spans, uint64_t key, uint32_t tid);
/* Frees the span. */
void open_spans_remove(struct open_spans *spans, struct open_span *span);
