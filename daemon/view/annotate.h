/* --annotate: a function's source beside the weight of each line. */
#pragma once

#include "view/report.h"
#include "view/source_file.h"

/* The source of one annotated function after another. Zeroed, it is ready. */
struct annotated_source {
	struct source_file file; /* empty if it could not be read */
	bool changed; /* since the profile was made, as far as can be told */
	struct id_vector warned; /* flags, by the string that names a file */
};
void annotated_source_release(struct annotated_source *source);

/* Reads the function's file. Logs a warning, once for each file, if it is missing or has changed.
 */
void annotated_source_load(struct annotated_source *source, const struct report *report,
			   const struct function_lines *function);

void annotate_print(const struct report *report, const struct printer *printer);
