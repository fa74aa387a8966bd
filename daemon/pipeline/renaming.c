#include "pipeline/renaming.h"

#include "base/text.h"
#include "profile/import.h"
#include "profile/merge.h"
#include "sandbox/debug_store.h"

/* What a frame of the old profile becomes, together with the inlined frames after it. */
struct replacement {
	uint32_t stack; /* its frames, in the new profile */
	unsigned quality; /* 0 if there is none */
};

struct renaming {
	const struct profile *from;
	struct profile *into;
	struct importer importer;
	struct replacement *replacements; /* by frame of `from` */
	struct id_vector *frames; /* by binary of `from`, in the order of its addresses */
};

enum { QUALITY_NAME = 1, QUALITY_LINES };

/* History keeps no addresses, but the name of an unnamed function holds its start. */
static uint64_t address_of(const struct profile *profile, const struct profile_frame *frame)
{
	const char *name = profile_string(profile, profile->functions.items[frame->function].name);
	const char *plus = strrchr(name, '+');
	if (frame->address || name[0] != '[' || !plus || !text_starts_with(plus, "+0x"))
		return frame->address;
	return strtoull(plus + 1, NULL, 16);
}

static void list_addresses(struct renaming *renaming, struct wanted_binary *binaries)
{
	const struct profile *from = renaming->from;
	for (size_t i = 0; i < from->binaries.count; i++)
		binaries[i].build_id = profile_string(from, from->binaries.items[i].build_id);
	vector_for_each (frame, &from->frames) {
		const struct profile_function *function = &from->functions.items[frame->function];
		uint64_t address = address_of(from, frame);
		if (function->kind != FRAME_NATIVE || frame->inlined || !address ||
		    !function->binary || !*binaries[function->binary].build_id)
			continue;
		vector_push(&binaries[function->binary].addresses, address);
		vector_push(&renaming->frames[function->binary], frame - from->frames.items);
	}
}

/* Several files may have the build-id, such as a stripped binary and its debug file. */
static void take_names(size_t binary, size_t index, const struct code_names *names, void *context)
{
	struct renaming *renaming = context;
	struct profile *into = renaming->into;
	uint32_t old_id = renaming->frames[binary].items[index];
	const struct profile_frame *old = &renaming->from->frames.items[old_id];
	/* The first line of a function says nothing of where its samples fell. */
	bool exact = old->address != 0;
	unsigned quality = names->frames[0].file ? QUALITY_LINES : QUALITY_NAME;
	if (!names->frames[0].name || quality <= renaming->replacements[old_id].quality ||
	    (old->line && quality < QUALITY_LINES))
		return;

	uint32_t frames[CODE_MAX_FRAMES], count = 0;
	for (; count < (exact ? names->count : 1) && names->frames[count].name; count++) {
		const struct source_frame *source = &names->frames[count];
		struct profile_function function = {
			.name = profile_intern_string(into, source->name),
			.file = profile_intern_string(into, source->file),
			.start_line = source->start_line,
			.binary = import_binary(&renaming->importer, binary),
			.kind = FRAME_NATIVE,
		};
		struct profile_frame frame = { old->address,
					       profile_intern_function(into, &function),
					       exact ? source->line : 0, count > 0 };
		frames[count] = profile_intern_frame(into, &frame);
	}
	renaming->replacements[old_id] =
		(struct replacement){ profile_intern_stack(into, frames, count), quality };
}

static uint32_t rename_stack(struct renaming *renaming, uint32_t stack)
{
	AUTO(id_vector) frames = {};
	size_t count;
	const uint32_t *old = profile_stack(renaming->from, stack, &count);
	bool replaced = false;
	for (size_t i = 0; i < count; i++) {
		const struct replacement *replacement = &renaming->replacements[old[i]];
		if (replaced && renaming->from->frames.items[old[i]].inlined)
			continue;
		replaced = replacement->quality == QUALITY_LINES &&
			   renaming->from->frames.items[old[i]].address;
		if (!replacement->quality) {
			vector_push(&frames, import_frame(&renaming->importer, old[i]));
			continue;
		}
		size_t added;
		const uint32_t *named = profile_stack(renaming->into, replacement->stack, &added);
		memcpy(vector_extend(&frames, added), named, added * sizeof(*named));
	}
	return profile_intern_stack(renaming->into, frames.items, frames.count);
}

static void copy_rows(struct renaming *renaming)
{
	const struct profile *from = renaming->from;
	AUTO_FREE uint32_t *stacks_plus_one = xcalloc(profile_stack_count(from), sizeof(uint32_t));
	vector_for_each (row, &from->rows) {
		if (!stacks_plus_one[row->stack])
			stacks_plus_one[row->stack] = rename_stack(renaming, row->stack) + 1;
		struct profile_row copy = { row->time_ns, stacks_plus_one[row->stack] - 1,
					    import_labels(&renaming->importer, row->labels) };
		profile_add(renaming->into, &copy, profile_values(from, row - from->rows.items));
	}
}

static void log_summary(const struct renaming *renaming)
{
	size_t binaries = 0, named_binaries = 0, named_frames = 0;
	for (size_t i = 0; i < renaming->from->binaries.count; i++) {
		size_t before = named_frames;
		vector_for_each (frame, &renaming->frames[i])
			named_frames += renaming->replacements[*frame].quality > 0;
		binaries += renaming->frames[i].count > 0;
		named_binaries += named_frames > before;
	}
	if (binaries)
		log_info("debug files named %zu frames, in %zu of %zu binaries", named_frames,
			 named_binaries, binaries);
	else
		log_warning("the profile has no build-ids and addresses to find names by. "
			    "A .pb.gz file keeps them; collapsed stacks do not.");
}

int profile_rename_frames(struct profile **profile, const struct renaming_options *options,
			  struct error *error)
{
	const struct profile *from = *profile;
	size_t count = from->binaries.count;
	AUTO_PTR(profile) into = profile_new_like(from);
	AUTO_FREE struct wanted_binary *binaries = xcalloc(count, sizeof(*binaries));
	AUTO_FREE struct id_vector *frames = xcalloc(count, sizeof(*frames));
	AUTO_FREE struct replacement *replacements =
		xcalloc(from->frames.count, sizeof(*replacements));
	struct renaming renaming = {
		from, into, { .into = into, .from = from }, replacements, frames
	};
	list_addresses(&renaming, binaries);

	struct debug_store store = { options->debug_dirs, options->debuginfod_urls };
	int r = debug_store_name(&store, binaries, count, take_names, &renaming, error);
	if (r == 0) {
		copy_rows(&renaming);
		log_summary(&renaming);
		profile_free(*profile);
		*profile = TAKE(into);
	}
	importer_release(&renaming.importer);
	for (size_t i = 0; i < count; i++) {
		u64_vector_release(&binaries[i].addresses);
		id_vector_release(&frames[i]);
	}
	return r;
}
