#include "view/top_screen.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "view/frame_label.h"
#include "view/summary.h"
#include "view/top_terminal.h"

#define EIGHTHS 8
/* The banner, the totals, two headings, the line between the panes and the keys. */
#define FIXED_ROWS 6
#define NARROW_COLUMNS 70

static const char *glyph(const char *unicode, const char *ascii)
{
	return terminal_has_unicode() ? unicode : ascii;
}

static void put_separator(struct pen *pen)
{
	pen_put(pen, STYLE_FAINT, " %s ", glyph("·", "|"));
}

static void put_right(struct pen *pen, enum style style, const char *text)
{
	int start = pen->end - text_columns(text) - 1;
	if (start > pen->column) {
		pen->column = start;
		pen_put(pen, style, "%s", text);
	}
}

static void draw_banner(const struct top_screen *screen, const struct top_state *state,
			const struct top_window *window)
{
	const char *host = summary_only_label(state->profile, LABEL_HOST);
	struct pen pen = pen_for_row(0, STYLE_BANNER);
	pen_put(&pen, STYLE_PLAIN, " flamed top");
	if (*host) {
		put_separator(&pen);
		pen_put(&pen, STYLE_PLAIN, "%s", host);
	}
	put_separator(&pen);
	pen_put(&pen, STYLE_PLAIN, "last %d s", (int)(window->length_ns / NS_PER_SECOND));
	if (screen->paused) {
		put_separator(&pen);
		pen_put(&pen, STYLE_PLAIN, "PAUSED");
	}

	time_t seconds = state->profile->end_ns / NS_PER_SECOND;
	struct tm local;
	char clock[16];
	if (seconds && localtime_r(&seconds, &local) &&
	    strftime(clock, sizeof(clock), "%T", &local))
		put_right(&pen, STYLE_PLAIN, clock);
}

