#include "pipeline/discovery.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/labels.h"

#define LISTED_AT_ONCE 2
#define MAX_WAITING 65536
#define MAX_RECENT 16384

struct listing {
	LIST_ENTRY(listing) link;
	struct discovery *discovery;
	pid_t pid;
	bool *done; /* or NULL */
};

/* What /proc tells of a process without touching its memory, read when a term asks for it. */
struct candidate {
	pid_t pid;
	struct buffer text;
	struct cgroup_labels labels;
};

static void candidate_release(struct candidate *candidate)
{
	buffer_release(&candidate->text);
}

static char *read_proc(struct candidate *candidate, const char *name)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/%s", candidate->pid, name);
	candidate->text.count = 0;
	buffer_read_file(&candidate->text, AT_FDCWD, path, 1 << 16);
	return buffer_text(&candidate->text);
}

static const char *read_unit(struct candidate *candidate)
{
	const char *v2_path = "/", *v1_path = "/";
	for (char *rest = read_proc(candidate, "cgroup"), *line; (line = strsep(&rest, "\n"));) {
		const char *pids = strstr(line, ":pids:");
		if (text_starts_with(line, "0::"))
			v2_path = line + strlen("0::");
		else if (pids)
			v1_path = pids + strlen(":pids:");
	}
	cgroup_labels_parse(v2_path, v1_path, &candidate->labels);
	return candidate->labels.unit;
}

/* Other terms pass here. Spans are judged by all of them as they arrive. */
static const char *candidate_label(const char *key, void *context)
{
	if (text_equal(key, LABEL_UNIT))
		return read_unit(context);
	if (!text_equal(key, LABEL_COMM))
		return NULL;
	char *comm = read_proc(context, "comm");
	comm[strcspn(comm, "\n")] = '\0';
	return comm;
}

/* We can hear of a birth before BPF has marked the child as followed. */
static bool is_wanted(const struct discovery *discovery, pid_t pid, pid_t parent)
{
	const uint64_t *followed = sampler_followed(discovery->files->sources->sampler);
	pid_t judged = parent ? parent : pid;
	if (pid <= 0 || pid == getpid() || judged >= PID_LIMIT ||
	    (followed && !(SHARED_READ(followed[judged / 64]) >> judged % 64 & 1)))
		return false;
	AUTO(candidate) candidate = { pid };
	return (!discovery->units ||
		selection_matches(discovery->units, candidate_label, &candidate)) &&
	       selection_matches(discovery->selection, candidate_label, &candidate);
}

static void list_waiting(struct discovery *discovery);

static void on_file(int result, const struct code_file *file, void *context)
{
	struct listing *listing = context;
	struct discovery *discovery = listing->discovery;
	if (file) {
		uint64_t key = mapped_inode(file->major, file->minor, file->inode);
		if (discovery->recent.count < MAX_RECENT && !keyed_find(&discovery->recent, key))
			keyed_add(&discovery->recent, key, sizeof(struct mapping_news));
		probed_files_see(discovery->files, file, listing->pid);
		return;
	}
	if (listing->done) {
		*listing->done = true;
		sources_wake(discovery->files->sources);
	}
	LIST_REMOVE(listing, link);
	free(listing);
	discovery->listing_count--;
	list_waiting(discovery);
}

static struct listing *list_files(struct discovery *discovery, pid_t pid, const char *path)
{
	struct listing *listing = NEW(struct listing);
	*listing = (struct listing){ .discovery = discovery, .pid = pid };
	LIST_INSERT_HEAD(&discovery->listings, listing, link);
	discovery->listing_count++;
	inspector_code_files(discovery->files->sources->inspector, path ? 0 : pid, path, on_file,
			     listing);
	return listing;
}

