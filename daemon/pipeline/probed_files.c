#include "pipeline/probed_files.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "sandbox/filesystem.h"

#define EXAMINED_AT_ONCE 4
#define MAX_KNOWN 8192
/* The kernel's own code for an instruction that it cannot probe, which has no message. */
#define KERNEL_ENOTSUPP 524

/*
 * Probes go on an inode, and two sets on one would count everything twice. So the key leaves out
 * what differs between two views of it: the device and the number's top bits under overlayfs, and
 * the change time. Its top bit is clear, unlike that of the sampler's ids.
 */
static uint64_t key_of(const struct file_sighting *sighting)
{
	const struct file_identity *identity = &sighting->identity;
	uint64_t device = filesystem_has_subvolumes(sighting->filesystem) ? identity->device : 0;
	uint64_t key = hash_pair(device << 32 | (uint32_t)identity->inode, identity->size);
	return hash_pair(key, identity->mtime_seconds * NS_PER_SECOND + identity->mtime_ns) >> 1 |
	       2;
}

static const struct probe_sites *sites_of(const struct attachment *attachment)
{
	return attachment->pid ? &attachment->file->private_sites : &attachment->file->shared_sites;
}

static bool has_sites(const struct probed_file *file)
{
	return file->shared_sites.count || file->private_sites.count;
}

static void refuse(struct probed_file *file, struct span_function *function, const char *reason)
{
	free(function->refusal);
	function->refusal =
		xasprintf("cannot time %s in %s: %.400s", function->name, file->path, reason);
	if (file->files->running || function->attached)
		log_limited(LOG_LEVEL_WARNING, "%s.", function->refusal);
}

static void refuse_sites(struct probed_file *file, const struct probe_sites *sites,
			 const char *reason)
{
	uint64_t refused = 0;
	bool has_signposts = false;
	vector_for_each (site, sites) {
		if (site->roles & PROBE_OF_SIGNPOST) {
			has_signposts = true;
		} else if (!(refused >> site->function & 1)) {
			refused |= UINT64_C(1) << site->function;
			refuse(file, &file->files->functions->items[site->function], reason);
		}
	}
	if (has_signposts)
		log_limited(LOG_LEVEL_WARNING, "cannot time the signposts of %s: %s.", file->path,
			    reason);
}

static void note_attached(const struct attachment *attachment)
{
	const struct probed_file *file = attachment->file;
	bool is_late = file->files->running && file->files->command_pid && !file->resume_ns;
	vector_for_each (site, sites_of(attachment)) {
		if (!(site->roles & PROBE_ENTER))
			continue;
		struct span_function *function = &file->files->functions->items[site->function];
		function->attached = true;
		if (is_late && !TAKE_LEAVING(function->was_late, true))
			log_warning(
				"%s was already running when %s was probed, "
				"so its first calls may be missing.%s",
				file->path, function->name,
				attachment->pid
					? ""
					: "\nFor an exact count, name the file: PATH:FUNCTION.");
	}
}

static void on_attached(int result, void *context)
{
	struct attachment *attachment = context;
	struct probed_file *file = attachment->file;
	struct probed_files *files = file->files;
	attachment->asking = false;
	attachment->is_attached = result == 0;
	files->attaching--;
	if (result < 0) {
		attachment->handle = 0;
		attachment->failed = true;
		files->failed++;
		log_debug("cannot probe %s: %s", file->path, strerror(-result));
	}
	/* A process that has gone takes the way to its file with it, and another may show it. */
	attachment->may_retry = result == -ESRCH || result == -ENOENT || result == -ESTALE;
	if (result == 0) {
		note_attached(attachment);
	} else if (!attachment->may_retry) {
		AUTO_FREE char *reason =
			xasprintf("the kernel refused a probe: %s",
				  strerror(result == -KERNEL_ENOTSUPP ? ENOTSUP : -result));
		refuse_sites(file, sites_of(attachment), reason);
	}
	probed_file_update(file);
	sources_wake(files->sources);
}

static void attach(struct attachment *attachment)
{
	struct probed_file *file = attachment->file;
	struct probed_files *files = file->files;
	const struct span_program *program = files->intake->program;
	struct probe_order order = { span_program_id(program), span_program_takes_links(program),
				     file->slot, attachment->pid };
	attachment->sighting.path = file->path;
	attachment->asking = true;
	files->attaching++;
	attachment->handle =
		inspector_attach(files->sources->inspector, &attachment->sighting, &order,
				 sites_of(attachment), on_attached, attachment);
}

static void detach(struct attachment *attachment)
{
	if (attachment->handle)
		inspector_detach(attachment->file->files->sources->inspector, attachment->handle);
	attachment->handle = 0;
	attachment->is_attached = false;
}

