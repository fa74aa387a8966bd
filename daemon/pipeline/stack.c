#include "pipeline/stack.h"

#include "base/text.h"

void stack_builder_release(struct stack_builder *builder)
{
	site_list_release(&builder->found);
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

/* Gives each site in `found` only its key. */
static void list_sites(struct stack_builder *builder, const struct sample *sample)
{
	const struct raw_sample *raw = &sample->raw;
	uint64_t jit_bits = jit_mappings(builder->sites->files, raw);
	builder->found.count = 0;
	struct site *site = vector_extend(&builder->found, raw->frames.count + raw->kernel.count);

	vector_for_each (frame, &raw->frames) {
		const struct sample_mapping *mapping = &raw->mappings.items[frame->mapping];
		struct site_key key = { sample->process->key, frame->address };
		if (!(jit_bits >> frame->mapping & 1))
			key = (struct site_key){ mapping->file_id,
						 mapping_offset(mapping, frame->address) };
		*site++ = (struct site){ .key = key };
	}
	for (size_t i = 0; i < raw->kernel.count; i++) {
		/* All but an interrupted one are return addresses. */
		bool returns = i > 0 || raw->head.thread_state != THREAD_RUNNING;
		*site++ = (struct site){ .key = { SPACE_KERNEL, raw->kernel.items[i] - returns } };
	}
}

static void copy_sites(struct site_list *to, const struct site_list *from)
{
	to->count = 0;
	if (from->count)
		memcpy(vector_extend(to, from->count), from->items,
		       from->count * sizeof(struct site));
}

static bool is_jit(const struct sample *sample, struct site_key key)
{
	return key.space == sample->process->key;
}

static const struct site *find_site(struct sites *sites, struct sample *sample, struct site_key key)
{
	struct jit_process *jit = is_jit(sample, key) ? &sample->process->identity : NULL;
	if (jit)
		jit->tid = (pid_t)sample->raw.head.tid;
	return sites_find(sites, key, sample->raw.head.header.time_ns, jit);
}

/* Fills `found`. Returns false if some site has no name yet. */
static bool find_sites(struct stack_builder *builder, struct sample *sample, bool now)
{
	struct sites *sites = builder->sites;
	if (sample->sites.count && sample->sites_generation == sites->generation)
		copy_sites(&builder->found, &sample->sites);
	else
		list_sites(builder, sample);
	sites_prefetch(sites, builder->found.items, builder->found.count);

	sample->awaited = (struct site_key){};
	vector_for_each (site, &builder->found) {
		struct site_key key = site->key;
		const struct site *named = site->depth ? site : find_site(sites, sample, key);
		if (named)
			*site = *named;
		else if (now)
			*site = sites_stand_in(sites, key, is_jit(sample, key));
		/* A JIT name must be taken as soon as it comes. */
		else if (!is_jit(sample, sample->awaited))
			sample->awaited = key;
		window_prefetch(sample->window, sites, site->frame);
	}
	return !sample->awaited.space;
}

static void add_site(struct stack_builder *builder, struct sample *sample, const struct site *site)
{
	struct window *window = sample->window;
	if (site->kind == SITE_AWAITS_PERF_MAP) {
		vector_push(&builder->frames, late_jit_frame(&window->late_jit, window->profile,
							     sample->process, site->key.address));
		return;
	}
	for (uint32_t frame = site->frame; frame < site->frame + site->depth; frame++)
		vector_push(&builder->frames, window_import(window, builder->sites, frame));
}

static const char *site_name(const struct profile *dictionary, const struct site *site)
{
	if (site->kind != SITE_NAMED)
		return NULL;
	uint32_t function = dictionary->frames.items[site->frame].function;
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

static uint32_t python_frame(struct window *window, const struct merged_frame *merged)
{
	uint32_t *known = pair_map_slot(&window->python_frames, merged->code, merged->line);
	if (*known)
		return *known - 1;
	struct profile_function function = {
		.name = profile_intern_string(window->profile, merged->name),
		.file = profile_intern_string(window->profile, merged->file),
		.start_line = merged->start_line,
		.kind = FRAME_PYTHON,
	};
	struct profile_frame frame = {
		.function = profile_intern_function(window->profile, &function),
		.line = merged->line,
	};
	*known = profile_intern_frame(window->profile, &frame) + 1;
	return *known - 1;
}

static void add_merged(struct stack_builder *builder, struct sample *sample)
{
	for (size_t i = builder->merged.count; i-- > 0;) {
		const struct merged_frame *merged = &builder->merged.items[i];
		if (merged->native >= 0)
			add_site(builder, sample, &builder->found.items[merged->native]);
		else
			vector_push(&builder->frames, python_frame(sample->window, merged));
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
	/* Keeps it cheap to try a waiting sample again and again. */
	if (sample->awaited.space && !now && !find_site(builder->sites, sample, sample->awaited))
		return false;
	if (!find_sites(builder, sample, now) || !(now || process_is_labelled(sample->process))) {
		copy_sites(&sample->sites, &builder->found);
		sample->sites_generation = builder->sites->generation;
		return false;
	}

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
