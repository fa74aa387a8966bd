#include "pipeline/attachments.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "pipeline/probe_options.h"

/* The kernel's own code for an instruction that it cannot probe, which has no message. */
#define KERNEL_ENOTSUPP 524

static const struct probe_sites *sites_of(const struct attachment *attachment)
{
	return attachment->pid ? &attachment->file->private_sites : &attachment->file->shared_sites;
}

void probed_file_refuse(struct probed_file *file, struct span_function *function,
			const char *reason)
{
	free(function->refusal);
	function->refusal =
		xasprintf("cannot time %s in %s: %.400s", function->name, file->path, reason);
	if (file->files->running || function->attached)
		log_limited(LOG_LEVEL_WARNING, "%s.", function->refusal);
}

void probed_file_refuse_sites(struct probed_file *file, const struct probe_sites *sites,
			      const char *reason)
{
	uint64_t refused = 0;
	bool has_signposts = false;
	vector_for_each (site, sites) {
		if (site->roles & PROBE_OF_SIGNPOST) {
			has_signposts = true;
		} else if (!(refused >> site->function & 1)) {
			refused |= UINT64_C(1) << site->function;
			probed_file_refuse(file, &file->files->functions->items[site->function],
					   reason);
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
		vector_for_each (each, file->files->functions)
			each->attached |= text_equal(each->name, function->name) &&
					  span_function_may_be_in(each, file->path);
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
		uint64_t now_ns = clock_monotonic_ns();
		if (TAKE_LEAVING(attachment->was_lost, false))
			span_intake_count(files->intake, COUNTER_SPANS_PAUSED,
					  (now_ns - attachment->checked_ns) / NS_PER_MS);
		attachment->checked_ns = now_ns;
	} else if (!attachment->may_retry) {
		AUTO_FREE char *reason =
			xasprintf("the kernel refused a probe: %s",
				  strerror(result == -KERNEL_ENOTSUPP ? ENOTSUP : -result));
		probed_file_refuse_sites(file, sites_of(attachment), reason);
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

void probed_file_want(struct probed_file *file, const struct file_sighting *sighting, pid_t pid)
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

/* The file has been written to, or the prober was killed. */
static void on_checked(int result, void *context)
{
	struct attachment *attachment = context;
	attachment->asking = false;
	if (result == -EBADF) {
		detach(attachment);
		attachment->file->resuming = attachment->was_lost = true;
	} else {
		attachment->checked_ns = clock_monotonic_ns();
	}
	probed_file_update(attachment->file);
}

bool probed_file_sweep(struct probed_file *file, bool is_unseen)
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

uint64_t probed_file_count_attached(const struct probed_file *file)
{
	uint64_t count = 0;
	vector_for_each (attachment, &file->attachments)
		if ((*attachment)->is_attached)
			count += sites_of(*attachment)->count;
	return count;
}
