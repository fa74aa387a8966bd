#include "binary/compression.h"

#include <endian.h>
#include <lzma.h>
#include <sys/param.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define PIECE (64u << 10)

static struct packed_section with_elf_header(const struct extent *stored)
{
	Elf64_Chdr header;

	if (!extent_read(stored, 0, &header, sizeof(header)) ||
	    (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != ELFCOMPRESS_ZSTD))
		return (struct packed_section){};
	return (struct packed_section){
		.stored = extent_slice(stored, sizeof(header), UINT64_MAX),
		.packing = header.ch_type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB : PACKING_ZSTD,
		.size = header.ch_size,
	};
}

static struct packed_section with_gnu_header(const struct extent *stored)
{
	struct __attribute__((packed)) {
		char magic[4];
		uint64_t size;
	} header;

	if (!extent_read(stored, 0, &header, sizeof(header)) ||
	    memcmp(header.magic, "ZLIB", 4) != 0)
		return (struct packed_section){};
	return (struct packed_section){
		.stored = extent_slice(stored, sizeof(header), UINT64_MAX),
		.packing = PACKING_ZLIB,
		.size = be64toh(header.size),
	};
}

struct packed_section packed_section_find(struct elf_file *file, const char *name)
{
	AUTO_FREE char *usual_name = xasprintf(".debug_%s", name);
	const Elf64_Shdr *section = elf_file_section(file, usual_name);
	struct extent stored = elf_file_contents(file, section);

	if (section && (section->sh_flags & SHF_COMPRESSED))
		return with_elf_header(&stored);
	if (section)
		return (struct packed_section){ .stored = stored, .size = stored.size };

	AUTO_FREE char *older_name = xasprintf(".zdebug_%s", name);
	stored = elf_file_contents(file, elf_file_section(file, older_name));
	return with_gnu_header(&stored);
}

static bool unpack_zlib(const struct packed_section *section, uint8_t *to)
{
	AUTO(window) window = { .extent = &section->stored };
	z_stream stream = { .avail_out = (uInt)section->size };

	stream.next_out = to;
	if (section->size > UINT32_MAX || inflateInit(&stream) != Z_OK)
		return false;
	int r = Z_OK;
	while (r == Z_OK) {
		struct cursor piece = window_at(&window, stream.total_in, PIECE);
		stream.next_in = piece.next;
		stream.avail_in = (uInt)piece.left;
		r = inflate(&stream, Z_NO_FLUSH);
	}
	inflateEnd(&stream);
	return r == Z_STREAM_END && stream.avail_out == 0;
}

static bool unpack_zstd(const struct packed_section *section, void *to)
{
	AUTO(window) window = { .extent = &section->stored };
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_outBuffer output = { .dst = to, .size = section->size };

	/* Linkers write several frames one after another, so a frame's end is not the end. */
	for (uint64_t at = 0; stream && output.pos < output.size;) {
		struct cursor piece = window_at(&window, at, PIECE);
		ZSTD_inBuffer input = { .src = piece.next, .size = piece.left };
		size_t before = output.pos;
		if (ZSTD_isError(ZSTD_decompressStream(stream, &output, &input)) ||
		    (input.pos == 0 && output.pos == before))
			break;
		at += input.pos;
	}
	ZSTD_freeDStream(stream);
	return output.pos == output.size;
}

bool packed_section_unpack(const struct packed_section *section, uint8_t *to)
{
	if (section->packing == PACKING_ZLIB)
		return unpack_zlib(section, to);
	if (section->packing == PACKING_ZSTD)
		return unpack_zstd(section, to);
	return extent_read(&section->stored, 0, to, section->size);
}

void *xz_unpack(const struct extent *stored, size_t limit, size_t *size)
{
	/* `xz -9` asks for a 64 MiB dictionary, however little it holds. */
	const uint64_t decoder_limit = 80u << 20;
	AUTO(window) window = { .extent = stored };
	AUTO_FREE uint8_t *output = NULL;
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;

	lzma_ret r = lzma_stream_decoder(&stream, decoder_limit, 0);
	while (r == LZMA_OK) {
		if (!stream.avail_out) {
			size_t room = MAX(stream.total_out / 2, PIECE);
			uint8_t *grown = stream.total_out + room <= limit
						 ? realloc(output, stream.total_out + room)
						 : NULL;
			if (!grown)
				return NULL;
			output = grown;
			stream.next_out = output + stream.total_out;
			stream.avail_out = room;
		}
		struct cursor piece = window_at(&window, stream.total_in, PIECE);
		stream.next_in = piece.next;
		stream.avail_in = piece.left;
		r = lzma_code(&stream, LZMA_RUN);
	}
	*size = stream.total_out;
	return r == LZMA_STREAM_END ? TAKE(output) : NULL;
}
