#include "pipeline/sites.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "binary/spans.h"

#define MAX_BYTES (16 << 20)
#define WORTH_AGEING_BYTES (512 << 10)
/* Keeps each answer small, and within the reader's deadline when it reads DWARF. */
#define MAX_QUESTION 512
#define MAX_PREFETCHED 128
#define NEW_FILE_NS (5 * NS_PER_SECOND)

_Static_assert(CODE_MAX_FRAMES <= UINT8_MAX, "a site's depth is a byte");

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
	struct file *file; /* NULL for JIT code */
	uint32_t binary; /* the file's in the dictionary of this generation, or 0 */
	uint64_t generation;
	size_t count;
	uint64_t addresses[];
};

void sites_init(struct sites *sites, const struct sources *sources, struct files *files,
		uint64_t max_memory)
{
	*sites = (struct sites){ .sources = sources,
				 .files = files,
				 .kernel.sampler = sources->sampler,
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

void sites_prefetch(const struct sites *sites, const struct site *wanted, size_t count)
{
	uint32_t hashes[MAX_PREFETCHED];
	size_t hashed = 0;
	for (size_t i = 0; i < count && hashed < MAX_PREFETCHED && sites->table.count; i++) {
		if (wanted[i].depth)
			continue;
		hashes[hashed] = hash_pair(wanted[i].key.space, wanted[i].key.address);
		__builtin_prefetch(&sites->index.slots[hashes[hashed++] & sites->index.mask]);
	}
	for (size_t i = 0; i < hashed; i++) {
		uint32_t step = 0, place = 0;
		hash_next(&sites->index, hashes[i], &step, &place);
		__builtin_prefetch(&sites->table.items[place]);
	}
}

static uint32_t intern_function(struct profile *dictionary, const struct source_frame *source,
				struct profile_function function)
{
	function.name = profile_intern_string(dictionary, source->name);
	function.file = profile_intern_string(dictionary, source->file);
	function.start_line = source->start_line;
	return profile_intern_function(dictionary, &function);
}

/* These are named again and again, so their frames are shared. */
static struct site site_of_one_frame(struct sites *sites, const char *name,
				     struct profile_function function, enum site_kind kind)
{
	struct source_frame source = { .name = name };
	struct profile_frame frame = { .function = intern_function(sites->dictionary, &source,
								   function) };
	return (struct site){ .frame = profile_intern_frame(sites->dictionary, &frame),
			      .depth = 1,
			      .kind = kind };
}

/* Neither the kernel's addresses nor a JIT compiler's mean anything later, so none is kept. */
static struct site site_without_file(struct sites *sites, const char *name, bool jit)
{
	struct profile_function function = { .kind = jit ? FRAME_JIT : FRAME_KERNEL };
	if (name)
		return site_of_one_frame(sites, name, function, SITE_NAMED);
	function.kind = jit ? FRAME_JIT : FRAME_MARKER;
	return site_of_one_frame(sites, jit ? UNNAMED_JIT : "[kernel]", function, SITE_UNNAMED);
}

static uint32_t intern_binary(struct profile *dictionary, const struct file *file)
{
	struct profile_binary binary = { profile_intern_string(dictionary, file->path),
					 profile_intern_string(dictionary, file->build_id) };
	return profile_intern_binary(dictionary, &binary);
}

static char *label_in(const struct file *file, uint64_t address)
{
	return xasprintf("[%s+0x%" PRIx64 "]", file ? text_basename(file->path) : "unknown",
			 address);
}

/* Each is named once, and its frames hold its address, so there is nothing to share. */
static struct site site_in_file(struct question *question, const struct code_names *names)
{
	struct profile *dictionary = question->sites->dictionary;
	if (!question->binary || question->generation != question->sites->generation)
		question->binary = intern_binary(dictionary, question->file);
	question->generation = question->sites->generation;

	struct profile_function function = { .kind = FRAME_NATIVE, .binary = question->binary };
	struct site site = { .frame = dictionary->frames.count,
			     .depth = names->count,
			     .kind = names->frames[0].name ? SITE_NAMED : SITE_UNNAMED };
	for (unsigned i = 0; i < names->count; i++) {
		struct source_frame source = names->frames[i];
		AUTO_FREE char *label = NULL;
		if (!source.name)
			source.name = label = label_in(question->file, names->function_start);
		struct profile_frame frame = {
			.address = names->address,
			.function = intern_function(dictionary, &source, function),
			.line = source.line,
			.inlined = i > 0,
		};
		vector_push(&dictionary->frames, frame);
	}
	return site;
}

struct site sites_stand_in(struct sites *sites, struct site_key key, bool jit)
{
	if (jit)
		return site_without_file(sites, NULL, jit);
	const struct file *file = files_find(sites->files, key.space);
	AUTO_FREE char *label = label_in(file, key.address);
	struct profile_function function = {
		.kind = FRAME_NATIVE,
		.binary = file ? intern_binary(sites->dictionary, file) : 0,
	};
	return site_of_one_frame(sites, label, function, SITE_UNNAMED);
}

static void settle(struct sites *sites, struct site_key key, struct site named,
		   uint64_t valid_until_ns)
{
	named.key = key;
	named.valid_until_ns = valid_until_ns;
	*site_at(sites, key) = named;
	sites->answers++;
}

static void name_in_kernel(struct sites *sites, struct site *site)
{
	struct kernel_name name;
	struct site_key key = site->key;
	int r = kernel_names_find(&sites->kernel, key.address, &name);
	if (r == -EPERM && !sites->warned_of_kernel) {
		sites->warned_of_kernel = true;
		log_warning("the kernel hides its addresses, so its frames are shown as [kernel].\n"
			    "Set kernel.kptr_restrict to 1, or see `flamed doctor`.");
	}
	*site = site_without_file(sites, r == 0 ? name.text : NULL, false);
	site->key = key;
	site->valid_until_ns = r == 0 && name.is_lasting ? UINT64_MAX : clock_monotonic_ns();
}

static void add_to_batch(struct sites *sites, struct site_key key, uint64_t time_ns,
			 const struct jit_process *process)
{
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
}

const struct site *sites_find(struct sites *sites, struct site_key key, uint64_t time_ns,
			      const struct jit_process *process)
{
	struct site *site = site_at(sites, key);
	bool holds = time_ns <= site->valid_until_ns;
	if (!holds && key.space == SPACE_KERNEL) {
		name_in_kernel(sites, site);
		holds = true;
	} else if (!holds && !site->asked) {
		site->asked = true;
		add_to_batch(sites, key, time_ns, process);
	}
	site->used = true;
	return holds ? site : NULL;
}

static void settle_in_file(struct question *question, struct site_key key,
			   const struct code_names *names)
{
	struct sites *sites = question->sites;
	if (names)
		settle(sites, key, site_in_file(question, names), UINT64_MAX);
	else
		settle(sites, key, sites_stand_in(sites, key, false), question->asked_ns);
}

/* The answers come one by one, in the order of the question. */
static void prefetch_answered(const struct question *question, size_t index)
{
	enum { AT_ONCE = 16 };
	struct site wanted[AT_ONCE];
	size_t count = index % AT_ONCE ? 0 : MIN(AT_ONCE, question->count - index);
	for (size_t i = 0; i < count; i++)
		wanted[i] =
			(struct site){ .key = { question->space, question->addresses[index + i] } };
	sites_prefetch(question->sites, wanted, count);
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

	prefetch_answered(question, index);
	if (question->file) {
		settle_in_file(question, key, names);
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
	} else {
		inspector_jit_names(inspector, &batch->process, addresses, count, on_names,
				    question);
	}
}

/* Returns false if the batch must wait for its file. */
static bool send_batch(struct sites *sites, const struct batch *batch)
{
	struct file *file = NULL;
	enum file_access access = FILE_READY;
	if (!batch->jit) {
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

/* A file's names hold for as long as it is open and unchanged; a JIT compiler's change. */
static bool can_be_put_off(const struct file *file, enum urgency urgency)
{
	if (!file->open || file->is_leaving || urgency == ASK_ALL)
		return false;
	uint64_t now_ns = clock_monotonic_ns();
	return urgency == ASK_IF_NEW ? now_ns - file->opened_ns > NEW_FILE_NS
				     : !file_is_abandoned(file, now_ns);
}

void sites_ask(struct sites *sites, enum urgency urgency)
{
	for (size_t place = sites->batches.count; place-- > 0;) {
		struct batch *batch = sites->batches.items[place];
		struct file *file = files_find(sites->files, batch->space);
		bool put_off = file && can_be_put_off(file, urgency);
		if (file)
			file->names_put_off = put_off;
		if (!put_off && send_batch(sites, batch)) {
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

bool sites_are_filling(const struct sites *sites)
{
	return sites_memory(sites) > sites->max_bytes / 4 * 3;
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
