#include "pipeline/sites.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "binary/spans.h"

#define MAX_BYTES (16 << 20)
#define WORTH_AGEING_BYTES (512 << 10)
/* Keeps each answer small, and within the reader's deadline when it reads DWARF. */
#define MAX_QUESTION 512

/* The sites in one space that are yet to be asked about. */
struct batch {
	uint64_t space;
	struct u64_vector addresses;
	uint64_t latest_sample_ns;
	bool jit;
	struct jit_process process;
};

struct question {
	uint64_t serial;
	struct sites *sites;
	uint64_t space, asked_ns;
	struct file *file; /* NULL for the kernel and JIT code */
	size_t count;
	uint64_t addresses[];
};

void sites_init(struct sites *sites, const struct sources *sources, struct files *files,
		uint64_t max_memory)
{
	*sites = (struct sites){ .sources = sources,
				 .files = files,
				 .dictionary = profile_new(),
				 .max_bytes = cap_within(max_memory, MAX_BYTES) };
}

void sites_release(struct sites *sites)
{
	vector_for_each (batch, &sites->batches)
		u64_vector_release(&((struct batch *)*batch)->addresses);
	keyed_table_release(&sites->batches);
	keyed_table_release(&sites->questions);
	hash_table_release(&sites->index);
	free(sites->table.items);
	profile_free(sites->dictionary);
}

static struct site *site_at(struct sites *sites, struct site_key key)
{
	uint64_t hash = hash_pair(key.space, key.address);
	hash_for_each_match (place, &sites->index, hash) {
		struct site *site = &sites->table.items[place];
		if (site->key.space == key.space && site->key.address == key.address)
			return site;
	}
	hash_insert(&sites->index, hash, sites->table.count);
	vector_push(&sites->table, (struct site){ .key = key });
	return &sites->table.items[sites->table.count - 1];
}

const struct site *sites_find(struct sites *sites, struct site_key key, uint64_t time_ns,
			      const struct jit_process *process)
{
	struct site *site = site_at(sites, key);
	site->used = true;
	if (time_ns <= site->valid_until_ns)
		return site;
	if (site->asked)
		return NULL;

	site->asked = true;
	struct batch *batch = keyed_find(&sites->batches, key.space);
	if (!batch)
		batch = keyed_add(&sites->batches, key.space, sizeof(*batch));
	vector_push(&batch->addresses, key.address);
	if (time_ns > batch->latest_sample_ns)
		batch->latest_sample_ns = time_ns;
	if (process) {
		batch->jit = true;
		batch->process = *process;
	}
	return NULL;
}

static uint32_t intern_frame(struct profile *dictionary, const struct source_frame *source,
			     struct profile_function function, struct profile_frame frame)
{
	function.name = profile_intern_string(dictionary, source->name);
	function.file = profile_intern_string(dictionary, source->file);
	function.start_line = source->start_line;
	frame.function = profile_intern_function(dictionary, &function);
	frame.line = source->line;
	return profile_intern_frame(dictionary, &frame);
}

/* Neither the kernel's addresses nor a JIT compiler's mean anything later, so none is kept. */
static struct site site_without_file(struct sites *sites, const char *name, bool jit)
{
	enum frame_kind kind = jit ? FRAME_JIT : FRAME_KERNEL;
	struct source_frame source = { .name = name };
	if (!name) {
		source.name = jit ? UNNAMED_JIT : "[kernel]";
		kind = jit ? FRAME_JIT : FRAME_MARKER;
	}
	uint32_t frame =
		intern_frame(sites->dictionary, &source, (struct profile_function){ .kind = kind },
			     (struct profile_frame){});
	return (struct site){ .stack = profile_intern_stack(sites->dictionary, &frame, 1),
			      .kind = name ? SITE_NAMED : SITE_UNNAMED };
}

