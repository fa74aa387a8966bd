/* Carrying spans and readings from one profile to another. */
#pragma once

#include "profile/import.h"
#include "profile/merge.h"

/*
 * Adds those that pass the filter. A span goes by its start. A reading that crosses a time bound is
 * cut there. With `drop_times`, spans are only tallied.
 */
void import_side_tables(struct importer *importer, const struct row_filter *filter);

void import_span(struct importer *importer, const struct profile_span *span);
void import_reading(struct importer *importer, const struct profile_reading *reading);
