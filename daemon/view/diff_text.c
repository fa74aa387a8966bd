#include <math.h>

#include "view/diff_table.h"
#include "view/json_text.h"
#include "view/summary.h"
#include "view/table_text.h"

#define NOISE_MARK "~"

static struct short_text format_change(const struct comparison *comparison, double change)
{
	struct short_text result;
	if (comparison->basis == BASIS_SHARES)
		snprintf(result.text, sizeof(result.text), "%+.2f pt", change);
	else
		snprintf(result.text, sizeof(result.text), "%s%.80s", change > 0 ? "+" : "",
			 comparison_format(comparison, change).text);
	return result;
}

static enum ink ink_of_change(const struct comparison *comparison, const int64_t *values)
{
	double change = comparison_change(comparison, values);
	if (change == 0 || comparison_within_noise(comparison, values))
		return INK_FAINT;
	return change > 0 ? INK_RED : INK_GREEN;
}

static void print_totals(const struct diff_table *table, const struct printer *printer)
{
	const struct comparison *comparison = table->comparison;
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		AUTO(buffer) facts = {};
		summary_describe(comparison->profiles[side], &comparison->measures[side], "; ",
				 &facts);
		printer_put(printer, INK_BOLD, side == SIDE_BEFORE ? "Before  " : "After   ");
		printer_put(printer, INK_PLAIN, "%s\n", buffer_text(&facts));
	}
	if (comparison->basis == BASIS_SHARES)
		return;

	double before = comparison_amount(comparison, table->totals, SIDE_BEFORE);
	double after = comparison_amount(comparison, table->totals, SIDE_AFTER);
	printer_put(printer, INK_BOLD, "Total   ");
	printer_put(printer, INK_PLAIN, "%s -> %s  ", comparison_format(comparison, before).text,
		    comparison_format(comparison, after).text);
	printer_put(printer, ink_of_change(comparison, table->totals), "%s (%s)",
		    format_change(comparison, after - before).text,
		    format_growth(before, after).text);
	bool noise = after != before && comparison_within_noise(comparison, table->totals);
	printer_put(printer, INK_PLAIN, "%s\n", noise ? ", within sampling noise" : "");
}

/* Returns whether the row is marked as noise. */
static bool print_row(const struct diff_table *table, const struct printer *printer,
		      const struct diff_row *row)
{
	const struct comparison *comparison = table->comparison;
	const int64_t *values = table->order == ORDER_BY_SELF ? row->self : row->total;
	double before = comparison_amount(comparison, values, SIDE_BEFORE);
	double after = comparison_amount(comparison, values, SIDE_AFTER);
	bool noise = comparison_within_noise(comparison, values);

	printer_put(printer, INK_PLAIN, "%11s %11s ", comparison_format(comparison, before).text,
		    comparison_format(comparison, after).text);
	printer_put(printer, ink_of_change(comparison, values), "%12s %9s %s ",
		    format_change(comparison, row->change).text, format_growth(before, after).text,
		    noise ? NOISE_MARK : " ");
	printer_put_name(printer, row->name, row->kind);
	return noise;
}

/* `sign` is 1 for the gains and -1 for the losses. Returns whether any is marked as noise. */
static bool print_changes(const struct diff_table *table, const struct printer *printer, int sign,
			  size_t limit)
{
	size_t count = 0;
	bool marked = false;
	vector_for_each (row, &table->rows) {
		if (row->change * sign <= 0)
			continue;
		if (!count)
			printer_put(printer, INK_BOLD,
				    "\n%11s %11s %12s %9s   functions that %s most (%s)\n",
				    "before", "after", "change", "", sign > 0 ? "gained" : "lost",
				    table->order == ORDER_BY_SELF ? "self" : "total");
		if (count++ < limit)
			marked |= print_row(table, printer, row);
	}
	printer_put_rest(printer, count, limit);
	return marked;
}

void diff_table_print(const struct diff_table *table, size_t limit, FILE *out)
{
	struct printer printer = printer_for(out);
	print_totals(table, &printer);
	if (!table->rows.count || table->rows.items[0].change == 0) {
		fputs("\nNo function changed.\n", out);
		return;
	}
	bool marked = print_changes(table, &printer, 1, limit);
	marked |= print_changes(table, &printer, -1, limit);
	if (marked)
		printer_put(&printer, INK_FAINT, "\n" NOISE_MARK " within sampling noise\n");
}

static json_t *change_json(const struct comparison *comparison, const int64_t *values)
{
	double before = comparison_amount(comparison, values, SIDE_BEFORE);
	double after = comparison_amount(comparison, values, SIDE_AFTER);
	json_t *noise = comparison_knows_noise(comparison)
				? json_boolean(comparison_within_noise(comparison, values))
				: json_null();
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "before", json_amount(before), "after",
			 json_amount(after), "change",
			 json_amount(comparison_change(comparison, values)), "percent",
			 json_amount(before > 0 ? percent_of(after - before, before) : NAN),
			 "within_noise", noise);
}

void diff_table_print_json(const struct diff_table *table, size_t limit, FILE *out)
{
	static const char *const bases[] = { [BASIS_TOTAL] = "total",
					     [BASIS_PER_SECOND] = "per_second",
					     [BASIS_SHARES] = "shares" };
	const struct comparison *comparison = table->comparison;
	json_t *functions = json_array();
	for (size_t i = 0; i < table->rows.count && i < limit; i++) {
		const struct diff_row *row = &table->rows.items[i];
		json_array_append_new(functions,
				      json_pack("{s:s, s:s, s:o, s:o}", "name", row->name, "kind",
						name_kind_text(row->kind), "self",
						change_json(comparison, row->self), "total",
						change_json(comparison, row->total)));
	}
	json_t *sides[SIDE_COUNT];
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		sides[side] = json_summary(comparison->profiles[side], &comparison->measures[side]);
	json_print(json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "unit", comparison->common.unit,
			     "basis", bases[comparison->basis], "total",
			     change_json(comparison, table->totals), "before", sides[SIDE_BEFORE],
			     "after", sides[SIDE_AFTER], "functions", functions),
		   out);
}
