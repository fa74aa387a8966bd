/* Requests on the control socket, as docs/protocol.md describes them. */
#pragma once

#include <jansson.h>

#include "history/query.h"

#define PROTOCOL_VERSION 1
#define REQUEST_MAX_BYTES 65536
#define SNAPSHOT_DEFAULT_NS (60 * NS_PER_SECOND)
#define SNAPSHOT_MAX_STACKS 1000000

#define AUTO_JSON CLEANUP(json_decrefp) json_t *

enum request_kind { REQUEST_STATUS, REQUEST_SNAPSHOT };

/* The formats that other tools read, then our own. */
enum body_format { BODY_FOLDED, BODY_SVG, BODY_PPROF, BODY_SEGMENT, BODY_TIMELINE };
extern const char *const body_format_names[BODY_TIMELINE + 1];

/* These take the formats before BODY_SEGMENT. The second gives the errno of a failed write. */
const char *body_extension(enum body_format format);
int body_write(const struct profile *profile, enum body_format format, FILE *out);

struct request {
	enum request_kind kind;
	struct time_range range;
	uint64_t after_slot, duration_ns;
	unsigned hz, max_stacks;
	struct selection selection;
	enum body_format format;
	char *group_by; /* of a timeline; or NULL */
};
void request_release(struct request *request);

/* One line, without its end. Returns 0, -EINVAL, or -EPROTONOSUPPORT for another version. */
int request_parse(const char *line, size_t size, int64_t now_ns, struct request *request,
		  struct error *error);
/* The line, with its end, or NULL if a pattern is not UTF-8. The caller frees it. */
char *request_format(const struct request *request);

/* Errors travel by name: this gives the code of one. */
int failure_code(const char *name);

/* The start of every reply. */
json_t *reply_new(void);
json_t *reply_for_failure(int code, const char *message);
/* A JSON string from text that may hold any bytes. */
json_t *json_text(const char *text);
