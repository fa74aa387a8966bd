#include "view/top_terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/text.h"

/* How long an escape sequence may take to arrive before it counts as the Escape key. */
#define ESCAPE_DELAY_MS 50
#define NO_COLOUR (-1)

/* Colours that can be read on light and dark backgrounds alike. */
static const struct look {
	short ink, paper; /* of 8 colours */
	short rich_ink, rich_paper; /* of 256 */
	attr_t attributes;
	attr_t without_colour;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { NO_COLOUR, NO_COLOUR, NO_COLOUR, NO_COLOUR },
	[STYLE_STRONG] = { NO_COLOUR, NO_COLOUR, NO_COLOUR, NO_COLOUR, A_BOLD, A_BOLD },
	[STYLE_FAINT] = { NO_COLOUR, NO_COLOUR, 244, NO_COLOUR, 0, A_DIM },
	[STYLE_BANNER] = { COLOR_WHITE, COLOR_RED, 231, 166, A_BOLD, A_REVERSE | A_BOLD },
	[STYLE_HEADING] = { COLOR_BLACK, COLOR_WHITE, 231, 240, A_BOLD, A_UNDERLINE | A_BOLD },
	[STYLE_IDLE_HEADING] = { COLOR_BLACK, COLOR_WHITE, 249, 238, 0, A_UNDERLINE },
	[STYLE_CURSOR] = { COLOR_BLACK, COLOR_CYAN, 231, 24, 0, A_REVERSE },
	[STYLE_KEY] = { COLOR_CYAN, NO_COLOUR, 32, NO_COLOUR, A_BOLD, A_BOLD },
	[STYLE_ALARM] = { COLOR_RED, NO_COLOUR, 196, NO_COLOUR, A_BOLD, A_BOLD },
	[STYLE_WARM] = { COLOR_YELLOW, NO_COLOUR, 172, NO_COLOUR },
	[STYLE_HOT] = { COLOR_RED, NO_COLOUR, 202, NO_COLOUR, A_BOLD, A_BOLD },
	[STYLE_PYTHON] = { COLOR_BLUE, NO_COLOUR, 33, NO_COLOUR },
	[STYLE_JIT] = { COLOR_GREEN, NO_COLOUR, 35, NO_COLOUR },
	[STYLE_KERNEL] = { COLOR_MAGENTA, NO_COLOUR, 134, NO_COLOUR },
};

/* curses has one screen, and so do we. */
static SCREEN *screen;
static bool in_colour, in_unicode;

static void define_colours(void)
{
	const char *refusal = getenv("NO_COLOR");
	in_colour = !(refusal && *refusal) && has_colors() && start_color() == OK &&
		    use_default_colors() == OK;
	for (short style = 1; in_colour && style < STYLE_COUNT; style++) {
		const struct look *look = &looks[style];
		if (COLORS >= 256)
			init_pair(style, look->rich_ink, look->rich_paper);
		else
			init_pair(style, look->ink, look->paper);
	}
}

int terminal_open(struct error *error)
{
	setlocale(LC_CTYPE, "");
	in_unicode = text_equal(nl_langinfo(CODESET), "UTF-8");
	screen = newterm(NULL, stdout, stdin);
	/* Servers often lack the entry for a newer terminal, and those all speak xterm. */
	const char *type = getenv("TERM");
	if (!screen && type && *type)
		screen = newterm("xterm-256color", stdout, stdin);
	if (screen && !tigetstr("cup"))
		terminal_close();
	if (!screen)
		return error_set(
			error, -ENOTTY,
			"cannot draw on a terminal of type '%s'. Set TERM, to xterm for one.",
			type ?: "");
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	define_colours();
	return 0;
}

void terminal_close(void)
{
	endwin();
	delscreen(screen);
	screen = NULL;
}

int terminal_read_key(int timeout_ms)
{
	static const struct {
		int code, press;
	} keys[] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ '\b', PRESS_BACKSPACE },    { KEY_BACKSPACE, PRESS_BACKSPACE },
		{ '\x7f', PRESS_BACKSPACE },  { KEY_ENTER, '\n' },
		{ KEY_BTAB, '\t' },
	};
	timeout(timeout_ms);
	int code = getch();
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (code == keys[i].code)
			return keys[i].press;
	if (code == ERR && poll(&(struct pollfd){ .fd = STDIN_FILENO }, 1, 0) > 0)
		return PRESS_GONE;
	return code == ERR || code >= KEY_MIN ? PRESS_NONE : code;
}

int terminal_rows(void)
{
	return LINES;
}

int terminal_columns(void)
{
	return COLS;
}

bool terminal_has_unicode(void)
{
	return in_unicode;
}

void terminal_begin(void)
{
	/* ncurses loses a change of size that comes while it handles the one before. */
	struct winsize size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col)) {
		resizeterm(size.ws_row, size.ws_col);
		clearok(curscr, true);
	}
	erase();
}

void terminal_show(void)
{
	refresh();
}

static void use_style(enum style style)
{
	attrset(in_colour ? COLOR_PAIR(style) | looks[style].attributes
			  : looks[style].without_colour);
}

struct pen pen_for_row(int row, enum style ground)
{
	struct pen pen = { .row = row,
			   .end = row >= 0 && row < LINES ? COLS : 0,
			   .ground = ground };
	if (ground != STYLE_PLAIN)
		pen_put_field(&pen, ground, "", COLS);
	pen.column = 0;
	return pen;
}

/* Takes a character off `text`, and gives its columns. What cannot be shown becomes `?`. */
static int take_character(const char **text, wchar_t *wide)
{
	uint32_t character = '?';
	*text += text_decode(*text, strnlen(*text, 4), &character) ?: 1;
	*wide = (wchar_t)character;
	if ((character > '~' && !in_unicode) || wcwidth(*wide) < 0)
		*wide = '?';
	return wcwidth(*wide);
}

int text_columns(const char *text)
{
	int columns = 0;
	for (wchar_t wide; *text;)
		columns += take_character(&text, &wide);
	return columns;
}

static void put_text(struct pen *pen, enum style style, const char *text, int end)
{
	use_style(pen->ground ?: style);
	move(pen->row, pen->column);
	for (wchar_t wide; *text;) {
		int columns = take_character(&text, &wide);
		if (pen->column + columns > (end < pen->end ? end : pen->end))
			break;
		addnwstr(&wide, 1);
		pen->column += columns;
	}
}

void pen_put(struct pen *pen, enum style style, const char *format, ...)
{
	char text[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	put_text(pen, style, text, pen->end);
}

void pen_put_field(struct pen *pen, enum style style, const char *text, int columns)
{
	int end = pen->column + columns < pen->end ? pen->column + columns : pen->end;
	bool fits = text_columns(text) <= end - pen->column;
	put_text(pen, style, text, fits ? end : end - 1);
	if (!fits)
		put_text(pen, style, in_unicode ? "…" : "~", end);
	while (pen->column < end)
		put_text(pen, style, " ", end);
}
