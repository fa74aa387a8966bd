#include <inttypes.h>

#include "base/atomic_file.h"
#include "base/clock.h"
#include "cli/options.h"
#include "service/client.h"
#include "service/protocol.h"

#define MOST_NAMES_SHOWN 5

extern const struct command command_status;

struct status_options {
	const char *socket;
	bool json;
};

static uint64_t count(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key)
{
	const char *value = json_string_value(json_object_get(object, key));
	return value ? value : "";
}

static double mebibytes(const json_t *object, const char *key)
{
	return number(object, key) / (1 << 20);
}

static struct time_text span(const json_t *object, const char *key)
{
	return time_span_text((uint64_t)(number(object, key) * NS_PER_SECOND));
}

/* Takes the largest counts out of `counts`, and prints them on a line. */
static void print_largest(const char *title, json_t *counts)
{
	if (!json_object_size(counts))
		return;
	printf("%-11s%s:", "", title);
	for (int shown = 0; shown < MOST_NAMES_SHOWN && json_object_size(counts); shown++) {
		const char *largest = json_object_iter_key(json_object_iter(counts));
		for (void *at = json_object_iter(counts); at;
		     at = json_object_iter_next(counts, at))
			if (count(counts, json_object_iter_key(at)) > count(counts, largest))
				largest = json_object_iter_key(at);
		printf("%s %s %" PRIu64, shown ? "," : "", largest, count(counts, largest));
		json_object_del(counts, largest);
	}
	if (json_object_size(counts))
		printf(", and %zu more", json_object_size(counts));
	putchar('\n');
}

static void print_share(const char *title, const json_t *samples, const char *key)
{
	double total = number(samples, "total");
	printf("%-11s%" PRIu64 " (%.2f %%)\n", title, count(samples, key),
	       total ? 100 * number(samples, key) / total : 0);
}

static void print_samples(const json_t *status)
{
	const json_t *samples = json_object_get(status, "samples");
	printf("%-11s%" PRIu64 " Hz on each CPU; lately %.0f samples a second\n", "Rate",
	       count(status, "frequency"), number(samples, "per_second"));
	printf("%-11s%" PRIu64 ", and %" PRIu64 " that the kernel skipped\n", "Samples",
	       count(samples, "total"), count(samples, "skipped"));
	if (count(samples, "estimated"))
		print_share("Estimated", samples, "estimated");
	print_share("Lost", samples, "lost");
	print_largest("by cause", json_object_get(samples, "lost_by_cause"));
	print_share("Truncated", samples, "truncated");
	print_largest("by reason", json_object_get(samples, "truncated_by_reason"));
	print_largest("by binary", json_object_get(samples, "truncated_by_binary"));
}

static void print_cost(const json_t *cost)
{
	printf("%-11s%.2f s, %.2f s of it in BPF: %.2f %% of one CPU since the start\n", "Our CPU",
	       number(cost, "cpu_seconds"), number(cost, "bpf_seconds"),
	       number(cost, "cpu_percent"));
	printf("%-11s%.1f MiB resident in %" PRIu64 " processes, and %.1f MiB of BPF maps\n",
	       "Our memory", mebibytes(cost, "resident_bytes"), count(cost, "processes"),
	       mebibytes(cost, "bpf_maps_bytes"));
}

static void print_budget(const json_t *budget)
{
	printf("%-11s%g %% of one CPU and %.0f MiB", "Budget", number(budget, "max_cpu_percent"),
	       mebibytes(budget, "max_memory_bytes"));
	if (number(budget, "limited_seconds"))
		printf("; detail was reduced for %s in all", span(budget, "limited_seconds").text);
	putchar('\n');
	if (*text(budget, "limited_by"))
		printf("%-11sby %s: %.1f %% of samples get a stack, and totals are kept at %.0f Hz%s\n",
		       "Limited", text(budget, "limited_by"), 100 * number(budget, "stack_share"),
		       number(budget, "frequency"),
		       json_is_true(json_object_get(budget, "exceeded"))
			       ? ", and even that is over budget"
			       : "");
}

static void print_history(const json_t *history)
{
	if (count(history, "end_ns"))
		printf("%-11s%s, %s covered\n", "History",
		       time_range_text((int64_t)count(history, "start_ns"),
				       (int64_t)count(history, "end_ns"))
			       .text,
		       span(history, "covered_seconds").text);
	else
		printf("%-11sempty so far\n", "History");
	printf("%-11s%.2f MiB and %.2f MiB of exports, of %.1f MiB allowed, in %s\n", "Disk",
	       mebibytes(history, "bytes"), mebibytes(history, "export_bytes"),
	       mebibytes(history, "allowed_bytes"), text(history, "directory"));

	if (!count(history, "reach_seconds"))
		printf("%-11snot known until an interval has been saved\n", "Reach");
	else if (count(history, "thinned_seconds"))
		printf("%-11s%s at this rate; %s of it is thinned\n", "Reach",
		       span(history, "reach_seconds").text, span(history, "thinned_seconds").text);
	else
		printf("%-11s%s at this rate%s\n", "Reach", span(history, "reach_seconds").text,
		       count(history, "reach_seconds") < count(history, "max_age_seconds")
			       ? " in full detail, and further by thinning"
			       : ", which is max-age");
}

static void print_problems(const json_t *status)
{
	const json_t *history = json_object_get(status, "history");
	if (*text(history, "problem"))
		printf("%-11s%s; %s is unsaved\n", "Problem", text(history, "problem"),
		       span(history, "unsaved_seconds").text);
	if (json_is_true(json_object_get(history, "disk_is_low")))
		printf("%-11sthe disk has less free than keep-free\n", "Problem");
	if (count(history, "unreadable_files"))
		printf("%-11s%" PRIu64 " of the history's files cannot be read\n", "Problem",
		       count(history, "unreadable_files"));
	if (*text(status, "reload_problem"))
		printf("%-11sthe last reload failed: %s\n", "Problem",
		       text(status, "reload_problem"));
}

static void print_status(const json_t *status)
{
	printf("%-11sflamed %s, pid %" PRIu64 ", up %s, saving every %s\n", "Daemon",
	       text(status, "release"), count(status, "pid"), span(status, "uptime_seconds").text,
	       span(status, "interval_seconds").text);
	print_samples(status);
	print_cost(json_object_get(status, "cost"));
	print_budget(json_object_get(status, "budget"));
	print_history(json_object_get(status, "history"));
	print_problems(status);
}

static int run(int argc, char **argv)
{
	static const struct option_spec specs[] = {
		{ "socket", 0, "PATH", "the daemon's socket (" DEFAULT_SOCKET ")", option_text,
		  offsetof(struct status_options, socket) },
		{ "json", 0, NULL, "print everything, for a script", option_flag,
		  offsetof(struct status_options, json) },
		{},
	};
	struct status_options options = {};
	const struct option_group groups[] = { { "Options", specs, &options }, {} };
	int exit_status;
	if (!options_parse(&command_status, groups, argc, argv, NULL, &exit_status))
		return exit_status;

	AUTO_JSON status = NULL;
	struct error error;
	if (client_status(options.socket, &status, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	if (options.json) {
		json_dumpf(status, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
		putchar('\n');
	} else {
		print_status(status);
	}
	int r = stream_flush(stdout);
	if (r < 0)
		log_error("cannot write the status: %s", strerror(-r));
	return r < 0 ? EXIT_FAILED : EXIT_OK;
}

const struct command command_status = {
	.name = "status",
	.summary = "Show the daemon's rates, losses, cost and history",
	.usage = "[--socket PATH] [--json]",
	.run = run,
};
