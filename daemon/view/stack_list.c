#include "view/stack_list.h"

#include "base/text.h"

#define INLINED_SUFFIX "_[i]"

struct heads {
	uint32_t names[2];
	uint8_t count;
	bool known, off_cpu;
};

void stack_list_release(struct stack_list *list)
{
	free(list->stacks.items);
	free(list->names.items);
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		free(list->frame_names[side]);
	pool_release(&list->texts);
	buffer_release(&list->key);
	*list = (struct stack_list){};
}

const char *name_kind_text(enum name_kind kind)
{
	static const char *const texts[NAME_KIND_COUNT] = {
		[NAME_PROCESS] = "process", [NAME_NATIVE] = "native", [NAME_INLINED] = "inlined",
		[NAME_PYTHON] = "python",   [NAME_JIT] = "jit",	      [NAME_KERNEL] = "kernel",
		[NAME_MARKER] = "marker",
	};
	return texts[kind];
}

/* A process and a function that are spelt alike remain two names. */
static uint32_t intern(struct stack_list *list, const char *text, enum name_kind kind)
{
	list->key.count = 0;
	vector_push(&list->key, kind == NAME_PROCESS);
	buffer_add(&list->key, text, strlen(text) + 1);
	uint32_t id = pool_intern(&list->texts, list->key.items, list->key.count);
	if (id == list->names.count)
		vector_push(&list->names, { kind });
	return id;
}

static enum name_kind kind_of(const struct profile *profile, uint32_t function, bool inlined)
{
	switch (profile->functions.items[function].kind) {
	case FRAME_KERNEL:
		return NAME_KERNEL;
	case FRAME_JIT:
		return NAME_JIT;
	case FRAME_PYTHON:
		return NAME_PYTHON;
	case FRAME_MARKER:
		return NAME_MARKER;
	default:
		return inlined ? NAME_INLINED : NAME_NATIVE;
	}
}

static uint32_t *name_frames(struct stack_list *list, const struct profile *profile)
{
	uint32_t *names = xcalloc(profile->frames.count, sizeof(*names));
	AUTO(buffer) text = {};
	for (size_t id = 0; id < profile->frames.count; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		text.count = 0;
		spell_frame(profile, id, &list->spelling, &text);
		bool merged = frame->inlined && list->merge_inlined;
		if (merged && text_ends_with(buffer_text(&text), INLINED_SUFFIX))
			text.count -= strlen(INLINED_SUFFIX);
		names[id] = intern(list, buffer_text(&text),
				   kind_of(profile, frame->function, frame->inlined && !merged));
	}
	return names;
}

static struct heads name_heads(struct stack_list *list, const struct profile *profile,
			       uint32_t labels)
{
	struct heads heads = { .known = true, .off_cpu = profile_is_off_cpu(profile, labels) };
	const char *comm = profile_label(profile, labels, LABEL_COMM);
	const char *thread = profile_label(profile, labels, LABEL_THREAD);
	if (*comm)
		heads.names[heads.count++] = intern(list, comm, NAME_PROCESS);
	if (*thread && list->spelling.threads)
		heads.names[heads.count++] = intern(list, thread, NAME_PROCESS);
	return heads;
}

void stack_list_add(struct stack_list *list, const struct profile *profile, unsigned value)
{
	unsigned side = list->side_count++;
	list->frame_names[side] = name_frames(list, profile);
	AUTO_FREE struct heads *heads = xcalloc(profile_label_set_count(profile), sizeof(*heads));

	vector_reserve(&list->stacks, list->stacks.count + profile->rows.count);
	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[i];
		struct named_stack stack = { .value = profile_values(profile, i)[value],
					     .labels = row->labels,
					     .side = side };
		if (!stack.value)
			continue;
		if (!heads[row->labels].known)
			heads[row->labels] = name_heads(list, profile, row->labels);

		size_t count;
		stack.frames = profile_stack(profile, row->stack, &count);
		stack.head_count = heads[row->labels].count;
		memcpy(stack.heads, heads[row->labels].names, sizeof(stack.heads));
		stack.off_cpu = heads[row->labels].off_cpu;
		list->has_off_cpu |= stack.off_cpu;
		stack.depth = stack.head_count + count;
		vector_push(&list->stacks, stack);
		value_add(&list->totals[side], stack.value);
	}
}
