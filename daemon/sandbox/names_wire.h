/* struct code_names, on its way from a reader to the daemon. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "binary/binary.h"

/* Longer strings are cut. */
#define WIRE_MAX_STRING 2000

void names_encode(struct buffer *out, const struct code_names *names);
/* For code that has at most a name. */
void names_encode_plain(struct buffer *out, uint64_t address, uint64_t start, const char *name);

/* The strings point into the message. False if it is malformed. */
bool names_decode(struct cursor *in, struct code_names *names);
