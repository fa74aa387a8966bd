#include "service/answer.h"

#include <errno.h>

#include "base/atomic_file.h"
#include "history/activity.h"
#include "history/convert.h"

static int write_body(const struct segment *sum, const struct activity *activity,
		      enum body_format format, int body_fd)
{
	AUTO_FILE out = fdopen(body_fd, "w");
	if (!out)
		return -errno;
	if (format == BODY_TIMELINE) {
		AUTO_JSON timeline = activity_describe(activity);
		json_dumpf(timeline, out, JSON_COMPACT);
		putc('\n', out);
		return stream_flush(out);
	}
	if (format != BODY_SEGMENT) {
		AUTO_PTR(profile) profile = segment_to_profile(sum);
		return body_write(profile, format, out);
	}
	AUTO(buffer) bytes = {};
	segment_encode(sum, COMPRESS_FAST, &bytes);
	fwrite(bytes.items, 1, bytes.count, out);
	return stream_flush(out);
}

void answer_make(const struct history_source *source, const struct history_query *query,
		 enum body_format format, int body_fd, struct answer_result *result)
{
	AUTO(collection) collection = {};
	result->code = history_collect(source, query, &collection, &result->error);
	result->damaged = collection.damaged;
	if (result->code < 0)
		return;

	const struct slot *sum = collection.sum->slots.items;
	result->start_ns = sum->start_ns;
	result->end_ns = sum->end_ns;
	result->covered_ns = sum->covered_ns;
	result->samples = segment_samples(collection.sum);
	result->last_slot = collection.last_slot;
	snprintf(result->warnings, sizeof(result->warnings), "%s",
		 buffer_text(&collection.warnings));
	int r = write_body(collection.sum, query->activity, format, body_fd);
	if (r < 0)
		result->code =
			error_set(&result->error, r, "cannot make the answer: %s", strerror(-r));
}

json_t *answer_header(const struct answer_result *result, enum body_format format)
{
	json_t *warnings = json_array();
	AUTO_FREE char *lines = xstrdup(result->warnings);
	for (char *rest = lines; rest && *rest;)
		json_array_append_new(warnings, json_text(strsep(&rest, "\n")));

	json_t *header = reply_new();
	json_object_update_new(
		header,
		json_pack("{ss sI sI sI sI sI so}", "format", body_format_names[format], "start_ns",
			  (json_int_t)result->start_ns, "end_ns", (json_int_t)result->end_ns,
			  "covered_ns", (json_int_t)result->covered_ns, "samples",
			  (json_int_t)result->samples, "last_slot", (json_int_t)result->last_slot,
			  "warnings", warnings));
	return header;
}
