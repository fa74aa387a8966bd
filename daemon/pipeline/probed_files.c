#include "pipeline/probed_files.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "pipeline/attachments.h"
#include "sandbox/filesystem.h"

#define EXAMINED_AT_ONCE 4
#define MAX_KNOWN 8192

/*
 * Probes go on an inode, and two sets on one would count everything twice. So this leaves out what
 * differs between two views of it: under overlayfs, the device and the number's top bits.
 */
static uint64_t inode_key(const struct file_sighting *sighting)
{
	const struct file_identity *identity = &sighting->identity;
	uint64_t device = filesystem_has_subvolumes(sighting->filesystem) ? identity->device : 0;
	uint64_t key = hash_pair(device << 32 | (uint32_t)identity->inode, identity->size);
	return hash_pair(key,
			 (uint64_t)identity->mtime_seconds * NS_PER_SECOND + identity->mtime_ns);
}

/* `cp -p` may change nothing but the change time. The top bit is clear, unlike a sampled file's. */
static uint64_t key_of(const struct file_sighting *sighting)
{
	const struct file_identity *identity = &sighting->identity;
	uint64_t changed_ns =
		(uint64_t)identity->ctime_seconds * NS_PER_SECOND + identity->ctime_ns;
	return hash_pair(inode_key(sighting), changed_ns) >> 1 | 2;
}

static bool share_an_inode(const struct probed_file *a, const struct probed_file *b)
{
	const struct file_sighting *left = &a->attachments.items[0]->sighting;
	const struct file_sighting *right = &b->attachments.items[0]->sighting;
	return inode_key(left) == inode_key(right) ||
	       (left->identity.device == right->identity.device &&
		left->identity.inode == right->identity.inode);
}

static bool has_sites(const struct probed_file *file)
{
	return file->shared_sites.count || file->private_sites.count;
}

/*
 * A probe in a file traps in every process that maps it, unless it is put in each process alone;
 * but then a new process runs for a moment without it. A COMMAND's own files are worth the former.
 */
static bool is_probed_privately(const struct probed_file *file)
{
	static const char *const system[] = { "/usr/lib", "/lib",	"/usr/bin/",
					      "/bin/",	  "/usr/sbin/", "/sbin/" };
	bool is_system = false;
	for (size_t i = 0; i < ARRAY_SIZE(system); i++)
		is_system |= text_starts_with(file->path, system[i]);
	return file->files->has_selection && (is_system || !file->files->command_pid);
}

static int make_ready(struct probed_file *file, struct error *error)
{
	struct probed_files *files = file->files;
	int r = span_intake_start(files->intake, error);
	if (r < 0)
		return r;
	file->slot = PROBED_FILES;
	for (uint32_t slot = PROBED_FILES; slot-- > 0;) {
		struct probed_file *other = files->slots[slot];
		if (!other) {
			file->slot = slot;
		} else if (!other->replaced && share_an_inode(file, other)) {
			/* Touching or linking a file has given it a new key. */
			other->replaced = file->resuming = true;
			probed_file_update(other);
		}
	}
	if (file->slot == PROBED_FILES)
		return error_set(error, -ENOSPC, "%d files have probes already", PROBED_FILES);
	files->slots[file->slot] = file;
	file->counted = span_program_shared(files->intake->program)->hits[file->slot];
	return 0;
}

static void take_findings(struct probed_file *file, const struct probe_findings *findings)
{
	struct span_functions *functions = file->files->functions;
	for (size_t i = 0; i < functions->count; i++)
		if (findings->refusals[i])
			probed_file_refuse(file, &functions->items[i], findings->refusals[i]);
	vector_for_each (site, &findings->sites) {
		bool is_private = !(site->roles & PROBE_OF_SIGNPOST) && is_probed_privately(file);
		struct probe_sites *sites = is_private ? &file->private_sites : &file->shared_sites;
		vector_push(sites, *site);
	}

	struct error error;
	if (has_sites(file) && make_ready(file, &error) < 0) {
		probed_file_refuse_sites(file, &file->shared_sites, error.text);
		probed_file_refuse_sites(file, &file->private_sites, error.text);
		file->files->failed++;
		probe_sites_release(&file->shared_sites);
		probe_sites_release(&file->private_sites);
	}
}

static void examine_next(struct probed_files *files);

