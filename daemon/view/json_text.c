#include "view/json_text.h"

#include <math.h>

#include "view/summary.h"

json_t *json_amount(double amount)
{
	if (!isfinite(amount))
		return json_null();
	return amount == round(amount) && fabs(amount) < 0x1p63 ? json_integer((json_int_t)amount)
								: json_real(amount);
}

json_t *json_count(uint64_t count)
{
	return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *json_value(const struct measure *measure, int64_t value)
{
	return measure->scale == 1 ? json_integer(value)
				   : json_amount((double)value / round(1 / measure->scale));
}

static void set_if_known(json_t *object, const char *key, int64_t value)
{
	if (value)
		json_object_set_new(object, key, json_integer(value));
}

json_t *json_summary(const struct profile *profile, const struct measure *measure)
{
	struct summary summary = summary_of(profile, measure);
	json_t *object =
		json_pack("{s:s, s:o, s:I, s:I}", "unit", measure->unit, "total",
			  json_value(measure, profile_total(profile, measure->value)), "lost",
			  (json_int_t)summary.lost, "truncated", (json_int_t)summary.truncated);
	set_if_known(object, "samples", llround(summary.total * measure->samples));
	set_if_known(object, "total_ns", llround(summary.total * measure->ns));
	set_if_known(object, "start_ns", profile->start_ns);
	set_if_known(object, "end_ns", profile->end_ns);
	set_if_known(object, "covered_ns", (int64_t)profile->covered_ns);
	return object;
}

void json_print(json_t *document, FILE *out)
{
	json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	putc('\n', out);
	json_decref(document);
}
