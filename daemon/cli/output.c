#include "cli/output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/errand.h"
#include "base/hash.h"
#include "cli/destination.h"
#include "format/pprof.h"

struct output {
	struct destination destination;
	const struct format *format;
};

struct outputs {
	const struct output_options *options;
	VECTOR(struct output) list;
	bool irreplaceable;
	bool wrote_lossless;
};

static int set_format(void *field, const char *value, struct error *error)
{
	if (format_named(value))
		return option_text(field, value, error);
	AUTO(buffer) known = {};
	formats_describe(&known);
	return error_set(error, -EINVAL, "unknown format '%s'; the formats are %s", value,
			 buffer_text(&known));
}

static int set_path(void *field, const char *value, struct error *error)
{
	if (!*value)
		return error_set(error, -EINVAL, "the file name is empty");
	return option_list(field, value, error);
}

#define FIELD(name) offsetof(struct output_options, name)

const struct option_spec output_option_specs[] = {
	{ "output", 'o', "FILE", "write FILE, in its extension's format; repeatable; - is stdout",
	  set_path, FIELD(paths) },
	{ "format", 0, "NAME", "svg, folded, pprof, pstats, speedscope or trace", set_format,
	  FIELD(format) },
	{ "line-numbers", 0, NULL, "give each source line a frame of its own", option_flag,
	  FIELD(spelling.line_numbers) },
	{ "threads", 0, NULL, "show each thread under its process", option_flag,
	  FIELD(spelling.threads) },
	{ "reverse", 0, NULL, "flame graph: merge stacks from the leaf", option_flag,
	  FIELD(flamegraph.reverse) },
	{ "inverted", 0, NULL, "flame graph: hang it from the top, as an icicle", option_flag,
	  FIELD(flamegraph.inverted) },
	{ "title", 0, "TEXT", "flame graph: its title", option_text, FIELD(flamegraph.title) },
	{ "width", 0, "PIXELS", "flame graph: a fixed width (default: fit the window)",
	  option_count, FIELD(flamegraph.width) },
	{ "min-width", 0, "PIXELS|N%", "flame graph: leave out narrower frames", option_text,
	  FIELD(flamegraph.min_width) },
	{},
};

void output_options_release(struct output_options *options)
{
	word_list_release(&options->paths);
}

void outputs_free(struct outputs *outputs)
{
	if (!outputs)
		return;
	vector_for_each (output, &outputs->list)
		destination_release(&output->destination);
	free(outputs->list.items);
	free(outputs);
}

/* --format decides for a lone output, and otherwise for those whose names do not. */
static const struct format *choose_format(const struct output_options *options, const char *path)
{
	const struct format *by_name = format_for_path(path);
	if (options->format && (!by_name || options->paths.count == 1))
		return format_named(options->format);
	return !by_name && is_stream_path(path) ? format_named("folded") : by_name;
}

static int check_options(const struct output_options *options, struct error *error)
{
	unsigned on_stdout = 0;
	vector_for_each (path, &options->paths) {
		on_stdout += is_stdout_path(*path);
		if (choose_format(options, *path))
			continue;
		AUTO(buffer) known = {};
		formats_describe(&known);
		return error_set(error, -EINVAL,
				 "cannot tell the format of %s. Give --format, or an extension: %s",
				 *path, buffer_text(&known));
	}
	if (on_stdout > 1)
		return error_set(error, -EINVAL, "only one output can go to standard output");
	return flamegraph_check(&options->flamegraph, error);
}

