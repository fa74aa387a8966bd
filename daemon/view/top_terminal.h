/* The terminal under `flamed top`: its modes, colours, keys and the width of text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_BANNER,
	STYLE_HEADING,
	STYLE_IDLE_HEADING,
	STYLE_CURSOR,
	STYLE_KEY,
	STYLE_ALARM,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_PYTHON,
	STYLE_JIT,
	STYLE_KERNEL,
	STYLE_COUNT,
};

/* A key is one of these, or a character. */
enum {
	PRESS_NONE = -1, /* the time ran out, a signal came or the window changed */
	PRESS_GONE = -2, /* the terminal has hung up */
	PRESS_UP = -3,
	PRESS_DOWN = -4,
	PRESS_PAGE_UP = -5,
	PRESS_PAGE_DOWN = -6,
	PRESS_HOME = -7,
	PRESS_END = -8,
	PRESS_LEFT = -9,
	PRESS_RIGHT = -10,
	PRESS_BACKSPACE = -11,
	PRESS_ESCAPE = '\033',
};

/* Takes over the screen. */
int terminal_open(struct error *error);
void terminal_close(void);

/* Characters beyond ASCII come as the bytes of their UTF-8. */
int terminal_read_key(int timeout_ms);

int terminal_rows(void);
int terminal_columns(void);
bool terminal_has_unicode(void);

/* A picture is drawn between these two. */
void terminal_begin(void);
void terminal_show(void);

/* Writes one row from left to right, and drops what does not fit. */
struct pen {
	int row, column;
	int end; /* the first column that it may not use */
	enum style ground; /* unless STYLE_PLAIN, the style of the whole row */
};

struct pen pen_for_row(int row, enum style ground);
void pen_put(struct pen *pen, enum style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Takes exactly `columns`: padded, or cut short with an ellipsis. */
void pen_put_field(struct pen *pen, enum style style, const char *text, int columns);

int text_columns(const char *text);
