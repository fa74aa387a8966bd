#include "format/foreign.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

#define SAMPLE_BYTES 4096
#define NOT_OURS ", not pprof or collapsed stacks"
#define COLLAPSE_PERF "`perf script | stackcollapse-perf.pl`"

struct signature {
	const char *bytes;
	size_t size;
	const char *description;
};
#define SIGNATURE(bytes, description)                                                              \
	{                                                                                          \
		bytes, sizeof(bytes) - 1, description                                              \
	}

static const struct signature signatures[] = {
	SIGNATURE("PERFILE2", "a perf.data file. Convert it with " COLLAPSE_PERF),
	SIGNATURE("\177ELF",
		  "an ELF file" NOT_OURS ". To profile a program: `flamed record -- PROGRAM`"),
	SIGNATURE("\x28\xb5\x2f\xfd",
		  "compressed with zstd. Use `zstd -dc FILE | flamed report -`"),
	SIGNATURE("\3757zXZ", "compressed with xz. Use `xz -dc FILE | flamed report -`"),
	SIGNATURE("BZh91AY", "compressed with bzip2. Use `bzip2 -dc FILE | flamed report -`"),
	SIGNATURE("\x1f\x8b", "compressed with gzip too many times. Unpack it first"),
	SIGNATURE("PK\3\4", "a zip archive. Unpack it first"),
	SIGNATURE("\x89PNG", "a PNG image" NOT_OURS),
	SIGNATURE("%PDF-", "a PDF document" NOT_OURS),
	SIGNATURE("FLR\0", "a Java Flight Recorder file. Convert it with `jfrconv -o collapsed`"),
	SIGNATURE("\0\0\0\0\0\0\0\0\3\0\0\0",
		  "a gperftools profile. Convert it with `pprof -proto`"),
	SIGNATURE("\xff\xfe\0\0", "UTF-32 text. Convert it with `iconv -f UTF-32 -t UTF-8`"),
	SIGNATURE("\0\0\xfe\xff", "UTF-32 text. Convert it with `iconv -f UTF-32 -t UTF-8`"),
	SIGNATURE("\xff\xfe\x1f\0",
		  "a gzip file that PowerShell's `>` has spoilt. Copy the original as binary"),
};

static bool starts_with(const char *bytes, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static bool contains(const char *bytes, size_t size, const char *part)
{
	return memmem(bytes, size, part, strlen(part)) != NULL;
}

/* A marshalled dictionary whose first key is a tuple of three. Each type's top bit is a flag. */
static bool is_pstats(const char *bytes, size_t size)
{
	return size >= 3 && (bytes[0] & 0x7f) == '{' &&
	       ((bytes[1] & 0x7f) == '(' || (bytes[1] & 0x7f) == ')') && bytes[2] == 3;
}

const char *foreign_by_signature(const char *bytes, size_t size)
{
	const size_t tar_magic_offset = 257;
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (size >= signatures[i].size &&
		    memcmp(bytes, signatures[i].bytes, signatures[i].size) == 0)
			return signatures[i].description;
	if (size > tar_magic_offset && !bytes[tar_magic_offset - 1] &&
	    starts_with(bytes + tar_magic_offset, size - tar_magic_offset, "ustar"))
		return "a tar archive. Unpack it first";
	return is_pstats(bytes, size) ? "a pstats file, which holds no stacks" : NULL;
}

/* A few control bytes may be part of names, and NULs may pad the end. */
static bool is_binary(const char *bytes, size_t size)
{
	const size_t tolerated = 8;
	size_t used = size;
	while (used && !bytes[used - 1])
		used--;
	size_t controls = 0;
	for (size_t i = 0; i < used; i++)
		controls +=
			(uint8_t)bytes[i] < ' ' && (!bytes[i] || !strchr("\t\n\r\33", bytes[i]));
	return !used || controls > tolerated + used / 16;
}

static bool is_json(const char *text, size_t size)
{
	size_t i = 0;
	bool in_object = false;
	for (; i < size && text[i] && strchr("[{ \t\r\n", text[i]); i++)
		in_object |= text[i] == '{';
	return in_object && i < size && text[i] == '"';
}

/* `comm 123 45.6: 1 cycles:` and then frames, each a tab, an address, a name and (a file). */
static bool is_perf_script(const char *text, size_t size)
{
	return contains(text, size, ")\n\t") &&
	       (contains(text, size, ":\n\t") || contains(text, size, ": \n\t"));
}

const char *foreign_by_content(const char *text, size_t size)
{
	size = size < SAMPLE_BYTES ? size : SAMPLE_BYTES;
	if (size && is_binary(text, size))
		return "binary data" NOT_OURS;
	for (; size && *text && strchr("\xef\xbb\xbf \t\r\n", *text); size--)
		text++;

	bool is_markup = starts_with(text, size, "<?xml") || starts_with(text, size, "<!") ||
			 starts_with(text, size, "<svg") || starts_with(text, size, "<html");
	if (is_markup && contains(text, size, "<svg"))
		return "an SVG image. Give the .pb.gz or collapsed file that it was drawn from";
	if (is_markup)
		return "an HTML or XML document" NOT_OURS;
	if (is_json(text, size))
		return "JSON" NOT_OURS;
	if (is_perf_script(text, size))
		return "the output of `perf script`. Collapse it first: " COLLAPSE_PERF;
	if (starts_with(text, size, "heap profile: ") ||
	    starts_with(text, size, "goroutine profile: "))
		return "a Go profile in its text form. Fetch it without `debug=1`";
	if (starts_with(text, size, "version https://git-lfs"))
		return "a Git LFS pointer. Run `git lfs pull`";
	return NULL;
}