static int add_output(struct outputs *outputs, const char *path, const struct format *format,
		      const char *backup)
{
	struct output *output = vector_extend(&outputs->list, 1);
	*output = (struct output){ .destination.backup = backup, .format = format };
	struct error error;
	if (destination_open(&output->destination, path, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	FILE *stream = output->destination.stream;
	if (format->binary && stream && isatty(fileno(stream))) {
		log_error(
			"%s is binary and the output is a terminal. Redirect it, or give -o FILE.",
			format->name);
		return EXIT_USAGE;
	}
	return EXIT_OK;
}

static int add_defaults(struct outputs *outputs)
{
	const struct format *view = format_named(outputs->options->format ?: "svg");
	const struct format *stored = format_for_path(DEFAULT_PROFILE);
	AUTO_FREE char *path = xasprintf("flamed%s", view->extensions[0]);
	int status = view == stored ? EXIT_OK : add_output(outputs, path, view, NULL);
	return status ?: add_output(outputs, DEFAULT_PROFILE, stored, PREVIOUS_PROFILE);
}

int outputs_open(const struct output_options *options, bool use_defaults, struct outputs **out)
{
	struct error error;
	if (check_options(options, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_USAGE;
	}

	AUTO_PTR(outputs) outputs = NEW(struct outputs);
	outputs->options = options;
	outputs->irreplaceable = use_defaults;
	int status = EXIT_OK;
	if (!options->paths.count && use_defaults)
		status = add_defaults(outputs);
	else if (!options->paths.count && options->format)
		status = add_output(outputs, "-", format_named(options->format), NULL);
	for (size_t i = 0; status == EXIT_OK && i < options->paths.count; i++) {
		const char *path = options->paths.items[i];
		status = add_output(outputs, path, choose_format(options, path), NULL);
	}
	if (status == EXIT_OK)
		*out = TAKE(outputs);
	return status;
}

bool outputs_use_stdout(const struct outputs *outputs)
{
	vector_for_each (output, &outputs->list)
		if (is_stdout_path(output->destination.path))
			return true;
	return false;
}

size_t outputs_count(const struct outputs *outputs)
{
	return outputs->list.count;
}

const struct format *outputs_format(const struct outputs *outputs, size_t index)
{
	return outputs->list.items[index].format;
}

struct job {
	const struct format *format;
	output_writer *write;
	const void *context;
};

static int run_job(FILE *out, void *context)
{
	const struct job *job = context;
	return job->write(job->format, out, job->context);
}

/* A closed pipe or a file size limit must not end us before the other outputs are written. */
static int write_output(struct output *output, output_writer *write, const void *context,
			struct error *error)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction on_pipe;
	struct sigaction on_size;
	sigaction(SIGPIPE, &ignore, &on_pipe);
	sigaction(SIGXFSZ, &ignore, &on_size);
	struct job job = { output->format, write, context };
	int r = destination_write(&output->destination, run_job, &job, error);
	sigaction(SIGPIPE, &on_pipe, NULL);
	sigaction(SIGXFSZ, &on_size, NULL);
	return r;
}

int outputs_write_with(struct outputs *outputs, output_writer *write, const void *context)
{
	AUTO(buffer) written = {};
	int status = EXIT_OK;
	/* Files first: the reader of a pipe may take its time. */
	for (int streams = 0; streams <= 1; streams++) {
		vector_for_each (output, &outputs->list) {
			if ((output->destination.stream != NULL) != streams)
				continue;
			struct error error;
			int r = write_output(output, write, context, &error);
			/* A reader that has seen enough, as `head` does, is no failure. */
			if (r < 0 && r != -EPIPE) {
				log_error("%s", error.text);
				status = EXIT_FAILED;
			} else if (!streams) {
				buffer_printf(&written, "%s%s", written.count ? ", " : "",
					      output->destination.path);
				outputs->wrote_lossless |= output->format->lossless;
			}
		}
	}
	if (written.count)
		log_info("wrote %s", buffer_text(&written));
	return status;
}

/* A compressed output is small, so it is made in memory while the others are written. */
struct early_output {
	const struct profile *profile;
	const struct format *format; /* NULL if there is none */
	struct errand errand;
	struct buffer bytes;
	int result;
};

static void early_output_release(struct early_output *early)
{
	errand_release(&early->errand);
	buffer_release(&early->bytes);
}

static void make_early_output(void *context)
{
	struct early_output *early = context;
	AUTO_FILE out = buffer_stream(&early->bytes);
	early->result = out ? pprof_write(early->profile, out) : -ENOMEM;
}

static void start_early_output(struct early_output *early, const struct outputs *outputs)
{
	const struct format *pprof = format_named("pprof");
	bool wanted = false;
	vector_for_each (output, &outputs->list)
		wanted |= output->format == pprof;
	if (wanted && outputs->list.count > 1 &&
	    errand_start(&early->errand, make_early_output, early))
		early->format = pprof;
}

struct profile_job {
	const struct profile *profile;
	const struct output_options *options;
	struct early_output *early;
};

static int write_profile(const struct format *format, FILE *out, const void *context)
{
	const struct profile_job *job = context;
	if (format != job->early->format)
		return format->write(job->profile, &job->options->spelling,
				     &job->options->flamegraph, out);
	errand_release(&job->early->errand);
	fwrite(job->early->bytes.items, 1, job->early->bytes.count, out);
	return job->early->result ?: stream_flush(out);
}

static void rescue(const struct profile_job *job)
{
	const char *directory = getenv("TMPDIR");
	AUTO_FREE char *path = xasprintf("%s/flamed-%012" PRIx64 ".pb.gz",
					 directory && *directory ? directory : P_tmpdir,
					 hash_pair(clock_monotonic_ns(), 0) >> 16);
	struct output output = { .destination.path = path, .format = format_for_path(path) };
	if (write_output(&output, write_profile, job, NULL) == 0)
		log_info("the profile is saved: `flamed report %s -o FILE` converts it", path);
}

int outputs_write(struct outputs *outputs, const struct profile *profile)
{
	AUTO(early_output) early = { profile };
	start_early_output(&early, outputs);
	const struct profile_job job = { profile, outputs->options, &early };
	int status = outputs_write_with(outputs, write_profile, &job);
	if (status != EXIT_OK && outputs->irreplaceable && !outputs->wrote_lossless)
		rescue(&job);
	return status;
}
