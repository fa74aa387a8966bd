#include "pipeline/flood_guard.h"

#include <sys/param.h>

#include "base/clock.h"
#include "pipeline/attachments.h"
#include "pipeline/probe_options.h"

#define CHECK_NS (50 * NS_PER_MS)
#define PAUSE_SECONDS 10

/* In traps. */
static const struct allowance {
	int64_t most, each_second;
	int64_t bystander_weight; /* what a trap counts for in a process that is not recorded */
} record_allowance = { 20000000, 200000, 10 }, daemon_allowance = { 300000, 20000, 1 };

static void pause_file(struct probed_file *file, uint64_t now_ns, int64_t seconds)
{
	log_limited(LOG_LEVEL_WARNING,
		    "the probes in %s fire too often, and are taken out for %d s.\n"
		    "Time something that happens less often.",
		    file->path, (int)seconds);
	span_program_shared(file->files->intake->program)->pauses++;
	file->files->guard.pauses++;
	file->paused_ns = now_ns;
	file->resume_ns = now_ns + seconds * NS_PER_SECOND;
	probed_file_update(file);
}

static void go_on_pausing(struct probed_file *file, uint64_t now_ns)
{
	uint64_t ms = (now_ns - file->paused_ns) / NS_PER_MS;
	span_intake_count(file->files->intake, COUNTER_SPANS_PAUSED, ms);
	file->paused_ns += ms * NS_PER_MS;
	if (now_ns < file->resume_ns)
		return;
	file->paused_ns = 0;
	file->resuming = true;
	probed_file_update(file);
}

static int64_t take_traps(struct probed_file *file, const struct allowance *allowance)
{
	const struct probe_hits *hits =
		&span_program_shared(file->files->intake->program)->hits[file->slot];
	struct probe_hits before = file->counted;
	file->counted =
		(struct probe_hits){ SHARED_READ(hits->wanted), SHARED_READ(hits->unwanted) };
	return (int64_t)(file->counted.wanted - before.wanted) +
	       (int64_t)(file->counted.unwanted - before.unwanted) * allowance->bystander_weight;
}

void flood_guard_check(struct probed_files *files, uint64_t now_ns)
{
	const struct allowance *allowance =
		files->intake->units ? &daemon_allowance : &record_allowance;
	struct flood_guard *guard = &files->guard;
	if (!files->intake->program || now_ns - guard->counted_ns < CHECK_NS)
		return;
	int64_t elapsed_ms = (int64_t)(now_ns - guard->counted_ns) / NS_PER_MS;
	guard->spent = MAX(guard->spent - allowance->each_second * elapsed_ms / 1000, 0);
	guard->counted_ns = now_ns;

	struct probed_file *busiest = NULL;
	int64_t most_traps = 0, all_traps = 0;
	for (size_t slot = 0; slot < PROBED_FILES; slot++) {
		struct probed_file *file = files->slots[slot];
		int64_t traps = file ? take_traps(file, allowance) : 0;
		guard->spent += traps;
		if (file && file->paused_ns) {
			go_on_pausing(file, now_ns);
			continue;
		}
		all_traps += traps;
		if (traps > most_traps) {
			most_traps = traps;
			busiest = file;
		}
	}
	/* Long enough to earn back what was overspent. A quiet file never pays for a busy one. */
	if (busiest && guard->spent > allowance->most &&
	    all_traps > allowance->each_second * elapsed_ms / 1000)
		pause_file(busiest, now_ns,
			   PAUSE_SECONDS +
				   (guard->spent - allowance->most) / allowance->each_second);
}
