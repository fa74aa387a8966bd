#include "net/serve_metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "net/push_metrics.h"
#include "net/serve_origin.h"
#include "service/client.h"
#include "service/protocol.h"

struct metric {
	const char *name; /* after flamed_; one that ends in _total is a counter */
	const char *object, *field; /* in the status; a NULL object is the status itself */
	const char *help;
	const char *label; /* if the field is an object: the label that its keys become */
};

static const struct metric metrics[] = {
	{ "uptime_seconds", NULL, "uptime_seconds", "Time since the daemon started." },
	{ "sampling_frequency_hertz", NULL, "frequency", "Samples a second on each CPU." },
	{ "reloads_total", NULL, "reloads", "Reloads of the configuration." },
	{ "reload_failed", NULL, "reload_problem", "1 if the last reload was refused." },
	{ "samples_total", "samples", "total", "Samples taken." },
	{ "samples_lost_total", "samples", "lost", "Samples that were counted without a stack." },
	{ "samples_lost_by_cause_total", "samples", "lost_by_cause", "Lost samples by cause.",
	  "cause" },
	{ "samples_truncated_total", "samples", "truncated",
	  "Samples whose stack did not reach its root." },
	{ "samples_truncated_by_reason_total", "samples", "truncated_by_reason",
	  "Truncated samples by reason.", "reason" },
	{ "samples_skipped_total", "samples", "skipped", "Ticks that the kernel left out." },
	{ "samples_estimated_total", "samples", "estimated",
	  "Samples whose stack was left out to stay within the budget." },
	{ "budget_stack_ratio", "budget", "stack_share", "Share of the samples that get a stack." },
	{ "budget_exceeded", "budget", "exceeded", "1 if the daemon is over its budget." },
	{ "profiled_cpu_seconds_total", "cost", "profiled_cpu_seconds",
	  "CPU time that the samples stand for." },
	{ "cpu_seconds_total", "cost", "cpu_seconds",
	  "CPU time of the daemon, its children and BPF." },
	{ "bpf_cpu_seconds_total", "cost", "bpf_seconds", "CPU time of BPF." },
	{ "resident_memory_bytes", "cost", "resident_bytes",
	  "Memory of the daemon and its children." },
	{ "bpf_maps_bytes", "cost", "bpf_maps_bytes", "Memory of the BPF maps." },
	{ "history_start_timestamp_seconds", "history", "start_ns", "Where the history starts." },
	{ "history_end_timestamp_seconds", "history", "end_ns", "Where the history ends." },
	{ "history_covered_seconds", "history", "covered_seconds", "Sampled time in the history." },
	{ "history_unsaved_seconds", "history", "unsaved_seconds",
	  "Sampled time that is not on disk yet." },
	{ "history_thinned_seconds", "history", "thinned_seconds",
	  "Sampled time that has lost detail to save room." },
	{ "history_reach_seconds", "history", "reach_seconds",
	  "How far back the history will reach at this rate." },
	{ "history_bytes", "history", "bytes", "Size of the history on disk." },
	{ "history_export_bytes", "history", "export_bytes", "Size of the exports on disk." },
	{ "history_allowed_bytes", "history", "allowed_bytes",
	  "Room that the history and the exports may take." },
	{ "history_files", "history", "files", "Files in the history." },
	{ "history_unreadable_files", "history", "unreadable_files",
	  "Files that are damaged, or from a later release." },
	{ "history_disk_low", "history", "disk_is_low", "1 if free space limits the history." },
	{ "history_failing", "history", "problem", "1 if the history cannot be written." },
	{ "socket_requests_total", "clients", "requests", "Requests on the control socket." },
	{ "socket_denied_total", "clients", "denied", "Clients that the control socket refused." },
	{ "pipeline", NULL, "pipeline", "Sizes, caps and evictions of the daemon's caches.",
	  "name" },
};

static void write_family(const char *name, const char *help, FILE *out)
{
	fprintf(out, "# HELP flamed_%s %s\n# TYPE flamed_%s %s\n", name, help, name,
		text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void write_sample(const struct metric *metric, const char *key, const json_t *value,
			 FILE *out)
{
	fprintf(out, "flamed_%s", metric->name);
	if (key) {
		fprintf(out, "{%s=\"", metric->label);
		for (; *key; key++)
			fprintf(out, strchr("\\\"\n", *key) ? "\\%c" : "%c",
				*key == '\n' ? 'n' : *key);
		fputs("\"}", out);
	}
	if (!json_is_number(value))
		fprintf(out, " %d\n", json_is_true(value) || json_is_string(value));
	else if (text_ends_with(metric->field, "_ns"))
		fprintf(out, " %.3f\n", json_number_value(value) / NS_PER_SECOND);
	else
		fprintf(out, " %.15g\n", json_number_value(value));
}

static void write_status(json_t *status, FILE *out)
{
	for (const struct metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics);
	     metric++) {
		json_t *value = json_object_get(
			metric->object ? json_object_get(status, metric->object) : status,
			metric->field);
		if (!value)
			continue;
		write_family(metric->name, metric->help, out);
		if (!metric->label)
			write_sample(metric, NULL, value, out);
		for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
			write_sample(metric, json_object_iter_key(at), json_object_iter_value(at),
				     out);
	}
}

int answer_metrics(const struct exchange *exchange, struct error *error)
{
	const struct site *site = exchange->site;
	FILE *out = exchange->body;
	exchange->head->type = "text/plain; version=0.0.4; charset=utf-8";

	write_family("build_info", "The release of flamed serve.", out);
	fputs("flamed_build_info{version=\"" FLAMED_VERSION "\"} 1\n", out);
	write_family("serve_responses_total", "HTTP responses by status.", out);
	for (size_t code = 0; code < ARRAY_SIZE(site->replies); code++)
		if (site->replies[code])
			fprintf(out, "flamed_serve_responses_total{code=\"%zu\"} %" PRIu64 "\n",
				code, site->replies[code]);
	if (site->origin->file)
		return 0;

	AUTO_JSON status = NULL;
	const char *directory = site->origin->input;
	if (!directory) {
		write_family("up", "1 if the daemon answers.", out);
		fprintf(out, "flamed_up %d\n",
			client_status(site->origin->socket, &status, error) == 0);
		write_status(status, out);
		directory = json_string_value(
			json_object_get(json_object_get(status, "history"), "directory"));
	}
	AUTO(buffer) pushed = {};
	push_metrics_add(&pushed, directory);
	fputs(buffer_text(&pushed), out);
	return 0;
}
