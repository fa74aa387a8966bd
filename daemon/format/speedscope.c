#include "format/speedscope.h"

#include "base/atomic_file.h"
#include "base/text.h"
#include "format/json_string.h"
#include "format/paths.h"

static const char *unit_name(const char *unit)
{
	static const char *const known[] = { "nanoseconds", "microseconds", "milliseconds",
					     "seconds", "bytes" };
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (text_equal(unit, known[i]))
			return known[i];
	return "none";
}

static void write_frames(const struct pool *names, FILE *out)
{
	fputs("\"shared\":{\"frames\":[", out);
	for (size_t i = 0; i < pool_count(names); i++) {
		fputs(i ? ",\n{\"name\":" : "\n{\"name\":", out);
		write_json_string(pool_text(names, i), out);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void write_samples(const struct paths *paths, FILE *out)
{
	fputs("\"samples\":[", out);
	for (size_t i = 0; i < paths->order.count; i++) {
		size_t depth;
		const uint32_t *names = paths_line(paths, paths->order.items[i], &depth);
		fputs(i ? ",\n[" : "\n[", out);
		for (size_t n = 0; n < depth; n++)
			fprintf(out, "%s%u", n ? "," : "", names[n]);
		fputc(']', out);
	}
	fputc(']', out);
}

static void write_weights(const struct paths *paths, unsigned decimals, FILE *out)
{
	AUTO(buffer) text = {};
	int64_t total = 0;
	buffer_add_text(&text, "\"weights\":[");
	for (size_t i = 0; i < paths->order.count; i++) {
		int64_t weight = paths->weights.items[paths->order.items[i]];
		buffer_add_text(&text, i ? "," : "");
		spell_value(weight, decimals, &text);
		total = value_sum(total, weight);
	}
	buffer_add_text(&text, "],\n\"startValue\":0,\"endValue\":");
	spell_value(total, decimals, &text);
	fputs(buffer_text(&text), out);
}

int speedscope_write(const struct profile *profile, const struct spelling *spelling,
		     const char *title, FILE *out)
{
	unsigned value = profile_timed_value(profile);
	const struct profile_value_type *type = &profile->value_types.items[value];
	AUTO(paths) paths = paths_of(profile, value, spelling, NULL);

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"flamed@" FLAMED_VERSION "\",\"activeProfileIndex\":0,\n",
	      out);
	write_frames(&paths.speller.names, out);
	fputs(",\n\"profiles\":[{\"type\":\"sampled\",\"name\":", out);
	write_json_string(title ?: profile_string(profile, type->name), out);
	fprintf(out, ",\"unit\":\"%s\",\n", unit_name(profile_string(profile, type->unit)));
	write_samples(&paths, out);
	fputs(",\n", out);
	write_weights(&paths, type->decimals, out);
	fputs("}]}\n", out);
	return stream_flush(out);
}
