/* flamed top: a live view of the daemon's samples. */
#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/select_options.h"
#include "service/client.h"
#include "view/top_screen.h"
#include "view/top_terminal.h"

#define REFRESH_NS NS_PER_SECOND
/* Keys wait while we ask, so a daemon that has stalled must not hold us for long. */
#define PATIENCE_SECONDS 5
#define USUAL_SPAN 2

/* How many seconds the view can sum. */
static const int spans[] = { 2, 5, 10, 30, 60 };

extern const struct command command_top;

struct top {
	struct selection selection;
	const char *socket;
	uint64_t last_slot;
	uint64_t due_ns; /* of the next refresh, on the monotonic clock */
	size_t span;
	struct error trouble;
	struct top_window window;
	struct top_state state;
	struct top_screen screen;
};

static void top_release(struct top *top)
{
	selection_release(&top->selection);
	top_window_release(&top->window);
	top_state_release(&top->state);
}

static volatile sig_atomic_t quitting;

static void on_signal(int number)
{
	if (number != SIGALRM)
		quitting = true;
}

/* Without SA_RESTART, so that they end a wait for the daemon. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGALRM };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
}

static void start_over(struct top *top)
{
	top->last_slot = 0;
	top->due_ns = 0;
}

static int refresh(struct top *top)
{
	top->window.length_ns = spans[top->span] * NS_PER_SECOND;
	struct snapshot_request request = { .query = { .after_slot = top->last_slot,
						       .selection = &top->selection } };
	if (!top->last_slot)
		request.query.range.since_ns = clock_unix_ns() - (int64_t)top->window.length_ns;

	AUTO(history_answer) answer = {};
	alarm(PATIENCE_SECONDS);
	int r = client_snapshot(top->socket, &request, &answer, &top->trouble);
	bool timed_out = alarm(0) == 0;
	if (r == -EINTR && timed_out)
		r = error_set(&top->trouble, -ETIMEDOUT, "the daemon did not answer in %d s",
			      PATIENCE_SECONDS);
	/* The daemon that answers next may be another, which numbers its slots afresh. */
	if (r < 0 && r != -EINTR)
		start_over(top);
	top->due_ns = clock_monotonic_ns() + REFRESH_NS;
	if (r != -EINTR)
		top->screen.trouble = r < 0 ? top->trouble.text : NULL;
	if (r < 0)
		return r;

	if (!top->last_slot)
		top_window_release(&top->window);
	top->last_slot = answer.last_slot;
	top_window_add(&top->window, TAKE(answer.profile));
	top_state_show(&top->state, top_window_sum(&top->window));
	return 0;
}

static void type_search(struct top *top, int key)
{
	struct buffer *search = &top->state.search;
	if (key == '\n' || key == PRESS_ESCAPE)
		top->screen.typing = false;
	if (key == PRESS_ESCAPE)
		search->count = 0;
	else if (key >= ' ')
		vector_push(search, (char)key);
	/* The bytes after the first of a character are 10xxxxxx. */
	while (key == PRESS_BACKSPACE && search->count)
		if ((search->items[--search->count] & 0xc0) != 0x80)
			break;
	top_state_update(&top->state);
}

static int rows_moved_by(const struct top *top, int key)
{
	int page = top->screen.heights[top->state.active];
	switch (key) {
	case PRESS_UP:
		return -1;
	case PRESS_DOWN:
		return 1;
	case PRESS_PAGE_UP:
		return -page;
	case PRESS_PAGE_DOWN:
		return page;
	case PRESS_HOME:
		return -INT_MAX;
	case PRESS_END:
		return INT_MAX;
	default:
		return 0;
	}
}

static void change_span(struct top *top, size_t span)
{
	if (span >= ARRAY_SIZE(spans))
		return;
	top->span = span;
	top->screen.paused = false;
	start_over(top);
}

static void obey(struct top *top, int key)
{
	struct top_state *state = &top->state;
	switch (key) {
	case 'q':
		quitting = true;
		break;
	case 'j':
	case 'k':
		top_state_move(state, key == 'j' ? 1 : -1);
		break;
	case '\n':
	case PRESS_RIGHT:
		top_state_enter(state);
		break;
	case PRESS_ESCAPE:
	case PRESS_LEFT:
	case PRESS_BACKSPACE:
		top_state_leave(state);
		break;
	case '\t':
		state->active = state->active == PANE_UPPER ? PANE_LOWER : PANE_UPPER;
		state->search.count = 0;
		top_state_update(state);
		break;
	case '/':
		top->screen.typing = true;
		break;
	case 's':
		state->order = state->order == ORDER_BY_SELF ? ORDER_BY_TOTAL : ORDER_BY_SELF;
		top_state_update(state);
		break;
	case 'g':
		top_state_next_grouping(state);
		break;
	case ' ':
		top->screen.paused = !top->screen.paused;
		start_over(top);
		break;
	case '+':
	case '=':
	case '-':
		change_span(top, key == '-' ? top->span - 1 : top->span + 1);
		break;
	default:
		break;
	}
}

static void watch(struct top *top)
{
	while (!quitting) {
		top_screen_draw(&top->screen, &top->state, &top->window);
		int64_t wait_ns = (int64_t)(top->due_ns - clock_monotonic_ns());
		if (top->screen.paused)
			wait_ns = REFRESH_NS;
		int key = terminal_read_key(wait_ns > 0 ? (int)(wait_ns / NS_PER_MS) + 1 : 0);

		if (key == PRESS_GONE)
			return;
		if (rows_moved_by(top, key))
			top_state_move(&top->state, rows_moved_by(top, key));
		else if (key != PRESS_NONE && top->screen.typing)
			type_search(top, key);
		else
			obey(top, key);
		/* Keys that are waiting come first: one of them may be q. */
		if (key == PRESS_NONE && !quitting && !top->screen.paused &&
		    clock_monotonic_ns() >= top->due_ns)
			refresh(top);
	}
}

static const struct option_spec top_specs[] = {
	{ "socket", 0, "PATH", "the daemon's socket (default: " DEFAULT_SOCKET ")", option_text,
	  offsetof(struct top, socket) },
	{},
};

static int run_top(int argc, char **argv)
{
	AUTO(top) top = { .span = USUAL_SPAN };
	const struct option_group groups[] = {
		{ "Options", top_specs, &top },
		{ "Select", select_option_specs, &top.selection },
		{},
	};
	int status;
	if (!options_parse(&command_top, groups, argc, argv, NULL, &status))
		return status;

	catch_signals();
	if (refresh(&top) < 0) {
		if (!quitting)
			log_error("%s", top.trouble.text);
		return quitting ? EXIT_OK : EXIT_FAILED;
	}
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		log_error("top needs a terminal. For a table, use "
			  "`flamed snapshot --format pprof -o - | flamed report -`.");
		return EXIT_USAGE;
	}
	if (terminal_open(&top.trouble) < 0) {
		log_error("%s", top.trouble.text);
		return EXIT_FAILED;
	}
	watch(&top);
	terminal_close();
	return EXIT_OK;
}

const struct command command_top = {
	.name = "top",
	.summary = "Watch the hottest processes and functions, live",
	.usage = "[SELECT] [--socket PATH]",
	.run = run_top,
};
