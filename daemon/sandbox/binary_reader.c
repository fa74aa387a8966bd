/* The reader of ELF files. One process answers with rules, and another with names. */
#include <errno.h>
#include <limits.h>
#include <malloc.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory_budget.h"
#include "binary/binary.h"
#include "probe/probe_sites.h"
#include "runtime/cpython_build.h"
#include "sandbox/confine.h"
#include "sandbox/names_wire.h"
#include "sandbox/serve.h"

/* What is parsed from all files together. The file in use may take more by itself. */
#define PARSED_MEMORY (16u << 20)
/* Lines are slow to read again, and are read only on request, so they may take more. */
#define PARSED_MEMORY_WITH_LINES (96u << 20)
#define UNUSED_LINES_NS (20 * NS_PER_SECOND)
#define UNUSED_NS (90 * NS_PER_SECOND)

struct held_file {
	VECTOR(struct parcel) parcels; /* the file, and candidates for its debug file */
	struct binary *binary; /* NULL until it is needed, and after eviction */
	size_t parcels_tried; /* as its debug file */
	size_t memory;
	uint64_t used_ns;
	bool has_lines;
	bool asked_for_shared, has_shared; /* the file that dwz has moved DWARF to */
};

static VECTOR(struct held_file) files;
static struct id_vector free_places;
static struct hash_table by_handle;
static size_t parsed_memory;
static bool has_freed;

static struct held_file *find_file(uint64_t handle)
{
	hash_for_each_match (place, &by_handle, hash_pair(handle, 0))
		if (files.items[place].parcels.items[0].handle == handle)
			return &files.items[place];
	return NULL;
}

static void receive(const struct parcel *parcel)
{
	struct held_file *file = find_file(parcel->handle);
	if (!file) {
		file = free_places.count ? &files.items[free_places.items[--free_places.count]]
					 : vector_extend(&files, 1);
		*file = (struct held_file){};
		hash_insert(&by_handle, hash_pair(parcel->handle, 0), file - files.items);
	}
	/* Most files come alone, and a vector would start with room for eight. */
	file->parcels.capacity = file->parcels.count + 1;
	file->parcels.items =
		xrealloc(file->parcels.items, file->parcels.capacity, sizeof(*parcel));
	vector_push(&file->parcels, *parcel);
}

static struct parcel *main_parcel(struct held_file *file)
{
	vector_for_each (parcel, &file->parcels)
		if (parcel->kind == PARCEL_FILE)
			return parcel;
	return NULL;
}

static void unload(struct held_file *file)
{
	has_freed |= file->binary != NULL;
	binary_free(TAKE(file->binary));
	parsed_memory -= file->memory;
	file->memory = file->parcels_tried = 0;
	file->has_lines = file->has_shared = false;
}

static int load(const struct request *request, struct held_file **out)
{
	struct held_file *file = find_file(request->handle);
	struct parcel *parcel = file ? main_parcel(file) : NULL;
	if (!parcel)
		return -EBADF;
	*out = file;
	file->used_ns = clock_monotonic_ns();
	if (file->binary)
		return 0;
	int fd = dup(parcel->fd);
	int r = fd < 0 ? -errno : binary_open(fd, &file->binary);
	return r < 0 && !parcel_is_unchanged(parcel) ? -ESTALE : r;
}

static void attach_debug_file(struct held_file *file)
{
	while (file->parcels_tried < file->parcels.count) {
		const struct parcel *parcel = &file->parcels.items[file->parcels_tried++];
		const struct stat *own = &main_parcel(file)->status;
		/* A debuglink may have the binary's own name. */
		if (parcel->kind != PARCEL_DEBUG_FILE ||
		    (parcel->status.st_dev == own->st_dev && parcel->status.st_ino == own->st_ino))
			continue;
		if (binary_attach_debug_file(file->binary, dup(parcel->fd)) == 0)
			file->parcels_tried = SIZE_MAX;
	}
}

/* False, the first time that it is missing, with a description of it in `wanted`. */
static bool attach_shared_file(struct held_file *file, struct buffer *wanted)
{
	char build_id[BUILD_ID_TEXT_SIZE], path[PATH_MAX];
	if (file->has_shared || !binary_shared_debug_id(file->binary, build_id))
		return true;
	vector_for_each (parcel, &file->parcels)
		if (parcel->kind == PARCEL_DEBUG_FILE && !file->has_shared)
			file->has_shared =
				binary_attach_shared_debug_file(file->binary, dup(parcel->fd)) == 0;
	if (file->has_shared || file->asked_for_shared)
		return true;
	file->asked_for_shared = true;
	buffer_printf(wanted, "%s%c%s%c", build_id, 0,
		      binary_shared_debug_path(file->binary, path) ? path : "", 0);
	return false;
}

static void recount(struct held_file *file)
{
	parsed_memory -= file->memory;
	file->memory = binary_memory(file->binary);
	parsed_memory += file->memory;
}

static void drop_lines(struct held_file *file)
{
	binary_drop_lines(file->binary);
	file->has_lines = false;
	has_freed = true;
	recount(file);
}

