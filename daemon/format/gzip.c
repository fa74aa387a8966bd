#include "format/gzip.h"

#include <errno.h>
#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/atomic_file.h"
#include "format/limits.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
/* The daemon compresses every interval, and higher levels gain little on profiles. */
#define COMPRESSION_LEVEL 2
#define GUNZIP_FIRST "If you trust it, use `zcat FILE | flamed report -`"
#define CHUNK ((size_t)1 << 20)

/* With these, zlib's initialisers cannot fail. */
static void *allocate(void *opaque, unsigned count, unsigned size)
{
	return xrealloc(NULL, count, size);
}

static void deallocate(void *opaque, void *memory)
{
	free(memory);
}

bool is_gzip(const struct source *source)
{
	return source_starts_with(source, "\x1f\x8b", 2);
}

struct gunzip {
	z_stream zlib;
	struct source *compressed;
	uint64_t bytes_in, bytes_out;
	bool between_members;
};

static int inflate_window(struct gunzip *gunzip, struct error *error)
{
	struct source *in = gunzip->compressed;
	if (!in->left)
		return error_set(error, -EBADMSG, "it is cut off: its gzip stream ends early");
	size_t offered = in->left < CHUNK ? in->left : CHUNK;
	gunzip->zlib.next_in = (const Bytef *)in->next;
	gunzip->zlib.avail_in = offered;
	int status = inflate(&gunzip->zlib, Z_NO_FLUSH);
	source_skip(in, offered - gunzip->zlib.avail_in);
	gunzip->bytes_in += offered - gunzip->zlib.avail_in;

	gunzip->between_members = status == Z_STREAM_END;
	if (gunzip->between_members)
		inflateReset(&gunzip->zlib);
	else if (status != Z_OK)
		return error_set(error, -EBADMSG, "its gzip stream is damaged (%s)",
				 gunzip->zlib.msg ? gunzip->zlib.msg : zError(status));
	return 0;
}

static int check_size(const struct gunzip *gunzip, struct error *error)
{
	if (gunzip->bytes_out > LIMIT_GUNZIPPED_BYTES)
		return error_set(error, -EFBIG,
				 "it decompresses to more than the limit of %" PRIu64
				 " MiB. " GUNZIP_FIRST,
				 LIMIT_GUNZIPPED_BYTES / MIB);
	if (gunzip->bytes_out > LIMIT_ANY_RATIO_BYTES &&
	    gunzip->bytes_out / LIMIT_GZIP_RATIO > gunzip->bytes_in)
		return error_set(error, -EFBIG,
				 "it decompresses to over %" PRIu64
				 " MiB and more than the limit of %d times its size. " GUNZIP_FIRST,
				 LIMIT_ANY_RATIO_BYTES / MIB, LIMIT_GZIP_RATIO);
	return 0;
}

static ssize_t pull_gunzipped(void *state, char *to, size_t room, struct error *error)
{
	struct gunzip *gunzip = state;
	struct source *in = gunzip->compressed;
	gunzip->zlib.next_out = (Bytef *)to;
	gunzip->zlib.avail_out = room;

	while (gunzip->zlib.avail_out == room) {
		int r = source_fill(in, 1, error);
		if (r < 0)
			return r;
		if (gunzip->between_members && !in->left)
			return 0;
		/* Block devices and tar pad a file with zeros. */
		if (gunzip->between_members && !*in->next)
			source_skip(in, 1);
		else
			r = inflate_window(gunzip, error);
		if (r < 0)
			return r;
	}
	size_t size = room - gunzip->zlib.avail_out;
	gunzip->bytes_out += size;
	return check_size(gunzip, error) ?: (ssize_t)size;
}

static void close_gunzip(void *state)
{
	struct gunzip *gunzip = state;
	inflateEnd(&gunzip->zlib);
	free(gunzip);
}

struct source source_gunzip(struct source *compressed)
{
	struct gunzip *gunzip = NEW(struct gunzip);
	gunzip->compressed = compressed;
	gunzip->zlib = (z_stream){ .zalloc = allocate, .zfree = deallocate };
	inflateInit2(&gunzip->zlib, GZIP_WINDOW_BITS);
	return (struct source){ .pull = pull_gunzipped, .close = close_gunzip, .state = gunzip };
}

struct gzip_writer {
	z_stream zlib;
	FILE *out;
};

struct gzip_writer *gzip_writer_new(FILE *out)
{
	struct gzip_writer *writer = NEW(struct gzip_writer);
	writer->out = out;
	writer->zlib = (z_stream){ .zalloc = allocate, .zfree = deallocate };
	deflateInit2(&writer->zlib, COMPRESSION_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	return writer;
}

void gzip_writer_free(struct gzip_writer *writer)
{
	if (writer)
		deflateEnd(&writer->zlib);
	free(writer);
}

static void compress_pending(struct gzip_writer *writer, int flush)
{
	Bytef compressed[16384];
	do {
		writer->zlib.next_out = compressed;
		writer->zlib.avail_out = sizeof(compressed);
		deflate(&writer->zlib, flush);
		fwrite(compressed, 1, sizeof(compressed) - writer->zlib.avail_out, writer->out);
	} while (!writer->zlib.avail_out);
	writer->zlib.next_out = NULL;
}

void gzip_write(struct gzip_writer *writer, const void *bytes, size_t size)
{
	writer->zlib.next_in = bytes;
	while (size) {
		writer->zlib.avail_in = size < CHUNK ? size : CHUNK;
		size -= writer->zlib.avail_in;
		compress_pending(writer, Z_NO_FLUSH);
	}
}

int gzip_finish(struct gzip_writer *writer)
{
	compress_pending(writer, Z_FINISH);
	return stream_flush(writer->out);
}
