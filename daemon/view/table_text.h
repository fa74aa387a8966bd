/* What the tables for a terminal share: colour, columns and bars. */
#pragma once

#include <stdio.h>

#include "view/measure.h"
#include "view/stack_list.h"

enum ink { INK_PLAIN, INK_BOLD, INK_FAINT, INK_RED, INK_GREEN, INK_YELLOW, INK_BLUE, INK_MAGENTA };

struct printer {
	FILE *out;
	bool colour;
};

/* Colour is for terminals, unless NO_COLOR is set or TERM is dumb. */
struct printer printer_for(FILE *out);

void printer_put(const struct printer *printer, enum ink ink, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Two columns: an amount, and its percentage of `whole` in a colour that grows with it. */
void printer_put_share(const struct printer *printer, const struct measure *measure, int64_t value,
		       int64_t whole);
void printer_put_share_heading(const struct printer *printer, const struct measure *measure,
			       int64_t whole, const char *heading);

/* Ends a heading that named a function: ": 1.23 s in total, 45.60% of the profile". */
void printer_put_total(const struct printer *printer, const struct measure *measure, int64_t value,
		       int64_t whole);

/* In the colour of its kind, and ends the line. */
void printer_put_name(const struct printer *printer, const char *name, enum name_kind kind);

/* Says how many of `count` rows were left out, if any were. */
void printer_put_rest(const struct printer *printer, size_t count, size_t limit);
