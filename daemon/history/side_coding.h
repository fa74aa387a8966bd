/* A slot's side tables, its readings and spans, as bytes: the format in docs/history.md. */
#pragma once

#include "base/cursor.h"
#include "history/label_map.h"

/*
 * Adds those of the storer's profile, or nothing if it has none. Readings are rounded to
 * microseconds and KiB. A tally keeps only the times of all those with its name, labels and kind.
 */
void sides_encode(struct storer *storer, int64_t slot_start_ns, struct buffer *bytes);

/* Adds them to the loader's profile; without a profile, only checks them. False if malformed. */
bool sides_decode(struct cursor bytes, int64_t slot_start_ns, struct loader *loader);
void sides_decode_readings(struct cursor bytes, int64_t slot_start_ns, struct loader *loader);
