#include "binary/elf_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "binary/machine.h"

/* Linked files have dozens. libelf allocates for each one as soon as it opens a file. */
#define SECTION_LIMIT 20000

void build_id_format(struct cursor bytes, char text[BUILD_ID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";

	if (2 * bytes.left >= BUILD_ID_TEXT_SIZE)
		cursor_fail(&bytes);
	while (bytes.left) {
		uint8_t byte = cursor_u8(&bytes);
		*text++ = digits[byte >> 4];
		*text++ = digits[byte & 15];
	}
	*text = '\0';
}

static void find_build_id(struct elf_file *file, struct extent extent, uint64_t alignment)
{
	AUTO(window) window = { .extent = &extent };
	struct cursor notes = window_at(&window, 0, 64 << 10);
	size_t size = notes.left;
	size_t mask = alignment == 8 ? 7 : 3;
	Elf64_Nhdr note;

	while (!file->build_id[0] && cursor_copy(&notes, &note, sizeof(note))) {
		const char *owner = cursor_take(&notes, note.n_namesz);
		cursor_take(&notes, (notes.left - size) & mask);
		struct cursor value = cursor_split(&notes, note.n_descsz);
		if (!notes.failed && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    memcmp(owner, "GNU", 4) == 0)
			build_id_format(value, file->build_id);
		cursor_take(&notes, (notes.left - size) & mask);
	}
}

/* The section first: a debug file's segments may describe bytes that it no longer has. */
static void read_build_id(struct elf_file *file)
{
	find_build_id(file, elf_file_contents(file, elf_file_section(file, ".note.gnu.build-id")),
		      4);
	for (size_t i = 0; i < file->segment_count && !file->build_id[0]; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type == PT_NOTE)
			find_build_id(
				file,
				extent_of(&file->source, segment->p_offset, segment->p_filesz, 0),
				segment->p_align);
	}
}

static bool is_for_this_machine(struct byte_source *source)
{
	struct extent whole = extent_of(source, 0, source->size, 0);
	Elf64_Ehdr header;

	return extent_read(&whole, 0, &header, sizeof(header)) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB &&
	       header.e_machine == machine_facts.elf_number && header.e_phnum != PN_XNUM &&
	       header.e_shnum <= SECTION_LIMIT && (header.e_shnum || !header.e_shoff) &&
	       (!source->bytes || (header.e_phoff | header.e_shoff) % 8 == 0);
}

static int read_headers(struct elf_file *file)
{
	if (!is_for_this_machine(&file->source))
		return file->source.failed ? -EIO : -ENOEXEC;

	elf_version(EV_CURRENT);
	file->elf = file->image ? elf_memory(file->image, file->source.size)
				: elf_begin(file->source.fd, ELF_C_READ, NULL);
	file->header = elf64_getehdr(file->elf);
	if (!file->header)
		return -ENOEXEC;

	file->segments = elf64_getphdr(file->elf);
	if (!file->segments || elf_getphdrnum(file->elf, &file->segment_count) != 0)
		file->segment_count = 0;
	read_build_id(file);
	return 0;
}

int elf_file_open(int fd, struct elf_file **out)
{
	AUTO_PTR(elf_file) file = NEW(struct elf_file);
	struct stat status;

	file->source.fd = fd;
	if (fstat(fd, &status) < 0)
		return -errno;
	file->source.size = (uint64_t)status.st_size;
	file->modified = status.st_mtim;

	int r = read_headers(file);
	if (r < 0)
		return r;
	*out = TAKE(file);
	return 0;
}

int elf_file_open_image(void *image, size_t size, struct elf_file **out)
{
	AUTO_PTR(elf_file) file = NEW(struct elf_file);

	file->image = image;
	file->source = (struct byte_source){ .fd = -1, .bytes = image, .size = size };
	int r = read_headers(file);
	if (r < 0)
		return r;
	*out = TAKE(file);
	return 0;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	cleanup_fd(&file->source.fd);
	free(file->image);
	free(file);
}

bool elf_file_intact(struct elf_file *file)
{
	struct stat status;

	if (!file->image &&
	    (fstat(file->source.fd, &status) < 0 || (uint64_t)status.st_size != file->source.size ||
	     status.st_mtim.tv_sec != file->modified.tv_sec ||
	     status.st_mtim.tv_nsec != file->modified.tv_nsec))
		file->source.failed = true;
	return !file->source.failed;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

static const Elf64_Phdr *segment_holding(const struct elf_file *file, uint64_t address,
					 uint32_t flags)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];
		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

const Elf64_Phdr *elf_file_code_segment(const struct elf_file *file, uint64_t address)
{
	return segment_holding(file, address, PF_X);
}

struct extent elf_file_at(struct elf_file *file, uint64_t address)
{
	const Elf64_Phdr *segment = segment_holding(file, address, 0);
	if (!segment)
		return (struct extent){};
	struct extent whole =
		extent_of(&file->source, segment->p_offset, segment->p_filesz, segment->p_vaddr);
	return extent_slice(&whole, address - segment->p_vaddr, UINT64_MAX);
}

const Elf64_Shdr *elf_file_section_by_index(const struct elf_file *file, size_t index)
{
	const Elf64_Shdr *section = elf64_getshdr(elf_getscn(file->elf, index));
	return section && section->sh_type != SHT_NOBITS && section->sh_size ? section : NULL;
}

const char *elf_file_section_name(const struct elf_file *file, const Elf64_Shdr *section)
{
	const char *name = elf_strptr(file->elf, file->header->e_shstrndx, section->sh_name);
	return name ? name : "";
}

const Elf64_Shdr *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 1; i < file->header->e_shnum; i++) {
		const Elf64_Shdr *section = elf_file_section_by_index(file, i);
		if (section && text_equal(elf_file_section_name(file, section), name))
			return section;
	}
	return NULL;
}

const Elf64_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 1; i < file->header->e_shnum; i++) {
		const Elf64_Shdr *section = elf_file_section_by_index(file, i);
		if (section && section->sh_type == type)
			return section;
	}
	return NULL;
}

const Elf64_Shdr *elf_file_code_section(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 1; i < file->header->e_shnum; i++) {
		const Elf64_Shdr *section = elf_file_section_by_index(file, i);
		if (section && (section->sh_flags & SHF_EXECINSTR) && address >= section->sh_addr &&
		    address - section->sh_addr < section->sh_size)
			return section;
	}
	return NULL;
}

struct extent elf_file_contents(struct elf_file *file, const Elf64_Shdr *section)
{
	if (!section)
		return (struct extent){};
	return extent_of(&file->source, section->sh_offset, section->sh_size, section->sh_addr);
}
