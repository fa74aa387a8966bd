/* UTF-16 text, which PowerShell's `>` writes. */
#pragma once

#include "format/source.h"

enum text_encoding { ENCODING_UTF8, ENCODING_UTF16LE, ENCODING_UTF16BE };

/* By the byte order mark, or by the zeros between ASCII letters. Looks at the window. */
enum text_encoding encoding_of(const struct source *source);

/* The text of `utf16`, which must outlive the result, as UTF-8. */
struct source source_from_utf16(struct source *utf16, enum text_encoding encoding);
