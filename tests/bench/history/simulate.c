/* simulate DIRECTORY CPUS START MINUTES MAX_BYTES: stores what the daemon would, and describes it.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "history/convert.h"
#include "history/history.h"
#include "service/settings.h"
#include "simulated_host.h"

#define SLOT_NS (10 * NS_PER_SECOND)

struct simulation {
	struct history history;
	unsigned cpus;
	int64_t start_ns;
	uint64_t slots, samples, rows;
	int64_t storing_ns; /* CPU time, without the simulation's own */
};

static int store_minute(struct simulation *simulation, struct error *error)
{
	AUTO_PTR(segment) segment = segment_new();
	for (int i = 0; i < 6; i++) {
		int64_t start_ns = simulation->start_ns + (int64_t)simulation->slots * SLOT_NS;
		AUTO_PTR(profile) window =
			simulate_window(simulation->cpus, start_ns, start_ns + SLOT_NS);
		simulation->samples += profile_total(window, VALUE_SAMPLES);
		simulation->rows += window->rows.count;
		simulation->storing_ns -= clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
		segment_add_profile(segment, window, ++simulation->slots);
		simulation->storing_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	}
	segment->age_clock_ns = (int64_t)simulation->slots * SLOT_NS;

	simulation->storing_ns -= clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	int r = history_save(&simulation->history, segment, COMPRESS_FAST, error);
	while (r >= 0 && (r = history_tidy(&simulation->history, segment->age_clock_ns, error)) > 0)
		continue;
	simulation->storing_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	return r;
}

static void describe(const struct simulation *simulation, const struct history_summary *summary)
{
	AUTO(catalog) catalog = {};
	uint64_t seconds[THINNING_MOST + 1] = {};
	catalog_read(simulation->history.segments_fd, 0, &catalog);
	vector_for_each (entry, &catalog.entries)
		seconds[entry->header.thinning] += entry->header.covered_ns / NS_PER_SECOND;

	printf("{\"samples\": %" PRIu64 ", \"rows\": %" PRIu64 ", \"bytes\": %" PRIu64
	       ", \"cpu_ns\": %" PRId64 ", \"seconds_by_thinning\": [",
	       simulation->samples, simulation->rows, summary->bytes, simulation->storing_ns);
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		printf("%s%" PRIu64, i ? ", " : "", seconds[i]);
	puts("]}");
}

int main(int argc, char **argv)
{
	if (argc != 6) {
		log_error("usage: simulate DIRECTORY CPUS START MINUTES MAX_BYTES");
		return 2;
	}
	AUTO_PTR(settings) defaults = settings_new();
	struct simulation simulation = { .history = { .disk = &real_disk,
						      .limits = defaults->limits },
					 .cpus = strtoul(argv[2], NULL, 10),
					 .start_ns = strtoll(argv[3], NULL, 10) * NS_PER_SECOND };
	simulation.history.limits.max_bytes = strtoull(argv[5], NULL, 10);
	simulation.history.limits.keep_free_percent = 0;

	struct error error;
	struct history_summary summary;
	int r = history_open(&simulation.history, argv[1], &error);
	for (long minutes = strtol(argv[4], NULL, 10); minutes > 0 && r >= 0; minutes--)
		r = store_minute(&simulation, &error);
	if (r < 0 || history_summarize(&simulation.history, &summary, &error) < 0) {
		log_error("%s", error.text);
		return 1;
	}
	describe(&simulation, &summary);
	return 0;
}
