#include "binary/dwarf_image.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "binary/compression.h"

#define NAME_SIZE 24
#define PREFIX ".debug_"

static const char section_names[][NAME_SIZE] = {
	"",
	".shstrtab",
	PREFIX "info",
	PREFIX "abbrev",
	PREFIX "aranges",
	PREFIX "line",
	PREFIX "line_str",
	PREFIX "str",
	PREFIX "str_offsets",
	PREFIX "addr",
	PREFIX "ranges",
	PREFIX "rnglists",
};

enum { NAMES_SECTION = 1, FIRST_DEBUG_SECTION, SECTIONS = ARRAY_SIZE(section_names) };

struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[SECTIONS];
	char names[SECTIONS][NAME_SIZE];
};

/* Each section has whole pages to itself, and one of zeros after them that ends any string. */
struct area {
	struct packed_section section;
	size_t start, size;
	size_t lead; /* from `start` to the section's first byte */
};

struct dwarf_image {
	uint8_t *bytes;
	size_t size, unpacked;
	struct area areas[SECTIONS];
	Elf *elf;
};

static bool lay_out(struct dwarf_image *image, struct elf_file *file, size_t limit)
{
	size_t page = (size_t)getpagesize();

	image->size = roundup(sizeof(struct headers), page);
	for (size_t i = FIRST_DEBUG_SECTION; i < SECTIONS; i++) {
		struct area *area = &image->areas[i];
		area->section = packed_section_find(file, section_names[i] + strlen(PREFIX));
		if (area->section.packing == PACKING_NONE)
			area->lead = area->section.stored.offset % page;
		else if (area->section.size > limit - image->unpacked)
			return false;
		else
			image->unpacked += area->section.size;
		area->start = image->size;
		area->size = roundup(area->lead + area->section.size, page);
		image->size += area->size + page;
	}
	return image->size >
	       roundup(sizeof(struct headers), page) + (SECTIONS - FIRST_DEBUG_SECTION) * page;
}

static bool fill(const struct dwarf_image *image, const struct area *area, int fd)
{
	uint8_t *start = image->bytes + area->start;

	if (!area->section.size)
		return true;
	if (area->section.packing == PACKING_NONE)
		return mmap(start, area->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd,
			    (off_t)(area->section.stored.offset - area->lead)) != MAP_FAILED;
	return mprotect(start, area->size, PROT_READ | PROT_WRITE) == 0 &&
	       packed_section_unpack(&area->section, start);
}

static void write_headers(const struct dwarf_image *image, const struct elf_file *file)
{
	struct headers *headers = (struct headers *)image->bytes;

	headers->file = *file->header;
	headers->file.e_phoff = headers->file.e_phnum = 0;
	headers->file.e_shoff = offsetof(struct headers, sections);
	headers->file.e_shentsize = sizeof(Elf64_Shdr);
	headers->file.e_shnum = SECTIONS;
	headers->file.e_shstrndx = NAMES_SECTION;
	memcpy(headers->names, section_names, sizeof(section_names));
	headers->sections[NAMES_SECTION] = (Elf64_Shdr){
		.sh_name = NAMES_SECTION * NAME_SIZE,
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct headers, names),
		.sh_size = sizeof(section_names),
	};
	for (uint32_t i = FIRST_DEBUG_SECTION; i < SECTIONS; i++) {
		const struct area *area = &image->areas[i];
		headers->sections[i] = (Elf64_Shdr){
			.sh_name = i * NAME_SIZE,
			.sh_type = area->section.size ? SHT_PROGBITS : SHT_NOBITS,
			.sh_offset = area->start + area->lead,
			.sh_size = area->section.size,
		};
	}
}

static bool map(struct dwarf_image *image, struct elf_file *file)
{
	/* Read-only memory does not count against a limit on data. */
	void *bytes = mmap(NULL, image->size, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (bytes == MAP_FAILED)
		return false;
	image->bytes = bytes;
	if (mprotect(bytes, sizeof(struct headers), PROT_READ | PROT_WRITE) < 0)
		return false;
	write_headers(image, file);
	for (size_t i = FIRST_DEBUG_SECTION; i < SECTIONS; i++)
		if (!fill(image, &image->areas[i], file->source.fd))
			return false;
	image->elf = elf_memory(bytes, image->size);
	return image->elf;
}

struct dwarf_image *dwarf_image_build(struct elf_file *file, size_t limit)
{
	struct dwarf_image *image = NEW(struct dwarf_image);

	if (lay_out(image, file, limit) && map(image, file))
		return image;
	dwarf_image_free(image);
	return NULL;
}

void dwarf_image_free(struct dwarf_image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	if (image->bytes)
		munmap(image->bytes, image->size);
	free(image);
}

Elf *dwarf_image_elf(const struct dwarf_image *image)
{
	return image->elf;
}

size_t dwarf_image_memory(const struct dwarf_image *image)
{
	return image ? image->unpacked : 0;
}

void dwarf_image_drop_pages(const struct dwarf_image *image)
{
	for (size_t i = FIRST_DEBUG_SECTION; image && i < SECTIONS; i++) {
		const struct area *area = &image->areas[i];
		if (area->section.packing == PACKING_NONE && area->size)
			madvise(image->bytes + area->start, area->size, MADV_DONTNEED);
	}
}
