#include "service/snapshots.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/timer.h"
#include "history/activity.h"
#include "history/convert.h"
#include "history/side_sum.h"
#include "service/answer.h"
#include "service/job.h"

#define JOBS_MAX 2
/* The pipeline's other two are the daemon's own and its successor after a reload. */
#define BURSTS_MAX (RECORDINGS_MAX - 2)
#define LONGEST_BURST_NS (600 * NS_PER_SECOND)
#define PATIENCE_NS (120 * NS_PER_SECOND)

struct snapshot {
	struct snapshots *all;
	struct connection *connection; /* NULL once the client has gone */
	struct request request;
	bool sampling; /* its duration has not passed yet */
	uint64_t through_slot;
	sd_event_source *timer; /* for the duration, then for the deadline */

	/* A burst has a rate of its own, and so a recording that the history never sees. */
	struct engine *engine; /* held until the recording has delivered */
	struct recording *recording; /* NULL once stopped */
	struct segment *burst;

	struct job *job;
	bool needs_disk;
	int body_fd;
};

struct snapshots {
	sd_event *loop;
	struct slicer *slicer;
	struct keeper *keeper;
	VECTOR(struct snapshot *) waiting; /* oldest first */
	sd_event_source *next_turn;
};

static int on_next_turn(sd_event_source *source, uint64_t now_us, void *context)
{
	snapshots_advance(context);
	return 0;
}

static void snapshot_free(struct snapshot *snapshot)
{
	struct snapshots *all = snapshot->all;
	size_t kept = 0;
	vector_for_each (other, &all->waiting)
		if (*other != snapshot)
			all->waiting.items[kept++] = *other;
	all->waiting.count = kept;

	job_abandon(snapshot->job);
	engine_drop(snapshot->engine);
	sd_event_source_disable_unref(snapshot->timer);
	segment_free(snapshot->burst);
	request_release(&snapshot->request);
	cleanup_fd(&snapshot->body_fd);
	free(snapshot);
}

/* A burst's recording still has a window to deliver, which frees the snapshot instead. */
static void on_client_gone(void *context)
{
	struct snapshot *snapshot = context;
	struct snapshots *all = snapshot->all;
	snapshot->connection = NULL;
	if (snapshot->recording)
		recording_stop(TAKE(snapshot->recording));
	else if (!snapshot->engine)
		snapshot_free(snapshot);
	if (sd_event_get_state(all->loop) == SD_EVENT_RUNNING)
		timer_set(all->loop, &all->next_turn, 0, on_next_turn, all);
}

static void fail(struct snapshot *snapshot, int code, const char *message)
{
	if (snapshot->connection)
		connection_fail(snapshot->connection, code, message);
	on_client_gone(snapshot);
}

static struct history_query query_of(const struct snapshot *snapshot)
{
	const struct request *request = &snapshot->request;
	bool has_sides = request->format == BODY_PPROF || request->format == BODY_SEGMENT;
	return (struct history_query){ .range = request->range,
				       .after_slot = request->after_slot,
				       .selection = &request->selection,
				       .max_stacks = request->max_stacks,
				       .sides = has_sides ? SIDES_IN_TIME : SIDES_NONE };
}

static struct history_source source_of(const struct snapshot *snapshot)
{
	struct history_query query = query_of(snapshot);
	struct history_source source = { .dir_fd = -1 };
	if (!snapshot->burst)
		source = keeper_source(snapshot->all->keeper, &query);
	source.through_slot = snapshot->through_slot;
	return source;
}

static void run_query(void *data, void *context)
{
	struct snapshot *snapshot = context;
	struct answer_result *result = data;
	struct history_query query = query_of(snapshot);
	struct history_source source = source_of(snapshot);
	struct segment_list burst = { &snapshot->burst, 1 };
	if (snapshot->burst)
		source.unsaved = &burst;
	AUTO_PTR(activity) activity = NULL;
	if (snapshot->request.format == BODY_TIMELINE)
		activity = activity_new(query.range, snapshot->request.group_by, query.selection);
	query.activity = activity;
	answer_make(&source, &query, snapshot->request.format, snapshot->body_fd, result);
	if (snapshot->burst)
		result->last_slot = 0;
}

static void on_answer(const void *data, bool whole, void *context)
{
	const struct answer_result *result = data;
	struct snapshot *snapshot = context;
	snapshot->job = NULL;
	if (!whole) {
		fail(snapshot, -EIO,
		     "the query died, perhaps for want of memory: narrow it, or lower --max-stacks");
		return;
	}
	keeper_note_damage(snapshot->all->keeper, &result->damaged);
	if (result->code < 0) {
		fail(snapshot, result->code, result->error.text);
		return;
	}
	connection_reply(snapshot->connection, answer_header(result, snapshot->request.format),
			 TAKE_FD(snapshot->body_fd));
	on_client_gone(snapshot);
}

static void start_query(struct snapshot *snapshot)
{
	snapshot->body_fd = memfd_create("flamed-answer", MFD_CLOEXEC);
	struct job_spec spec = { .name = "flamed-query",
				 .keep_fds = { snapshot->body_fd, source_of(snapshot).dir_fd },
				 .result_size = sizeof(struct answer_result),
				 .run = run_query,
				 .done = on_answer,
				 .context = snapshot };
	int r = snapshot->body_fd < 0 ? -errno
				      : job_start(snapshot->all->loop, &spec, &snapshot->job);
	if (r < 0) {
		AUTO_FREE char *message = xasprintf("cannot start the query: %s", strerror(-r));
		fail(snapshot, -EIO, message);
	}
}

