#include "net/push_follow.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "history/convert.h"
#include "history/tally.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
/* Bounds memory. It is every sample that 64 busy CPUs give in a minute. */
#define MOST_STACKS 400000

struct gathering {
	struct follower *follower;
	struct push_cursor after, through;
	struct tally tally;
	struct slot sum; /* its number is the first slot's, and 0 until there is one */
	int64_t minute;
	bool complete, continues_cursor;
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
	bool is_first = !gathering->sum.number;
	if (is_first && entry->first_slot <= gathering->after.slot + 1)
		gathering->continues_cursor = true;
	if (entry->last_slot <= gathering->through.slot)
		return 0;

	int r = load(gathering->follower, dir_fd, entry, error);
	if (r == -EBADMSG || r == -EFBIG) {
		log_limited(LOG_LEVEL_WARNING, "%s; it is not sent", error->text);
		gathering->continues_cursor &= !is_first;
		return 0;
	}
	if (r < 0)
		return r;
	gather_segment(gathering, gathering->follower->kept);
	if (!gathering->complete)
		follower_release(gathering->follower);
	return 0;
}

/* Slot numbers start from the clock, so a history made anew under an earlier date lies below. */
static int find_lower_history(int dir_fd, struct push_cursor *cursor, struct error *error)
{
	AUTO(catalog) catalog = {};
	int r = list(dir_fd, 0, &catalog, error);
	if (r < 0 || !catalog.entries.count)
		return r;
	const struct catalog_entry *newest = &catalog.entries.items[catalog.entries.count - 1];
	if (newest->failure || newest->last_slot >= cursor->slot)
		return 0;
	log_warning("the history ends before what has been sent, so it was replaced or cut short. "
		    "Sending goes on with what the daemon saves next.");
	*cursor = (struct push_cursor){ newest->last_slot, newest->header.end_ns };
	return 0;
}

static int gather(struct gathering *gathering, int dir_fd, struct error *error)
{
	int r = -ENOENT;
	for (int tries = 0; tries < 100 && r == -ENOENT; tries++) {
		/* With the file that holds the cursor, which shows that nothing has expired. */
		uint64_t slot = gathering->through.slot;
		AUTO(catalog) catalog = {};
		r = list(dir_fd, slot ? slot - 1 : 0, &catalog, error);
		if (r == 0 && !catalog.entries.count && !gathering->sum.number)
			return find_lower_history(dir_fd, &gathering->through, error);
		for (size_t i = 0; i < catalog.entries.count && r == 0 && !gathering->complete; i++)
			r = gather_file(gathering, dir_fd, &catalog.entries.items[i], error);
	}
	return gathering->sum.number ? 0 : r;
}

int follower_next(struct follower *follower, struct push_cursor cursor,
		  struct push_interval *interval, struct error *error)
{
	AUTO_FD dir_fd = open_segments(follower, error);
	if (dir_fd < 0)
		return dir_fd;
	AUTO(gathering) gathering = { .follower = follower,
				      .after = cursor,
				      .through = cursor,
				      .tally = tally_new(MOST_STACKS),
				      .continues_cursor = !cursor.slot };
	gathering.tally.dropped_identity = true;
	int r = gather(&gathering, dir_fd, error);
	if (r < 0 || gathering.through.slot == cursor.slot)
		return r;

	if (!gathering.sum.number)
		gathering.sum.start_ns = gathering.sum.end_ns = gathering.through.end_ns;
	else if (!gathering.continues_cursor && cursor.slot &&
		 gathering.sum.start_ns > cursor.end_ns)
		interval->missing_ns = gathering.sum.start_ns - cursor.end_ns;
	AUTO_PTR(segment) sum = tally_finish(&gathering.tally, &gathering.sum, (struct cursor){});
	interval->profile = segment_to_profile(sum);
	interval->through = gathering.through;
	return 1;
}

int follower_start(struct follower *follower, int64_t since_ns, struct push_cursor *cursor,
		   struct error *error)
{
	AUTO_FD dir_fd = open_segments(follower, error);
	AUTO(catalog) catalog = {};
	int r = dir_fd < 0 ? dir_fd : list(dir_fd, 0, &catalog, error);
	if (r < 0)
		return r;

	*cursor = (struct push_cursor){};
	vector_for_each (entry, &catalog.entries) {
		if (entry->failure || entry->last_slot <= cursor->slot)
			continue;
		if (entry->header.end_ns <= since_ns) {
			*cursor = (struct push_cursor){ entry->last_slot, entry->header.end_ns };
			continue;
		}
		if (entry->header.start_ns >= since_ns || load(follower, dir_fd, entry, NULL) < 0)
			break;
		vector_for_each (slot, &follower->kept->slots) {
			if (slot->start_ns >= since_ns)
				return 0;
			*cursor = (struct push_cursor){ slot->number, slot->end_ns };
		}
	}
	return 0;
}
