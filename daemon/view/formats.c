#include "view/formats.h"

#include <strings.h>

#include "format/collapsed.h"
#include "format/pprof.h"
#include "format/pstats.h"
#include "format/speedscope.h"
#include "format/trace.h"

static int write_folded(const struct profile *profile, const struct spelling *spelling,
			const struct flamegraph_options *flamegraph, FILE *out)
{
	return collapsed_write(profile, spelling, out);
}

static int write_pprof(const struct profile *profile, const struct spelling *spelling,
		       const struct flamegraph_options *flamegraph, FILE *out)
{
	return pprof_write(profile, out);
}

static int write_pstats(const struct profile *profile, const struct spelling *spelling,
			const struct flamegraph_options *flamegraph, FILE *out)
{
	return pstats_write(profile, spelling, out);
}

static int write_speedscope(const struct profile *profile, const struct spelling *spelling,
			    const struct flamegraph_options *flamegraph, FILE *out)
{
	return speedscope_write(profile, spelling, flamegraph->title, out);
}

static int write_trace(const struct profile *profile, const struct spelling *spelling,
		       const struct flamegraph_options *flamegraph, FILE *out)
{
	if (!profile->spans.list.count && !profile->readings.count)
		log_warning("the trace is empty: the profile has no spans and no readings of "
			    "resources");
	else if (profile->spans.tallies.count)
		log_warning("the trace lacks the spans that were only counted");
	return trace_write(profile, out);
}

static const struct format formats[] = {
	{ "svg", { ".svg" }, .write = flamegraph_write },
	{ "folded", { ".folded", ".collapsed" }, .write = write_folded },
	{ "pprof", { ".pb.gz", ".pprof" }, .binary = true, .lossless = true, .write = write_pprof },
	{ "pstats", { ".pstats", ".stats" }, .binary = true, .write = write_pstats },
	{ "speedscope", { ".speedscope.json" }, .write = write_speedscope },
	{ "trace", { ".trace.json" }, .write = write_trace },
};

const struct format *format_at(size_t index)
{
	return index < ARRAY_SIZE(formats) ? &formats[index] : NULL;
}

const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i].name, name) == 0)
			return &formats[i];
		for (const char *const *extension = formats[i].extensions; *extension; extension++)
			if (strcasecmp(*extension + 1, name) == 0)
				return &formats[i];
	}
	return NULL;
}

const struct format *format_for_path(const char *path)
{
	size_t length = strlen(path);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (const char *const *extension = formats[i].extensions; *extension; extension++)
			if (length >= strlen(*extension) &&
			    strcasecmp(path + length - strlen(*extension), *extension) == 0)
				return &formats[i];
	return NULL;
}

void formats_describe(struct buffer *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		buffer_printf(text, "%s%s (%s", i ? ", " : "", formats[i].name,
			      formats[i].extensions[0]);
		if (formats[i].extensions[1])
			buffer_printf(text, ", %s", formats[i].extensions[1]);
		buffer_add_text(text, ")");
	}
}
