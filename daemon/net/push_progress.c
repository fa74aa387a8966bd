#include "net/push_progress.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "history/range.h"
#include "net/push_pack.h"

void progress_release(struct progress *progress)
{
	follower_release(&progress->follower);
	outbox_release(&progress->outbox);
	push_state_release(&progress->state);
	push_store_release(&progress->store);
}

/* Takes up what an earlier run left half sent. */
static int resume_outbox(struct progress *progress, struct error *error)
{
	struct outbox *outbox = &progress->outbox;
	struct push_file_name name = push_file_name(progress->store.name, "outbox");
	int r = outbox_load(outbox, progress->store.dir_fd, name.text);
	if (r == -EBADMSG) {
		log_warning("%s/%s is damaged, so all of its interval is sent, perhaps again",
			    progress->store.path, name.text);
		progress->state.counters[PUSH_UNKNOWN_OUTCOMES]++;
	} else if (r < 0 && r != -ENOENT) {
		return error_set(error, r, "cannot open %s/%s: %s", progress->store.path, name.text,
				 strerror(-r));
	}
	/* An interval that steps back may end on the very number that it follows. */
	struct push_cursor cursor = progress->state.cursor;
	bool closed =
		outbox->through.slot == cursor.slot && outbox->through.end_ns == cursor.end_ns;
	if (!progress->state.started || outbox->after_slot != cursor.slot || closed)
		outbox_release(outbox);
	vector_for_each (request, &outbox->requests) {
		if (request->stage == STAGE_IN_FLIGHT) {
			progress->state.counters[PUSH_UNKNOWN_OUTCOMES]++;
			outbox_set_stage(outbox, request, STAGE_WAITING);
		}
	}
	return 0;
}

int progress_open(struct progress *progress, const struct push_settings *settings,
		  const char *output_dir, struct error *error)
{
	progress->settings = settings;
	progress->follower = (struct follower){ output_dir, &settings->selection };
	int r = push_store_open(&progress->store, settings, output_dir, true, error);
	if (r == 0)
		r = push_state_load(&progress->state, &progress->store, error);
	progress->state.problem.text[0] = '\0';
	return r < 0 ? r : resume_outbox(progress, error);
}

int progress_save(struct progress *progress, struct error *error)
{
	return push_state_save(&progress->state, &progress->store, progress->settings, error);
}

static int64_t oldest_allowed_ns(const struct progress *progress)
{
	return clock_unix_ns() - (int64_t)progress->settings->limits.age_ns;
}

static int place_cursor(struct progress *progress, struct error *error)
{
	struct push_cursor *cursor = &progress->state.cursor;
	/* With time to send the first interval before it is too old. */
	int64_t margin_ns = (int64_t)progress->settings->limits.age_ns / 100;
	int r = follower_start(&progress->follower, oldest_allowed_ns(progress) + margin_ns, cursor,
			       &progress->state.trail, error);
	if (r < 0)
		return r;
	if (cursor->slot)
		log_info("the history up to %s is older than --max-age, and is not sent",
			 time_text(cursor->end_ns).text);
	r = progress_save(progress, error);
	progress->state.started = r == 0;
	return r;
}

static int fill_outbox(struct progress *progress, struct push_interval *interval, double chance,
		       struct error *error)
{
	struct outbox *outbox = &progress->outbox;
	*outbox = (struct outbox){ .after_slot = progress->state.cursor.slot,
				   .first_slot = interval->first_slot,
				   .through = interval->through,
				   .start_ns = interval->profile->start_ns,
				   .missing_ns = interval->missing_ns };
	uint64_t samples = profile_total(interval->profile, VALUE_SAMPLES);
	if (!samples)
		return 0;
	if (outbox->start_ns < oldest_allowed_ns(progress)) {
		vector_push(&outbox->requests, { STAGE_TOO_OLD, samples });
		return 0;
	}

	push_pack(interval->profile, progress->settings, &progress->state.roster, chance, outbox);
	int r = outbox_save(outbox, progress->store.dir_fd,
			    push_file_name(progress->store.name, "outbox").text);
	if (r < 0) {
		outbox_release(outbox);
		return error_set(error, r, "cannot write in %s: %s", progress->store.path,
				 strerror(-r));
	}
	return 0;
}

