#include "net/push_follow.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "history/convert.h"
#include "history/tally.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
/* Bounds memory. It is every sample that 64 busy CPUs give in a minute. */
#define MOST_STACKS 400000

struct gathering {
	struct follower *follower;
	struct push_cursor through;
	struct tally tally;
	struct slot sum; /* its number is the first slot's, and 0 until there is one */
	int64_t minute;
	bool complete;
	bool broken; /* the cursor's slot is gone, or a file before the first is damaged */
};

static void gathering_release(struct gathering *gathering)
{
	tally_release(&gathering->tally);
}

void push_interval_release(struct push_interval *interval)
{
	profile_free(interval->profile);
	*interval = (struct push_interval){};
}

void follower_release(struct follower *follower)
{
	segment_free(TAKE(follower->kept));
}

static int open_segments(const struct follower *follower, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/" HISTORY_DIRECTORY, follower->output_dir);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return error_set(error, -ENOENT,
				 "%s holds no history. Start the daemon, or name its output "
				 "directory with --from",
				 follower->output_dir);
	return error_set(error, -errno, "cannot open %s: %m%s", path,
			 errno == EACCES ? ". Run as root, or join the group that owns it" : "");
}

static int list(int dir_fd, uint64_t after_slot, struct catalog *catalog, struct error *error)
{
	int r = catalog_read(dir_fd, after_slot, catalog);
	return r < 0 ? error_set(error, r, "cannot list the history: %s", strerror(-r)) : 0;
}

/* Makes it the kept file. */
static int load(struct follower *follower, int dir_fd, const struct catalog_entry *entry,
		struct error *error)
{
	const struct segment *kept = follower->kept;
	if (kept && kept->slots.items[0].number == entry->first_slot &&
	    kept->slots.items[kept->slots.count - 1].number == entry->last_slot)
		return 0;
	follower_release(follower);
	return catalog_load(dir_fd, entry, &follower->kept, error);
}

static bool is_damage(int r)
{
	return r == -EBADMSG || r == -EFBIG;
}

static bool takes_slot(struct gathering *gathering, const struct slot *slot)
{
	struct slot *sum = &gathering->sum;
	int64_t minute = (slot->start_ns + (slot->end_ns - slot->start_ns) / 2) / MINUTE_NS;
	if (!sum->number) {
		*sum = (struct slot){ .number = slot->number,
				      .start_ns = slot->start_ns,
				      .period_ns = slot->period_ns };
		gathering->minute = minute;
	} else if (minute != gathering->minute || slot->period_ns != sum->period_ns ||
		   slot->number != gathering->through.slot + 1 || slot->end_ns < sum->end_ns) {
		return false;
	}
	sum->end_ns = slot->end_ns;
	sum->covered_ns += slot->covered_ns;
	gathering->through = (struct push_cursor){ slot->number, slot->end_ns };
	return true;
}

static void gather_segment(struct gathering *gathering, const struct segment *segment)
{
	AUTO_FREE struct weight *weights =
		xcalloc(tables_count(&segment->tables, TABLE_SERIES), sizeof(*weights));
	vector_for_each (slot, &segment->slots) {
		if (slot->number <= gathering->through.slot)
			continue;
		gathering->complete = !takes_slot(gathering, slot);
		if (gathering->complete)
			break;
		slot_weigh(segment, slot, weights);
	}
	tally_add(&gathering->tally, &segment->tables, weights, gathering->follower->selection);
}

/* Returns -ENOENT if the file has been compacted away since it was listed. */
static int gather_file(struct gathering *gathering, int dir_fd, const struct catalog_entry *entry,
		       struct error *error)
{
	if (entry->last_slot <= gathering->through.slot)
		return 0;

	int r = load(gathering->follower, dir_fd, entry, error);
	if (is_damage(r)) {
		log_limited(LOG_LEVEL_WARNING, "%s; it is not sent", error->text);
		gathering->broken |= !gathering->sum.number;
		return 0;
	}
	if (r < 0)
		return r;
	gather_segment(gathering, gathering->follower->kept);
	if (!gathering->complete)
		follower_release(gathering->follower);
	return 0;
}

/* Returns 1 if the history has the cursor's very slot, and 0 if it has none or another. */
static int holds_cursor(struct follower *follower, int dir_fd, const struct catalog *catalog,
			struct push_cursor cursor, struct error *error)
{
	vector_for_each (entry, &catalog->entries) {
		if (entry->first_slot > cursor.slot)
			break;
		if (!entry->failure && entry->last_slot == cursor.slot &&
		    entry->header.end_ns == cursor.end_ns)
			return 1;
		int r = load(follower, dir_fd, entry, error);
		if (is_damage(r))
			continue;
		if (r < 0)
			return r;
		vector_for_each (slot, &follower->kept->slots)
			if (slot->number == cursor.slot)
				return slot->end_ns == cursor.end_ns;
	}
	return 0;
}