static struct site site_in_file(struct sites *sites, const struct file *file,
				const struct code_names *names)
{
	struct profile *dictionary = sites->dictionary;
	struct profile_function function = { .kind = FRAME_NATIVE };
	if (file) {
		struct profile_binary binary = { profile_intern_string(dictionary, file->path),
						 profile_intern_string(dictionary,
								       file->build_id) };
		function.binary = profile_intern_binary(dictionary, &binary);
	}

	uint32_t frames[CODE_MAX_FRAMES];
	for (unsigned i = 0; i < names->count; i++) {
		struct source_frame source = names->frames[i];
		AUTO_FREE char *label = NULL;
		if (!source.name) {
			const char *name = file ? text_basename(file->path) : "unknown";
			source.name = label =
				xasprintf("[%s+0x%" PRIx64 "]", name, names->function_start);
		}
		struct profile_frame frame = { .address = names->address, .inlined = i > 0 };
		frames[i] = intern_frame(dictionary, &source, function, frame);
	}
	return (struct site){ .stack = profile_intern_stack(dictionary, frames, names->count),
			      .kind = names->frames[0].name ? SITE_NAMED : SITE_UNNAMED };
}

struct site sites_stand_in(struct sites *sites, struct site_key key, bool jit)
{
	if (jit || key.space == SPACE_KERNEL)
		return site_without_file(sites, NULL, jit);
	struct code_names names = { .function_start = key.address, .count = 1 };
	return site_in_file(sites, files_find(sites->files, key.space), &names);
}

static void settle(struct sites *sites, struct site_key key, struct site named,
		   uint64_t valid_until_ns)
{
	named.key = key;
	named.valid_until_ns = valid_until_ns;
	*site_at(sites, key) = named;
	sites->answers++;
}

static void settle_in_file(const struct question *question, struct site_key key,
			   const struct code_names *names)
{
	struct sites *sites = question->sites;
	if (names)
		settle(sites, key, site_in_file(sites, question->file, names), UINT64_MAX);
	else
		settle(sites, key, sites_stand_in(sites, key, false), question->asked_ns);
}

static void settle_in_kernel(const struct question *question, struct site_key key, int result,
			     const char *name)
{
	struct sites *sites = question->sites;
	if (result == -EPERM && !sites->warned_of_kallsyms) {
		sites->warned_of_kallsyms = true;
		log_warning("the kernel hides its addresses, so its frames are shown as [kernel].\n"
			    "Set kernel.kptr_restrict to 1, or see `flamed doctor`.");
	}
	bool lasting = name && inspector_kernel_is_built_in(sites->sources->inspector, key.address);
	settle(sites, key, site_without_file(sites, name, false),
	       lasting ? UINT64_MAX : question->asked_ns);
}

static void forget_question(struct sites *sites, const struct question *question)
{
	for (size_t place = 0; place < sites->questions.count; place++) {
		if (sites->questions.items[place] == question) {
			keyed_remove_at(&sites->questions, place);
			return;
		}
	}
}

static void on_names(int result, size_t index, const struct code_names *names, void *context)
{
	struct question *question = context;
	struct sites *sites = question->sites;
	struct site_key key = { question->space, question->addresses[index] };
	const char *name = names ? names->frames[0].name : NULL;

	if (question->file) {
		settle_in_file(question, key, names);
	} else if (key.space == SPACE_KERNEL) {
		settle_in_kernel(question, key, result, name);
	} else {
		/* JIT code moves, so a name holds only for the samples taken before we asked. */
		struct site site = site_without_file(sites, name, true);
		/* A refused map, such as one left by an earlier process, may yet be replaced. */
		if (result == -ENOENT || result == -EPERM)
			site.kind = SITE_AWAITS_PERF_MAP;
		settle(sites, key, site, question->asked_ns);
	}

	if (index + 1 < question->count)
		return;
	if (question->file)
		file_answered(question->file, result);
	sources_wake(sites->sources);
	forget_question(sites, question);
}

