/* Making one snapshot's answer, which blocks, so a job does it. */
#pragma once

#include "history/collect.h"
#include "service/protocol.h"

struct answer_result {
	int code; /* 0, or a negative errno */
	struct error error;
	int64_t start_ns, end_ns;
	uint64_t covered_ns, samples, last_slot;
	char warnings[4096]; /* lines */
	struct damage_list damaged;
};

/* Writes the body to `body_fd`. */
void answer_make(const struct history_source *source, const struct history_query *query,
		 enum body_format format, int body_fd, struct answer_result *result);

/* The first line of a successful reply. */
json_t *answer_header(const struct answer_result *result, enum body_format format);