int progress_take_interval(struct progress *progress, double chance, struct error *error)
{
	AUTO(push_interval) interval = {};
	int r = progress->state.started ? 0 : place_cursor(progress, error);
	if (r == 0)
		r = follower_next(&progress->follower, progress->state.cursor,
				  &progress->state.trail, &interval, error);
	if (r <= 0)
		return r;
	r = fill_outbox(progress, &interval, chance, error);
	return r < 0 ? r : 1;
}

void progress_give_up_old(struct progress *progress)
{
	struct outbox *outbox = &progress->outbox;
	if (outbox->start_ns < oldest_allowed_ns(progress))
		vector_for_each (request, &outbox->requests)
			if (request->stage == STAGE_WAITING)
				outbox_set_stage(outbox, request, STAGE_TOO_OLD);
}

static void count_requests(const struct outbox *outbox, uint64_t *counters)
{
	vector_for_each (request, &outbox->requests) {
		if (request->stage == STAGE_SENT) {
			counters[PUSH_SENT_SAMPLES] += request->samples;
			counters[PUSH_SENT_PROFILES]++;
			counters[PUSH_SENT_BYTES] += request->body.count;
			counters[PUSH_SENT_RAW_BYTES] += request->raw_bytes;
		} else if (request->stage == STAGE_REFUSED) {
			counters[PUSH_REFUSED_SAMPLES] += request->samples;
			counters[PUSH_REFUSED_PROFILES]++;
		} else {
			counters[PUSH_TOO_OLD_SAMPLES] += request->samples;
		}
	}
}

static void warn_of_losses(const struct outbox *outbox, uint64_t too_old)
{
	struct time_text range = time_range_text(outbox->start_ns, outbox->through.end_ns);
	if (too_old)
		log_limited(LOG_LEVEL_WARNING, "%" PRIu64 " samples of %s are too old to send",
			    too_old, range.text);
	if (outbox->missing_ns)
		log_limited(LOG_LEVEL_WARNING,
			    "%s before %s could not be sent: the history no longer holds them",
			    time_span_text(outbox->missing_ns).text, range.text);
	if (outbox->other_samples)
		log_limited(LOG_LEVEL_INFO,
			    "%" PRIu64 " samples of %s go under the service '" SERVICE_OTHER
			    "': see --max-series",
			    outbox->other_samples, range.text);
	if (outbox->over_budget)
		log_limited(
			LOG_LEVEL_WARNING,
			"the totals of %s alone exceed --budget: raise it, or lower --max-series",
			range.text);
}

/* The cursor and the counters move in one write, so that no crash counts anything twice. */
int progress_close_interval(struct progress *progress, struct error *error)
{
	const struct outbox *outbox = &progress->outbox;
	struct push_state after = progress->state;
	after.cursor = outbox->through;
	trail_add(&after.trail, (struct stretch){ outbox->first_slot, outbox->through.slot,
						  outbox->start_ns, outbox->through.end_ns });
	count_requests(outbox, after.counters);
	after.counters[PUSH_OTHER_SAMPLES] += outbox->other_samples;
	after.counters[PUSH_INTERVALS]++;
	after.counters[PUSH_THINNED_INTERVALS] += outbox->thinned;
	after.counters[PUSH_OVER_BUDGET_INTERVALS] += outbox->over_budget;
	after.counters[PUSH_MISSING_SECONDS] +=
		(outbox->missing_ns + NS_PER_SECOND / 2) / NS_PER_SECOND;
	int r = push_state_save(&after, &progress->store, progress->settings, error);
	if (r < 0)
		return r;

	warn_of_losses(outbox, after.counters[PUSH_TOO_OLD_SAMPLES] -
				       progress->state.counters[PUSH_TOO_OLD_SAMPLES]);
	progress->state = after;
	unlinkat(progress->store.dir_fd, push_file_name(progress->store.name, "outbox").text, 0);
	outbox_release(&progress->outbox);
	return 0;
}
