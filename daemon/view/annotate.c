#include "view/annotate.h"

#include <ctype.h>

#include "base/id_map.h"
#include "base/text.h"

/* Lines without samples that are shown next to one with samples. */
#define CONTEXT_LINES 8

void annotated_source_release(struct annotated_source *source)
{
	source_file_release(&source->file);
	id_vector_release(&source->warned);
}

static uint32_t last_sampled_line(const struct function_lines *function)
{
	return function->lines.items[function->lines.count - 1].line;
}

/* A Python function starts at its `def`, or at a decorator above that. */
static bool python_definition_moved(const struct source_file *file, const char *name,
				    uint32_t start_line)
{
	const char *own_name = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
	const char *line = source_file_line(file, start_line);
	line += strspn(line, " ");
	return start_line && isascii(*own_name) && *own_name != '<' && *line != '@' &&
	       !strstr(line, own_name);
}

/* Why the file cannot be trusted to be the one that ran, or NULL. */
static const char *sign_of_change(const struct report *report, const struct function_lines *lines,
				  const struct source_file *file)
{
	const struct profile *profile = report->profile;
	const struct profile_function *function = &profile->functions.items[lines->function];
	int64_t recorded_ns = profile->start_ns ?: report->options->recorded_ns;
	if (last_sampled_line(lines) > file->lines.count)
		return "has changed since the profile was recorded: it is now too short";
	if (function->kind == FRAME_PYTHON &&
	    python_definition_moved(file, profile_string(profile, function->name),
				    function->start_line))
		return "has changed since the profile was recorded: the function has moved";
	if (recorded_ns && file->modified_ns > recorded_ns)
		return "has changed since the profile was recorded, going by its time";

	const char *binary = profile_binary_path(profile, function->binary);
	int64_t built_ns = function->kind == FRAME_NATIVE ? file_modified_ns(binary) : 0;
	if (built_ns && file->modified_ns > built_ns)
		return "has changed since the program was built, going by its time";
	return NULL;
}

void annotated_source_load(struct annotated_source *source, const struct report *report,
			   const struct function_lines *function)
{
	uint32_t file = report->profile->functions.items[function->function].file;
	const char *path = profile_string(report->profile, file);
	source_file_release(&source->file);
	source->changed = false;
	if (!file || !last_sampled_line(function))
		return;

	int r = source_file_read(&source->file, path, report->options->source_dirs,
				 report->options->source_dir_count);
	const char *sign = r < 0 ? NULL : sign_of_change(report, function, &source->file);
	source->changed = sign;
	if ((r == 0 && !sign) || (*id_map_slot(&source->warned, file))++)
		return;
	if (r < 0)
		log_warning("cannot read %s: %s. Say where the source is with --source-dir.", path,
			    strerror(-r));
	else
		log_warning("%s %s. Lines may not match.", source->file.path, sign);
}

static void print_line(const struct report *report, const struct printer *printer,
		       const struct function_lines *function, const struct line_weight *weight,
		       const char *text)
{
	printer_put_share(printer, &report->measure, weight->self, function->total);
	printer_put_share(printer, &report->measure, weight->total, function->total);
	if (weight->line)
		printer_put(printer, INK_FAINT, "%5u", weight->line);
	else
		printer_put(printer, INK_FAINT, "%5s", "?");
	bool hot = percent_of((double)weight->total, (double)function->total) >= 20;
	printer_put(printer, hot ? INK_BOLD : INK_PLAIN, "%s%s", *text ? "  " : "", text);
	putc('\n', printer->out);
}

/* The lines from `first` to before `end`, which have no samples; of a long run, only its ends. */
static void print_cold_lines(const struct report *report, const struct printer *printer,
			     const struct function_lines *function, const struct source_file *file,
			     uint32_t first, uint64_t end)
{
	end = end < file->lines.count + 1 ? end : file->lines.count + 1;
	for (uint32_t line = first; line < end; line++) {
		if (line == first + CONTEXT_LINES && end - line > CONTEXT_LINES + 1) {
			printer_put(printer, INK_FAINT, "%42s\n", "...");
			line = end - CONTEXT_LINES;
		}
		print_line(report, printer, function, &(struct line_weight){ line },
			   source_file_line(file, line));
	}
}

static void print_lines(const struct report *report, const struct printer *printer,
			const struct function_lines *function, const struct source_file *file)
{
	uint32_t start = report->profile->functions.items[function->function].start_line;
	uint32_t next = start;
	printer_put_share_heading(printer, &report->measure, function->total, "self");
	printer_put_share_heading(printer, &report->measure, function->total, "total");
	printer_put(printer, INK_BOLD, " line  source\n");

	vector_for_each (weight, &function->lines) {
		if (!weight->line) {
			print_line(report, printer, function, weight, "(line unknown)");
			continue;
		}
		if (!start)
			next = start = weight->line > 2 ? weight->line - 2 : 1;
		print_cold_lines(report, printer, function, file, next, weight->line);
		print_line(report, printer, function, weight, source_file_line(file, weight->line));
		next = weight->line + 1;
	}
	uint32_t last = source_file_block_end(file, start, last_sampled_line(function));
	print_cold_lines(report, printer, function, file, next, (uint64_t)last + 1);
}

void annotate_print(const struct report *report, const struct printer *printer)
{
	const struct profile *profile = report->profile;
	size_t count = report->lines.functions.count;
	AUTO(annotated_source) source = {};

	for (size_t i = 0; i < count && i < report->options->limit; i++) {
		const struct function_lines *lines = &report->lines.functions.items[i];
		const struct profile_function *function =
			&profile->functions.items[lines->function];
		fflush(printer->out);
		annotated_source_load(&source, report, lines);

		printer_put(printer, INK_BOLD, "\n%s", profile_string(profile, function->name));
		if (function->file)
			printer_put(printer, INK_PLAIN, " (%s)",
				    profile_string(profile, function->file));
		printer_put_total(printer, &report->measure, lines->total, report->functions.total);
		if (last_sampled_line(lines))
			print_lines(report, printer, lines, &source.file);
		else
			printer_put(
				printer, INK_FAINT,
				"The profile has no line numbers for it. Native code needs debug "
				"information (-g), and a collapsed file --line-numbers.\n");
	}
	printer_put_rest(printer, count, report->options->limit);
}
