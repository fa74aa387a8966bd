/*
 * What the daemon and its children say to each other.
 *
 * A child reads requests from a stream socket and answers each in turn, after a first answer that
 * says whether it could confine itself. Foreign descriptors bypass the daemon: a request to an
 * opener carries the sending end of each reader's chute, and the opener drops parcels down those.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define SANDBOX_SOCKET_FD 3
#define SANDBOX_CHUTE_FD 4 /* readers only */

/* In a debug directory: the one place that a link may lead to by more than a name. */
#define SHARED_DEBUG_DIR ".dwz/"

#define REQUEST_MAX_CHUTES 2
#define MESSAGE_MAX_SIZE (16u << 20)

/* Each comment gives the body, then the answer. Strings end with a NUL. */
enum request_type {
	/* To an opener. */
	REQUEST_OPEN_MAPPED, /* file_sighting, path: file_owner */
	REQUEST_OPEN_BY_PATH, /* the same */
	REQUEST_OPEN_VDSO, /* nothing: file_owner */
	REQUEST_OPEN_DEBUG_FILES, /* file_sighting, path, file_owner, build-id, link, directories */
	REQUEST_OPEN_PERF_MAP, /* jit_process: with -EPERM, the reason */
	REQUEST_OPEN_CONTAINER_STATE, /* container id, uid */
	REQUEST_FIND_POD, /* container id, pod uid: container_names */
	REQUEST_LIST_CODE, /* pid, or 0 and a path: code_file and path, repeated */

	/* To a reader of binaries. -EBADF means that no parcel has come with the handle. */
	REQUEST_FACTS, /* nothing: cpython_build, build-id, debuglink */
	REQUEST_RULES, /* block: unwind_row, repeated */
	REQUEST_NAMES, /* name_flags, offsets: names; or with -ENOLINK, a dwz file's build-id, path
			*/
	REQUEST_PROBE_SITES, /* functions, or "": a refusal or "" for each, probe_site repeated */
	REQUEST_CLOSE,

	/* To the reader of text, which takes in and closes the parcels that have the handle. */
	REQUEST_JIT_NAMES, /* jit_process, addresses: names */
	REQUEST_CONTAINER_NAMES, /* container id: container_names */

	/* To the prober, which also takes REQUEST_CLOSE. */
	REQUEST_ATTACH, /* probe_order, probe_site repeated */
	REQUEST_CHECK_ATTACHED,

	REQUEST_TYPES,
};

enum name_flags {
	NAMES_WITH_LINES = 1,
	NAMES_BY_ADDRESS = 2, /* linked addresses instead of offsets */
};

struct request_header {
	uint32_t type;
	uint32_t size; /* of the body that follows */
	uint64_t handle; /* one opening of one file; never used again */
};

struct answer_header {
	int32_t result;
	uint32_t size;
};

struct file_owner {
	uid_t uid;
	mode_t mode;
};
