/* The BPF program behind signposts and --span-of, and its ring. The prober attaches it. */
#pragma once

#include "capture/sampler.h"
#include "span_records.h"

struct span_program;

struct span_program_options {
	struct span_limits limits;
	size_t ring_size; /* a power of two */
	void (*take_record)(const struct record_header *record, size_t size, void *context);
	void *context;
};

/* It has the sampler's scope, and gives processes the same keys. */
int span_program_new(const struct sampler *sampler, const struct span_program_options *options,
		     struct span_program **out, struct error *error);
void span_program_free(struct span_program *program);
DEFINE_AUTO_PTR(span_program);

/* By which another process can find it. */
uint32_t span_program_id(const struct span_program *program);
/* Whether it was loaded for links that hold many probes each, rather than for perf events. */
bool span_program_takes_links(const struct span_program *program);

int span_program_wake_fd(const struct span_program *program);
/* Hands over at most `limit` records. Returns whether that emptied the ring. */
bool span_program_drain(struct span_program *program, unsigned limit);

struct span_shared *span_program_shared(const struct span_program *program);
/* No more records are sent for this process. */
void span_program_reject(struct span_program *program, uint64_t process_key);
