#include "service/protocol.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/pipeline.h"
#include "view/formats.h"

#define LONGEST_DURATION_NS (24 * 3600 * NS_PER_SECOND)

const char *const body_format_names[] = { "folded", "svg", "pprof", "segment", "timeline" };

static const char *const request_names[] = { "status", "snapshot" };

static const struct {
	int code;
	const char *name;
} failures[] = {
	{ -EINVAL, "bad_request" }, { -EPROTONOSUPPORT, "bad_version" },
	{ -EACCES, "denied" },	    { -ERANGE, "out_of_range" },
	{ -EBUSY, "busy" },	    { -ETIMEDOUT, "timed_out" },
	{ -EIO, "failed" },
};

const char *body_extension(enum body_format format)
{
	return format_named(body_format_names[format])->extensions[0];
}

int body_write(const struct profile *profile, enum body_format format, FILE *out)
{
	return format_named(body_format_names[format])
		->write(profile, &(struct spelling){}, &(struct flamegraph_options){}, out);
}

static const char *failure_name(int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
		if (failures[i].code == code)
			return failures[i].name;
	return "failed";
}

int failure_code(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
		if (text_equal(failures[i].name, name))
			return failures[i].code;
	return -EIO;
}

json_t *json_text(const char *text)
{
	AUTO_FREE char *printable = xstrdup(text);
	text_make_printable(printable, true);
	return json_string(printable);
}

json_t *reply_new(void)
{
	return json_pack("{si sb}", "version", PROTOCOL_VERSION, "ok", true);
}

json_t *reply_for_failure(int code, const char *message)
{
	return json_pack("{si sb ss so}", "version", PROTOCOL_VERSION, "ok", false, "error",
			 failure_name(code), "message", json_text(message));
}

void request_release(struct request *request)
{
	selection_release(&request->selection);
	free(request->group_by);
}

static int find_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(names[i], name))
			return (int)i;
	return -1;
}

static int add_term(struct selection *selection, const char *key, const json_t *pattern,
		    struct error *error)
{
	char number[24];
	snprintf(number, sizeof(number), "%lld", json_integer_value(pattern));
	if (!json_is_string(pattern) && !json_is_integer(pattern))
		return error_set(error, -EINVAL, "select: '%s' needs a pattern or a list of them",
				 key);
	selection_add(selection, key,
		      json_is_string(pattern) ? json_string_value(pattern) : number);
	return 0;
}

static int parse_selection(json_t *object, struct selection *selection, struct error *error)
{
	if (!json_is_object(object))
		return error_set(error, -EINVAL,
				 "select is an object such as {\"unit\": \"api.service\"}");
	int r = 0;
	for (void *at = json_object_iter(object); at && r == 0;
	     at = json_object_iter_next(object, at)) {
		const char *key = json_object_iter_key(at);
		json_t *value = json_object_iter_value(at);
		if (!json_array_size(value))
			r = add_term(selection, key, value, error);
		for (size_t i = 0; i < json_array_size(value) && r == 0; i++)
			r = add_term(selection, key, json_array_get(value, i), error);
	}
	return r;
}

/* A request's fields as they were sent. */
struct fields {
	const char *command, *since, *until, *duration, *format, *group_by;
	json_int_t version, after_slot, frequency, max_stacks;
	json_t *select;
};

static int check_fields(const struct fields *fields, struct error *error)
{
	if (fields->duration && (fields->since || fields->until || fields->after_slot))
		return error_set(error, -EINVAL,
				 "a duration is the time to come, so it takes no range");
	if (fields->frequency && !fields->duration)
		return error_set(error, -EINVAL,
				 "a frequency needs a duration: the past has its own rate");
	if (fields->frequency < 0 || fields->frequency > RECORDING_MAX_HZ)
		return error_set(error, -EINVAL, "the frequency must be from 1 to %d",
				 RECORDING_MAX_HZ);
	if (fields->max_stacks < 0 || fields->max_stacks > SNAPSHOT_MAX_STACKS)
		return error_set(error, -EINVAL, "the most stacks must be from 1 to %d",
				 SNAPSHOT_MAX_STACKS);
	if (fields->after_slot < 0)
		return error_set(error, -EINVAL, "after_slot cannot be negative");
	return 0;
}

