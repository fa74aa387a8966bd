#include "view/table_text.h"

#include <stdarg.h>

#include "base/text.h"

#define NARROWEST_AMOUNT 8

struct printer printer_for(FILE *out)
{
	bool refused = *(getenv("NO_COLOR") ?: "") || text_equal(getenv("TERM") ?: "", "dumb");
	return (struct printer){ out, !refused && isatty(fileno(out)) };
}

void printer_put(const struct printer *printer, enum ink ink, const char *format, ...)
{
	static const char *const codes[] = {
		[INK_BOLD] = "1",    [INK_FAINT] = "2", [INK_RED] = "31",     [INK_GREEN] = "32",
		[INK_YELLOW] = "33", [INK_BLUE] = "36", [INK_MAGENTA] = "35",
	};
	bool coloured = printer->colour && ink != INK_PLAIN;
	if (coloured)
		fprintf(printer->out, "\033[%sm", codes[ink]);
	va_list arguments;
	va_start(arguments, format);
	vfprintf(printer->out, format, arguments);
	va_end(arguments);
	if (coloured)
		fputs("\033[0m", printer->out);
}

static int amount_width(const struct measure *measure, int64_t whole)
{
	int widest = (int)strlen(format_amount(measure, (double)whole).text);
	return widest > NARROWEST_AMOUNT ? widest : NARROWEST_AMOUNT;
}

void printer_put_share(const struct printer *printer, const struct measure *measure, int64_t value,
		       int64_t whole)
{
	int width = amount_width(measure, whole);
	double percent = percent_of((double)value, (double)whole);
	if (!value) {
		printer_put(printer, INK_FAINT, "%*s %7s  ", width, "-", "-");
		return;
	}
	enum ink warm = percent >= 5 ? INK_YELLOW : INK_PLAIN;
	printer_put(printer, INK_PLAIN, "%*s ", width, format_amount(measure, (double)value).text);
	printer_put(printer, percent >= 20 ? INK_RED : warm, "%6.2f%%", percent);
	printer_put(printer, INK_PLAIN, "  ");
}

void printer_put_share_heading(const struct printer *printer, const struct measure *measure,
			       int64_t whole, const char *heading)
{
	printer_put(printer, INK_BOLD, "%*s %6s%%  ", amount_width(measure, whole), heading,
		    heading);
}

void printer_put_total(const struct printer *printer, const struct measure *measure, int64_t value,
		       int64_t whole)
{
	bool bare = measure->dimension == DIMENSION_COUNT && measure->ns == 0;
	fprintf(printer->out, ": %s%s%s in total, %.2f%% of the profile\n",
		format_amount(measure, (double)value).text, bare ? " " : "",
		bare ? measure->unit : "", percent_of((double)value, (double)whole));
}

void printer_put_name(const struct printer *printer, const char *name, enum name_kind kind)
{
	static const enum ink inks[NAME_KIND_COUNT] = {
		[NAME_PROCESS] = INK_FAINT,  [NAME_PYTHON] = INK_BLUE, [NAME_JIT] = INK_GREEN,
		[NAME_KERNEL] = INK_MAGENTA, [NAME_MARKER] = INK_RED,
	};
	printer_put(printer, inks[kind], "%s", name);
	putc('\n', printer->out);
}

void printer_put_rest(const struct printer *printer, size_t count, size_t limit)
{
	if (count <= limit)
		return;
	printer_put(printer, INK_FAINT, "... and %s more; --limit 0 shows all",
		    format_number((double)(count - limit)).text);
	putc('\n', printer->out);
}
