#include "net/push_loop.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/text.h"
#include "history/range.h"
#include "net/push_http.h"
#include "net/push_pack.h"
#include "net/push_state.h"

#define LONGEST_BACKOFF_NS (60 * NS_PER_SECOND)
/* Where each try costs a profile. */
#define LONGEST_COSTLY_BACKOFF_NS (300 * NS_PER_SECOND)
/* For file systems that send no notice of a new file. */
#define LOOK_AGAIN_NS (10 * NS_PER_SECOND)
/* A fleet that catches up after an outage sends at most this many times its usual rate. */
#define CATCH_UP_SPEED 20

struct pusher {
	const struct push_settings *settings;
	struct follower follower;
	struct push_store store;
	struct push_state state;
	struct outbox outbox;
	int stop_fd, watch_fd;
	bool once;

	double phase; /* how far into the next interval this host sends one */
	uint64_t due_ns; /* of the next attempt; monotonic */
	unsigned failures; /* in a row */
};

enum step { STEP_DONE, STEP_IDLE, STEP_FAILED };

static void pusher_release(struct pusher *pusher)
{
	follower_release(&pusher->follower);
	outbox_release(&pusher->outbox);
	push_state_release(&pusher->state);
	push_store_release(&pusher->store);
	cleanup_fd(&pusher->stop_fd);
	cleanup_fd(&pusher->watch_fd);
}

static double draw_chance(void)
{
	uint32_t bits;
	if (getrandom(&bits, sizeof(bits), 0) != sizeof(bits))
		bits = hash_pair(clock_monotonic_ns(), getpid());
	return bits / 0x1p32;
}

uint64_t push_backoff_ns(unsigned failures, uint64_t longest_ns, double chance)
{
	uint64_t ns = (uint64_t)NS_PER_SECOND << (failures < 20 ? failures : 20) >> 1;
	return (uint64_t)((double)(ns < longest_ns ? ns : longest_ns) * (1 + chance) / 2);
}

/* Returns false once a signal has come. With `or_news`, a change in the history ends the wait. */
static bool wait_until(const struct pusher *pusher, uint64_t deadline_ns, bool or_news)
{
	struct pollfd waits[] = { { pusher->stop_fd, POLLIN },
				  { or_news ? pusher->watch_fd : -1, POLLIN } };
	int ready;
	do {
		uint64_t now_ns = clock_monotonic_ns();
		uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
		ready = poll(waits, ARRAY_SIZE(waits),
			     (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS));
	} while (ready < 0 && errno == EINTR);
	return !waits[0].revents;
}

/* Anew each time, since the directory may have been replaced. */
static void watch_history(const struct pusher *pusher)
{
	char events[4096];
	while (read(pusher->watch_fd, events, sizeof(events)) > 0)
		continue;
	AUTO_FREE char *path = xasprintf("%s/" HISTORY_DIRECTORY, pusher->follower.output_dir);
	inotify_add_watch(pusher->watch_fd, path, IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF);
}

static int save_state(struct pusher *pusher, struct error *error)
{
	return push_state_save(&pusher->state, &pusher->store, pusher->settings, error);
}

static enum step fail(struct pusher *pusher, const struct attempt *attempt)
{
	bool costly = attempt->verdict == VERDICT_TURNED_AWAY;
	pusher->failures++;
	uint64_t wait_ns = push_backoff_ns(pusher->failures,
					   costly ? LONGEST_COSTLY_BACKOFF_NS : LONGEST_BACKOFF_NS,
					   draw_chance());
	uint64_t asked_ns = attempt->retry_after_ns;
	wait_ns += asked_ns < pusher->settings->limits.age_ns ? asked_ns
							      : pusher->settings->limits.age_ns;
	pusher->due_ns = clock_monotonic_ns() + wait_ns;

	if (pusher->once && !costly)
		log_error("%s. What is unsent waits for the next run.", attempt->problem.text);
	else if (!costly)
		log_limited(attempt->verdict == VERDICT_LATER ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR,
			    "%s. Trying again in %s.", attempt->problem.text,
			    time_span_text(wait_ns).text);
	pusher->state.problem = attempt->problem;
	sd_notifyf(false, "STATUS=%s", attempt->problem.text);
	if (pusher->state.started)
		save_state(pusher, NULL);
	return STEP_FAILED;
}

static enum step fail_locally(struct pusher *pusher, const struct error *error)
{
	return fail(pusher,
		    &(struct attempt){ .verdict = VERDICT_MISCONFIGURED, .problem = *error });
}

static void recover(struct pusher *pusher)
{
	if (pusher->failures)
		log_limited(LOG_LEVEL_INFO, "sending works again");
	pusher->failures = 0;
	pusher->state.problem.text[0] = '\0';
	sd_notifyf(false, "STATUS=Sending to %s", pusher->settings->destination.url);
}