static int take_fields(const struct fields *fields, int64_t now_ns, struct request *request,
		       struct error *error)
{
	int kind = find_name(request_names, ARRAY_SIZE(request_names), fields->command);
	int format = find_name(body_format_names, ARRAY_SIZE(body_format_names), fields->format);
	if (kind < 0)
		return error_set(error, -EINVAL, "unknown command '%.40s': use status or snapshot",
				 fields->command);
	if (format < 0)
		return error_set(
			error, -EINVAL,
			"unknown format '%.40s': use folded, svg, pprof, segment or timeline",
			fields->format);
	if (fields->group_by && format != BODY_TIMELINE)
		return error_set(error, -EINVAL, "group_by needs the format timeline");
	if (format == BODY_TIMELINE && !fields->since)
		return error_set(error, -EINVAL, "a timeline needs since, which sets its step");
	request->group_by = fields->group_by ? xstrdup(fields->group_by) : NULL;
	request->kind = kind;
	request->format = format;
	request->after_slot = fields->after_slot;
	request->hz = fields->frequency;
	request->max_stacks = fields->max_stacks;

	int r = check_fields(fields, error);
	if (r == 0)
		r = time_range_parse(fields->since, fields->until, now_ns, &request->range, error);
	if (r == 0 && fields->select)
		r = parse_selection(fields->select, &request->selection, error);
	if (r == 0 && fields->duration)
		r = parse_duration(fields->duration, &request->duration_ns, error);
	if (r == 0 && request->duration_ns > LONGEST_DURATION_NS)
		return error_set(error, -EINVAL,
				 "a duration is at most 24h: ask for a range afterwards");
	if (!fields->since && !fields->until && !fields->duration && !fields->after_slot)
		request->range.since_ns = now_ns - SNAPSHOT_DEFAULT_NS;
	return r;
}

int request_parse(const char *line, size_t size, int64_t now_ns, struct request *request,
		  struct error *error)
{
	struct fields fields = { .version = PROTOCOL_VERSION, .format = "folded" };
	AUTO_FREE char *word = xstrndup(line, size);
	word[strcspn(word, "\r")] = '\0';
	if (find_name(request_names, ARRAY_SIZE(request_names), word) >= 0) {
		fields.command = word;
		return take_fields(&fields, now_ns, request, error);
	}

	json_error_t problem;
	AUTO_JSON object = json_loadb(line, size, JSON_REJECT_DUPLICATES, &problem);
	if (!object)
		return error_set(
			error, -EINVAL,
			"a request is one line of JSON, such as {\"command\": \"status\"}: %s",
			problem.text);
	/* Before the other fields, which a later version may have changed. */
	if (json_unpack(object, "{s?I}", "version", &fields.version) == 0 &&
	    fields.version != PROTOCOL_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "this daemon speaks version %d of the protocol, not %lld",
				 PROTOCOL_VERSION, fields.version);
	if (json_unpack_ex(
		    object, &problem, JSON_STRICT, "{s?I ss s?s s?s s?s s?s s?I s?I s?I s?o s?s}",
		    "version", &fields.version, "command", &fields.command, "since", &fields.since,
		    "until", &fields.until, "duration", &fields.duration, "format", &fields.format,
		    "after_slot", &fields.after_slot, "frequency", &fields.frequency, "max_stacks",
		    &fields.max_stacks, "select", &fields.select, "group_by", &fields.group_by) < 0)
		return error_set(error, -EINVAL,
				 "the request has a missing, unknown or mistyped field: %s",
				 problem.text);
	return take_fields(&fields, now_ns, request, error);
}

static void set_seconds(json_t *object, const char *key, const char *prefix, int64_t ns)
{
	if (ns)
		json_object_set_new(object, key,
				    json_sprintf("%s%" PRId64 ".%09" PRId64, prefix,
						 ns / NS_PER_SECOND, ns % NS_PER_SECOND));
}

static void set_number(json_t *object, const char *key, uint64_t number)
{
	if (number)
		json_object_set_new(object, key, json_integer((json_int_t)number));
}

char *request_format(const struct request *request)
{
	json_t *select = json_object();
	AUTO_JSON object = json_pack("{si ss ss so}", "version", PROTOCOL_VERSION, "command",
				     request_names[request->kind], "format",
				     body_format_names[request->format], "select", select);
	set_seconds(object, "since", "@", request->range.since_ns);
	set_seconds(object, "until", "@", request->range.until_ns);
	set_seconds(object, "duration", "", (int64_t)request->duration_ns);
	set_number(object, "after_slot", request->after_slot);
	set_number(object, "frequency", request->hz);
	set_number(object, "max_stacks", request->max_stacks);
	if (request->group_by &&
	    json_object_set_new(object, "group_by", json_string(request->group_by)) < 0)
		return NULL;
	vector_for_each (term, &request->selection.terms) {
		if (!json_object_get(select, term->key))
			json_object_set_new(select, term->key, json_array());
		if (json_array_append_new(json_object_get(select, term->key),
					  json_string(term->pattern)) < 0)
			return NULL;
	}
	AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
	return xasprintf("%s\n", text);
}
