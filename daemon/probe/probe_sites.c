#include "probe/probe_sites.h"

#include "binary/parts.h"

bool probe_sites_add(struct probe_sites *sites, const struct binary *binary, uint64_t address,
		     uint16_t roles, uint16_t function)
{
	const Elf64_Phdr *segment = elf_file_code_segment(binary->file, address);
	if (segment)
		vector_push(sites,
			    { address - segment->p_vaddr + segment->p_offset, roles, function });
	return segment;
}

void probe_sites_join(struct probe_sites *sites, size_t first)
{
	if (sites->count <= first)
		return;
	struct probe_site *last = &sites->items[first];
	qsort(last, sites->count - first, sizeof(*last), compare_first_address);
	for (const struct probe_site *site = last + 1; site < sites->items + sites->count; site++)
		if (site->offset == last->offset)
			last->roles |= site->roles;
		else
			*++last = *site;
	sites->count = last + 1 - sites->items;
}
