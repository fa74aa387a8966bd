#include "service/daemon.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/text.h"
#include "base/timer.h"
#include "service/client.h"
#include "service/snapshots.h"
#include "service/status.h"

#define NAMING_PATIENCE_NS (5 * NS_PER_SECOND)
#define DISK_PATIENCE_NS (25 * NS_PER_SECOND)

static void on_slot(const struct profile *window, const struct slot_stamp *stamp, bool last,
		    void *context)
{
	struct daemon *daemon = context;
	keeper_add(daemon->keeper, window, stamp);
	pipeline_charge(slicer_engine(daemon->slicer)->pipeline,
			keeper_take_cpu_ns(daemon->keeper));
	snapshots_advance(daemon->snapshots);
	if (last)
		keeper_finish(daemon->keeper);
}

static void on_request(struct connection *connection, struct request *request, void *context)
{
	struct daemon *daemon = context;
	if (request->kind == REQUEST_STATUS)
		connection_reply(connection, status_describe(daemon), -1);
	else
		snapshots_begin(daemon->snapshots, connection, request);
}

static int listen_on(struct daemon *daemon, const char *path, struct error *error)
{
	int r = server_new(daemon->loop, path, &daemon->access,
			   (struct server_handler){ on_request, daemon }, &daemon->server);
	if (r == -EADDRINUSE)
		return error_set(error, r, "another daemon is listening on %s", path);
	if (r == -ENOTSOCK)
		return error_set(error, r, "cannot listen on %s: it exists, and is not a socket",
				 path);
	return r < 0 ? error_set(error, r, "cannot listen on %s: %s", path, strerror(-r)) : 0;
}

/* A daemon that was given no socket makes do with one in its own directory. */
static int open_socket(struct daemon *daemon, struct error *error)
{
	const char *named = daemon->settings->socket;
	const char *usual = getenv("FLAMED_SOCKET");
	int r = listen_on(daemon, named ? named : usual && *usual ? usual : DEFAULT_SOCKET, error);
	if (r == 0)
		return 0;
	if (named)
		return error_set(error, r, "%s. Name another socket with --socket.", error->text);

	AUTO_FREE char *own = xasprintf("%s/flamed.sock", daemon->settings->output_dir);
	log_warning("%s, so clients of this one need --socket %s", error->text, own);
	return listen_on(daemon, own, error);
}

static void announce(const struct daemon *daemon)
{
	const struct settings *settings = daemon->settings;
	log_info("sampling at %u Hz into %s every %s; listening on %s", settings->hz,
		 keeper_state(daemon->keeper).path, time_span_text(settings->interval_ns).text,
		 server_path(daemon->server));
	sd_notifyf(0, "READY=1\nSTATUS=Sampling at %u Hz", settings->hz);
}

static void set_budget(const struct daemon *daemon)
{
	struct budget budget = settings_budget(daemon->settings);
	pipeline_set_budget(slicer_engine(daemon->slicer)->pipeline, &budget);
}

static int apply_new_settings(struct daemon *daemon, struct error *error)
{
	AUTO_PTR(settings) settings = NULL;
	struct access access;
	int r = daemon->source.load(daemon->source.context, &settings, error);
	if (r >= 0)
		r = access_for_group(settings->socket_group, &access, error);
	if (r >= 0)
		r = slicer_change(daemon->slicer, daemon->settings, settings, error);
	if (r < 0)
		return r;

	if (!text_equal(settings->output_dir, keeper_state(daemon->keeper).path) ||
	    !setting_equal(settings->socket, daemon->settings->socket))
		log_warning("a new output-dir or socket takes effect at the next start");
	keeper_change(daemon->keeper, settings);
	daemon->access = access;
	settings_free(daemon->settings);
	daemon->settings = TAKE(settings);
	set_budget(daemon);
	return 0;
}

static int reload(sd_event_source *source, uint64_t now_us, void *context)
{
	struct daemon *daemon = context;
	if (daemon->stop_deadline)
		return 0;
	if (slicer_is_changing(daemon->slicer)) {
		timer_set(daemon->loop, &daemon->reload_timer, 50 * NS_PER_MS, reload, daemon);
		return 0;
	}

	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, clock_monotonic_ns() / NS_PER_US);
	daemon->reloads++;
	if (apply_new_settings(daemon, &daemon->reload_failure) < 0) {
		log_error("%s\nThe daemon keeps its old settings.", daemon->reload_failure.text);
	} else {
		daemon->reload_failure = (struct error){};
		log_info("reloaded the configuration");
	}
	announce(daemon);
	return 0;
}

