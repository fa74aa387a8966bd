/* The span table for a terminal. */
#include <math.h>

#include "base/clock.h"
#include "view/span_table.h"

#define BAR_COLUMNS 40

static struct short_text format_count(uint64_t count)
{
	return format_number((double)count);
}

static struct short_text format_rate(double per_second)
{
	double unit = per_second >= 100 ? 1 : pow(10, floor(log10(per_second)) - 2);
	return format_number(round(per_second / unit) * unit);
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void put_time(const struct printer *printer, bool known, double ns)
{
	printer_put(printer, known ? INK_PLAIN : INK_FAINT, " %8s",
		    known ? format_time(ns).text : "-");
}

static void put_lengths_heading(const struct printer *printer)
{
	printer_put(printer, INK_BOLD, "%10s %8s %8s %8s %8s %8s", "count", "mean", "p50", "p95",
		    "p99", "max");
}

static void put_lengths(const struct printer *printer, const struct distribution *lengths)
{
	static const unsigned percents[] = { 50, 95, 99 };
	printer_put(printer, INK_PLAIN, "%10s", format_count(lengths->count).text);
	put_time(printer, lengths->count, distribution_mean(lengths));
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		put_time(printer, lengths->count,
			 (double)distribution_percentile(lengths, percents[i]));
	put_time(printer, lengths->count, (double)lengths->max_ns);
}

static void print_losses(const struct span_table *table, const struct printer *printer)
{
	vector_for_each (row, &table->rows) {
		if (!row->unmatched_begins && !row->unmatched_ends)
			continue;
		printer_put(printer, INK_YELLOW, "%s: %s begin%s and %s end%s unmatched", row->name,
			    format_count(row->unmatched_begins).text, plural(row->unmatched_begins),
			    format_count(row->unmatched_ends).text, plural(row->unmatched_ends));
		putc('\n', printer->out);
	}
	if (table->dropped)
		printer_put(printer, INK_RED,
			    "%s begins, ends or events were dropped, so counts are low\n",
			    format_count(table->dropped).text);
	if (table->paused_ms)
		printer_put(printer, INK_RED,
			    "A flood kept probes out for %s, in which nothing was counted\n",
			    format_time((double)table->paused_ms * NS_PER_MS).text);
}

void span_table_print_overview(const struct span_table *table, const struct printer *printer,
			       size_t limit)
{
	if (table->rows.count) {
		put_lengths_heading(printer);
		printer_put(printer, INK_BOLD, " %8s %10s  span\n", "first", "per second");
	}
	for (size_t i = 0; i < table->rows.count && i < limit; i++) {
		const struct span_row *row = &table->rows.items[i];
		double rate = row->calls.count > 1 ? distribution_per_second(&row->calls) : 0;
		put_lengths(printer, &row->calls);
		put_time(printer, row->first, row->first ? (double)row->first->duration_ns : 0);
		printer_put(printer, rate > 0 ? INK_PLAIN : INK_FAINT, " %10s",
			    rate > 0 ? format_rate(rate).text : "-");
		printer_put(printer, INK_PLAIN, "  %s\n", row->name);
	}
	printer_put_rest(printer, table->rows.count, limit);
	print_losses(table, printer);
}

static void print_histogram(const struct distribution *lengths, const struct printer *printer)
{
	struct histogram histogram = distribution_histogram(lengths);
	uint64_t highest = 1;
	for (size_t i = 0; i < histogram.count; i++)
		if (histogram.bars[i].count > highest)
			highest = histogram.bars[i].count;

	for (size_t i = 0; i < histogram.count; i++) {
		const struct bar *bar = &histogram.bars[i];
		char marks[BAR_COLUMNS + 2] = "";
		if (bar->count)
			memset(stpcpy(marks, " "), '#',
			       (size_t)ceil((double)bar->count / (double)highest * BAR_COLUMNS));
		printer_put(printer, bar->count ? INK_PLAIN : INK_FAINT, "%10s %8s to %8s",
			    bar->count ? format_count(bar->count).text : "-",
			    format_time((double)bar->from_ns).text,
			    format_time((double)bar->to_ns).text);
		printer_put(printer, INK_BLUE, "%s", marks);
		putc('\n', printer->out);
	}
}

static void put_share(const struct printer *printer, uint64_t part_ns, uint64_t whole_ns)
{
	printer_put(printer, INK_PLAIN, " %7.1f%%  ",
		    percent_of((double)part_ns, (double)whole_ns));
}

/* `row` is the span around them, or NULL. */
static void print_parts(const struct span_row *row, const struct span_parts *parts,
			const struct printer *printer, size_t limit)
{
	if (!parts->count)
		return;
	bool nested = row && parts == &row->nested;
	put_lengths_heading(printer);
	printer_put(printer, INK_BOLD, "%s  %s\n", row ? "    share" : "",
		    nested ? "nested span" : "between events");
	for (size_t i = 0; i < parts->count && i < limit; i++) {
		const struct span_part *part = &parts->items[i];
		put_lengths(printer, &part->lengths);
		if (row)
			put_share(printer, part->lengths.total_ns, row->kept_ns);
		if (nested)
			fprintf(printer->out, "%s\n", part->name);
		else
			fprintf(printer->out, "%s%s -> %s\n", row ? "" : "  ",
				part->name ?: "(begin)", part->next ?: "(end)");
	}
	printer_put_rest(printer, parts->count, limit);
	if (!nested)
		return;
	printer_put(printer, INK_PLAIN, "%10s", "");
	put_time(printer, true, (double)row->self_ns / (double)row->kept);
	printer_put(printer, INK_PLAIN, "%36s", "");
	put_share(printer, row->self_ns, row->kept_ns);
	printer_put_name(printer, "(self)", NAME_PROCESS);
}

static void print_stages(const struct span_table *table, const struct span_row *row,
			 const struct printer *printer)
{
	put_lengths_heading(printer);
	putc('\n', printer->out);
	put_lengths(printer, &row->warmup);
	if (table->warmup)
		fputs("  warm-up\n", printer->out);
	else
		fprintf(printer->out, "  first call%s\n",
			row->warmup.count > 1 ? " in each process" : "");
	put_lengths(printer, &row->steady);
	fputs("  steady state\n", printer->out);
}

static void print_details(const struct span_table *table, const struct span_row *row,
			  const struct printer *printer, size_t limit)
{
	bool has_stages = row->warmup.count && row->steady.count;
	if (!has_stages && row->calls.count < 2 && !row->nested.count && !row->phases.count)
		return;
	putc('\n', printer->out);
	printer_put(printer, INK_BOLD, "%s", row->name);
	fprintf(printer->out, ": %s in %s call%s%s\n",
		format_time((double)row->calls.total_ns).text, format_count(row->calls.count).text,
		plural(row->calls.count), table->warmup ? " after the warm-up" : "");
	if (row->calls.count > 1)
		print_histogram(&row->calls, printer);
	if (has_stages)
		print_stages(table, row, printer);
	print_parts(row, &row->nested, printer, limit);
	print_parts(row, &row->phases, printer, limit);
	if (row->kept < row->calls.count && (row->nested.count || row->phases.count))
		fprintf(printer->out, "The breakdown is of the %s calls that have their times.\n",
			format_count(row->kept).text);
}

void span_table_print(const struct span_table *table, const struct printer *printer, size_t limit)
{
	if (table->rows.count || table->dropped)
		putc('\n', printer->out);
	span_table_print_overview(table, printer, limit);
	for (size_t i = 0; i < table->rows.count && i < limit; i++)
		print_details(table, &table->rows.items[i], printer, limit);
	if (!table->events.count)
		return;

	putc('\n', printer->out);
	printer_put(printer, INK_BOLD, "%10s  event\n", "count");
	for (size_t i = 0; i < table->events.count && i < limit; i++)
		fprintf(printer->out, "%10s  %s\n", format_count(table->events.items[i].count).text,
			table->events.items[i].name);
	printer_put_rest(printer, table->events.count, limit);
	print_parts(NULL, &table->gaps, printer, limit);
}