static void put_trend(struct pen *pen, const struct top_window *window)
{
	static const char *const levels[EIGHTHS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	int room = pen->end - pen->column - 3;
	if (room <= 0 || !terminal_has_unicode())
		return;
	size_t count = window->trend_count < (size_t)room ? window->trend_count : (size_t)room;
	const double *cpus = window->trend + window->trend_count - count;
	double most = 1;
	for (size_t i = 0; i < count; i++)
		most = fmax(most, cpus[i]);
	pen->column = pen->end - 1 - (int)count;
	for (size_t i = 0; i < count; i++)
		pen_put(pen, STYLE_WARM, "%s",
			levels[lround(fmax(cpus[i], 0) / most * (EIGHTHS - 1))]);
}

static void put_count(struct pen *pen, enum style style, double count, const char *what)
{
	put_separator(pen);
	pen_put(pen, style, "%s %s", format_number(count).text, what);
}

static void draw_totals(const struct top_screen *screen, const struct top_state *state,
			const struct top_window *window, const struct summary *summary)
{
	const struct profile *profile = state->profile;
	struct pen pen = pen_for_row(1, STYLE_PLAIN);
	if (screen->trouble) {
		pen_put(&pen, STYLE_ALARM, " %.*s", (int)strcspn(screen->trouble, "\n"),
			screen->trouble);
		return;
	}
	pen_put(&pen, STYLE_STRONG, " CPU %.0f%%", 100 * top_cpus(profile, state->total));
	put_count(&pen, STYLE_PLAIN, (double)profile_total(profile, VALUE_SAMPLES), "samples");
	pen_put(&pen, STYLE_PLAIN, " in %.1f s", (double)profile->covered_ns / NS_PER_SECOND);
	if (summary->lost)
		put_count(&pen, STYLE_ALARM, (double)summary->lost, "lost");
	if (summary->truncated)
		put_count(&pen, STYLE_WARM, (double)summary->truncated, "truncated");
	put_trend(&pen, window);
}

static int bar_columns(void)
{
	return terminal_columns() < NARROW_COLUMNS ? 0 : terminal_columns() / 8;
}

/* `solid` and the fainter `light` are parts of 1, and both start at the left. */
static void put_bar(struct pen *pen, double solid, double light)
{
	static const char *const parts[EIGHTHS + 1] = {
		"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"
	};
	int columns = bar_columns();
	long eighths = lround(solid * columns * EIGHTHS);
	for (int i = 0; i < columns; i++, eighths -= EIGHTHS) {
		if (eighths > 0)
			pen_put(pen, STYLE_WARM, "%s",
				glyph(parts[eighths < EIGHTHS ? eighths : EIGHTHS], "#"));
		else
			pen_put(pen, STYLE_FAINT, "%s",
				i < lround(light * columns) ? glyph("░", ".") : " ");
	}
	pen_put(pen, STYLE_PLAIN, "%s", columns ? " " : "");
}

static void put_percent(struct pen *pen, double percent, bool by_heat)
{
	enum style heat = percent >= 25 ? STYLE_HOT : STYLE_WARM;
	pen_put(pen, by_heat && percent >= 5 ? heat : STYLE_PLAIN, "%6.1f%% ", percent);
}

static void put_function(struct pen *pen, const struct top_row *row)
{
	static const enum style styles[NAME_KIND_COUNT] = {
		[NAME_PROCESS] = STYLE_FAINT, [NAME_PYTHON] = STYLE_PYTHON, [NAME_JIT] = STYLE_JIT,
		[NAME_KERNEL] = STYLE_KERNEL, [NAME_MARKER] = STYLE_FAINT,
	};
	int room = pen->end - pen->column;
	AUTO(buffer) name = {};
	if (text_columns(row->name) > room)
		frame_label_shorten(row->name, &name);
	pen_put_field(pen, styles[row->kind], name.count ? buffer_text(&name) : row->name, room);
}

static double part_of(int64_t part, int64_t whole)
{
	return percent_of((double)part, (double)whole) / 100;
}

static bool by_process(const struct top_state *state)
{
	return text_equal(top_state_grouping(state)->label, LABEL_PID);
}

static void put_group_heading(struct pen *pen, const struct top_state *state)
{
	pen_put(pen, STYLE_PLAIN, "%7s %7s %*s%s%s", "CPU", "KERNEL",
		bar_columns() + !!bar_columns(), "", by_process(state) ? "    PID " : "",
		top_state_grouping(state)->heading);
}

static void put_group_row(struct pen *pen, const struct top_state *state, const struct top_row *row)
{
	put_percent(pen, 100 * top_cpus(state->profile, row->total), true);
	put_percent(pen, 100 * top_cpus(state->profile, row->kernel), false);
	put_bar(pen, part_of(row->total, state->total), 0);
	bool in_scope = state->scope_key && text_equal(state->scope_key, row->key);
	enum style style = in_scope ? STYLE_KEY : STYLE_STRONG;
	if (!by_process(state)) {
		pen_put_field(pen, style, row->name, pen->end - pen->column);
		return;
	}
	pen_put(pen, STYLE_FAINT, "%7s ", row->pid);
	pen_put_field(pen, style, row->name, LONGEST_COMM + 2);
	pen_put_field(pen, STYLE_FAINT, row->detail, pen->end - pen->column);
}

static void put_function_heading(struct pen *pen, const struct top_state *state)
{
	bool by_self = state->order == ORDER_BY_SELF;
	const char *mark = glyph("▾", "v");
	pen_put(pen, STYLE_PLAIN, "  %sSELF  %sTOTAL %*sFUNCTION", by_self ? mark : " ",
		by_self ? " " : mark, bar_columns() + !!bar_columns(), "");
}

static void put_function_row(struct pen *pen, const struct top_state *state,
			     const struct top_row *row)
{
	double self = part_of(row->self, state->scope_total);
	double total = part_of(row->total, state->scope_total);
	put_percent(pen, 100 * self, state->order == ORDER_BY_SELF);
	put_percent(pen, 100 * total, state->order == ORDER_BY_TOTAL);
	put_bar(pen, self, total);
	put_function(pen, row);
}

static void put_caller_heading(struct pen *pen, const struct top_state *state)
{
	pen_put(pen, STYLE_PLAIN, "%7s %7s %*sCALLED FROM", "SHARE", "TOTAL",
		bar_columns() + !!bar_columns(), "");
}

static void put_callee_heading(struct pen *pen, const struct top_state *state)
{
	pen_put(pen, STYLE_PLAIN, "%7s %7s %*sCALLS", "SHARE", "TOTAL",
		bar_columns() + !!bar_columns(), "");
}

static void put_call_row(struct pen *pen, const struct top_state *state, const struct top_row *row)
{
	double share = part_of(row->total, state->chain_total);
	put_percent(pen, 100 * share, true);
	put_percent(pen, 100 * part_of(row->total, state->scope_total), false);
	put_bar(pen, share, 0);
	put_function(pen, row);
}

/* By whether there is a chain, and by the pane. */
static const struct list {
	void (*put_heading)(struct pen *pen, const struct top_state *state);
	void (*put_row)(struct pen *pen, const struct top_state *state, const struct top_row *row);
} lists[2][PANE_COUNT] = {
	{ { put_group_heading, put_group_row }, { put_function_heading, put_function_row } },
	{ { put_caller_heading, put_call_row }, { put_callee_heading, put_call_row } },
};

static void draw_pane(struct top_screen *screen, const struct top_state *state,
		      enum top_pane_place place, int top)
{
	const struct list *list = &lists[state->chain.count > 0][place];
	const struct top_pane *pane = &state->panes[place];
	bool active = state->active == place;
	size_t height = screen->heights[place];
	size_t *first = &screen->first_rows[place];
	if (*first > pane->cursor || pane->rows.count <= height)
		*first = pane->rows.count <= height ? 0 : pane->cursor;
	if (height && pane->cursor >= *first + height)
		*first = pane->cursor + 1 - height;

	struct pen pen = pen_for_row(top, active ? STYLE_HEADING : STYLE_IDLE_HEADING);
	list->put_heading(&pen, state);
	AUTO_FREE char *position = xasprintf("%zu of %zu", pane->cursor + 1, pane->rows.count);
	if (pane->rows.count > height)
		put_right(&pen, STYLE_PLAIN, position);

	for (size_t i = *first; i < pane->rows.count && i < *first + height; i++) {
		pen = pen_for_row(++top, active && i == pane->cursor ? STYLE_CURSOR : STYLE_PLAIN);
		list->put_row(&pen, state, &pane->rows.items[i]);
	}
	if (height && !pane->rows.count) {
		pen = pen_for_row(top + 1, STYLE_PLAIN);
		pen_put(&pen, STYLE_FAINT, "  %s",
			active && state->search.count ? "nothing matches" : "no samples");
	}
}

/* A chain that is too long loses its middle, since the panes are about its ends. */
static void put_chain(struct pen *pen, const struct top_chain *chain)
{
	const char *arrow = glyph(" → ", " > ");
	int needed = 0;
	vector_for_each (name, chain)
		needed += text_columns(*name) + text_columns(arrow);
	bool fits = needed - text_columns(arrow) <= pen->end - pen->column;

	for (size_t i = 0; i < chain->count; i++) {
		bool is_end = i == 0 || i + 1 == chain->count;
		if (!fits && !is_end && i > 1)
			continue;
		AUTO(buffer) name = {};
		if (fits)
			buffer_add_text(&name, chain->items[i]);
		else
			frame_label_shorten(is_end ? chain->items[i] : glyph("…", "..."), &name);
		pen_put(pen, STYLE_FAINT, "%s", i ? arrow : "");
		pen_put(pen, STYLE_STRONG, "%s", buffer_text(&name));
	}
}

static void draw_focus(const struct top_state *state, int row)
{
	struct pen pen = pen_for_row(row, STYLE_PLAIN);
	if (state->chain.count) {
		pen_put(&pen, STYLE_PLAIN, "%8s", "");
		put_percent(&pen, 100 * part_of(state->chain_total, state->scope_total), true);
	}
	if (state->scope_name)
		pen_put(&pen, STYLE_KEY, "%s%s%s", state->chain.count ? "" : " Only ",
			state->scope_name, state->chain.count ? ": " : "");
	put_chain(&pen, &state->chain);
}

static void put_key(struct pen *pen, const char *key, const char *action)
{
	if (pen->column + text_columns(key) + text_columns(action) + 2 > pen->end)
		return;
	pen_put(pen, STYLE_KEY, " %s", key);
	pen_put(pen, STYLE_FAINT, " %s ", action);
}

static void draw_keys(const struct top_screen *screen, const struct top_state *state)
{
	struct pen pen = pen_for_row(terminal_rows() - 1, STYLE_PLAIN);
	if (screen->typing || state->search.count)
		pen_put(&pen, STYLE_STRONG, " /%.*s%s ", (int)state->search.count,
			state->search.items, screen->typing ? "_" : "");
	if (screen->typing) {
		put_key(&pen, "Enter", "keep");
		put_key(&pen, "Esc", "clear");
		return;
	}
	put_key(&pen, "q", "quit");
	put_key(&pen, "Enter", "open");
	if (state->chain.count || state->scope_key || state->search.count)
		put_key(&pen, "Esc", "back");
	put_key(&pen, "Tab", "switch");
	put_key(&pen, "/", "find");
	if (!state->chain.count) {
		put_key(&pen, "s", "sort");
		put_key(&pen, "g", "group");
	}
	put_key(&pen, "Space", screen->paused ? "go on" : "pause");
	put_key(&pen, "+-", "time");
}

void top_screen_draw(struct top_screen *screen, const struct top_state *state,
		     const struct top_window *window)
{
	int room = terminal_rows() > FIXED_ROWS ? terminal_rows() - FIXED_ROWS : 0;
	screen->heights[PANE_UPPER] = state->chain.count ? room / 2 : (room + 1) / 3;
	screen->heights[PANE_LOWER] = room - screen->heights[PANE_UPPER];
	int middle = 3 + screen->heights[PANE_UPPER];
	struct measure measure = measure_of(state->profile, VALUE_SAMPLES);
	struct summary summary = summary_of(state->profile, &measure);

	terminal_begin();
	draw_banner(screen, state, window);
	draw_totals(screen, state, window, &summary);
	draw_pane(screen, state, PANE_UPPER, 2);
	draw_focus(state, middle);
	draw_pane(screen, state, PANE_LOWER, middle + 1);
	if (terminal_rows() >= FIXED_ROWS)
		draw_keys(screen, state);
	terminal_show();
}