static int64_t oldest_allowed_ns(const struct pusher *pusher)
{
	return clock_unix_ns() - (int64_t)pusher->settings->limits.age_ns;
}

static int place_cursor(struct pusher *pusher, struct error *error)
{
	struct push_cursor *cursor = &pusher->state.cursor;
	/* With time to send the first interval before it is too old. */
	int64_t margin_ns = (int64_t)pusher->settings->limits.age_ns / 100;
	int r = follower_start(&pusher->follower, oldest_allowed_ns(pusher) + margin_ns, cursor,
			       error);
	if (r < 0)
		return r;
	if (cursor->slot)
		log_info("the history up to %s is older than --max-age, and is not sent",
			 time_text(cursor->end_ns).text);
	r = save_state(pusher, error);
	pusher->state.started = r == 0;
	return r;
}

/* A new interval waits for this host's moment; one that is overdue, for its share of the pace. */
static void schedule(struct pusher *pusher)
{
	const struct outbox *outbox = &pusher->outbox;
	int64_t length_ns = outbox->through.end_ns - outbox->start_ns;
	int64_t age_ns = clock_unix_ns() - outbox->through.end_ns;
	int64_t wait_ns = (int64_t)(pusher->phase * (double)length_ns) - (age_ns > 0 ? age_ns : 0);
	if (age_ns > length_ns)
		wait_ns = (int64_t)(draw_chance() * 2 * (double)length_ns / CATCH_UP_SPEED);
	uint64_t due_ns = clock_monotonic_ns() + (wait_ns > 0 ? wait_ns : 0);
	if (due_ns > pusher->due_ns && !pusher->once)
		pusher->due_ns = due_ns;
	log_debug("the interval is due in %.3f s", wait_ns > 0 ? (double)wait_ns / 1e9 : 0);
}

static int fill_outbox(struct pusher *pusher, struct push_interval *interval, struct error *error)
{
	struct outbox *outbox = &pusher->outbox;
	*outbox = (struct outbox){ .after_slot = pusher->state.cursor.slot,
				   .through = interval->through,
				   .start_ns = interval->profile->start_ns,
				   .missing_ns = interval->missing_ns };
	uint64_t samples = profile_total(interval->profile, VALUE_SAMPLES);
	if (!samples)
		return 0;
	if (outbox->start_ns < oldest_allowed_ns(pusher)) {
		vector_push(&outbox->requests, { STAGE_TOO_OLD, samples });
		return 0;
	}

	push_pack(interval->profile, pusher->settings, &pusher->state.roster, draw_chance(),
		  outbox);
	int r = outbox_save(outbox, pusher->store.dir_fd,
			    push_file_name(pusher->store.name, "outbox").text);
	if (r < 0) {
		outbox_release(outbox);
		return error_set(error, r, "cannot write in %s: %s", pusher->store.path,
				 strerror(-r));
	}
	schedule(pusher);
	return 0;
}

static enum step take_interval(struct pusher *pusher)
{
	struct error error;
	AUTO(push_interval) interval = {};
	watch_history(pusher);
	int r = pusher->state.started ? 0 : place_cursor(pusher, &error);
	if (r == 0)
		r = follower_next(&pusher->follower, pusher->state.cursor, &interval, &error);
	if (r == 0)
		return STEP_IDLE;
	if (r > 0)
		r = fill_outbox(pusher, &interval, &error);
	push_interval_release(&interval);
	malloc_trim(0);
	return r < 0 ? fail_locally(pusher, &error) : STEP_DONE;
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
static int close_interval(struct pusher *pusher, struct error *error)
{
	const struct outbox *outbox = &pusher->outbox;
	struct push_state after = pusher->state;
	after.cursor = outbox->through;
	count_requests(outbox, after.counters);
	after.counters[PUSH_OTHER_SAMPLES] += outbox->other_samples;
	after.counters[PUSH_INTERVALS]++;
	after.counters[PUSH_THINNED_INTERVALS] += outbox->thinned;
	after.counters[PUSH_OVER_BUDGET_INTERVALS] += outbox->over_budget;
	after.counters[PUSH_MISSING_SECONDS] +=
		(outbox->missing_ns + NS_PER_SECOND / 2) / NS_PER_SECOND;
	int r = push_state_save(&after, &pusher->store, pusher->settings, error);
	if (r < 0)
		return r;

	warn_of_losses(outbox, after.counters[PUSH_TOO_OLD_SAMPLES] -
				       pusher->state.counters[PUSH_TOO_OLD_SAMPLES]);
	pusher->state = after;
	unlinkat(pusher->store.dir_fd, push_file_name(pusher->store.name, "outbox").text, 0);
	outbox_release(&pusher->outbox);
	return 0;
}

static bool has_waiting(const struct outbox *outbox)
{
	vector_for_each (request, &outbox->requests)
		if (request->stage == STAGE_WAITING)
			return true;
	return false;
}

static enum step send_interval(struct pusher *pusher)
{
	struct outbox *outbox = &pusher->outbox;
	if (outbox->start_ns < oldest_allowed_ns(pusher))
		vector_for_each (request, &outbox->requests)
			if (request->stage == STAGE_WAITING)
				outbox_set_stage(outbox, request, STAGE_TOO_OLD);

