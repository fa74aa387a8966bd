#include "net/serve_routes.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "net/serve_metrics.h"
#include "net/serve_origin.h"
#include "net/serve_page.h"
#include "net/serve_question.h"
#include "view/diff_collapsed.h"
#include "view/formats.h"

/* As in Go's net/http/pprof. */
#define DEFAULT_SCRAPE_SECONDS 30

static int write_profile(const struct question *question, const struct findings *findings,
			 const struct format *format, FILE *out)
{
	if (question->side_count == 1)
		return format->write(findings->sides[0].profile, &question->spelling,
				     &question->flamegraph, out);
	if (text_equal(format->name, "svg"))
		return flamegraph_write_comparison(&findings->comparison, &question->spelling,
						   &question->flamegraph, out);
	return diff_collapsed_write(&findings->comparison, &question->spelling, out);
}

static int send_file(const struct exchange *exchange, const struct question *question,
		     const struct findings *findings, const struct format *format,
		     struct error *error)
{
	struct answer_head *head = exchange->head;
	AUTO(buffer) warnings = {};
	findings_list_warnings(findings, ". ", &warnings);
	snprintf(head->warnings, sizeof(head->warnings), "%s", buffer_text(&warnings));
	text_make_printable(head->warnings, false);
	head->type = TYPE_BYTES;
	head->extension = format->extensions[0];

	int r = write_profile(question, findings, format, exchange->body);
	return r < 0 ? error_set(error, -EIO, "cannot write %s: %s", format->name, strerror(-r))
		     : 0;
}

static int answer_profile(const struct exchange *exchange, struct error *error)
{
	AUTO(question) question = { .format = "pprof" };
	int r = question_parse(&question, exchange->parameters,
			       TAKES_RANGE | TAKES_VIEW | TAKES_FORMAT, error);
	if (r < 0)
		return r;
	const struct format *format = format_named(question.format);
	if (!format) {
		AUTO(buffer) known = {};
		formats_describe(&known);
		return error_set(error, -EINVAL, "unknown format '%.100s'; the formats are %s",
				 question.format, buffer_text(&known));
	}
	if (question.side_count > 1 && !text_equal(format->name, "svg") &&
	    !text_equal(format->name, "folded"))
		return error_set(error, -EINVAL,
				 "%s holds one profile; a difference needs format=svg or folded",
				 format->name);

	AUTO(findings) findings = {};
	return question_ask(&question, exchange->site->origin, &findings, error)
		       ?: send_file(exchange, &question, &findings, format, error);
}

static int answer_scrape(const struct exchange *exchange, struct error *error)
{
	AUTO(question) question = { .duration_ns = DEFAULT_SCRAPE_SECONDS * NS_PER_SECOND };
	int r = question_parse(&question, exchange->parameters, TAKES_SECONDS, error);
	if (r < 0)
		return r;
	if (question.duration_ns > LONGEST_SCRAPE_SECONDS * NS_PER_SECOND)
		return error_set(error, -EINVAL,
				 "seconds is at most %d: ask /profile?since=WHEN for a longer time",
				 LONGEST_SCRAPE_SECONDS);

	AUTO(findings) findings = {};
	return origin_sample(exchange->site->origin, &question.selection, question.duration_ns,
			     findings.sides, error)
		       ?: send_file(exchange, &question, &findings, format_named("pprof"), error);
}

/* Anybody may ask, so a failure names no path. */
static int answer_health(const struct exchange *exchange, struct error *error)
{
	const struct origin *origin = exchange->site->origin;
	struct time_range span;
	struct error reason;
	if (origin_span(origin, &span, &reason) < 0)
		return error_set(error, -ECONNREFUSED, "%s",
				 origin->input ? "the history cannot be read"
					       : "the daemon does not answer");
	exchange->head->type = TYPE_TEXT;
	fputs("ok\n", exchange->body);
	return 0;
}

static const struct route routes[] = {
	{ "/debug/pprof/profile", LANE_SCRAPE, answer_scrape },
	{ "/profile", LANE_QUERY, answer_profile },
	{ "/metrics", LANE_METRICS, answer_metrics },
	{ "/healthz", LANE_HEALTH, answer_health, .open = true },
	{ "/page/origin", LANE_METRICS, answer_page_origin },
	{ "/page/timeline", LANE_QUERY, answer_page_timeline },
	{ "/page/view", LANE_QUERY, answer_page_view },
};

const struct route *route_at(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (text_equal(routes[i].path, path))
			return &routes[i];
	return NULL;
}
