/*
 * The requests of the one interval that is under way, and how far each has come. They are kept in
 * a file, so that a restart sends exactly those that are left, byte for byte, whatever has since
 * happened to the history or the settings. docs/fleet.md has the format.
 */
#pragma once

#include "base/buffer.h"
#include "net/push_follow.h"

/* Stored in files. */
enum stage {
	STAGE_WAITING = 'w',
	STAGE_IN_FLIGHT = 'f',
	STAGE_SENT = 's',
	STAGE_REFUSED = 'r',
	STAGE_TOO_OLD = 'o',
};

struct outgoing {
	enum stage stage;
	uint64_t samples, raw_bytes;
	struct buffer body;
};

struct outbox {
	uint64_t after_slot, first_slot;
	struct push_cursor through; /* its slot is 0 while the outbox is empty */
	int64_t start_ns;
	uint64_t missing_ns, other_samples;
	bool thinned, over_budget;
	VECTOR(struct outgoing) requests;
	FILE *file; /* open once it is saved or loaded */
};
void outbox_release(struct outbox *outbox);
void outbox_drop_requests(struct outbox *outbox);
bool outbox_has_waiting(const struct outbox *outbox);

/* Each returns 0 or a negative errno. Loading gives -EBADMSG for a damaged file. */
int outbox_save(struct outbox *outbox, int dir_fd, const char *name);
int outbox_load(struct outbox *outbox, int dir_fd, const char *name);

/* Notes it in the file too. That outlasts a crash; after a power cut, requests may be repeated. */
void outbox_set_stage(struct outbox *outbox, struct outgoing *request, enum stage stage);