	enum step step = STEP_DONE;
	if (has_waiting(outbox)) {
		struct attempt attempt;
		push_attempt(pusher->settings, outbox, pusher->stop_fd, &attempt);
		pusher->state.counters[PUSH_FAILED_REQUESTS] += attempt.failed_requests;
		pusher->state.counters[PUSH_UNKNOWN_OUTCOMES] += attempt.unknown_outcomes;
		if (attempt.verdict != VERDICT_ACCEPTED)
			step = fail(pusher, &attempt);
		else if (!has_waiting(outbox))
			recover(pusher);
	}
	struct error error;
	if (!has_waiting(outbox) && close_interval(pusher, &error) < 0)
		return fail_locally(pusher, &error);
	return step;
}

/* Takes up what an earlier run left half sent. */
static int resume_outbox(struct pusher *pusher, struct error *error)
{
	struct outbox *outbox = &pusher->outbox;
	struct push_file_name name = push_file_name(pusher->store.name, "outbox");
	int r = outbox_load(outbox, pusher->store.dir_fd, name.text);
	if (r == -EBADMSG) {
		log_warning("%s/%s is damaged, so all of its interval is sent, perhaps again",
			    pusher->store.path, name.text);
		pusher->state.counters[PUSH_UNKNOWN_OUTCOMES]++;
	} else if (r < 0 && r != -ENOENT) {
		return error_set(error, r, "cannot open %s/%s: %s", pusher->store.path, name.text,
				 strerror(-r));
	}
	if (!pusher->state.started || outbox->after_slot != pusher->state.cursor.slot)
		outbox_release(outbox);
	vector_for_each (request, &outbox->requests) {
		if (request->stage == STAGE_IN_FLIGHT) {
			pusher->state.counters[PUSH_UNKNOWN_OUTCOMES]++;
			outbox_set_stage(outbox, request, STAGE_WAITING);
		}
	}
	return 0;
}

static int open_pusher(struct pusher *pusher, struct error *error)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	pusher->stop_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (pusher->stop_fd < 0)
		return error_set(error, -errno, "cannot wait for signals: %m");
	pusher->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	int r = push_store_open(&pusher->store, pusher->settings, pusher->follower.output_dir, true,
				error);
	if (r == 0)
		r = push_state_load(&pusher->state, &pusher->store, error);
	pusher->state.problem.text[0] = '\0';
	return r < 0 ? r : resume_outbox(pusher, error);
}

static enum step run_steps(struct pusher *pusher)
{
	enum step step = STEP_DONE;
	for (;;) {
		bool idle = step == STEP_IDLE;
		if (pusher->once && step != STEP_DONE)
			return step;
		if (!wait_until(pusher,
				idle ? clock_monotonic_ns() + LOOK_AGAIN_NS : pusher->due_ns, idle))
			return pusher->once ? STEP_FAILED : STEP_IDLE;
		step = pusher->outbox.through.slot ? send_interval(pusher) : take_interval(pusher);
	}
}

enum exit_status push_run(const struct push_settings *settings, const char *output_dir, bool once)
{
	AUTO(pusher) pusher = { .settings = settings,
				.follower = { output_dir, &settings->selection },
				.store = PUSH_STORE_CLOSED,
				.stop_fd = -1,
				.watch_fd = -1,
				.once = once,
				.phase = draw_chance() };
	struct error error;
	if (open_pusher(&pusher, &error) < 0) {
		log_error("%s.", error.text);
		return EXIT_FAILED;
	}
	log_info("sending %s to %s, with its cursor in %s", output_dir, settings->destination.url,
		 pusher.store.path);
	sd_notify(false, "READY=1");

	uint64_t counts[PUSH_COUNTER_COUNT];
	memcpy(counts, pusher.state.counters, sizeof(counts));
	bool failed = run_steps(&pusher) == STEP_FAILED;
	if (pusher.state.started && save_state(&pusher, &error) < 0) {
		log_error("%s.", error.text);
		failed = true;
	}
	for (enum push_counter i = 0; i < PUSH_COUNTER_COUNT; i++)
		counts[i] = pusher.state.counters[i] - counts[i];
	log_info("sent %" PRIu64 " samples in %" PRIu64 " profiles; %" PRIu64
		 " were refused and %" PRIu64 " too old",
		 counts[PUSH_SENT_SAMPLES], counts[PUSH_SENT_PROFILES],
		 counts[PUSH_REFUSED_SAMPLES], counts[PUSH_TOO_OLD_SAMPLES]);
	return failed || (once && counts[PUSH_REFUSED_PROFILES]) ? EXIT_FAILED : EXIT_OK;
}
