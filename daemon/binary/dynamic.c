#include "binary/dynamic.h"

#include <sys/param.h>

#include "base/text.h"

/* Damaged hash chains may loop or never end. */
#define CHAIN_LIMIT 4096

struct gnu_hash {
	uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
};

static uint32_t word_at(const struct extent *table, uint64_t index)
{
	uint32_t word = 0;
	extent_read(table, index * sizeof(word), &word, sizeof(word));
	return word;
}

/* In words from the table's start. */
static uint64_t gnu_buckets(const struct gnu_hash *header)
{
	return 4 + 2 * (uint64_t)header->bloom_words;
}

static uint32_t gnu_chain_word(const struct extent *table, const struct gnu_hash *header,
			       uint64_t symbol)
{
	return word_at(table,
		       gnu_buckets(header) + header->bucket_count + symbol - header->first_symbol);
}

/* No header holds the count: it is where the last chain ends. */
static uint64_t count_by_gnu_hash(const struct extent *table)
{
	AUTO(window) window = { .extent = table };
	struct gnu_hash header;
	uint64_t last = 0;

	if (!extent_read(table, 0, &header, sizeof(header)))
		return 0;
	struct cursor buckets =
		window_at(&window, 4 * gnu_buckets(&header), 4 * (uint64_t)header.bucket_count);
	while (buckets.left) {
		uint32_t first = cursor_u32(&buckets);
		last = MAX(last, first);
	}
	if (last < header.first_symbol)
		return header.first_symbol;
	for (int step = 0; step < CHAIN_LIMIT && !(gnu_chain_word(table, &header, last) & 1);
	     step++)
		last++;
	return last + 1;
}

static uint64_t symbols_size(struct elf_file *file, const struct dynamic_tables *tables)
{
	const Elf64_Shdr *section = elf_file_section_of_type(file, SHT_DYNSYM);
	if (section)
		return section->sh_size;
	uint64_t count = tables->sysv_hash.size ? word_at(&tables->sysv_hash, 1)
						: count_by_gnu_hash(&tables->gnu_hash);
	return count * sizeof(Elf64_Sym);
}

static struct extent table_at(struct elf_file *file, uint64_t address, uint64_t size)
{
	struct extent rest = address ? elf_file_at(file, address) : (struct extent){};
	return extent_slice(&rest, 0, size);
}

void dynamic_tables_read(struct elf_file *file, struct dynamic_tables *tables)
{
	const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	struct extent extent =
		segment ? table_at(file, segment->p_vaddr, segment->p_filesz) : (struct extent){};
	AUTO(window) window = { .extent = &extent };
	struct cursor entries = window_at(&window, 0, 64 << 10);
	uint64_t values[DT_NUM] = {};
	uint64_t gnu_hash = 0;
	uint64_t relative_count = 0;

	for (Elf64_Dyn entry; cursor_copy(&entries, &entry, sizeof(entry)) && entry.d_tag;) {
		if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
			values[entry.d_tag] = entry.d_un.d_val;
		else if (entry.d_tag == DT_GNU_HASH)
			gnu_hash = entry.d_un.d_val;
		else if (entry.d_tag == DT_RELACOUNT)
			relative_count = entry.d_un.d_val;
	}

	struct extent relocations = table_at(file, values[DT_RELA], values[DT_RELASZ]);
	*tables = (struct dynamic_tables){
		.strings = table_at(file, values[DT_STRTAB], values[DT_STRSZ]),
		.gnu_hash = table_at(file, gnu_hash, UINT64_MAX),
		.sysv_hash = table_at(file, values[DT_HASH], UINT64_MAX),
		.plt_relocations = table_at(file, values[DT_JMPREL], values[DT_PLTRELSZ]),
		.all_relocations = relocations,
		.relocations =
			extent_slice(&relocations, relative_count * sizeof(Elf64_Rela), UINT64_MAX),
	};
	tables->symbols = table_at(file, values[DT_SYMTAB], symbols_size(file, tables));
	/* A static program has no dynamic segment, but still relocates its indirect functions. */
	if (!segment)
		tables->relocations =
			elf_file_contents(file, elf_file_section_of_type(file, SHT_RELA));
}

static bool defines(const struct dynamic_tables *tables, uint64_t index, const char *name,
		    Elf64_Sym *symbol)
{
	AUTO(buffer) text = {};

	return extent_read(&tables->symbols, index * sizeof(*symbol), symbol, sizeof(*symbol)) &&
	       symbol->st_shndx != SHN_UNDEF &&
	       text_equal(extent_string(&tables->strings, symbol->st_name, &text), name);
}

static bool find_by_gnu_hash(const struct dynamic_tables *tables, const char *name,
			     Elf64_Sym *symbol)
{
	const struct extent *table = &tables->gnu_hash;
	uint32_t hash = (uint32_t)elf_gnu_hash(name);
	struct gnu_hash header;

	if (!extent_read(table, 0, &header, sizeof(header)) || !header.bucket_count)
		return false;
	uint64_t first = word_at(table, gnu_buckets(&header) + hash % header.bucket_count);
	for (uint64_t index = first; first && index < first + CHAIN_LIMIT; index++) {
		uint32_t word = gnu_chain_word(table, &header, index);
		if ((word | 1) == (hash | 1) && defines(tables, index, name, symbol))
			return true;
		if (word & 1)
			break;
	}
	return false;
}

static bool find_by_sysv_hash(const struct dynamic_tables *tables, const char *name,
			      Elf64_Sym *symbol)
{
	const struct extent *table = &tables->sysv_hash;
	uint64_t bucket_count = word_at(table, 0);
	uint32_t index = bucket_count ? word_at(table, 2 + elf_hash(name) % bucket_count) : 0;

	for (int step = 0; index && step < CHAIN_LIMIT; step++) {
		if (defines(tables, index, name, symbol))
			return true;
		index = word_at(table, 2 + bucket_count + index);
	}
	return false;
}

bool dynamic_find_export(const struct dynamic_tables *tables, const char *name, Elf64_Sym *symbol)
{
	return tables->gnu_hash.size ? find_by_gnu_hash(tables, name, symbol)
				     : find_by_sysv_hash(tables, name, symbol);
}

bool relocations_find(const struct extent *table, uint64_t slot, Elf64_Rela *relocation)
{
	AUTO(window) window = { .extent = table, .read_ahead = 32 << 10 };

	for (uint64_t at = 0;; at += sizeof(*relocation)) {
		struct cursor entry = window_at(&window, at, sizeof(*relocation));
		if (!cursor_copy(&entry, relocation, sizeof(*relocation)))
			return false;
		if (relocation->r_offset == slot)
			return true;
	}
}

bool dynamic_find_relocation(const struct dynamic_tables *tables, uint64_t slot,
			     Elf64_Rela *relocation)
{
	return relocations_find(&tables->plt_relocations, slot, relocation) ||
	       relocations_find(&tables->relocations, slot, relocation);
}
