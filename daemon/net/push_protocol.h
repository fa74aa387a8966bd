/* The two protocols: how each wraps a profile, and what its answers mean. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "net/push_settings.h"
#include "profile/profile.h"

/* The labels that tell series apart. */
enum series_label {
	SERIES_SERVICE,
	SERIES_HOST,
	SERIES_NAMESPACE,
	SERIES_POD,
	SERIES_CONTAINER,
	SERIES_LABEL_COUNT,
};

struct envelope {
	const char *series[SERIES_LABEL_COUNT]; /* "" where there is none */
	const struct static_labels *labels;
	uint8_t id[16];
};

enum verdict {
	VERDICT_ACCEPTED,
	VERDICT_REFUSED, /* this profile is at fault: drop it */
	VERDICT_LATER, /* a passing fault: send the same bytes again */
	VERDICT_MISCONFIGURED, /* the URL or the credentials are wrong: keep it until they are not
				*/
	VERDICT_TURNED_AWAY, /* the same, but the protocol forbids sending it again */
};

struct push_protocol {
	const char *name, *path;
	const char *content_type;
	bool gzips_body;
	const char *label_keys[SERIES_LABEL_COUNT];

	/* Fills `body`, and may change the profile. Returns the size that a server's limits see. */
	size_t (*encode)(struct profile *profile, const struct envelope *envelope,
			 struct buffer *body);
	/* `reason` starts as the whole body, and is narrowed to the server's words in it. */
	enum verdict (*judge)(long status, struct cursor *reason);
};

extern const struct push_protocol protocol_pyroscope, protocol_otlp;

/* Some servers turn dots into underscores. */
bool push_label_keys_collide(const char *a, const char *b);
/* Whether either protocol uses the key for a series label. */
bool push_label_is_ours(const char *key);
