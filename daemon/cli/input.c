#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/output.h"
#include "format/read.h"
#include "history/query.h"

static int set_first_frame(void *field, const char *value, struct error *error)
{
	if (!text_equal(value, "comm") && !text_equal(value, "function"))
		return error_set(error, -EINVAL, "'%s' is neither comm nor function", value);
	return option_text(field, value, error);
}

const struct option_spec input_option_specs[] = {
	{ "sample-type", 0, "NAME", "which of a pprof file's values to count, such as alloc_space",
	  option_text, offsetof(struct input_options, sample_type) },
	{ "first-frame", 0, "WHAT",
	  "collapsed lines start with a comm or a function (default: guess)", set_first_frame,
	  offsetof(struct input_options, first_frame) },
	{},
};

static const char *input_name(const char *path)
{
	return text_equal(path, "-") ? "standard input" : path;
}

static enum first_frame first_frame_of(const struct input_options *options)
{
	if (options->first_frame)
		return text_equal(options->first_frame, "comm") ? FIRST_FRAME_COMM
								: FIRST_FRAME_FUNCTION;
	const struct selection *selection = options->filter.selection;
	return selection && selection_has_key(selection, LABEL_COMM) ? FIRST_FRAME_COMM
								     : FIRST_FRAME_GUESS;
}

static int read_file(const char *path, const struct input_options *options, struct profile **out,
		     struct collapsed_notes *notes, struct error *error)
{
	bool is_stdin = text_equal(path, "-");
	AUTO_FD fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_set(error, -errno, "%s", strerror(errno));
	if (is_stdin && isatty(fd))
		log_info("reading collapsed stacks from the terminal; Ctrl-D ends them");

	AUTO(source) source = source_from_fd(fd);
	int r = profile_read(&source, first_frame_of(options), out, notes, error);
	if (r == 0 && notes->skipped_lines == 1)
		log_warning("%s: skipped 1 unreadable line: line %" PRIu64
			    " does not end in a count",
			    input_name(path), notes->first_skipped_line);
	else if (r == 0 && notes->skipped_lines)
		log_warning("%s: skipped %" PRIu64 " unreadable lines; the first, line %" PRIu64
			    ", does not end in a count",
			    input_name(path), notes->skipped_lines, notes->first_skipped_line);
	return r;
}

static int read_history(const char *path, const struct row_filter *filter, struct profile **out,
			struct error *error)
{
	if (access(path, R_OK | X_OK) < 0)
		return error_set(error, -errno, "%s", strerror(errno));
	if (!history_exists(path))
		return error_set(error, -EISDIR,
				 "it is a directory, and holds no daemon's history");
	struct history_query query = { .range = { filter->since_ns, filter->until_ns },
				       .selection = filter->selection };
	AUTO(history_answer) answer = {};
	int r = history_read(path, &query, &answer, error);
	if (r < 0)
		return r;
	history_answer_log(&answer);
	*out = TAKE(answer.profile);
	return 0;
}

static int choose_sample_type(struct profile *profile, const char *name, struct error *error)
{
	AUTO(buffer) names = {};
	for (size_t i = 0; name && i < profile->value_types.count; i++) {
		const char *candidate = profile_string(profile, profile->value_types.items[i].name);
		if (text_equal(candidate, name)) {
			profile->shown_value = i;
			return 0;
		}
		buffer_printf(&names, "%s%s", i ? ", " : "", candidate);
	}
	return name ? error_set(error, -EINVAL, "it has no sample type '%s', only %s", name,
				buffer_text(&names))
		    : 0;
}

/* Views draw and add the shown value, which must be positive and have a sum. */
static int check_values(const struct profile *profile, struct error *error)
{
	const char *name =
		profile_string(profile, profile->value_types.items[profile->shown_value].name);
	for (size_t row = 0; row < profile->rows.count; row++)
		if (profile_values(profile, row)[profile->shown_value] < 0)
			return error_set(
				error, -ERANGE,
				"its %s values go below zero, as a difference's do. Give "
				"`flamed diff` the two profiles, or choose a --sample-type",
				name);
	if (profile_total(profile, profile->shown_value) == INT64_MAX)
		return error_set(error, -ERANGE, "its %s values add up to more than 63 bits hold",
				 name);
	return 0;
}

/* Makes one column of a differential file an ordinary count of samples. */
static void keep_column(struct profile *profile, unsigned column)
{
	profile_keep_values(profile, &column, 1);
	profile->value_types.items[0].name = profile_intern_string(profile, "samples");
}

static bool has_label(const struct profile *profile, const char *key)
{
	for (size_t labels = 0; labels < profile_label_set_count(profile); labels++)
		if (*profile_label(profile, labels, key))
			return true;
	return false;
}

static void warn_of_missing_labels(const char *path, const struct profile *profile,
				   const struct selection *selection)
{
	vector_for_each (term, &selection->terms) {
		if (*term->pattern && !has_label(profile, term->key)) {
			log_warning("%s has no %s labels to select by", input_name(path),
				    term->key);
			return;
		}
	}
}

/* Only the stack of lost samples, a lone marker, has no time in a profile that keeps them. */
static bool rows_have_times(const struct profile *profile)
{
	bool any = !profile->rows.count;
	vector_for_each (row, &profile->rows) {
		size_t depth;
		const uint32_t *frames = profile_stack(profile, row->stack, &depth);
		bool is_marker =
			depth == 1 &&
			profile->functions.items[profile->frames.items[*frames].function].kind ==
				FRAME_MARKER;
		if (!row->time_ns && !is_marker)
			return false;
		any |= row->time_ns != 0;
	}
	return any;
}

