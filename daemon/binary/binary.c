#include <errno.h>
#include <zlib.h>

#include "base/text.h"
#include "binary/compression.h"
#include "binary/parts.h"

static void read_debuglink(struct binary *binary)
{
	struct elf_file *file = binary->file;
	struct extent section = elf_file_contents(file, elf_file_section(file, ".gnu_debuglink"));
	AUTO(window) window = { .extent = &section };
	struct cursor link = window_at(&window, 0, NAME_MAX + 8);
	const char *name = cursor_string(&link);
	size_t size = strlen(name) + 1;

	cursor_take(&link, -size & 3);
	binary->debuglink_crc = cursor_u32(&link);
	if (!link.failed && size <= sizeof(binary->debuglink) && !strchr(name, '/'))
		memcpy(binary->debuglink, name, size);
}

int binary_open(int fd, struct binary **out)
{
	struct elf_file *file;
	int r = elf_file_open(fd, &file);
	if (r < 0)
		return r;

	struct binary *binary = NEW(struct binary);
	binary->file = file;
	read_debuglink(binary);
	dynamic_tables_read(file, &binary->dynamic);
	*out = binary;
	return 0;
}

static void replace_debug_file(struct binary *binary, struct elf_file *debug_file)
{
	cfi_table_free(TAKE(binary->cfi[CFI_DEBUG_FILE]));
	binary->cfi_tried[CFI_DEBUG_FILE] = false;
	gaps_release(&binary->gaps);
	symbols_forget(&binary->symbols, SYMBOLS_DEBUG_FILE);
	binary_drop_lines(binary);
	elf_file_free(TAKE(binary->shared_debug_file));
	elf_file_free(binary->debug_file);
	binary->debug_file = debug_file;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	replace_debug_file(binary, NULL);
	for (enum cfi_source source = 0; source < CFI_SOURCES; source++)
		cfi_table_free(binary->cfi[source]);
	symbols_release(&binary->symbols);
	binary_begin_answer(binary);
	free(binary->strings.items);
	elf_file_free(binary->file);
	free(binary);
}

const char *binary_build_id(const struct binary *binary)
{
	return binary->file->build_id;
}

const char *binary_debuglink(const struct binary *binary)
{
	return binary->debuglink;
}

static bool has_crc(struct elf_file *file, uint32_t expected)
{
	enum { PIECE = 64 << 10 };
	struct extent whole = extent_of(&file->source, 0, UINT64_MAX, 0);
	AUTO(window) window = { .extent = &whole };
	uLong crc = 0;

	for (uint64_t at = 0; at < whole.size; at += PIECE) {
		struct cursor piece = window_at(&window, at, PIECE);
		if (piece.failed)
			return false;
		crc = crc32_z(crc, piece.next, piece.left);
	}
	return crc == expected;
}

static bool belongs_to(struct elf_file *debug_file, const struct binary *binary)
{
	if (debug_file->build_id[0] && binary->file->build_id[0])
		return text_equal(debug_file->build_id, binary->file->build_id);
	return binary->debuglink[0] && has_crc(debug_file, binary->debuglink_crc);
}

int binary_attach_debug_file(struct binary *binary, int fd)
{
	AUTO_PTR(elf_file) debug_file = NULL;

	if (elf_file_open(fd, &debug_file) < 0 || !belongs_to(debug_file, binary))
		return -ESTALE;
	replace_debug_file(binary, TAKE(debug_file));
	return 0;
}

struct elf_file *binary_dwarf_file(const struct binary *binary)
{
	bool has_own = packed_section_find(binary->file, "info").size > 0;
	return has_own || !binary->debug_file ? binary->file : binary->debug_file;
}

static bool read_shared_link(const struct binary *binary, char path[PATH_MAX],
			     char build_id[BUILD_ID_TEXT_SIZE])
{
	struct elf_file *file = binary_dwarf_file(binary);
	struct extent section =
		elf_file_contents(file, elf_file_section(file, ".gnu_debugaltlink"));
	AUTO(window) window = { .extent = &section };
	struct cursor link = window_at(&window, 0, PATH_MAX + BUILD_ID_TEXT_SIZE);

	snprintf(path, PATH_MAX, "%s", cursor_string(&link));
	build_id_format(link, build_id);
	return build_id[0] != '\0';
}