/* Queries that need no disk have turns of their own, so that neither a stall nor a week holds them
 * up. */
static struct snapshot *next_to_start(const struct snapshots *all)
{
	uint64_t delivered = slicer_totals(all->slicer).delivered_slot;
	unsigned running[2] = {};
	vector_for_each (snapshot, &all->waiting)
		if ((*snapshot)->job)
			running[(*snapshot)->needs_disk]++;
	vector_for_each (each, &all->waiting) {
		struct snapshot *snapshot = *each;
		if (snapshot->job || snapshot->sampling || snapshot->engine ||
		    snapshot->through_slot > delivered)
			continue;
		snapshot->needs_disk = source_of(snapshot).dir_fd >= 0;
		if (running[snapshot->needs_disk] < JOBS_MAX)
			return snapshot;
	}
	return NULL;
}

void snapshots_advance(struct snapshots *snapshots)
{
	for (struct snapshot *next; (next = next_to_start(snapshots));)
		start_query(next);
}

static int on_timer(sd_event_source *source, uint64_t now_us, void *context)
{
	struct snapshot *snapshot = context;
	struct snapshots *all = snapshot->all;
	if (!snapshot->sampling) {
		fail(snapshot, -ETIMEDOUT,
		     "the query took over two minutes; see `flamed status` for the state of the disk");
		return 0;
	}
	snapshot->sampling = false;
	timer_set(all->loop, &snapshot->timer, PATIENCE_NS, on_timer, snapshot);
	if (snapshot->recording)
		recording_stop(TAKE(snapshot->recording));
	else if (!snapshot->request.hz)
		snapshot->through_slot = slicer_cut(all->slicer);
	return 0;
}

static void on_burst(struct profile *delivered, bool last, void *context)
{
	struct snapshot *snapshot = context;
	AUTO_PTR(profile) window = delivered;
	engine_drop(TAKE(snapshot->engine));
	if (!snapshot->connection) {
		snapshot_free(snapshot);
		return;
	}
	if (window->end_ns < window->start_ns)
		window->start_ns = window->end_ns - (int64_t)window->covered_ns;
	snapshot->burst = segment_new();
	segment_add_profile(snapshot->burst, window, 1);
	snapshots_advance(snapshot->all);
}

static int start_burst(struct snapshot *snapshot, struct error *error)
{
	unsigned bursts = 0;
	vector_for_each (other, &snapshot->all->waiting)
		bursts += (*other)->engine != NULL;
	if (snapshot->request.duration_ns > LONGEST_BURST_NS)
		return error_set(
			error, -EINVAL,
			"a snapshot at its own rate lasts at most 10m; use `flamed record`");
	if (bursts >= BURSTS_MAX)
		return error_set(error, -EBUSY,
				 "%d snapshots at their own rate are running; try again",
				 BURSTS_MAX);

	struct engine *engine = slicer_engine(snapshot->all->slicer);
	struct recording_options options = { .hz = snapshot->request.hz,
					     .deliver = on_burst,
					     .context = snapshot };
	int r = recording_start(engine->pipeline, &options, &snapshot->recording, error);
	if (r >= 0)
		snapshot->engine = engine_hold(engine);
	return r;
}

void snapshots_begin(struct snapshots *snapshots, struct connection *connection,
		     struct request *request)
{
	struct snapshot *snapshot = NEW(struct snapshot);
	*snapshot = (struct snapshot){ .all = snapshots,
				       .connection = connection,
				       .request = TAKE_LEAVING(*request, (struct request){}),
				       .body_fd = -1 };
	request = &snapshot->request;
	snapshot->sampling = request->duration_ns;
	vector_push(&snapshots->waiting, snapshot);
	connection_on_close(connection, on_client_gone, snapshot);
	timer_set(snapshots->loop, &snapshot->timer,
		  snapshot->sampling ? request->duration_ns : PATIENCE_NS, on_timer, snapshot);

	const struct timeline *timeline = slicer_timeline(snapshots->slicer);
	struct error error;
	if (request->hz) {
		int r = start_burst(snapshot, &error);
		if (r < 0)
			fail(snapshot, r, error.text);
	} else if (request->duration_ns) {
		request->after_slot = slicer_cut(snapshots->slicer);
	} else if (request->range.until_ns &&
		   request->range.until_ns <= timeline->opened.unix_ns - LONGEST_READING_NS) {
		snapshot->through_slot = timeline->open_slot - 1;
		snapshots_advance(snapshots);
	} else {
		snapshot->through_slot = slicer_cut(snapshots->slicer);
	}
}

struct snapshots *snapshots_new(sd_event *loop, struct slicer *slicer, struct keeper *keeper)
{
	struct snapshots snapshots = { .loop = loop, .slicer = slicer, .keeper = keeper };
	return xmemdup(&snapshots, sizeof(snapshots));
}

void snapshots_free(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	for (size_t i = snapshots->waiting.count; i-- > 0;)
		snapshot_free(snapshots->waiting.items[i]);
	sd_event_source_disable_unref(snapshots->next_turn);
	free(snapshots->waiting.items);
	free(snapshots);
}
