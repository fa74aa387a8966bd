#include "net/push_protocol.h"

#include <systemd/sd-id128.h>

#include "format/gzip.h"
#include "format/otlp.h"
#include "format/pprof.h"
#include "format/protobuf.h"

#define MOST_LABELS (SERIES_LABEL_COUNT + PUSH_MAX_STATIC_LABELS)

bool push_label_keys_collide(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (*a != *b && !(strchr("._", *a) && strchr("._", *b)))
			return false;
	return *a == *b;
}

bool push_label_is_ours(const char *key)
{
	for (enum series_label label = 0; label < SERIES_LABEL_COUNT; label++)
		if (push_label_keys_collide(key, protocol_pyroscope.label_keys[label]) ||
		    push_label_keys_collide(key, protocol_otlp.label_keys[label]))
			return true;
	return false;
}

static size_t list_labels(const struct push_protocol *protocol, const struct envelope *envelope,
			  struct otlp_attribute labels[static MOST_LABELS])
{
	size_t count = 0;
	for (enum series_label label = 0; label < SERIES_LABEL_COUNT; label++)
		if (*envelope->series[label])
			labels[count++] = (struct otlp_attribute){ protocol->label_keys[label],
								   envelope->series[label] };
	vector_for_each (label, envelope->labels)
		labels[count++] = (struct otlp_attribute){ label->key, label->value };
	return count;
}

static ssize_t append(void *buffer, const char *bytes, size_t size)
{
	buffer_add(buffer, bytes, size);
	return (ssize_t)size;
}

static FILE *stream_into(struct buffer *buffer)
{
	FILE *stream = fopencookie(buffer, "w", (cookie_io_functions_t){ .write = append });
	if (!stream)
		abort(); /* out of memory */
	return stream;
}

/* push.v1.PushRequest */
enum { REQUEST_SERIES = 1 };
enum { SERIES_LABELS = 1, SERIES_SAMPLES };
enum { PAIR_NAME = 1, PAIR_VALUE };
enum { RAW_PROFILE = 1, RAW_ID };

static void add_pair(struct buffer *series, const char *name, const char *value)
{
	AUTO(buffer) pair = {};
	protobuf_add_bytes(&pair, PAIR_NAME, name, strlen(name));
	protobuf_add_bytes(&pair, PAIR_VALUE, value, strlen(value));
	protobuf_move(series, SERIES_LABELS, &pair);
}

static size_t encode_pyroscope(struct profile *profile, const struct envelope *envelope,
			       struct buffer *body)
{
	struct otlp_attribute labels[MOST_LABELS];
	size_t count = list_labels(&protocol_pyroscope, envelope, labels);
	AUTO(buffer) series = {};
	add_pair(&series, "__name__", "process_cpu");
	for (size_t i = 0; i < count; i++)
		add_pair(&series, labels[i].key, labels[i].value);
	size_t label_bytes = series.count;

	/* Pyroscope would store each value type as a series of its own. */
	profile_keep_values(profile, (unsigned[]){ VALUE_CPU_NS }, 1);
	AUTO(buffer) pprof = {};
	AUTO_FILE stream = stream_into(&pprof);
	pprof_write(profile, stream);
	/* A gzip stream ends with the size of its contents. */
	struct cursor trailer = cursor_at(cursor_over(pprof.items, pprof.count), pprof.count - 4);
	size_t pprof_bytes = cursor_u32(&trailer);

	sd_id128_t id;
	memcpy(id.bytes, envelope->id, sizeof(id.bytes));
	char uuid[SD_ID128_UUID_STRING_MAX];
	sd_id128_to_uuid_string(id, uuid);
	AUTO(buffer) sample = {};
	protobuf_move(&sample, RAW_PROFILE, &pprof);
	protobuf_add_bytes(&sample, RAW_ID, uuid, strlen(uuid));
	protobuf_move(&series, SERIES_SAMPLES, &sample);
	protobuf_move(body, REQUEST_SERIES, &series);
	return label_bytes + pprof_bytes;
}

static bool blames_profile(long status)
{
	return status == 400 || status == 413 || status == 422;
}

static enum verdict judge_pyroscope(long status, struct cursor *reason)
{
	if (status / 100 == 2)
		return VERDICT_ACCEPTED;
	if (blames_profile(status))
		return VERDICT_REFUSED;
	/* Connect gives 499 for a call that a stopping server has cancelled. */
	if (status == 408 || status == 429 || status >= 499)
		return VERDICT_LATER;
	return VERDICT_MISCONFIGURED;
}

const struct push_protocol protocol_pyroscope = {
	.name = "pyroscope",
	.path = "/push.v1.PusherService/Push",
	.content_type = "application/proto",
	.label_keys = { "service_name", "host", "namespace", "pod", "container" },
	.encode = encode_pyroscope,
	.judge = judge_pyroscope,
};

static size_t encode_otlp(struct profile *profile, const struct envelope *envelope,
			  struct buffer *body)
{
	struct otlp_attribute labels[MOST_LABELS];
	struct otlp_resource resource = { labels, list_labels(&protocol_otlp, envelope, labels) };
	AUTO(buffer) request = {};
	otlp_encode(profile, resource, envelope->id, &request);

	AUTO_FILE stream = stream_into(body);
	AUTO_PTR(gzip_writer) gzip = gzip_writer_new(stream);
	gzip_write(gzip, request.items, request.count);
	gzip_finish(gzip);
	return request.count;
}

/* Pyroscope says 500, in these words, while it starts or stops and when it limits the rate. */
static bool is_passing_fault_of_pyroscope(long status, struct cursor reason)
{
	static const char words[] = "failed to make a GRPC request";
	return status == 500 && reason.left >= strlen(words) &&
	       memcmp(reason.next, words, strlen(words)) == 0;
}

static enum verdict judge_otlp(long status, struct cursor *reason)
{
	if (status / 100 == 2)
		return otlp_response_rejects(*reason, reason) ? VERDICT_REFUSED : VERDICT_ACCEPTED;
	struct cursor message = otlp_status_message(*reason);
	if (message.left)
		*reason = message;

	if (blames_profile(status))
		return VERDICT_REFUSED;
	if (status == 429 || (status >= 502 && status <= 504) ||
	    is_passing_fault_of_pyroscope(status, *reason))
		return VERDICT_LATER;
	/* Neither of these comes from an OTLP receiver. */
	if (status / 100 == 3 || status == 407)
		return VERDICT_MISCONFIGURED;
	return VERDICT_TURNED_AWAY;
}

const struct push_protocol protocol_otlp = {
	.name = "otlp",
	.path = "/v1development/profiles",
	.content_type = "application/x-protobuf",
	.gzips_body = true,
	.label_keys = { "service.name", "host.name", "k8s.namespace.name", "k8s.pod.name",
			"container.name" },
	.encode = encode_otlp,
	.judge = judge_otlp,
};
