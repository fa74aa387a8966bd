#include "sandbox/debug_store.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/text.h"
#include "sandbox/debuginfod.h"
#include "sandbox/inspector.h"

struct search {
	sd_event *loop;
	struct inspector *inspector;
	struct wanted_binary *binaries;
	size_t count;
	stored_names_fn *take;
	void *context;

	uint64_t file_id;
	char *build_id; /* of that file */
	size_t binary; /* that is being named */
	size_t open_questions;
};

static void search_release(struct search *search)
{
	inspector_free(search->inspector);
	sd_event_unref(search->loop);
	free(search->build_id);
}

/* A stored profile may hold any text as a build-id, and this one becomes part of a path. */
static bool is_wanted(const struct wanted_binary *binary)
{
	size_t length = strlen(binary->build_id);
	return binary->addresses.count && !binary->has_lines && length > 2 &&
	       strspn(binary->build_id, "0123456789abcdef") == length;
}

static bool wants_any(const struct search *search)
{
	for (size_t i = 0; i < search->count; i++)
		if (is_wanted(&search->binaries[i]))
			return true;
	return false;
}

static void wait_for(struct search *search, size_t answers)
{
	search->open_questions = answers;
	while (search->open_questions && sd_event_run(search->loop, UINT64_MAX) >= 0)
		continue;
}

static void on_opened(int result, const struct file_facts *facts, void *context)
{
	struct search *search = context;
	free(search->build_id);
	search->build_id = xstrdup(result == 0 ? facts->build_id : "");
	search->open_questions--;
}

static void on_names(int result, size_t index, const struct code_names *names, void *context)
{
	struct search *search = context;
	if (names) {
		search->binaries[search->binary].has_lines |= names->frames[0].file != NULL;
		search->take(search->binary, index, names, search->context);
	}
	search->open_questions--;
}

static void try_file(struct search *search, const char *path)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	struct stat status, namespace = {};
	if (!real_path || stat(real_path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	stat("/proc/self/ns/mnt", &namespace);
	struct file_sighting sighting = { .identity = file_identity_of(&status),
					  .mount_namespace = namespace.st_ino,
					  .path = real_path };
	inspector_open(search->inspector, ++search->file_id, &sighting, on_opened, search);
	wait_for(search, 1);

	for (search->binary = 0; search->binary < search->count; search->binary++) {
		const struct wanted_binary *binary = &search->binaries[search->binary];
		if (!is_wanted(binary) || !text_equal(binary->build_id, search->build_id))
			continue;
		inspector_address_names(search->inspector, search->file_id, binary->addresses.items,
					binary->addresses.count, on_names, search);
		wait_for(search, binary->addresses.count);
	}
	inspector_close(search->inspector, search->file_id);
}

static void try_by_build_id(struct search *search, const char *directory)
{
	for (size_t i = 0; i < search->count; i++) {
		const char *id = search->binaries[i].build_id;
		if (!is_wanted(&search->binaries[i]))
			continue;
		AUTO_FREE char *path =
			xasprintf("%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
		try_file(search, path);
	}
}

static void try_every_file(struct search *search, const char *directory)
{
	try_by_build_id(search, directory);
	char *roots[] = { (char *)directory, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	for (FTSENT *entry; walk && wants_any(search) && (entry = fts_read(walk));) {
		/* Its layout says which files to look at. */
		if (entry->fts_info == FTS_D && entry->fts_level > 0 &&
		    text_equal(entry->fts_name, ".build-id")) {
			AUTO_FREE char *parent = xasprintf("%s/..", entry->fts_path);
			try_by_build_id(search, parent);
			fts_set(walk, entry, FTS_SKIP);
		}
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			try_file(search, entry->fts_path);
	}
	if (walk)
		fts_close(walk);
}

static void try_server(struct search *search, struct debuginfod *server)
{
	for (size_t i = 0; i < search->count; i++) {
		AUTO_FREE char *path = NULL;
		if (!is_wanted(&search->binaries[i]))
			continue;
		int r = debuginfod_fetch(server, search->binaries[i].build_id, &path);
		if (r == 0) {
			try_file(search, path);
		} else if (r != -ENOENT) {
			log_warning("cannot fetch debug files from debuginfod: %s", strerror(-r));
			return;
		}
	}
}

/* The cache holds BUILD-ID/debuginfo, which is one of the layouts of a debug directory. */
static char *fetch_shared_file(const char *build_id, void *server)
{
	char *path = NULL;
	if (debuginfod_fetch(server, build_id, &path) < 0)
		return NULL;
	AUTO_FREE char *file = path;
	return realpath(dirname(dirname(file)), NULL);
}

static int check_directories(const char *const *directories, struct error *error)
{
	for (const char *const *directory = directories; directory && *directory; directory++) {
		AUTO_DIR entries = opendir(*directory);
		if (!entries)
			return error_set(error, -errno, "cannot read the debug directory %s: %s",
					 *directory, strerror(errno));
	}
	return 0;
}

int debug_store_name(const struct debug_store *store, struct wanted_binary *binaries, size_t count,
		     stored_names_fn *take, void *context, struct error *error)
{
	AUTO_PTR(debuginfod) server = NULL;
	int r = check_directories(store->directories, error);
	if (r == 0 && store->debuginfod_urls)
		r = debuginfod_open(store->debuginfod_urls, &server, error);
	if (r < 0)
		return r;

	AUTO(search) search = { NULL, NULL, binaries, count, take, context, FILE_ID_VDSO };
	r = sd_event_new(&search.loop);
	if (r < 0)
		return error_set(error, r, "cannot make an event loop: %s", strerror(-r));
	struct inspector_options options = { true, store->directories,
					     server ? fetch_shared_file : NULL, server };
	r = inspector_new(search.loop, &options, &search.inspector, error);
	if (r < 0)
		return r;

	for (const char *const *directory = store->directories; directory && *directory;
	     directory++)
		try_every_file(&search, *directory);
	try_by_build_id(&search, SYSTEM_DEBUG_DIR);
	if (server)
		try_server(&search, server);
	return 0;
}
