#include <math.h>

#include "view/annotate.h"
#include "view/json_text.h"

static json_t *weights_json(const struct measure *measure, json_t *object, int64_t self,
			    int64_t total)
{
	json_object_set_new(object, "self", json_value(measure, self));
	json_object_set_new(object, "total", json_value(measure, total));
	if (measure->ns > 0) {
		json_object_set_new(object, "self_ns",
				    json_amount(round((double)self * measure->ns)));
		json_object_set_new(object, "total_ns",
				    json_amount(round((double)total * measure->ns)));
	}
	return object;
}

static json_t *row_json(const struct report *report, const struct function_row *row)
{
	return weights_json(&report->measure, json_pack("{s:s}", "name", row->name), row->self,
			    row->total);
}

static json_t *functions_json(const struct report *report, const struct function_rows *rows)
{
	json_t *array = json_array();
	for (size_t i = 0; i < rows->count && i < report->options->limit; i++) {
		json_t *row = row_json(report, &rows->items[i]);
		json_object_set_new(row, "kind", json_string(name_kind_text(rows->items[i].kind)));
		json_array_append_new(array, row);
	}
	return array;
}

static json_t *groups_json(const struct report *report)
{
	const struct group_table *groups = &report->groups;
	json_t *array = json_array();
	for (size_t i = 0; i < groups->rows.count && i < report->options->limit; i++) {
		json_t *row = row_json(report, &groups->rows.items[i]);
		const char *hottest = groups->hottest[groups->rows.items[i].id].name;
		json_object_set_new(row, "hottest", hottest ? json_string(hottest) : json_null());
		json_array_append_new(array, row);
	}
	return array;
}

static json_t *calls_json(const struct report *report, const struct function_rows *functions,
			  bool callers)
{
	json_t *array = json_array();
	for (size_t i = 0; i < functions->count && i < report->options->limit; i++) {
		AUTO(function_rows) above = {};
		AUTO(function_rows) below = {};
		function_table_neighbours(&report->functions, functions->items[i].id, &above,
					  &below);
		json_t *row = row_json(report, &functions->items[i]);
		json_object_set_new(row, callers ? "callers" : "callees",
				    functions_json(report, callers ? &above : &below));
		json_array_append_new(array, row);
	}
	return array;
}

static json_t *lines_json(const struct report *report, const struct function_lines *function,
			  const struct source_file *file)
{
	json_t *array = json_array();
	vector_for_each (weight, &function->lines) {
		bool known = weight->line && weight->line <= file->lines.count;
		json_t *line = json_pack("{s:I, s:s?}", "line", (json_int_t)weight->line, "source",
					 known ? source_file_line(file, weight->line) : NULL);
		json_array_append_new(
			array, weights_json(&report->measure, line, weight->self, weight->total));
	}
	return array;
}

static json_t *annotations_json(const struct report *report)
{
	const struct profile *profile = report->profile;
	AUTO(annotated_source) source = {};
	json_t *array = json_array();
	for (size_t i = 0; i < report->lines.functions.count && i < report->options->limit; i++) {
		const struct function_lines *lines = &report->lines.functions.items[i];
		const struct profile_function *function =
			&profile->functions.items[lines->function];
		annotated_source_load(&source, report, lines);
		json_t *row = json_pack(
			"{s:s, s:s, s:b}", "name", profile_string(profile, function->name), "file",
			profile_string(profile, function->file), "source_changed", source.changed);
		weights_json(&report->measure, row, lines->self, lines->total);
		json_object_set_new(row, "lines", lines_json(report, lines, &source.file));
		json_array_append_new(array, row);
	}
	return array;
}

void report_print_json(const struct report *report, FILE *out)
{
	json_t *root = json_summary(report->profile, &report->measure);
	json_object_set_new(root, "functions", functions_json(report, &report->functions.rows));
	if (report->options->group_by)
		json_object_set_new(root, "groups", groups_json(report));
	if (report->called.count)
		json_object_set_new(root, "callers", calls_json(report, &report->called, true));
	if (report->calling.count)
		json_object_set_new(root, "callees", calls_json(report, &report->calling, false));
	if (report->lines.functions.count)
		json_object_set_new(root, "annotations", annotations_json(report));
	if (report->options->spans)
		span_table_add_json(&report->spans, root, report->options->limit);
	if (report->options->resources)
		resource_table_add_json(&report->resources, root, report->options->limit);
	json_print(root, out);
}
