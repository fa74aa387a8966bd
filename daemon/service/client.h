/* The client's side of the control socket. Calls block. A `path` of NULL is the default socket. */
#pragma once

#include <jansson.h>

#include "history/query.h"

#define DEFAULT_SOCKET "/run/flamed/flamed.sock"

/* $FLAMED_SOCKET, else the socket in the configuration, else DEFAULT_SOCKET. */
const char *client_default_socket(void);

/*
 * Zeroed, the last minute up to this instant. To follow the daemon, ask again with
 * `query.after_slot` set to the answer's `last_slot`: each sample then comes exactly once.
 */
struct snapshot_request {
	struct history_query query;
	uint64_t duration_ns; /* if not 0, the time to come rather than a range */
	unsigned hz; /* with a duration; 0 for the daemon's own rate */
};

/*
 * All return -ENOENT or -ECONNREFUSED if no daemon listens, -EACCES if it refuses this user, and
 * -EINTR after a signal whose handler does not restart calls. The error says what to do.
 */
int client_snapshot(const char *path, const struct snapshot_request *wanted,
		    struct history_answer *answer, struct error *error);
/* The object that `flamed status --json` prints. The caller drops it with json_decref(). */
int client_status(const char *path, json_t **status, struct error *error);
/* What activity_describe() gives for the query's range and selection. `group_by` may be NULL. */
int client_timeline(const char *path, const struct history_query *query, const char *group_by,
		    json_t **timeline, struct error *error);
