/* A child's life: confine itself, then answer requests until the daemon goes. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/log.h"
#include "sandbox/parcel.h"
#include "sandbox/protocol.h"

struct request {
	uint64_t handle;
	struct cursor body;
	int chutes[REQUEST_MAX_CHUTES]; /* -1 where there is none */
	struct buffer answer;
	uint64_t max_memory; /* the daemon's budget, or 0 */
};

/* Returns the answer's result. */
typedef int request_fn(struct request *request);

struct role {
	const char *name;
	const char *comm;
	int (*confine)(uint64_t max_memory, struct error *error);
	request_fn *handlers[REQUEST_TYPES];

	/* For readers: takes a parcel, which always comes before the request that needs it. */
	void (*receive)(const struct parcel *parcel);
	/* Optional: called between requests, every few seconds. True asks for another call. */
	bool (*tidy)(void);
	/* Optional: a descriptor to watch besides, and what to do when it is readable. */
	const int *news_fd;
	void (*take_news)(void);
};

extern const struct role role_opener, role_binary_reader, role_text_reader, role_prober;

/* Returns the exit status, or -EINVAL unless a daemon started this process in that role. */
int serve(const char *role_name, uint64_t max_memory);

/* In an opener: sends the readers what `path_fd`, opened with O_PATH, refers to. */
int request_send_file(struct request *request, int path_fd, const struct stat *status,
		      enum parcel_kind kind);