void probed_file_update(struct probed_file *file)
{
	bool wanted = file->examined && !file->paused_ns && !file->replaced, asking = false;
	vector_for_each (each, &file->attachments) {
		struct attachment *attachment = *each;
		if (!attachment->asking && !wanted)
			detach(attachment);
		else if (wanted && !attachment->handle && !attachment->failed &&
			 sites_of(attachment)->count)
			attach(attachment);
		asking |= attachment->asking;
	}
	/* While probes came and went one by one, ends were missed. */
	if (file->resuming && !asking) {
		file->resuming = false;
		span_program_shared(file->files->intake->program)->pauses++;
	}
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
	/* Touching a file gives it a new key. */
	const struct file_identity *own = &file->attachments.items[0]->sighting.identity;
	file->slot = PROBED_FILES;
	for (uint32_t slot = PROBED_FILES; slot-- > 0;) {
		struct probed_file *other = files->slots[slot];
		const struct file_identity *theirs =
			other ? &other->attachments.items[0]->sighting.identity : NULL;
		if (!other) {
			file->slot = slot;
		} else if (theirs->device == own->device && theirs->inode == own->inode) {
			other->replaced = true;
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
			refuse(file, &functions->items[i], findings->refusals[i]);
	vector_for_each (site, &findings->sites) {
		bool is_private = !(site->roles & PROBE_OF_SIGNPOST) && is_probed_privately(file);
		struct probe_sites *sites = is_private ? &file->private_sites : &file->shared_sites;
		vector_push(sites, *site);
	}

	struct error error;
	if (has_sites(file) && make_ready(file, &error) < 0) {
		refuse_sites(file, &file->shared_sites, error.text);
		refuse_sites(file, &file->private_sites, error.text);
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
		if (!functions->items[i].library ||
		    library_matches(functions->items[i].library, file->path))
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

static void want(struct probed_file *file, const struct file_sighting *sighting, pid_t pid)
{
	struct attachment *attachment = NULL;
	vector_for_each (each, &file->attachments)
		if ((*each)->pid == pid)
			attachment = *each;
	if (!attachment) {
		attachment = NEW(struct attachment);
		*attachment = (struct attachment){ file, pid };
		vector_push(&file->attachments, attachment);
	}
	attachment->sighting = *sighting;
	if (TAKE_LEAVING(attachment->may_retry, false))
		attachment->failed = false;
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
	want(file, &seen->sighting, 0);
	if (pid && files->functions->count && (!file->examined || file->private_sites.count))
		want(file, &seen->sighting, pid);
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

/* The file has been written to, or the prober was killed. */
static void on_checked(int result, void *context)
{
	struct attachment *attachment = context;
	attachment->asking = false;
	if (result == -EBADF) {
		detach(attachment);
		attachment->file->resuming = true;
	}
	probed_file_update(attachment->file);
}

/* Returns whether some question about the file is open. */
static bool sweep_attachments(struct probed_file *file, bool is_unseen)
{
	bool asking = false;
	for (size_t place = file->attachments.count; place-- > 0;) {
		struct attachment *attachment = file->attachments.items[place];
		bool has_ended = attachment->pid && kill(attachment->pid, 0) < 0 && errno == ESRCH;
		if (attachment->asking) {
			asking = true;
		} else if (has_ended || is_unseen) {
			detach(attachment);
			if (attachment->pid) {
				free(attachment);
				file->attachments.items[place] =
					file->attachments.items[--file->attachments.count];
			}
		} else if (attachment->handle) {
			attachment->asking = asking = true;
			inspector_check_attached(file->files->sources->inspector,
						 attachment->handle, on_checked, attachment);
		}
	}
	return asking;
}

void probed_files_sweep(struct probed_files *files, uint64_t unseen_ns)
{
	for (size_t place = files->table.count; place-- > 0;) {
		struct probed_file *file = files->table.items[place];
		bool is_unseen = file->seen_ns < unseen_ns || file->replaced ||
				 (files->table.count > MAX_KNOWN && !has_sites(file));
		if (file->examined && !sweep_attachments(file, is_unseen) && is_unseen) {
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
		vector_for_each (attachment, &files->slots[slot]->attachments)
			if ((*attachment)->is_attached)
				sites += sites_of(*attachment)->count;
	}
	gauge("probes.attached", sites, context);
	gauge("probes.files", probed, context);
	gauge("probes.files_cap", PROBED_FILES, context);
	gauge("probes.files_known", files->table.count, context);
	gauge("probes.files_known_cap", MAX_KNOWN, context);
	gauge("probes.failed", files->failed, context);
	gauge("probes.pauses", files->guard.pauses, context);
}
