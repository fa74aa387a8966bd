#include "pipeline/stack.h"

#include "base/text.h"

void stack_builder_release(struct stack_builder *builder)
{
	free(builder->found.items);
	free(builder->native.items);
	merged_frames_release(&builder->merged);
	id_vector_release(&builder->frames);
}

static bool holds_jit_code(const struct files *files, const struct sample_mapping *mapping)
{
	const struct file *file = files_find(files, mapping->file_id);
	return mapping->file_id == FILE_ID_ANONYMOUS || (file && file->not_elf);
}

/* A bit for each of the sample's mappings. */
static uint64_t jit_mappings(const struct files *files, const struct raw_sample *raw)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < raw->mappings.count; i++)
		bits |= (uint64_t)holds_jit_code(files, &raw->mappings.items[i]) << i;
	return bits;
}

/* `index` counts the user frames and then the kernel's. False if the site has no name yet. */
static bool find_site(struct sites *sites, struct sample *sample, size_t index, uint64_t jit_bits,
		      bool now, struct site *found)
{
	const struct raw_sample *raw = &sample->raw;
	struct site_key key;
	bool jit = false;
	if (index >= raw->frames.count) {
		/* All but an interrupted one are return addresses. */
		index -= raw->frames.count;
		bool returns = index > 0 || raw->head.thread_state != THREAD_RUNNING;
		key = (struct site_key){ SPACE_KERNEL, raw->kernel.items[index] - returns };
	} else {
		const struct sample_frame *frame = &raw->frames.items[index];
		const struct sample_mapping *mapping = &raw->mappings.items[frame->mapping];
		jit = jit_bits >> frame->mapping & 1;
		key.space = jit ? sample->process->key : mapping->file_id;
		key.address = jit ? frame->address : mapping_offset(mapping, frame->address);
	}

	sample->process->identity.tid = (pid_t)raw->head.tid;
	const struct site *site = sites_find(sites, key, raw->head.header.time_ns,
					     jit ? &sample->process->identity : NULL);
	if (site || now)
		*found = site ? *site : sites_stand_in(sites, key, jit);
	return site || now;
}

static bool find_sites(struct stack_builder *builder, struct sample *sample, bool now)
{
	size_t count = sample->raw.frames.count + sample->raw.kernel.count;
	uint64_t jit_bits = jit_mappings(builder->sites->files, &sample->raw);
	builder->found.count = 0;
	struct site *found = vector_extend(&builder->found, count);

	/* Keeps it cheap to try a waiting sample again and again. */
	if (sample->first_unnamed < count &&
	    !find_site(builder->sites, sample, sample->first_unnamed, jit_bits, now, found))
		return false;

	sample->first_unnamed = SIZE_MAX;
	for (size_t i = count; i-- > 0;)
		if (!find_site(builder->sites, sample, i, jit_bits, now, &found[i]))
			sample->first_unnamed = i;
	return sample->first_unnamed == SIZE_MAX;
}

static void add_site(struct stack_builder *builder, struct sample *sample, const struct site *site)
{
	struct window *window = sample->window;
	if (site->kind == SITE_AWAITS_PERF_MAP) {
		vector_push(&builder->frames, late_jit_frame(&window->late_jit, window->profile,
							     sample->process, site->key.address));
		return;
	}
	size_t count;
	const uint32_t *frames = profile_stack(builder->sites->dictionary, site->stack, &count);
	for (size_t i = 0; i < count; i++)
		vector_push(&builder->frames, window_import(window, builder->sites, frames[i]));
}

static const char *site_name(const struct profile *dictionary, const struct site *site)
{
	if (site->kind != SITE_NAMED)
		return NULL;
	size_t count;
	uint32_t frame = *profile_stack(dictionary, site->stack, &count);
	uint32_t function = dictionary->frames.items[frame].function;
	return profile_string(dictionary, dictionary->functions.items[function].name);
}

