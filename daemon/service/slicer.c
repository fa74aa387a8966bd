#include "service/slicer.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "base/text.h"
#include "base/timer.h"
#include "history/range.h"
#include "history/side_detail.h"

/* However many clients ask, they share a cut. */
#define SHORTEST_SLOT_NS (50 * NS_PER_MS)
#define MOST_COUNTERS 500

struct slicer {
	sd_event *loop;
	struct slicer_start start;
	struct engine *engine;
	struct recording *recording; /* NULL once stopped */
	/* No cut is made until a replaced recording has delivered, which keeps slots in order. */
	struct engine *replaced;
	bool cut_wanted, stop_wanted;

	struct timeline timeline;
	VECTOR(struct slot_stamp) awaited;
	sd_event_source *timer, *clock_watch;

	struct slicer_totals totals;
	struct profile *counters;
	uint64_t earlier_recordings_samples;
};

/* Returns whether the slot ends a file. */
static bool end_slot(struct slicer *slicer, bool ends_interval)
{
	struct slot_stamp stamp = timeline_cut(&slicer->timeline, instant_now());
	stamp.ends_interval |= ends_interval;
	stamp.ends_file |= ends_interval;
	vector_push(&slicer->awaited, stamp);
	slicer->cut_wanted = false;
	if (stamp.step_ns)
		log_limited(
			LOG_LEVEL_WARNING,
			"the clock jumped %s by %s at %s. The history keeps the times that it had, and "
			"nothing expires early.",
			stamp.step_ns > 0 ? "forward" : "back",
			time_span_text(llabs(stamp.step_ns)).text, time_text(stamp.end_ns).text);
	return stamp.ends_file;
}

static int on_timer(sd_event_source *source, uint64_t now_us, void *context);

static void schedule(struct slicer *slicer)
{
	int64_t due_ns = timeline_due_ns(&slicer->timeline);
	int64_t soonest_ns = slicer->timeline.opened.monotonic_ns + SHORTEST_SLOT_NS;
	if ((slicer->cut_wanted && soonest_ns < due_ns) || slicer->stop_wanted)
		due_ns = slicer->stop_wanted ? 0 : soonest_ns;
	int64_t delay_ns = due_ns - (int64_t)clock_monotonic_ns();
	timer_set(slicer->loop, &slicer->timer, delay_ns > 0 ? delay_ns : 0, on_timer, slicer);
}

static int on_timer(sd_event_source *source, uint64_t now_us, void *context)
{
	struct slicer *slicer = context;
	if (!slicer->recording || slicer->replaced)
		return 0;
	bool asked = slicer->cut_wanted;
	bool ends_file = end_slot(slicer, slicer->stop_wanted);
	if (slicer->stop_wanted) {
		recording_stop(TAKE(slicer->recording));
		return 0;
	}
	recording_cut(slicer->recording, asked || ends_file);
	schedule(slicer);
	return 0;
}

static void count_window(struct slicer *slicer, const struct profile *window)
{
	struct slicer_totals *totals = &slicer->totals;
	uint64_t samples = profile_total(window, VALUE_SAMPLES);
	totals->samples += samples;
	totals->cpu_ns += profile_total(window, VALUE_CPU_NS);

	double seconds = (double)(window->end_ns - window->start_ns) / NS_PER_SECOND;
	double weight = totals->recent_samples_per_second && seconds < 10 ? seconds / 10 : 1;
	if (seconds > 0)
		totals->recent_samples_per_second +=
			weight * ((double)samples / seconds - totals->recent_samples_per_second);

	vector_for_each (counter, &window->counters) {
		const char *name = profile_string(window, counter->name);
		if (slicer->counters->counters.count >= MOST_COUNTERS &&
		    text_starts_with(name, COUNTER_TRUNCATED_IN) &&
		    !profile_counted(slicer->counters, name))
			name = COUNTER_TRUNCATED_IN "[others]";
		profile_count(slicer->counters, name, counter->count);
	}
}

static void on_window(struct profile *delivered, bool last, void *context)
{
	struct slicer *slicer = context;
	AUTO_PTR(profile) window = delivered;
	struct slot_stamp *stamps = slicer->awaited.items;
	struct slot_stamp stamp = stamps[0];
	memmove(stamps, stamps + 1, --slicer->awaited.count * sizeof(stamp));

	window->start_ns = stamp.start_ns;
	window->end_ns = stamp.end_ns;
	spans_tally_rest(window, SLOT_MAX_SPANS);
	count_window(slicer, window);
	slicer->totals.delivered_slot = stamp.number;
	if (last && slicer->replaced) {
		last = false;
		engine_drop(TAKE(slicer->replaced));
		slicer->earlier_recordings_samples = slicer->totals.samples;
		schedule(slicer);
	}
	slicer->start.deliver(window, &stamp, last, slicer->start.context);
}