static int on_stop_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct daemon *daemon = context;
	log_error("gave up waiting for the disk");
	return sd_event_exit(daemon->loop, -ETIMEDOUT);
}

/* Waiting for a slow file's names must not cost the whole open interval. */
static int on_naming_deadline(sd_event_source *source, uint64_t now_us, void *context)
{
	struct daemon *daemon = context;
	slicer_hurry(daemon->slicer);
	daemon->stop_deadline = sd_event_source_disable_unref(daemon->stop_deadline);
	timer_set(daemon->loop, &daemon->stop_deadline, DISK_PATIENCE_NS, on_stop_deadline, daemon);
	return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *signal, void *context)
{
	struct daemon *daemon = context;
	if (signal->ssi_signo == SIGHUP)
		return reload(NULL, 0, daemon);
	if (!daemon->stop_deadline) {
		sd_notify(0, "STOPPING=1");
		timer_set(daemon->loop, &daemon->stop_deadline, NAMING_PATIENCE_NS,
			  on_naming_deadline, daemon);
		slicer_stop(daemon->slicer);
	}
	return 0;
}

static int open_loop(struct daemon *daemon, struct error *error)
{
	static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	int r = sd_event_new(&daemon->loop);
	for (size_t i = 0; i < ARRAY_SIZE(handled) && r >= 0; i++) {
		sigset_t one;
		sigemptyset(&one);
		sigaddset(&one, handled[i]);
		sigprocmask(SIG_BLOCK, &one, NULL);
		r = sd_event_add_signal(daemon->loop, NULL, handled[i], on_signal, daemon);
	}
	if (r >= 0)
		r = sd_event_set_watchdog(daemon->loop, true);
	return r < 0 ? error_set(error, r, "cannot set up the event loop: %s", strerror(-r)) : 0;
}

static int start_sampling(struct daemon *daemon, struct error *error)
{
	/* Numbers that start from the time keep rising even if the history is deleted. */
	struct history_summary stored = keeper_state(daemon->keeper).stored;
	int64_t now_ns = clock_unix_ns();
	uint64_t by_clock = now_ns / NS_PER_MS;
	struct slicer_start start = {
		.first_slot = (by_clock > stored.last_slot ? by_clock : stored.last_slot) + 2,
		.age_clock_ns = history_resume_age_clock(&stored, now_ns),
		.deliver = on_slot,
		.context = daemon,
	};
	if (stored.newest_end_ns > now_ns + NS_PER_SECOND)
		log_warning("the clock is behind the history, which reaches %s. Both are kept.",
			    time_text(stored.newest_end_ns).text);
	int r = slicer_new(daemon->loop, daemon->settings, &start, &daemon->slicer, error);
	if (r >= 0)
		daemon->snapshots = snapshots_new(daemon->loop, daemon->slicer, daemon->keeper);
	return r;
}

static void daemon_release(struct daemon *daemon)
{
	server_free(daemon->server);
	snapshots_free(daemon->snapshots);
	slicer_free(daemon->slicer);
	keeper_free(daemon->keeper);
	sd_event_source_disable_unref(daemon->reload_timer);
	sd_event_source_disable_unref(daemon->stop_deadline);
	sd_event_unref(daemon->loop);
	settings_free(daemon->settings);
}

static int report_end(const struct daemon *daemon, int r)
{
	struct slicer_totals totals = slicer_totals(daemon->slicer);
	struct keeper_state state = keeper_state(daemon->keeper);
	log_info("stopped after %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " truncated",
		 totals.samples,
		 profile_counted(totals.counters, COUNTER_LOST) + state.dropped_samples,
		 profile_counted(totals.counters, COUNTER_TRUNCATED));
	if (r < 0 && state.unsaved_ns)
		log_error("the last %s could not be saved in %s",
			  time_span_text(state.unsaved_ns).text, state.path);
	else if (r < 0)
		log_error("the event loop failed: %s", strerror(-r));
	return r;
}

int daemon_run(struct settings *settings, struct settings_source source)
{
	AUTO(daemon) daemon = { .settings = settings,
				.source = source,
				.started_ns = clock_monotonic_ns() };
	struct error error;
	int r = open_loop(&daemon, &error);
	if (r >= 0)
		r = access_for_group(settings->socket_group, &daemon.access, &error);
	if (r >= 0)
		r = keeper_new(daemon.loop, settings, &daemon.keeper, &error);
	if (r >= 0)
		r = open_socket(&daemon, &error);
	if (r >= 0)
		r = start_sampling(&daemon, &error);
	if (r < 0) {
		log_error("%s", error.text);
		return r;
	}
	set_budget(&daemon);
	announce(&daemon);
	return report_end(&daemon, sd_event_loop(daemon.loop));
}