bool binary_shared_debug_id(const struct binary *binary, char build_id[BUILD_ID_TEXT_SIZE])
{
	char path[PATH_MAX];
	return read_shared_link(binary, path, build_id);
}

bool binary_shared_debug_path(const struct binary *binary, char path[PATH_MAX])
{
	char build_id[BUILD_ID_TEXT_SIZE];
	return read_shared_link(binary, path, build_id);
}

int binary_attach_shared_debug_file(struct binary *binary, int fd)
{
	AUTO_PTR(elf_file) file = NULL;
	char wanted[BUILD_ID_TEXT_SIZE];

	if (elf_file_open(fd, &file) < 0 || !binary_shared_debug_id(binary, wanted) ||
	    !text_equal(file->build_id, wanted))
		return -ESTALE;
	binary_drop_lines(binary);
	elf_file_free(binary->shared_debug_file);
	binary->shared_debug_file = TAKE(file);
	return 0;
}

bool binary_drop_stale_debug_file(struct binary *binary)
{
	if (binary->shared_debug_file && !elf_file_intact(binary->shared_debug_file)) {
		binary_drop_lines(binary);
		elf_file_free(TAKE(binary->shared_debug_file));
		return true;
	}
	if (!binary->debug_file || elf_file_intact(binary->debug_file))
		return false;
	replace_debug_file(binary, NULL);
	return true;
}

struct cfi_table *binary_cfi(struct binary *binary, enum cfi_source source)
{
	struct elf_file *file = source == CFI_DEBUG_FILE ? binary->debug_file : binary->file;

	if (file && !binary->cfi_tried[source]) {
		binary->cfi_tried[source] = true;
		binary->cfi[source] = source == CFI_EH_FRAME ? cfi_table_open_eh_frame(file)
							     : cfi_table_open_debug_frame(file);
	}
	return binary->cfi[source];
}

const struct go_table *binary_go_table(struct binary *binary)
{
	if (!binary->go_tried)
		binary->is_go = go_table_open(&binary->go_table, binary->file, &binary->dynamic);
	binary->go_tried = true;
	return binary->is_go ? &binary->go_table : NULL;
}

const char *binary_keep(struct binary *binary, char *text)
{
	vector_push(&binary->strings, text);
	return text;
}

void binary_begin_answer(struct binary *binary)
{
	vector_for_each (text, &binary->strings)
		free(*text);
	binary->strings.count = 0;
}

void binary_drop_pages(struct binary *binary)
{
	dwarf_index_drop_pages(binary->dwarf);
}

void binary_drop_lines(struct binary *binary)
{
	dwarf_index_free(TAKE(binary->dwarf));
	binary->dwarf_tried = false;
}

size_t binary_memory(const struct binary *binary)
{
	const size_t libelf_per_section = 320;
	size_t total = sizeof(*binary) + binary->file->header->e_shnum * libelf_per_section +
		       symbols_memory(&binary->symbols) + binary->gaps.memory +
		       dwarf_index_memory(binary->dwarf);

	for (enum cfi_source source = 0; source < CFI_SOURCES; source++)
		total += cfi_table_memory(binary->cfi[source]);
	return total;
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->file->segment_count; i++) {
		const Elf64_Phdr *segment = &binary->file->segments[i];
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz) {
			*address = segment->p_vaddr + (offset - segment->p_offset);
			return true;
		}
	}
	return false;
}

Elf *binary_elf(const struct binary *binary)
{
	return binary->file->elf;
}

bool binary_find_export(struct binary *binary, const char *name, uint64_t *address, uint64_t *size)
{
	Elf64_Sym symbol;

	if (!dynamic_find_export(&binary->dynamic, name, &symbol))
		return false;
	*address = symbol.st_value;
	if (size)
		*size = symbol.st_size;
	return true;
}

bool binary_read(struct binary *binary, uint64_t address, void *to, size_t size)
{
	struct extent extent = elf_file_at(binary->file, address);
	return extent_read(&extent, 0, to, size);
}