static void ask(struct sites *sites, const struct batch *batch, struct file *file,
		const uint64_t *addresses, size_t count)
{
	struct question *question = keyed_add(&sites->questions, sites->asked,
					      sizeof(*question) + count * sizeof(*addresses));
	sites->asked += count;
	question->sites = sites;
	question->space = batch->space;
	question->asked_ns = clock_monotonic_ns();
	question->file = file;
	question->count = count;
	memcpy(question->addresses, addresses, count * sizeof(*addresses));

	struct inspector *inspector = sites->sources->inspector;
	if (file) {
		file->questions++;
		inspector_names(inspector, file->id, addresses, count, on_names, question);
	} else if (batch->jit) {
		inspector_jit_names(inspector, &batch->process, addresses, count, on_names,
				    question);
	} else {
		inspector_kernel_names(inspector, addresses, count, on_names, question);
	}
}

/* Returns false if the batch must wait for its file. */
static bool send_batch(struct sites *sites, const struct batch *batch)
{
	struct file *file = NULL;
	enum file_access access = FILE_READY;
	if (!batch->jit && batch->space != SPACE_KERNEL) {
		file = files_find(sites->files, batch->space);
		access = file ? file_access(file, batch->latest_sample_ns) : FILE_UNAVAILABLE;
	}
	if (access == FILE_WAIT)
		return false;

	if (access == FILE_UNAVAILABLE) {
		uint64_t now_ns = clock_monotonic_ns();
		vector_for_each (address, &batch->addresses) {
			struct site_key key = { batch->space, *address };
			settle(sites, key, sites_stand_in(sites, key, false), now_ns);
		}
		sources_wake(sites->sources);
		return true;
	}
	/* In order, neighbours share the reader's reads. */
	qsort(batch->addresses.items, batch->addresses.count, sizeof(uint64_t),
	      compare_first_address);
	for (size_t done = 0; done < batch->addresses.count; done += MAX_QUESTION) {
		size_t left = batch->addresses.count - done;
		ask(sites, batch, file, batch->addresses.items + done,
		    left < MAX_QUESTION ? left : MAX_QUESTION);
	}
	return true;
}

/* A file's names hold for as long as it is open; the kernel's and a JIT compiler's change. */
static bool can_be_put_off(const struct sites *sites, const struct batch *batch)
{
	const struct file *file = files_find(sites->files, batch->space);
	return file && file->open && !file_is_abandoned(file, clock_monotonic_ns());
}

void sites_ask(struct sites *sites, bool all)
{
	for (size_t place = sites->batches.count; place-- > 0;) {
		struct batch *batch = sites->batches.items[place];
		if ((all || !can_be_put_off(sites, batch)) && send_batch(sites, batch)) {
			u64_vector_release(&batch->addresses);
			keyed_remove_at(&sites->batches, place);
		}
	}
}

static size_t sites_memory(const struct sites *sites)
{
	return profile_memory(sites->dictionary) + sites->table.capacity * sizeof(struct site) +
	       sites->index.mask * sizeof(struct hash_slot);
}

static void start_afresh(struct sites *sites)
{
	profile_free(sites->dictionary);
	sites->dictionary = profile_new();
	sites->generation++;
	hash_table_release(&sites->index);
	free(TAKE(sites->table.items));
	sites->table.count = sites->table.capacity = 0;
}

void sites_trim(struct sites *sites)
{
	if (sites_memory(sites) >= sites->max_bytes)
		start_afresh(sites);
}

void sites_age(struct sites *sites)
{
	size_t used = 0;
	vector_for_each (site, &sites->table)
		used += TAKE_LEAVING(site->used, false);
	/* So asking again for those in use costs at most twice what the others did. */
	if (sites_memory(sites) > WORTH_AGEING_BYTES && 3 * used < 2 * sites->table.count)
		start_afresh(sites);
}

void sites_report(const struct sites *sites, gauge_fn *gauge, void *context)
{
	gauge("names.addresses", sites->table.count, context);
	gauge("names.asked", sites->asked, context);
	gauge("names.bytes", sites_memory(sites), context);
	gauge("names.bytes_cap", sites->max_bytes, context);
	gauge("names.resets", sites->generation, context);
}
