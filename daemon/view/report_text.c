#include "base/text.h"
#include "view/annotate.h"
#include "view/python_view.h"
#include "view/summary.h"

#define WIDEST_GROUP 48

static void print_functions(const struct report *report, const struct printer *printer,
			    size_t limit)
{
	const struct function_table *table = &report->functions;
	printer_put_share_heading(printer, &report->measure, table->total, "self");
	printer_put_share_heading(printer, &report->measure, table->total, "total");
	printer_put(printer, INK_BOLD, "function\n");
	for (size_t i = 0; i < table->rows.count && i < limit; i++) {
		const struct function_row *row = &table->rows.items[i];
		printer_put_share(printer, &report->measure, row->self, table->total);
		printer_put_share(printer, &report->measure, row->total, table->total);
		printer_put_name(printer, row->name, row->kind);
	}
}

static int group_width(const struct function_rows *rows, size_t limit, const char *heading)
{
	size_t width = strlen(heading);
	for (size_t i = 0; i < rows->count && i < limit; i++)
		if (strlen(rows->items[i].name) > width)
			width = strlen(rows->items[i].name);
	return width < WIDEST_GROUP ? (int)width : WIDEST_GROUP;
}

static void print_groups(const struct report *report, const struct printer *printer)
{
	const struct function_rows *rows = &report->groups.rows;
	const char *key = report->options->group_by;
	size_t limit = report->options->limit;
	int64_t whole = report->functions.total;
	bool nested = text_equal(key, GROUP_BY_BINARY);
	int width = group_width(rows, limit, key);

	putc('\n', printer->out);
	if (nested)
		printer_put_share_heading(printer, &report->measure, whole, "self");
	printer_put_share_heading(printer, &report->measure, whole, "total");
	printer_put(printer, INK_BOLD, "%-*s  its hottest function\n", width, key);
	for (size_t i = 0; i < rows->count && i < limit; i++) {
		const struct function_row *row = &rows->items[i];
		const struct hottest *hottest = &report->groups.hottest[row->id];
		if (nested)
			printer_put_share(printer, &report->measure, row->self, whole);
		printer_put_share(printer, &report->measure, row->total, whole);
		if (!hottest->name) {
			printer_put_name(printer, row->name, row->kind);
			continue;
		}
		printer_put(printer, INK_PLAIN, "%-*s  ", width, row->name);
		printer_put(printer, INK_FAINT, "%3.0f%% ",
			    percent_of((double)hottest->self, (double)row->self));
		printer_put_name(printer, hottest->name, hottest->kind);
	}
	printer_put_rest(printer, rows->count, limit);
}

static void print_calls(const struct report *report, const struct printer *printer,
			const struct function_row *function, bool callers)
{
	const struct measure *measure = &report->measure;
	AUTO(function_rows) above = {};
	AUTO(function_rows) below = {};
	function_table_neighbours(&report->functions, function->id, &above, &below);
	const struct function_rows *rows = callers ? &above : &below;

	printer_put(printer, INK_PLAIN, "\n%s of ", callers ? "Callers" : "Callees");
	printer_put(printer, INK_BOLD, "%s", function->name);
	printer_put_total(printer, measure, function->total, report->functions.total);
	for (size_t i = 0; i < rows->count && i < report->options->limit; i++) {
		printer_put_share(printer, measure, rows->items[i].total, function->total);
		printer_put_name(printer, rows->items[i].name, rows->items[i].kind);
	}
	printer_put_rest(printer, rows->count, report->options->limit);
	if (callers ? !rows->count : function->self != 0) {
		printer_put_share(printer, measure, callers ? function->total : function->self,
				  function->total);
		printer_put_name(printer, callers ? "(no caller)" : "(self)", NAME_PROCESS);
	}
}

static void print_each_calls(const struct report *report, const struct printer *printer,
			     const struct function_rows *functions, bool callers)
{
	for (size_t i = 0; i < functions->count && i < report->options->limit; i++)
		print_calls(report, printer, &functions->items[i], callers);
	if (functions->count > report->options->limit)
		putc('\n', printer->out);
	printer_put_rest(printer, functions->count, report->options->limit);
}

void report_print(const struct report *report, FILE *out)
{
	struct printer printer = printer_for(out);
	AUTO(buffer) facts = {};
	summary_describe(report->profile, &report->measure, "; ", &facts);
	fprintf(out, "%s\n", buffer_text(&facts));
	if (report->options->during)
		fprintf(out, "During %s\n", report->options->during);
	span_table_print(&report->spans, &printer, report->options->limit);
	resource_table_print(&report->resources, &printer, report->options->limit);
	if (!report->functions.rows.count)
		return;

	if (report->options->group_by)
		print_groups(report, &printer);
	print_each_calls(report, &printer, &report->called, true);
	print_each_calls(report, &printer, &report->calling, false);
	annotate_print(report, &printer);
	if (report->options->group_by || report->called.count || report->calling.count ||
	    report->lines.functions.count || report->options->spans || report->options->resources)
		return;

	putc('\n', out);
	print_functions(report, &printer, report->options->limit);
	printer_put_rest(&printer, report->functions.rows.count, report->options->limit);
}

void report_print_hottest(const struct profile *profile, size_t count, FILE *out)
{
	struct printer printer = printer_for(out);
	struct report_options options = { .spans = true };
	AUTO_PTR(profile) python = python_view_helps(profile) ? python_view_of(profile) : NULL;
	AUTO(report) report = {};
	if (report_build(&report, python ?: profile, &options, NULL) == 0 &&
	    report.functions.rows.count)
		print_functions(&report, &printer, count);
	if (python)
		printer_put(
			&printer, INK_FAINT,
			"Native code counts towards its Python caller here; `flamed report` shows it.\n");
	if (report.spans.rows.count) {
		putc('\n', out);
		span_table_print_overview(&report.spans, &printer, count);
	}
}
