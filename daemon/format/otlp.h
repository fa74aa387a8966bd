/* OpenTelemetry profiles, as in opentelemetry-proto 1.10 and 1.11 (`v1development`). */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/profile.h"

struct otlp_attribute {
	const char *key, *value;
};

struct otlp_resource {
	const struct otlp_attribute *attributes;
	size_t count;
};

/*
 * Appends an ExportProfilesServiceRequest with one CPU profile, as counts of samples and their
 * period. The rows' labels and times are left out.
 */
void otlp_encode(const struct profile *profile, struct otlp_resource resource,
		 const uint8_t id[static 16], struct buffer *request);

/* Whether an ExportProfilesServiceResponse rejects a profile. `reason` may be set either way. */
bool otlp_response_rejects(struct cursor response, struct cursor *reason);

/* The message of the google.rpc.Status that comes with an error; empty if it is none. */
struct cursor otlp_status_message(struct cursor status);
