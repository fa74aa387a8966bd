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
#include "net/push_progress.h"

#define LONGEST_BACKOFF_NS (60 * NS_PER_SECOND)
/* Where each try costs a profile. */
#define LONGEST_COSTLY_BACKOFF_NS (300 * NS_PER_SECOND)
/* For file systems that send no notice of a new file. */
#define LOOK_AGAIN_NS (10 * NS_PER_SECOND)
/* A fleet that catches up after an outage sends at most this many times its usual rate. */
#define CATCH_UP_SPEED 20

struct pusher {
	const struct push_settings *settings;
	struct progress progress;
	int stop_fd, watch_fd;
	bool once;

	double phase; /* how far into the next interval this host sends one */
	uint64_t due_ns; /* of the next attempt; monotonic */
	unsigned failures; /* in a row */
};

enum step { STEP_DONE, STEP_IDLE, STEP_FAILED };

static void pusher_release(struct pusher *pusher)
{
	progress_release(&pusher->progress);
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
	AUTO_FREE char *path =
		xasprintf("%s/" HISTORY_DIRECTORY, pusher->progress.follower.output_dir);
	inotify_add_watch(pusher->watch_fd, path, IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF);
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
	pusher->progress.state.problem = attempt->problem;
	sd_notifyf(false, "STATUS=%s", attempt->problem.text);
	if (pusher->progress.state.started)
		progress_save(&pusher->progress, NULL);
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
	pusher->progress.state.problem.text[0] = '\0';
	sd_notifyf(false, "STATUS=Sending to %s", pusher->settings->destination.url);
}

/* A new interval waits for this host's moment; one that is overdue, for its share of the pace. */
static void schedule(struct pusher *pusher)
{
	const struct outbox *outbox = &pusher->progress.outbox;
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

static enum step take_interval(struct pusher *pusher)
{
	struct error error;
	watch_history(pusher);
	int r = progress_take_interval(&pusher->progress, draw_chance(), &error);
	if (r == 0)
		return STEP_IDLE;
	malloc_trim(0);
	if (r < 0)
		return fail_locally(pusher, &error);
	if (outbox_has_waiting(&pusher->progress.outbox))
		schedule(pusher);
	return STEP_DONE;
}

static enum step send_interval(struct pusher *pusher)
{
	struct outbox *outbox = &pusher->progress.outbox;
	progress_give_up_old(&pusher->progress);

	enum step step = STEP_DONE;
	if (outbox_has_waiting(outbox)) {
		struct attempt attempt;
		push_attempt(pusher->settings, outbox, pusher->stop_fd, &attempt);
		pusher->progress.state.counters[PUSH_FAILED_REQUESTS] += attempt.failed_requests;
		pusher->progress.state.counters[PUSH_UNKNOWN_OUTCOMES] += attempt.unknown_outcomes;
		if (attempt.verdict != VERDICT_ACCEPTED)
			step = fail(pusher, &attempt);
		else if (!outbox_has_waiting(outbox))
			recover(pusher);
	}
	struct error error;
	if (!outbox_has_waiting(outbox) && progress_close_interval(&pusher->progress, &error) < 0)
		return fail_locally(pusher, &error);
	return step;
}

static int open_pusher(struct pusher *pusher, const char *output_dir, struct error *error)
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
	return progress_open(&pusher->progress, pusher->settings, output_dir, error);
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
		step = pusher->progress.outbox.through.slot ? send_interval(pusher)
							    : take_interval(pusher);
	}
}

enum exit_status push_run(const struct push_settings *settings, const char *output_dir, bool once)
{
	AUTO(pusher) pusher = { .settings = settings,
				.progress = PROGRESS_CLOSED,
				.stop_fd = -1,
				.watch_fd = -1,
				.once = once,
				.phase = draw_chance() };
	struct error error;
	if (open_pusher(&pusher, output_dir, &error) < 0) {
		log_error("%s.", error.text);
		return EXIT_FAILED;
	}
	log_info("sending %s to %s, with its cursor in %s", output_dir, settings->destination.url,
		 pusher.progress.store.path);
	sd_notify(false, "READY=1");

	uint64_t counts[PUSH_COUNTER_COUNT];
	memcpy(counts, pusher.progress.state.counters, sizeof(counts));
	bool failed = run_steps(&pusher) == STEP_FAILED;
	if (pusher.progress.state.started && progress_save(&pusher.progress, &error) < 0) {
		log_error("%s.", error.text);
		failed = true;
	}
	for (enum push_counter i = 0; i < PUSH_COUNTER_COUNT; i++)
		counts[i] = pusher.progress.state.counters[i] - counts[i];
	log_info("sent %" PRIu64 " samples in %" PRIu64 " profiles; %" PRIu64
		 " were refused and %" PRIu64 " too old",
		 counts[PUSH_SENT_SAMPLES], counts[PUSH_SENT_PROFILES],
		 counts[PUSH_REFUSED_SAMPLES], counts[PUSH_TOO_OLD_SAMPLES]);
	return failed || (once && counts[PUSH_REFUSED_PROFILES]) ? EXIT_FAILED : EXIT_OK;
}
