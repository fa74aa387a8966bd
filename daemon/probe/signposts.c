/* Reads the USDT notes of the provider `flamed`. */
#include "base/text.h"
#include "binary/parts.h"
#include "probe/probe_sites.h"
#include "probe/processor.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static uint16_t roles_of(const char *probe, const char *operands)
{
	static const struct {
		const char *name;
		uint16_t role;
	} probes[] = { { "begin", PROBE_BEGIN }, { "end", PROBE_END }, { "event", PROBE_EVENT } };

	bool has_message = text_equal(operands, processor_three_operands);
	if (!has_message && !text_equal(operands, processor_two_operands))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		if (text_equal(probe, probes[i].name))
			return probes[i].role | (has_message ? PROBE_HAS_MESSAGE : 0);
	return 0;
}

static bool holds_nop(struct binary *binary, uint64_t address)
{
	uint32_t bytes;
	return binary_read(binary, address, &bytes, sizeof(bytes)) &&
	       processor_is_nop(cursor_over(&bytes, sizeof(bytes)));
}

static void read_note(struct binary *binary, struct cursor note, uint64_t base,
		      struct probe_sites *sites)
{
	uint64_t address = cursor_u64(&note), linked_base = cursor_u64(&note);
	cursor_u64(&note); /* a semaphore, which ours do not have */
	const char *provider = cursor_string(&note), *probe = cursor_string(&note);
	uint16_t roles = roles_of(probe, cursor_string(&note));
	/* The linker leaves a small number for a function that it has discarded. */
	if (note.failed || !roles || !text_equal(provider, "flamed") ||
	    !elf_file_code_section(binary->file, address))
		return;
	/* A tool that moves the code does not know of the notes. */
	if (base && linked_base)
		address += base - linked_base;
	if (holds_nop(binary, address))
		probe_sites_add(sites, binary, address, roles, 0);
}

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
	struct cursor part = cursor_split(notes, size);
	cursor_take(notes, -size % 4);
	return part;
}

void signposts_find(struct binary *binary, struct probe_sites *sites)
{
	struct elf_file *file = binary->file;
	struct extent extent = elf_file_contents(file, elf_file_section(file, ".note.stapsdt"));
	const Elf64_Shdr *base = elf_file_section(file, ".stapsdt.base");
	AUTO(window) window = { .extent = &extent };
	size_t first = sites->count;

	for (struct cursor notes = window_at(&window, 0, extent.size); notes.left;) {
		uint32_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		struct cursor owner = take_padded(&notes, owner_size);
		struct cursor note = take_padded(&notes, size);
		if (type == NOTE_TYPE && text_equal(cursor_string(&owner), NOTE_OWNER))
			read_note(binary, note, base ? base->sh_addr : 0, sites);
	}
	probe_sites_join(sites, first);
}
