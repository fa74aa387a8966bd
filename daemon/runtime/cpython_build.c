#include "runtime/cpython_build.h"

#include <gelf.h>

#include "base/cursor.h"
#include "binary/binary.h"
#include "binary/machine.h"

#define FINAL_RELEASE(major, minor) ((major) << 24 | (minor) << 16 | 0xf0)
#define EVAL_MAX_BYTES (1 << 20)
/* A tail call reaches a function at one place, and so does a jump that is only misread bytes. */
#define PART_MIN_TARGETS 3

/* Before 3.11 there is no Py_Version, so the newest export that a file has tells its version. */
static const struct {
	const char *symbol;
	uint32_t version;
} first_exports[] = {
	{ "PyIter_Send", FINAL_RELEASE(3, 10) },
	{ "PyFrame_GetCode", FINAL_RELEASE(3, 9) },
	{ "Py_RunMain", FINAL_RELEASE(3, 8) },
	{ "PyContext_New", FINAL_RELEASE(3, 7) },
	{ "_PyEval_EvalFrameDefault", FINAL_RELEASE(3, 6) },
	{ "PyCoro_New", FINAL_RELEASE(3, 5) },
	{ "PyString_FromString", FINAL_RELEASE(2, 7) },
};

/* How _PyRuntime starts from 3.13 on. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, free_threaded;
	uint64_t runtime_size, runtime_finalizing, runtime_interpreters;
	uint64_t interpreter_size, interpreter_id, interpreter_next, interpreter_threads;
};

static bool exports(struct binary *binary, const char *name)
{
	uint64_t address, size;
	return binary_find_export(binary, name, &address, &size);
}

static uint32_t find_version(struct binary *binary)
{
	uint64_t address, size;
	uint32_t version;
	if (binary_find_export(binary, "Py_Version", &address, &size) &&
	    binary_read(binary, address, &version, sizeof(version)))
		return version;

	for (size_t i = 0; i < ARRAY_SIZE(first_exports); i++)
		if (exports(binary, first_exports[i].symbol))
			return first_exports[i].version;
	return 0;
}

static struct python_lists find_lists(struct binary *binary, uint64_t runtime)
{
	struct debug_offsets offsets;
	if (!binary_read(binary, runtime, &offsets, sizeof(offsets)) ||
	    memcmp(offsets.cookie, "xdebugpy", sizeof(offsets.cookie)) != 0)
		return (struct python_lists){};
	return (struct python_lists){ offsets.runtime_interpreters, offsets.interpreter_next,
				      offsets.interpreter_threads };
}

static bool find_segment(struct binary *binary, uint64_t address, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(binary_elf(binary), i, segment); i++)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    address - segment->p_vaddr < segment->p_filesz)
			return true;
	return false;
}

static uint64_t function_start(struct binary *binary, uint64_t address)
{
	struct code_names names;
	binary_names(binary, address, false, &names);
	return names.function_start;
}

/* The first address after `inside` that belongs to another function. */
static uint64_t function_end(struct binary *binary, uint64_t inside)
{
	uint64_t start = function_start(binary, inside);
	for (uint64_t step = EVAL_MAX_BYTES; step; step /= 2)
		if (function_start(binary, inside + step) == start)
			inside += step;
	return inside + 1;
}

static int compare_addresses(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

/* Sorted. Each place where an instruction could start is tried. */
static void find_jumps_out(struct binary *binary, uint64_t start, uint64_t size,
			   struct u64_vector *targets)
{
	AUTO_FREE uint8_t *code = xcalloc(size, 1);
	if (!binary_read(binary, start, code, size))
		return;

	for (uint64_t i = 0; i < size; i += machine_facts.instruction_alignment) {
		uint64_t target;
		GElf_Phdr segment;
		if (machine_find_far_jump(cursor_over(code + i, size - i), start + i, &target) &&
		    target - start >= size && find_segment(binary, target, &segment))
			vector_push(targets, target);
	}
	if (targets->count)
		qsort(targets->items, targets->count, sizeof(*targets->items), compare_addresses);
}

static struct cpython_range file_range(struct binary *binary, uint64_t start, uint64_t end)
{
	GElf_Phdr segment;
	if (!find_segment(binary, start, &segment))
		return (struct cpython_range){};
	uint64_t bias = segment.p_vaddr - segment.p_offset;
	return (struct cpython_range){ start - bias, end - bias };
}

/* A stripped file does not name the cold parts: they are the functions that the loop jumps into. */
static void find_cold_parts(struct binary *binary, uint64_t eval, uint64_t size,
			    struct cpython_build *build)
{
	AUTO(u64_vector) targets = {};
	find_jumps_out(binary, eval, size, &targets);

	unsigned parts = 1;
	for (size_t i = 0; i < targets.count && parts < CPYTHON_EVAL_PARTS;) {
		uint64_t start = function_start(binary, targets.items[i]);
		uint64_t last = targets.items[i++];
		unsigned distinct = 1;
		for (; i < targets.count && function_start(binary, targets.items[i]) == start;
		     i++) {
			distinct += targets.items[i] != last;
			last = targets.items[i];
		}
		if (distinct >= PART_MIN_TARGETS)
			build->eval[parts++] =
				file_range(binary, start, function_end(binary, last));
	}
}

void cpython_detect(struct binary *binary, struct cpython_build *build)
{
	*build = (struct cpython_build){};
	if (!exports(binary, "PyEval_EvalFrameEx"))
		return;

	build->version = find_version(binary);
	if (exports(binary, "_Py_DecRefShared"))
		build->variant |= CPYTHON_FREE_THREADED;
	if (exports(binary, "PyModule_Create2TraceRefs"))
		build->variant |= CPYTHON_TRACE_REFS;

	uint64_t eval, eval_size, runtime, runtime_size;
	if (!binary_find_export(binary, "_PyEval_EvalFrameDefault", &eval, &eval_size) ||
	    !binary_find_export(binary, "_PyRuntime", &runtime, &runtime_size) || !eval_size ||
	    eval_size > EVAL_MAX_BYTES)
		return;

	build->eval[0] = file_range(binary, eval, eval + eval_size);
	build->runtime = runtime - eval + build->eval[0].start;
	build->lists = find_lists(binary, runtime);
	find_cold_parts(binary, eval, eval_size, build);
}