static void on_findings(int result, const struct probe_findings *findings, void *context)
{
	struct probed_file *file = context;
	struct probed_files *files = file->files;
	inspector_close(files->sources->inspector, file->key);
	files->examining--;
	file->examined = true;
	file->unread =
		result == -ENOENT || result == -ESRCH || result == -ECHILD || result == -ETIMEDOUT;
	if (result == 0)
		take_findings(file, findings);
	else if (result == -E2BIG)
		log_limited(LOG_LEVEL_WARNING,
			    "cannot probe %s: it would take more than %d probes.", file->path,
			    MAX_PROBE_SITES);
	else if (result == -ETIME || result == -ECONNABORTED)
		log_limited(LOG_LEVEL_WARNING,
			    "cannot probe %s: it is damaged or too large to search.", file->path);
	else if (result != -ENOEXEC)
		log_debug("cannot look for probes in %s: %s", file->path, strerror(-result));
	probed_file_update(file);
	examine_next(files);
	sources_wake(files->sources);
}

/* Two options may name one function. */
static bool is_named_before(const char *const *names, size_t place, const char *name)
{
	while (place-- > 0)
		if (names[place] && text_equal(names[place], name))
			return true;
	return false;
}

static void on_opened(int result, const struct file_facts *facts, void *context)
{
	struct probed_file *file = context;
	const struct span_functions *functions = file->files->functions;
	if (result < 0) {
		on_findings(result, NULL, file);
		return;
	}
	const char *names[MAX_SPAN_FUNCTIONS] = {};
	for (size_t i = 0; i < functions->count; i++)
		if (span_function_may_be_in(&functions->items[i], file->path) &&
		    !is_named_before(names, i, functions->items[i].name))
			names[i] = functions->items[i].name;
	inspector_find_probes(file->files->sources->inspector, file->key, names, functions->count,
			      on_findings, file);
}

static void examine_next(struct probed_files *files)
{
	while (files->examining < EXAMINED_AT_ONCE && !STAILQ_EMPTY(&files->queue)) {
		struct probed_file *file = STAILQ_FIRST(&files->queue);
		STAILQ_REMOVE_HEAD(&files->queue, link);
		files->examining++;
		struct file_sighting sighting = file->attachments.items[0]->sighting;
		sighting.path = file->path;
		inspector_open(files->sources->inspector, file->key, &sighting, on_opened, file);
	}
}

void probed_files_see(struct probed_files *files, const struct code_file *seen, pid_t pid)
{
	uint64_t key = key_of(&seen->sighting);
	struct probed_file *file = keyed_find(&files->table, key);
	if (!file || file->unread) {
		if (!file)
			file = keyed_add(&files->table, key, sizeof(*file));
		free(file->path);
		file->files = files;
		file->path = xstrdup(seen->sighting.path);
		file->examined = file->unread = false;
		STAILQ_INSERT_TAIL(&files->queue, file, link);
	}
	file->seen_ns = clock_monotonic_ns();
	probed_file_want(file, &seen->sighting, 0);
	if (pid && files->functions->count && (!file->examined || file->private_sites.count))
		probed_file_want(file, &seen->sighting, pid);
	probed_file_update(file);
	examine_next(files);
}

bool probed_files_are_busy(const struct probed_files *files)
{
	return files->examining || files->attaching;
}

static void release_file(struct probed_file *file)
{
	if (has_sites(file))
		file->files->slots[file->slot] = NULL;
	vector_for_each (attachment, &file->attachments)
		free(*attachment);
	free(file->attachments.items);
	probe_sites_release(&file->shared_sites);
	probe_sites_release(&file->private_sites);
	free(file->path);
}

void probed_files_sweep(struct probed_files *files, uint64_t unseen_ns)
{
	for (size_t place = files->table.count; place-- > 0;) {
		struct probed_file *file = files->table.items[place];
		bool is_unseen = file->seen_ns < unseen_ns || file->replaced ||
				 (files->table.count > MAX_KNOWN && !has_sites(file));
		if (file->examined && !probed_file_sweep(file, is_unseen) && is_unseen) {
			release_file(file);
			keyed_remove_at(&files->table, place);
		}
	}
}

void probed_files_init(struct probed_files *files)
{
	STAILQ_INIT(&files->queue);
}

void probed_files_release(struct probed_files *files)
{
	vector_for_each (file, &files->table)
		release_file(*file);
	keyed_table_release(&files->table);
}

void probed_files_report(const struct probed_files *files, gauge_fn *gauge, void *context)
{
	uint64_t probed = 0, sites = 0;
	for (size_t slot = 0; slot < PROBED_FILES; slot++) {
		if (!files->slots[slot])
			continue;
		probed++;
		sites += probed_file_count_attached(files->slots[slot]);
	}
	gauge("probes.attached", sites, context);
	gauge("probes.files", probed, context);
	gauge("probes.files_cap", PROBED_FILES, context);
	gauge("probes.files_known", files->table.count, context);
	gauge("probes.files_known_cap", MAX_KNOWN, context);
	gauge("probes.failed", files->failed, context);
	gauge("probes.pauses", files->guard.pauses, context);
}