/* All lines give way before any symbols. */
static bool evicts_before(const struct held_file *a, const struct held_file *b)
{
	return a->has_lines != b->has_lines ? a->has_lines : a->used_ns < b->used_ns;
}

static void evict_others(const struct held_file *in_use, uint64_t max_memory)
{
	while (parsed_memory > cap_within(max_memory, PARSED_MEMORY)) {
		struct held_file *victim = NULL;
		vector_for_each (file, &files)
			if (file->binary && file != in_use &&
			    (!victim || evicts_before(file, victim)))
				victim = file;
		if (!victim || ((victim->has_lines || in_use->has_lines) &&
				parsed_memory <= cap_within(max_memory, PARSED_MEMORY_WITH_LINES)))
			return;
		if (victim->has_lines)
			drop_lines(victim);
		else
			unload(victim);
	}
}

/* The check comes last, so that it covers everything that the answer was made from. */
static int finish(struct request *request, struct held_file *file)
{
	if (!parcel_is_unchanged(main_parcel(file))) {
		unload(file);
		request->answer.count = 0;
		return -ESTALE;
	}
	recount(file);
	evict_others(file, request->max_memory);
	return 0;
}

static int tell_facts(struct request *request)
{
	struct held_file *file;
	int r = load(request, &file);
	if (r < 0)
		return r;
	struct cpython_build python = {};
	cpython_detect(file->binary, &python);
	buffer_add(&request->answer, &python, sizeof(python));
	buffer_printf(&request->answer, "%s%c%s%c", binary_build_id(file->binary), 0,
		      binary_debuglink(file->binary), 0);
	return finish(request, file);
}

static int tell_rules(struct request *request)
{
	struct held_file *file;
	int r = load(request, &file);
	if (r < 0)
		return r;
	AUTO(unwind_rows) rows = {};
	binary_rules(file->binary, cursor_u64(&request->body), &rows);
	buffer_add(&request->answer, rows.items, rows.count * sizeof(*rows.items));
	return finish(request, file);
}

static int tell_names(struct request *request)
{
	struct held_file *file;
	int r = load(request, &file);
	if (r < 0)
		return r;
	attach_debug_file(file);
	uint64_t flags = cursor_u64(&request->body);
	if ((flags & NAMES_WITH_LINES) && !attach_shared_file(file, &request->answer))
		return -ENOLINK;
	file->has_lines |= flags & NAMES_WITH_LINES;
	while (request->body.left) {
		uint64_t given = cursor_u64(&request->body), address = given;
		if (!(flags & NAMES_BY_ADDRESS) &&
		    !binary_address_of(file->binary, given, &address)) {
			names_encode_plain(&request->answer, given, given, NULL);
			continue;
		}
		struct code_names names;
		binary_names(file->binary, address, flags & NAMES_WITH_LINES, &names);
		names_encode(&request->answer, &names);
	}
	binary_drop_pages(file->binary);
	return finish(request, file);
}

static int tell_probe_sites(struct request *request)
{
	struct held_file *file;
	int r = load(request, &file);
	if (r < 0)
		return r;
	AUTO(probe_sites) sites = {};
	signposts_find(file->binary, &sites);
	for (uint16_t number = 0; request->body.left; number++) {
		const char *name = cursor_string(&request->body);
		struct error refusal = {};
		if (*name) {
			attach_debug_file(file);
			function_sites_find(file->binary, name, number, &sites, &refusal);
		}
		buffer_add(&request->answer, refusal.text, strlen(refusal.text) + 1);
	}
	if (sites.count > MAX_PROBE_SITES)
		return -E2BIG;
	buffer_add(&request->answer, sites.items, sites.count * sizeof(*sites.items));
	return finish(request, file);
}

static int close_file(struct request *request)
{
	struct held_file *file = find_file(request->handle);
	if (!file)
		return 0;
	unload(file);
	vector_for_each (parcel, &file->parcels)
		close(parcel->fd);
	free(file->parcels.items);
	*file = (struct held_file){};
	hash_remove(&by_handle, hash_pair(request->handle, 0), file - files.items);
	vector_push(&free_places, file - files.items);
	return 0;
}

static bool tidy(void)
{
	uint64_t now = clock_monotonic_ns();
	vector_for_each (file, &files)
		if (file->binary && now - file->used_ns > UNUSED_NS)
			unload(file);
		else if (file->has_lines && now - file->used_ns > UNUSED_LINES_NS)
			drop_lines(file);
	if (has_freed)
		malloc_trim(0);
	has_freed = false;
	return parsed_memory > 0;
}

const struct role role_binary_reader = {
	.name = "reader",
	.comm = "flamed-reader",
	.confine = confine_reader,
	.receive = receive,
	.tidy = tidy,
	.handlers = {
		[REQUEST_FACTS] = tell_facts,
		[REQUEST_RULES] = tell_rules,
		[REQUEST_NAMES] = tell_names,
		[REQUEST_PROBE_SITES] = tell_probe_sites,
		[REQUEST_CLOSE] = close_file,
	},
};