/* If new slots lie at or below the cursor, moves it back to the last that has been dealt with. */
static int step_back(struct gathering *gathering, int dir_fd, const struct trail *trail,
		     struct error *error)
{
	AUTO(catalog) catalog = {};
	int r = list(dir_fd, 0, &catalog, error);
	if (r < 0)
		return r;
	struct push_cursor known = {};
	uint64_t last_new = 0;
	for (size_t i = catalog.entries.count; i-- > 0;) {
		const struct catalog_entry *entry = &catalog.entries.items[i];
		if (entry->first_slot > gathering->through.slot || entry->last_slot <= known.slot)
			continue;
		r = load(gathering->follower, dir_fd, entry, error);
		if (is_damage(r))
			continue;
		if (r < 0)
			return r;
		vector_for_each (slot, &gathering->follower->kept->slots) {
			if (slot->number <= known.slot || slot->number > gathering->through.slot)
				continue;
			if (trail_has(trail, slot->number, slot->end_ns))
				known = (struct push_cursor){ slot->number, slot->end_ns };
			else
				last_new = MAX(last_new, slot->number);
		}
	}
	follower_release(gathering->follower);
	if (last_new > known.slot) {
		log_limited(LOG_LEVEL_WARNING,
			    "the history was replaced or cut short. Sending goes "
			    "on with what the daemon has saved since.");
		gathering->through = known;
	}
	return 0;
}

/* Returns -ENOENT if a file has been compacted away since it was listed. */
static int gather_listed(struct gathering *gathering, int dir_fd, const struct trail *trail,
			 struct error *error)
{
	/* With the file that holds the cursor. */
	struct push_cursor cursor = gathering->through;
	AUTO(catalog) catalog = {};
	int r = list(dir_fd, cursor.slot ? cursor.slot - 1 : 0, &catalog, error);
	if (r == 0 && cursor.slot && !gathering->sum.number) {
		r = holds_cursor(gathering->follower, dir_fd, &catalog, cursor, error);
		if (r == 0) {
			gathering->broken = true;
			r = step_back(gathering, dir_fd, trail, error);
		}
		if (r >= 0 && gathering->through.slot != cursor.slot)
			r = list(dir_fd, gathering->through.slot, &catalog, error);
	}
	for (size_t i = 0; i < catalog.entries.count && r >= 0 && !gathering->complete; i++)
		r = gather_file(gathering, dir_fd, &catalog.entries.items[i], error);
	return MIN(r, 0);
}

/*
 * A daemon that was down has lost nothing. At its start, numbers skip either one, or to the clock's
 * milliseconds. Slots that have vanished leave a skip that lies far between the two.
 */
static uint64_t missing_ns(const struct gathering *gathering, struct push_cursor cursor)
{
	const struct slot *first = &gathering->sum;
	if (!cursor.slot || first->number == cursor.slot + 1 || first->start_ns <= cursor.end_ns)
		return 0;
	uint64_t gap_ns = first->start_ns - cursor.end_ns;
	uint64_t skipped = first->number - cursor.slot - 1;
	bool restarted = skipped == 1 || skipped >= gap_ns / (10 * NS_PER_MS);
	return restarted && !gathering->broken ? 0 : gap_ns;
}

int follower_next(struct follower *follower, struct push_cursor cursor, const struct trail *trail,
		  struct push_interval *interval, struct error *error)
{
	AUTO_FD dir_fd = open_segments(follower, error);
	if (dir_fd < 0)
		return dir_fd;
	AUTO(gathering) gathering = { .follower = follower,
				      .through = cursor,
				      .tally = tally_new(MOST_STACKS) };
	gathering.tally.dropped_identity = true;
	int r = -ENOENT;
	for (int tries = 0; tries < 100 && r == -ENOENT; tries++)
		r = gather_listed(&gathering, dir_fd, trail, error);
	if (!gathering.sum.number)
		return r;

	interval->missing_ns = missing_ns(&gathering, cursor);
	interval->first_slot = gathering.sum.number;
	AUTO_PTR(segment) sum = tally_finish(&gathering.tally, &gathering.sum, (struct cursor){});
	interval->profile = segment_to_profile(sum);
	interval->through = gathering.through;
	return 1;
}

static void pass(struct stretch stretch, struct push_cursor *cursor, struct trail *trail)
{
	*cursor = (struct push_cursor){ stretch.last_slot, stretch.end_ns };
	trail_add(trail, stretch);
}

int follower_start(struct follower *follower, int64_t since_ns, struct push_cursor *cursor,
		   struct trail *trail, struct error *error)
{
	AUTO_FD dir_fd = open_segments(follower, error);
	AUTO(catalog) catalog = {};
	int r = dir_fd < 0 ? dir_fd : list(dir_fd, 0, &catalog, error);
	if (r < 0)
		return r;

	*cursor = (struct push_cursor){};
	*trail = (struct trail){};
	vector_for_each (entry, &catalog.entries) {
		if (entry->failure || entry->last_slot <= cursor->slot)
			continue;
		if (entry->header.end_ns <= since_ns) {
			pass((struct stretch){ entry->first_slot, entry->last_slot,
					       entry->header.start_ns, entry->header.end_ns },
			     cursor, trail);
			continue;
		}
		if (entry->header.start_ns >= since_ns || load(follower, dir_fd, entry, NULL) < 0)
			break;
		vector_for_each (slot, &follower->kept->slots) {
			if (slot->start_ns >= since_ns)
				return 0;
			pass((struct stretch){ slot->number, slot->number, slot->start_ns,
					       slot->end_ns },
			     cursor, trail);
		}
	}
	return 0;
}