static void list_waiting(struct discovery *discovery)
{
	while (discovery->listing_count < LISTED_AT_ONCE &&
	       discovery->taken < discovery->waiting.count) {
		uint32_t pid = discovery->waiting.items[discovery->taken++];
		hash_remove(&discovery->waiting_index, hash_pair(pid, 0), pid);
		list_files(discovery, (pid_t)pid, NULL);
	}
	if (discovery->taken == discovery->waiting.count)
		discovery->taken = discovery->waiting.count = 0;
}

static void consider(struct discovery *discovery, pid_t pid, pid_t parent)
{
	hash_for_each_match (waiting, &discovery->waiting_index, hash_pair(pid, 0))
		if ((pid_t)waiting == pid)
			return;
	if (discovery->waiting.count >= MAX_WAITING) {
		discovery->missed_news = true;
	} else if (is_wanted(discovery, pid, parent)) {
		hash_insert(&discovery->waiting_index, hash_pair(pid, 0), pid);
		vector_push(&discovery->waiting, pid);
	}
}

static bool probes_each_process(const struct discovery *discovery)
{
	return discovery->files->functions->count && discovery->files->has_selection;
}

static void take_news(const struct mapping_news *news, void *context)
{
	struct discovery *discovery = context;
	struct mapping_news *put_off = keyed_find(&discovery->recent, news->file);
	if (probes_each_process(discovery) || (news->file && !put_off))
		consider(discovery, news->pid, news->parent);
	else if (put_off)
		*put_off = *news;
}

static int on_news(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct discovery *discovery = context;
	discovery->missed_news |= !mapping_watch_drain(discovery->watch, take_news, discovery);
	list_waiting(discovery);
	return 0;
}

int discovery_start(struct discovery *discovery, sd_event *loop, struct error *error)
{
	int r = mapping_watch_new(&discovery->watch);
	if (r == 0)
		r = sd_event_add_io(loop, &discovery->news_source,
				    mapping_watch_fd(discovery->watch), EPOLLIN, on_news,
				    discovery);
	if (r < 0)
		return error_set(error, r, "cannot watch for new programs: %s", strerror(-r));
	/* A function runs unseen until we come; a COMMAND's signposts wait for us. */
	uint64_t rest_us = discovery->files->functions->count ? 1000 : 50000;
	sd_event_source_set_ratelimit(discovery->news_source, rest_us, 1);
	return 0;
}

void discovery_release(struct discovery *discovery)
{
	sd_event_source_disable_unref(discovery->news_source);
	mapping_watch_free(discovery->watch);
	for (struct listing *next, *listing = LIST_FIRST(&discovery->listings); listing;
	     listing = next) {
		next = LIST_NEXT(listing, link);
		free(listing);
	}
	id_vector_release(&discovery->waiting);
	hash_table_release(&discovery->waiting_index);
	keyed_table_release(&discovery->recent);
}

void discovery_scan(struct discovery *discovery, pid_t except)
{
	AUTO_DIR processes = opendir("/proc");
	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid != except)
			consider(discovery, pid, 0);
	}
	list_waiting(discovery);
}

void discovery_expect(struct discovery *discovery, pid_t pid, const char *path)
{
	list_files(discovery, pid, path);
}

bool discovery_visit(struct discovery *discovery, pid_t pid, bool *done)
{
	if (!is_wanted(discovery, pid, 0))
		return false;
	list_files(discovery, pid, NULL)->done = done;
	return true;
}

bool discovery_is_busy(const struct discovery *discovery)
{
	return discovery->listing_count;
}

void discovery_sweep(struct discovery *discovery)
{
	/* A number may since have gone to another file, or the file have been written over. */
	bool scan = !discovery_is_busy(discovery) && TAKE_LEAVING(discovery->missed_news, false);
	vector_for_each (each, &discovery->recent)
		consider(discovery, ((const struct mapping_news *)*each)->pid, 0);
	keyed_table_release(&discovery->recent);
	if (scan)
		discovery_scan(discovery, 0);
	list_waiting(discovery);
}