static int arm_clock_watch(int fd)
{
	const struct itimerspec never = { .it_value.tv_sec = INT64_MAX / NS_PER_SECOND };
	return timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

static int on_clock_set(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct slicer *slicer = context;
	uint64_t expiries;
	if (read(fd, &expiries, sizeof(expiries)) < 0 && errno == ECANCELED)
		arm_clock_watch(fd);
	if (timeline_has_stepped(&slicer->timeline, instant_now()))
		slicer_cut(slicer);
	return 0;
}

/* Without this, a step is still noticed when its slot ends. */
static void watch_clock(struct slicer *slicer)
{
	AUTO_FD fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	if (fd < 0 || arm_clock_watch(fd) < 0 ||
	    sd_event_add_io(slicer->loop, &slicer->clock_watch, fd, EPOLLIN, on_clock_set, slicer) <
		    0)
		return;
	sd_event_source_set_io_fd_own(slicer->clock_watch, true);
	TAKE_FD(fd);
}

/* Takes over the caller's hold on `engine`. */
static int start_recording(struct slicer *slicer, struct engine *engine, unsigned hz,
			   struct error *error)
{
	struct recording_options options = {
		.hz = hz, .budgeted = true, .deliver = on_window, .context = slicer
	};
	struct recording *recording;
	int r = recording_start(engine->pipeline, &options, &recording, error);
	if (r < 0) {
		engine_drop(engine);
		return r;
	}
	if (slicer->recording) {
		end_slot(slicer, false);
		slicer->replaced = slicer->engine;
		recording_stop(slicer->recording);
	}
	slicer->engine = engine;
	slicer->recording = recording;
	return 0;
}

int slicer_new(sd_event *loop, const struct settings *settings, const struct slicer_start *start,
	       struct slicer **out, struct error *error)
{
	struct slicer *slicer = NEW(struct slicer);
	slicer->loop = loop;
	slicer->start = *start;
	slicer->counters = profile_new_cpu(0);
	slicer->totals.delivered_slot = start->first_slot - 1;
	struct engine *engine;
	int r = engine_new(loop, settings, &engine, error);
	if (r >= 0)
		r = start_recording(slicer, engine, settings->hz, error);
	if (r < 0) {
		slicer_free(slicer);
		return r;
	}

	slicer->timeline = (struct timeline){ .interval_ns = settings->interval_ns,
					      .resolution_ns = settings->resolution_ns,
					      .open_slot = start->first_slot,
					      .opened = instant_now(),
					      .age_clock_ns = start->age_clock_ns };
	watch_clock(slicer);
	schedule(slicer);
	*out = slicer;
	return 0;
}

void slicer_free(struct slicer *slicer)
{
	if (!slicer)
		return;
	sd_event_source_disable_unref(slicer->timer);
	sd_event_source_disable_unref(slicer->clock_watch);
	engine_drop(slicer->engine);
	engine_drop(slicer->replaced);
	profile_free(slicer->counters);
	free(slicer->awaited.items);
	free(slicer);
}

bool slicer_is_changing(const struct slicer *slicer)
{
	return slicer->replaced;
}

int slicer_change(struct slicer *slicer, const struct settings *old,
		  const struct settings *settings, struct error *error)
{
	struct engine *engine = NULL;
	int r = 0;
	if (!settings_sample_alike(old, settings))
		r = engine_new(slicer->loop, settings, &engine, error);
	else if (old->hz != settings->hz)
		engine = engine_hold(slicer->engine);
	if (engine)
		r = start_recording(slicer, engine, settings->hz, error);
	if (r < 0)
		return r;

	slicer->timeline.interval_ns = settings->interval_ns;
	slicer->timeline.resolution_ns = settings->resolution_ns;
	schedule(slicer);
	return 0;
}

uint64_t slicer_cut(struct slicer *slicer)
{
	slicer->cut_wanted = true;
	schedule(slicer);
	return slicer->timeline.open_slot - !slicer->recording;
}

void slicer_stop(struct slicer *slicer)
{
	slicer->stop_wanted = true;
	schedule(slicer);
}

void slicer_hurry(struct slicer *slicer)
{
	pipeline_hurry(slicer->engine->pipeline);
	if (slicer->replaced)
		pipeline_hurry(slicer->replaced->pipeline);
}

const struct timeline *slicer_timeline(const struct slicer *slicer)
{
	return &slicer->timeline;
}

struct engine *slicer_engine(const struct slicer *slicer)
{
	return slicer->engine;
}

struct slicer_totals slicer_totals(const struct slicer *slicer)
{
	struct slicer_totals totals = slicer->totals;
	totals.counters = slicer->counters;
	if (slicer->recording) {
		uint64_t so_far = slicer->earlier_recordings_samples +
				  recording_sample_count(slicer->recording);
		totals.samples = so_far > totals.samples ? so_far : totals.samples;
	}
	return totals;
}
