#include "capture/raw_sample.h"

#include "base/cursor.h"
#include "unwinder.h"

static void drop_stack(struct raw_sample *sample)
{
	free(sample->stack.items);
	sample->stack = (struct unwind_memory){};
}

void raw_sample_release(struct raw_sample *sample)
{
	free(sample->frames.items);
	free(sample->mappings.items);
	u64_vector_release(&sample->kernel);
	buffer_release(&sample->python);
	drop_stack(sample);
	*sample = (struct raw_sample){};
}

size_t raw_sample_memory(const struct raw_sample *sample)
{
	return sizeof(*sample) + sample->frames.capacity * sizeof(*sample->frames.items) +
	       sample->mappings.capacity * sizeof(*sample->mappings.items) +
	       sample->kernel.capacity * sizeof(*sample->kernel.items) + sample->python.capacity +
	       sample->stack.capacity * sizeof(*sample->stack.items);
}

#define read_items(cursor, vector, n)                                                              \
	cursor_copy(cursor, vector_extend(vector, n), (n) * sizeof(*(vector)->items))

bool raw_sample_gather(struct raw_sample *sample, const struct record_header *record, size_t size)
{
	struct cursor cursor = cursor_over(record, size);
	if (sample->head.header.time_ns != record->time_ns) {
		raw_sample_release(sample);
		sample->head.header = *record;
	}

	switch (record->type) {
	case RECORD_STACK_PAGE:
		read_items(&cursor, &sample->stack, 1);
		return false;
	case RECORD_PYTHON_STACK:
		buffer_add(&sample->python, record, size);
		return false;
	default:
		cursor_copy(&cursor, &sample->head, sizeof(sample->head));
		read_items(&cursor, &sample->frames, sample->head.frame_count);
		read_items(&cursor, &sample->mappings, sample->head.mapping_count);
		read_items(&cursor, &sample->kernel, sample->head.kernel_count);
		if (sample->head.end == STACK_MISSED)
			cursor_copy(&cursor, &sample->state, sizeof(sample->state));
		return true;
	}
}

UNWIND_INLINE int unwind_read(struct unwind_memory *memory, __u64 address, __u64 *word)
{
	vector_for_each (page, memory) {
		if (address - page->address < STACK_PAGE_SIZE && address % 8 == 0) {
			*word = page->words[(address - page->address) / 8];
			return 1;
		}
	}
	return 0;
}

static const struct sample_mapping *next_mapping(const struct raw_sample *sample)
{
	uint64_t address = unwind_address(&sample->state);
	vector_for_each (mapping, &sample->mappings)
		if (mapping->start <= address && address < mapping->end)
			return mapping;
	return NULL;
}

static void add_frame(struct raw_sample *sample, const struct sample_mapping *mapping,
		      uint64_t address)
{
	vector_push(&sample->frames,
		    (struct sample_frame){
			    .address = address,
			    .stack_pointer = sample->state.registers[ARCH_REGISTER_SP],
			    .mapping = mapping - sample->mappings.items,
		    });
}

const struct sample_mapping *raw_sample_unwind(struct raw_sample *sample,
					       const struct rule_cache *cache, uint64_t *block)
{
	enum stack_end end = STACK_GOES_ON;
	while (end == STACK_GOES_ON && sample->frames.count < SAMPLE_MAX_FRAMES) {
		const struct sample_mapping *mapping = next_mapping(sample);
		if (!mapping) {
			end = sample->mappings.count == SAMPLE_MAX_MAPPINGS ? CUT_MANY_MAPPINGS
									    : CUT_NOT_CODE;
			break;
		}

		struct unwind_rule rule = { .kind = UNWIND_NO_CFI };
		uint64_t offset = mapping_offset(mapping, unwind_address(&sample->state));
		if (mapping->file_id != FILE_ID_ANONYMOUS &&
		    !rule_cache_find(cache, mapping->file_id, offset, &rule)) {
			*block = offset >> UNWIND_BLOCK_BITS;
			return mapping;
		}
		add_frame(sample, mapping, unwind_frame_address(&sample->state, &rule));
		end = unwind_step(&sample->state, &rule, &sample->stack);
	}
	sample->head.end = end == STACK_GOES_ON ? CUT_TOO_DEEP : end;
	drop_stack(sample);
	return NULL;
}

void raw_sample_give_up(struct raw_sample *sample, enum stack_end reason)
{
	const struct sample_mapping *mapping = next_mapping(sample);
	if (mapping)
		add_frame(sample, mapping, unwind_address(&sample->state));
	sample->head.end = reason;
	drop_stack(sample);
}

const char *stack_end_name(enum stack_end end)
{
#define STACK_CUT_COUNTER(name, counter) [name] = (counter),
	static const char *const names[STACK_ENDS] = { STACK_CUTS(STACK_CUT_COUNTER) };
	return names[end];
}

char *record_path(const char *components, size_t size)
{
	if (!size)
		return xstrdup("/");
	/* Each component trades the NUL after it for a slash before it. */
	char *path = xcalloc(size + 1, 1);
	for (size_t done = 0, length; done < size; done += length + 1) {
		length = strnlen(components + done, size - done - 1);
		char *slash = path + size - done - length - 1;
		*slash = '/';
		memcpy(slash + 1, components + done, length);
	}
	return path;
}