/* Fills `merged`. Returns false if Python's frames were cut. */
static bool merge_python(struct stack_builder *builder, const struct raw_sample *raw)
{
	builder->native.count = 0;
	for (size_t i = 0; i < raw->frames.count; i++) {
		const struct sample_frame *frame = &raw->frames.items[i];
		const struct sample_mapping *mapping = &raw->mappings.items[frame->mapping];
		*vector_extend(&builder->native, 1) = (struct native_frame){
			.name = site_name(builder->sites->dictionary, &builder->found.items[i]),
			.file_id = mapping->file_id,
			.file_offset = mapping_offset(mapping, frame->address),
			.stack_pointer = frame->stack_pointer,
		};
	}
	return cpython_merge(builder->sites->sources->python, raw->python.items, raw->python.count,
			     builder->native.items, builder->native.count,
			     raw->head.end == STACK_WHOLE, &builder->merged);
}

static void add_merged(struct stack_builder *builder, struct sample *sample)
{
	struct profile *profile = sample->window->profile;
	const struct merged_frame *previous = NULL;
	struct profile_frame frame = {};

	for (size_t i = builder->merged.count; i-- > 0;) {
		const struct merged_frame *merged = &builder->merged.items[i];
		if (merged->native >= 0) {
			add_site(builder, sample, &builder->found.items[merged->native]);
			continue;
		}
		/* Recursion repeats a function. */
		if (!previous || previous->name != merged->name || previous->file != merged->file ||
		    previous->start_line != merged->start_line) {
			struct profile_function function = {
				.name = profile_intern_string(profile, merged->name),
				.file = profile_intern_string(profile, merged->file),
				.start_line = merged->start_line,
				.kind = FRAME_PYTHON,
			};
			frame.function = profile_intern_function(profile, &function);
		}
		previous = merged;
		frame.line = merged->line;
		vector_push(&builder->frames, profile_intern_frame(profile, &frame));
	}
}

static void add_kernel(struct stack_builder *builder, struct sample *sample)
{
	bool after_unnamed = false;
	for (size_t i = builder->found.count; i-- > sample->raw.frames.count;) {
		const struct site *site = &builder->found.items[i];
		if (site->kind == SITE_NAMED || !after_unnamed)
			add_site(builder, sample, site);
		after_unnamed = site->kind != SITE_NAMED;
	}
}

/* The file at which the unwinder stopped, if it is to blame. */
static const char *cut_binary(const struct files *files, const struct raw_sample *raw)
{
	if (!raw->frames.count || raw->head.end == CUT_TOO_DEEP || raw->head.end == CUT_OVERLOAD ||
	    raw->head.end == CUT_PYTHON)
		return NULL;
	const struct sample_frame *last = &raw->frames.items[raw->frames.count - 1];
	const struct file *file = files_find(files, raw->mappings.items[last->mapping].file_id);
	return file ? text_basename(file->path) : UNNAMED_JIT;
}

static void add_row(struct stack_builder *builder, struct sample *sample, uint32_t labels)
{
	struct raw_sample *raw = &sample->raw;
	struct window *window = sample->window;
	if (raw->python.count && !merge_python(builder, raw) && raw->head.end == STACK_WHOLE)
		raw->head.end = CUT_PYTHON;

	builder->frames.count = 0;
	if (raw->head.end != STACK_WHOLE) {
		vector_push(&builder->frames,
			    profile_intern_marker(window->profile, MARKER_TRUNCATED));
		window_count_cut(window, &raw->head, cut_binary(builder->sites->files, raw));
	}
	if (raw->python.count)
		add_merged(builder, sample);
	else
		for (size_t i = raw->frames.count; i-- > 0;)
			add_site(builder, sample, &builder->found.items[i]);
	add_kernel(builder, sample);

	window_add(window, &builder->frames, labels, &raw->head);
	/* Only a sample that missed was given registers. */
	window->finished_in_kernel += raw->state.known ? 0 : raw->head.weight;
}

bool stack_finish(struct stack_builder *builder, struct sample *sample, bool now)
{
	if (!find_sites(builder, sample, now) || !(now || process_is_labelled(sample->process)))
		return false;

	struct window *window = sample->window;
	uint32_t labels;
	const struct sample_record *head = &sample->raw.head;
	if (!head->weight || !processes_label(builder->processes, sample->process, head->thread,
					      window_state_label(window, head), window->profile,
					      window->serial, &labels))
		return true;
	if (window_leave_out(window, labels, head))
		return true;
	if (window_has_room(window))
		add_row(builder, sample, labels);
	else
		window_add_lost(window, labels, "profile_full", head->weight);
	return true;
}
