/* Text inside XML. Whatever XML cannot hold becomes `?`. */
#pragma once

#include <stdio.h>

void markup_write_text(const char *text, FILE *out);

/* A quoted JSON string, for JSON that is an element's text. */
void markup_write_json_string(const char *text, FILE *out);
