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

/* A caller's site concerns another call than any other role of its instruction. */
static int compare_sites(const void *a, const void *b)
{
	const struct probe_site *left = a, *right = b;
	return compare_first_address(a, b)
		       ?: (left->roles & PROBE_IN_CALLER) - (right->roles & PROBE_IN_CALLER);
}

void probe_sites_join(struct probe_sites *sites, size_t first)
{
	if (sites->count <= first)
		return;
	struct probe_site *last = &sites->items[first];
	qsort(last, sites->count - first, sizeof(*last), compare_sites);
	for (const struct probe_site *site = last + 1; site < sites->items + sites->count; site++)
		if (compare_sites(site, last) == 0)
			last->roles |= site->roles;
		else
			*++last = *site;
	sites->count = last + 1 - sites->items;
}