/* Rows without times can be taken only all together, or not at all. */
static int check_range(const struct profile *profile, const struct row_filter *filter,
		       bool *outside, struct error *error)
{
	if (!filter->since_ns && !filter->until_ns)
		return 0;
	if (!profile->start_ns)
		return error_set(error, -EINVAL,
				 "it has no times, so --since and --until cannot apply");
	*outside = (filter->since_ns && profile->end_ns <= filter->since_ns) ||
		   (filter->until_ns && profile->start_ns >= filter->until_ns);
	bool inside = profile->start_ns >= filter->since_ns &&
		      (!filter->until_ns || profile->end_ns <= filter->until_ns);
	if (*outside || inside || rows_have_times(profile))
		return 0;
	return error_set(error, -EINVAL, "it holds only totals for %s, which the range would split",
			 time_range_text(profile->start_ns, profile->end_ns).text);
}

static bool filters_rows(const struct row_filter *filter)
{
	return (filter->selection && filter->selection->terms.count) || filter->since_ns ||
	       filter->until_ns || filter->dropped_labels || filter->drop_times;
}

static void apply_filter(const char *path, const struct row_filter *filter,
			 struct profile **profile)
{
	if (!filters_rows(filter))
		return;
	AUTO_PTR(profile) whole = *profile;
	if (filter->selection && whole->rows.count)
		warn_of_missing_labels(path, whole, filter->selection);
	*profile = profile_filter(whole, filter);
}

/* Gives NULL, and says its span in `error`, for a file that lies wholly outside the range. */
static int read_input(const char *path, const struct input_options *options, struct profile **out,
		      struct error *error)
{
	AUTO_PTR(profile) profile = NULL;
	struct collapsed_notes notes = {};
	struct stat status;
	bool is_history =
		!text_equal(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	int r = is_history ? read_history(path, &options->filter, &profile, error)
			   : read_file(path, options, &profile, &notes, error);
	if (r == 0)
		r = choose_sample_type(profile, options->sample_type, error);
	if (r == 0)
		r = check_values(profile, error);
	bool outside = false;
	if (r == 0 && !is_history)
		r = check_range(profile, &options->filter, &outside, error);
	if (r < 0)
		return r;
	if (outside)
		return error_set(error, 0, "the range lies outside %s, which spans %s",
				 input_name(path),
				 time_range_text(profile->start_ns, profile->end_ns).text);

	if (notes.differential && !options->sample_type)
		log_info(
			"%s has two counts on each line: using the second. `flamed diff %s` compares them.",
			input_name(path), path);
	if (notes.differential)
		keep_column(profile, profile->shown_value);
	if (!is_history)
		apply_filter(path, &options->filter, &profile);
	*out = TAKE(profile);
	return 0;
}

static int fail(const char *path, const struct error *error)
{
	log_error("cannot read %s: %s", input_name(path), error->text);
	return EXIT_FAILED;
}

static int add_input(const char *path, struct profile **sum, struct profile **profile,
		     const struct input_options *options)
{
	if (!*sum) {
		*sum = TAKE(*profile);
		return EXIT_OK;
	}
	struct error error;
	if (profile_merge(*sum, *profile, NULL, &error) < 0 ||
	    choose_sample_type(*sum, (*sum)->value_types.count > 1 ? options->sample_type : NULL,
			       &error) < 0 ||
	    check_values(*sum, &error) < 0) {
		log_error("cannot merge %s with the inputs before it: %s", input_name(path),
			  error.text);
		return EXIT_FAILED;
	}
	return EXIT_OK;
}

int inputs_read(const char *const *paths, size_t count, const struct input_options *options,
		struct profile **out)
{
	static const char *const default_paths[] = { DEFAULT_PROFILE };
	if (!count && access(DEFAULT_PROFILE, F_OK) < 0 && errno == ENOENT) {
		log_error("there is no " DEFAULT_PROFILE
			  " here. Run `flamed record` first, or name "
			  "an input (- is standard input).");
		return EXIT_FAILED;
	}
	if (!count) {
		paths = default_paths;
		count = 1;
	}

	AUTO_PTR(profile) sum = NULL;
	struct error error;
	for (size_t i = 0; i < count; i++) {
		AUTO_PTR(profile) profile = NULL;
		if (read_input(paths[i], options, &profile, &error) < 0)
			return fail(paths[i], &error);
		if (profile && add_input(paths[i], &sum, &profile, options) != EXIT_OK)
			return EXIT_FAILED;
	}
	if (!sum) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	*out = TAKE(sum);
	return EXIT_OK;
}

int input_read_differential(const char *path, const struct input_options *options,
			    struct profile **before, struct profile **after)
{
	AUTO_PTR(profile) both = NULL;
	struct collapsed_notes notes = {};
	struct error error;
	if (read_file(path, options, &both, &notes, &error) < 0)
		return fail(path, &error);
	if (!notes.differential) {
		log_error(
			"%s holds one profile. Give two inputs, or one with two counts on each line.",
			input_name(path));
		return EXIT_USAGE;
	}
	apply_filter(path, &options->filter, &both);
	*before = profile_filter(both, NULL);
	keep_column(*before, DIFFERENTIAL_BEFORE);
	keep_column(both, DIFFERENTIAL_AFTER);
	*after = TAKE(both);
	return EXIT_OK;
}
