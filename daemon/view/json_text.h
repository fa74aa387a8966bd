/* What the JSON forms of `report` and `diff` share. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "view/measure.h"

/* An integer wherever the amount is whole. */
json_t *json_amount(double amount);
json_t *json_count(uint64_t count);
/* A stored value in its unit, exactly. */
json_t *json_value(const struct measure *measure, int64_t value);

/* An object with the profile's unit, total, times and losses. */
json_t *json_summary(const struct profile *profile, const struct measure *measure);

/* Prints the document with a final newline, and frees it. */
void json_print(json_t *document, FILE *out);
