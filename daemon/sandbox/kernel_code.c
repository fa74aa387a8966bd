#include "sandbox/kernel_code.h"

#include <bpf/bpf.h>

#include "base/cleanup.h"
#include "base/hash.h"

#define MOST_FUNCTIONS 256 /* the kernel's limit for one program */

/* A line is: name size users dependents state address */
static void add_modules(struct kernel_code *code)
{
	AUTO_FILE modules = fopen("/proc/modules", "re");
	AUTO_FREE char *line = NULL;
	for (size_t room = 0; modules && getline(&line, &room, modules) > 0;) {
		size_t name_length = strcspn(line, " ");
		const char *address = strstr(line, " Live 0x");
		if (address)
			vector_push(code, { strtoull(address + strlen(" Live "), NULL, 16),
					    strtoull(line + name_length, NULL, 10),
					    hash_bytes(line, name_length) });
	}
}

static void add_program(struct kernel_code *code, uint32_t id)
{
	uint64_t starts[MOST_FUNCTIONS] = {};
	uint32_t sizes[MOST_FUNCTIONS] = {};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MOST_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MOST_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
	};
	uint32_t size = sizeof(info);
	AUTO_FD fd = bpf_prog_get_fd_by_id(id);
	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size) < 0)
		return;
	for (size_t i = 0; i < MOST_FUNCTIONS && starts[i]; i++)
		vector_push(code, { starts[i], sizes[i], id });
}

static int compare_extents(const void *left, const void *right)
{
	const struct kernel_extent *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

/* A program never moves, and its id is not used again. */
static bool keep_program(struct kernel_code *code, const struct kernel_code *before, uint32_t id)
{
	size_t count = code->count;
	vector_for_each (extent, before)
		if (extent->identity == id)
			vector_push(code, *extent);
	return code->count > count;
}

void kernel_code_survey(struct kernel_code *code)
{
	AUTO(kernel_code) before = *code;
	*code = (struct kernel_code){};
	add_modules(code);
	for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;)
		if (!keep_program(code, &before, id))
			add_program(code, id);
	if (code->count)
		qsort(code->items, code->count, sizeof(*code->items), compare_extents);
}

/* A module's size counts its data too, which lies elsewhere, so the nearest start decides. */
const struct kernel_extent *kernel_code_find(const struct kernel_code *code, uint64_t address)
{
	for (size_t i = code->count; i-- > 0;) {
		const struct kernel_extent *extent = &code->items[i];
		if (extent->start <= address)
			return address - extent->start < extent->size ? extent : NULL;
	}
	return NULL;
}
