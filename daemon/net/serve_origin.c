#include "net/serve_origin.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "history/activity.h"
#include "history/catalog.h"
#include "service/client.h"
#include "service/protocol.h"

static struct time_range span_of_rows(const struct profile *profile)
{
	struct time_range span = { profile->start_ns, profile->end_ns };
	vector_for_each (row, &profile->rows)
		if (row->time_ns > 0 && row->time_ns < INT64_MAX)
			time_range_widen(&span, row->time_ns, row->time_ns + 1);
	return span;
}

int origin_open(struct origin *origin, const struct input_options *options)
{
	struct time_range span;
	struct error error;
	if (!origin->input || history_exists(origin->input)) {
		origin->has_times = true;
		if (origin_span(origin, &span, &error) == 0)
			return EXIT_OK;
		/* A daemon may yet start, and may come and go in any case. */
		log_at(origin->input ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING, "%s", error.text);
		return origin->input ? EXIT_FAILED : EXIT_OK;
	}

	int status = inputs_read(&origin->input, 1, options, &origin->file);
	if (status != EXIT_OK)
		return status;
	vector_for_each (row, &origin->file->rows)
		origin->has_times |= row->time_ns > 0;
	origin->has_times &= span_of_rows(origin->file).since_ns > 0;
	return EXIT_OK;
}

void origin_release(struct origin *origin)
{
	profile_free(origin->file);
}

static int span_of_directory(const char *path, struct time_range *span, struct error *error)
{
	AUTO_FREE char *inner = xasprintf("%s/" HISTORY_DIRECTORY, path);
	AUTO_FD fd = open(inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(catalog) catalog = {};
	int r = fd < 0 ? -errno : catalog_read(fd, 0, &catalog);
	if (r < 0)
		return error_set(error, r, "cannot list the history in %s: %s", path, strerror(-r));
	vector_for_each (entry, &catalog.entries)
		if (!entry->failure)
			time_range_widen(span, entry->header.start_ns, entry->header.end_ns);
	return 0;
}

static int span_of_daemon(const char *socket, struct time_range *span, struct error *error)
{
	AUTO_JSON status = NULL;
	int r = client_status(socket, &status, error);
	if (r < 0)
		return r;
	const json_t *history = json_object_get(status, "history");
	int64_t start_ns = json_integer_value(json_object_get(history, "start_ns"));
	int64_t uptime = json_integer_value(json_object_get(status, "uptime_seconds"));
	/* The open slot is not in the status yet. */
	int64_t now_ns = clock_unix_ns();
	*span = (struct time_range){ now_ns - (uptime + 1) * NS_PER_SECOND, now_ns };
	if (start_ns && start_ns < now_ns)
		span->since_ns = start_ns;
	return 0;
}

int origin_span(const struct origin *origin, struct time_range *span, struct error *error)
{
	*span = origin->file ? span_of_rows(origin->file) : (struct time_range){};
	if (origin->file)
		return 0;
	return origin->input ? span_of_directory(origin->input, span, error)
			     : span_of_daemon(origin->socket, span, error);
}

static int check_file_range(const struct origin *origin, struct time_range range,
			    struct error *error)
{
	if (!range.since_ns && !range.until_ns)
		return 0;
	if (!origin->has_times)
		return error_set(error, -EINVAL,
				 "the file's samples have no times, so a range cannot apply");
	struct time_range span = span_of_rows(origin->file);
	if (range.since_ns >= span.until_ns || (range.until_ns && range.until_ns <= span.since_ns))
		return error_set(error, -ERANGE, "the range lies outside the file, which spans %s",
				 time_range_text(span.since_ns, span.until_ns).text);
	return 0;
}

/* A recording may have begun to keep times only with its first span, and lost samples have none. */
static char *warn_of_timeless_rows(const struct profile *file, const struct profile *part)
{
	double timeless = 0;
	for (size_t i = 0; i < part->rows.count; i++)
		if (!part->rows.items[i].time_ns)
			timeless += (double)profile_values(part, i)[part->shown_value];
	if (!timeless || (part->start_ns == file->start_ns && part->end_ns == file->end_ns))
		return NULL;
	return xasprintf("%.1f%% of this is samples without a time, which every range includes\n",
			 100 * timeless / (double)profile_total(part, part->shown_value));
}

int origin_read(const struct origin *origin, const struct history_query *query,
		struct history_answer *answer, struct error *error)
{
	if (!origin->input)
		return client_snapshot(origin->socket, &(struct snapshot_request){ *query }, answer,
				       error);
	if (!origin->file)
		return history_read(origin->input, query, answer, error);

	int r = check_file_range(origin, query->range, error);
	if (r < 0)
		return r;
	struct row_filter filter = { query->selection, query->range.since_ns,
				     query->range.until_ns };
	answer->profile = profile_filter(origin->file, &filter);
	answer->warnings = warn_of_timeless_rows(origin->file, answer->profile);
	return 0;
}

int origin_sample(const struct origin *origin, const struct selection *selection,
		  uint64_t duration_ns, struct history_answer *answer, struct error *error)
{
	struct history_query query = { .selection = selection };
	if (!origin->input)
		return client_snapshot(origin->socket,
				       &(struct snapshot_request){ query, duration_ns }, answer,
				       error);
	if (!origin->file) {
		struct time_range span;
		int r = origin_span(origin, &span, error);
		if (r < 0)
			return r;
		if (span.until_ns - (int64_t)duration_ns > span.since_ns)
			query.range.since_ns = span.until_ns - (int64_t)duration_ns;
	}
	return origin_read(origin, &query, answer, error);
}

/* The step follows the range's length, so the range should be no longer than the origin's. */
static int fit_range(const struct origin *origin, struct time_range *range, struct error *error)
{
	struct time_range span = {};
	int r = origin->file ? check_file_range(origin, *range, error) : 0;
	r = r ?: origin_span(origin, &span, error);
	if (r < 0 || !origin->has_times)
		return r;
	if (range->since_ns < span.since_ns &&
	    (!range->until_ns || range->until_ns > span.since_ns))
		range->since_ns = span.since_ns;
	if (range->since_ns < span.until_ns &&
	    (!range->until_ns || range->until_ns > span.until_ns))
		range->until_ns = span.until_ns;
	return 0;
}

int origin_timeline(const struct origin *origin, const struct history_query *query,
		    const char *group_by, json_t **timeline, struct error *error)
{
	struct history_query fitted = *query;
	int r = fit_range(origin, &fitted.range, error);
	if (r < 0)
		return r;
	if (!origin->input)
		return client_timeline(origin->socket, &fitted, group_by, timeline, error);

	AUTO_PTR(activity) activity = activity_new(fitted.range, group_by, query->selection);
	AUTO(history_answer) answer = {};
	fitted.activity = activity;
	fitted.sides = SIDES_NONE;
	if (origin->file)
		activity_add_profile(activity, origin->file, profile_timed_value(origin->file));
	else
		r = history_read(origin->input, &fitted, &answer, error);
	if (r == 0)
		*timeline = activity_describe(activity);
	return r;
}
