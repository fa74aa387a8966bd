#include "runtime/cpython.h"

#include <bpf/libbpf.h>

#include "base/clock.h"
#include "base/log.h"
#include "runtime/cpython_layout.h"

#define CODE_CACHE_BYTES (6u << 20)

struct interpreter {
	uint64_t file_id;
	struct cpython_build build;
	bool forgotten;
};

struct cpython {
	struct bpf_map *builds_map, *settings_map;
	struct python_settings settings;
	bool interpreter_frames;

	/*
	 * Oldest first. One that the pipeline has forgotten stays until its place is needed, so
	 * that a script that runs now and then is read from its first sample, and a notice is not
	 * repeated.
	 */
	VECTOR(struct interpreter) interpreters;
	struct cpython_codes codes;
	uint64_t stacks, unnamed_frames, builds_refused;
};

static void publish_settings(struct cpython *python)
{
	uint32_t key = 0;
	int r = bpf_map__update_elem(python->settings_map, &key, sizeof(key), &python->settings,
				     sizeof(python->settings), BPF_ANY);
	if (r < 0)
		log_limited(LOG_LEVEL_WARNING, "cannot update the Python unwinder's settings: %s.",
			    strerror(-r));
}

struct cpython *cpython_new(struct bpf_object *object, bool interpreter_frames)
{
	struct cpython *python = NEW(struct cpython);
	python->builds_map = bpf_object__find_map_by_name(object, "python_builds");
	python->settings_map = bpf_object__find_map_by_name(object, "python_settings");
	python->interpreter_frames = interpreter_frames;
	python->codes.generation_cap = CODE_CACHE_BYTES / 2;
	python->settings.seed = hash_pair(clock_monotonic_ns(), 0);
	publish_settings(python);
	return python;
}

void cpython_free(struct cpython *python)
{
	if (!python)
		return;
	cpython_codes_release(&python->codes);
	free(python->interpreters.items);
	free(python);
}

static struct interpreter *find_interpreter(struct cpython *python, uint64_t file_id)
{
	vector_for_each (interpreter, &python->interpreters)
		if (interpreter->file_id == file_id)
			return interpreter;
	return NULL;
}

static bool make_room(struct cpython *python)
{
	if (python->interpreters.count < PYTHON_MAX_BUILDS)
		return true;

	vector_for_each (oldest, &python->interpreters) {
		if (!oldest->forgotten)
			continue;
		bpf_map__delete_elem(python->builds_map, &oldest->file_id, sizeof(oldest->file_id),
				     0);
		struct interpreter *last =
			&python->interpreters.items[--python->interpreters.count];
		memmove(oldest, oldest + 1, (last - oldest) * sizeof(*oldest));
		return true;
	}
	return false;
}

/* Returns NULL, or why the build cannot be read. */
static const char *publish_build(struct cpython *python, uint64_t file_id,
				 const struct cpython_build *build)
{
	const struct python_layout *layout = cpython_layout(build->version, build->variant);
	if (build->variant & CPYTHON_TRACE_REFS)
		return "it was built --with-trace-refs";
	if (!layout)
		return "flamed reads the releases " CPYTHON_SUPPORTED;
	if (!build->eval[0].end)
		return "it does not export _PyRuntime and its eval loop";

	struct python_build value = { .runtime = build->runtime, .layout = *layout };
	if (!layout->lists.runtime_interpreters)
		value.layout.lists = build->lists;
	int r = bpf_map__update_elem(python->builds_map, &file_id, sizeof(file_id), &value,
				     sizeof(value), BPF_ANY);
	if (r < 0)
		return strerror(-r);
	python->settings.build_bits |= python_build_bit(file_id);
	publish_settings(python);
	return NULL;
}

void cpython_add_build(struct cpython *python, uint64_t file_id, const char *path,
		       const struct cpython_build *build)
{
	if (!build->version)
		return;

	struct interpreter *known = find_interpreter(python, file_id);
	if (known) {
		known->forgotten = false;
		return;
	}

	const char *obstacle = "too many different interpreters are running";
	if (make_room(python)) {
		vector_push(&python->interpreters, (struct interpreter){ file_id, *build });
		obstacle = publish_build(python, file_id, build);
	}
	if (!obstacle)
		return;

	python->builds_refused++;
	log_limited(LOG_LEVEL_WARNING, "%s is Python %u.%u%s, and gets native frames only: %s.",
		    path, build->version >> 24, build->version >> 16 & 0xff,
		    cpython_is_prerelease(build->version) ? " (a pre-release)" : "", obstacle);
}

void cpython_remove_build(struct cpython *python, uint64_t file_id)
{
	struct interpreter *interpreter = find_interpreter(python, file_id);
	if (interpreter)
		interpreter->forgotten = true;
}

static void publish_epoch(struct cpython *python)
{
	if (python->settings.epoch != python->codes.epoch) {
		python->settings.epoch = python->codes.epoch;
		publish_settings(python);
	}
}

void cpython_add_code(struct cpython *python, const void *record, size_t size)
{
	cpython_codes_add(&python->codes, record, size);
	publish_epoch(python);
}

void cpython_age(struct cpython *python)
{
	cpython_codes_age(&python->codes);
	publish_epoch(python);
}

static bool is_well_formed(const struct python_stack_record *stack, size_t size)
{
	return size >= sizeof(*stack) && stack->frame_count <= PYTHON_MAX_FRAMES &&
	       stack->frame_count <= (size - sizeof(*stack)) / sizeof(struct python_frame);
}

bool cpython_merge(struct cpython *python, const void *record, size_t size,
		   const struct native_frame *native, size_t count, bool whole,
		   struct merged_frames *merged)
{
	const struct python_stack_record *stack = record;
	const struct interpreter *interpreter =
		is_well_formed(stack, size) ? find_interpreter(python, stack->file_id) : NULL;
	if (!interpreter) {
		merged->count = 0;
		for (size_t i = 0; i < count; i++)
			vector_push(merged, (struct merged_frame){ .native = (int)i });
		return true;
	}

	struct weave_input input = {
		.python = stack,
		.frames = (const struct python_frame *)(stack + 1),
		.native = native,
		.native_count = count,
		.native_whole = whole,
		.keep_plumbing = python->interpreter_frames,
		.build = &interpreter->build,
		.codes = &python->codes,
	};
	python->stacks++;
	python->unnamed_frames += cpython_weave(&input, merged);
	return !(stack->flags & PYTHON_STACK_CUT);
}

void cpython_report(const struct cpython *python,
		    void (*gauge)(const char *name, uint64_t value, void *context), void *context)
{
	const struct cpython_codes *codes = &python->codes;
	gauge("python.interpreters", python->interpreters.count, context);
	gauge("python.interpreters_cap", PYTHON_MAX_BUILDS, context);
	gauge("python.interpreters_refused", python->builds_refused, context);
	gauge("python.codes", codes->newer.codes.count + codes->older.codes.count, context);
	gauge("python.code_bytes", codes->newer.bytes + codes->older.bytes, context);
	gauge("python.code_bytes_cap", CODE_CACHE_BYTES, context);
	gauge("python.codes_evicted", codes->evicted, context);
	gauge("python.stacks", python->stacks, context);
	gauge("python.unnamed_frames", python->unnamed_frames, context);
}
