#include "pipeline/processes.h"

#include <errno.h>
#include <limits.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/raw_sample.h"
#include "pipeline/pipeline.h"
#include "process/labels.h"

#define FORGET_NS (20 * NS_PER_SECOND)
/* With more than this many, those that were idle since the last sweep go. */
#define MAX_KNOWN 4096
#define CROWDED_FORGET_NS NS_PER_SECOND
/* A runtime may write a container's state only after starting it. */
#define CONTAINER_TRIES 3

struct container {
	uint64_t key;
	const struct sources *sources;
	struct cgroup_labels ids;
	char *name, *pod, *namespace;
	bool asking, found;
	unsigned tries, users;
};

void processes_init(struct processes *processes, const struct sources *sources,
		    const struct selection *selection, bool pids_followed)
{
	*processes = (struct processes){ .sources = sources, .pids_followed = pids_followed };
	if (selection)
		selection_copy(&processes->selection, selection);
	gethostname(processes->host, sizeof(processes->host) - 1);
}

static void release_container(struct container *container)
{
	free(container->name);
	free(container->pod);
	free(container->namespace);
}

static void release_process(struct process *process)
{
	free(process->exe);
	free(process->script);
	free(process->cgroup);
	free(process->unit);
	free(process->ancestors);
	if (process->container)
		process->container->users--;
}

void processes_release(struct processes *processes)
{
	vector_for_each (process, &processes->table)
		release_process(*process);
	vector_for_each (container, &processes->containers)
		release_container(*container);
	keyed_table_release(&processes->table);
	keyed_table_release(&processes->containers);
	selection_release(&processes->selection);
}

static void on_container_names(int result, const struct container_names *names, void *context)
{
	struct container *container = context;
	release_container(container);
	container->name = xstrdup(names->container);
	container->pod = xstrdup(names->pod);
	container->namespace = xstrdup(names->namespace);
	container->asking = false;
	container->found = result == 0;
	sources_wake(container->sources);
}

static void ask_for_names(struct container *container)
{
	container->asking = true;
	container->tries++;
	inspector_container_names(container->sources->inspector, &container->ids,
				  on_container_names, container);
}

static struct container *use_container(struct processes *processes, const struct cgroup_labels *ids)
{
	if (!*ids->container_id && !*ids->pod_uid)
		return NULL;
	uint64_t key = hash_pair(hash_bytes(ids->container_id, strlen(ids->container_id)),
				 hash_bytes(ids->pod_uid, strlen(ids->pod_uid)));
	struct container *container = keyed_find(&processes->containers, key);
	if (!container) {
		container = keyed_add(&processes->containers, key, sizeof(*container));
		container->sources = processes->sources;
		container->ids = *ids;
		container->ids.cgroup = "";
		ask_for_names(container);
	}
	container->users++;
	return container;
}

struct process *processes_get(struct processes *processes, uint64_t key, uint32_t pid,
			      const char *comm, uint64_t time_ns)
{
	struct process *process = keyed_find(&processes->table, key);
	if (!process) {
		process = keyed_add(&processes->table, key, sizeof(*process));
		process->identity.pid = (pid_t)pid;
		if (pid)
			snprintf(process->pid, sizeof(process->pid), "%u", pid);
		snprintf(process->comm, sizeof(process->comm), "%s", comm);
	}
	process->used_ns = time_ns;
	process->unannounced = false;
	return process;
}

static char *path_in(const struct process_record *record, enum process_text which)
{
	size_t start = which ? record->text_ends[which - 1] : sizeof(*record);
	return record_path((const char *)record + start, record->text_ends[which] - start);
}

static char *list_ancestors(const struct process_record *record)
{
	AUTO(buffer) list = {};
	for (size_t i = 0; i < PROCESS_ANCESTORS && record->ancestors[i]; i++)
		buffer_printf(&list, i ? " %u" : "%u", record->ancestors[i]);
	return xstrdup(buffer_text(&list));
}

void processes_announce(struct processes *processes, const struct process_record *record,
			size_t size)
{
	/* Each CPU's idle task has a name of its own. */
	const char *comm = !record->pid && text_starts_with(record->comm, "swapper/")
				   ? "swapper"
				   : record->comm;
	struct process *process = processes_get(processes, record->process_key, record->pid, comm,
						record->header.time_ns);
	if (process->exe)
		return;
	process->labels.window = 0;
	process->identity.own_pid = (pid_t)record->own_pid;
	process->identity.uid = record->uid;
	process->identity.start_ns = record->start_ns;
	process->identity.mount_namespace = record->mount_namespace;
	process->ancestors = list_ancestors(record);

	process->exe = path_in(record, PROCESS_EXE);
	if (text_equal(process->exe, "/"))
		*process->exe = '\0';
	char script[PROCESS_ARGUMENTS_SIZE + 1];
	size_t arguments = record->text_ends[PROCESS_TEXTS - 1];
	script_label(process->exe, (const char *)record + arguments, size - arguments, script,
		     sizeof(script));
	process->script = xstrdup(script);

	AUTO_FREE char *v2_path = path_in(record, PROCESS_CGROUP_V2);
	AUTO_FREE char *v1_path = path_in(record, PROCESS_CGROUP_V1);
	struct cgroup_labels labels;
	cgroup_labels_parse(v2_path, v1_path, &labels);
	process->cgroup = xstrdup(labels.cgroup);
	process->unit = xstrdup(labels.unit);
	process->container = use_container(processes, &labels);
}

bool process_is_labelled(const struct process *process)
{
	return !process->container || process->container->name;
}

struct label_list {
	struct {
		const char *key, *value;
	} items[13];
	bool pids_followed;
};

/* A value is NULL where it is not known. */
static struct label_list list_labels(const struct processes *processes,
				     const struct process *process, const char *thread,
				     const char *state)
{
	const struct container *container = process->container;
	const char *none = process->exe ? "" : NULL;
	return (struct label_list){
		.items = { { LABEL_COMM, process->comm },
			   { LABEL_PID, *process->pid ? process->pid : none },
			   { LABEL_ANCESTORS, process->ancestors },
			   { LABEL_THREAD, thread },
			   { LABEL_STATE, state },
			   { LABEL_EXE, process->exe },
			   { LABEL_SCRIPT, process->script },
			   { LABEL_CGROUP, process->cgroup },
			   { LABEL_UNIT, process->unit },
			   { LABEL_CONTAINER, container ? container->name : none },
			   { LABEL_POD, container ? container->pod : none },
			   { LABEL_NAMESPACE, container ? container->namespace : none },
			   { LABEL_HOST, processes->host } },
		.pids_followed = processes->pids_followed,
	};
}

static const char *label_value(const char *key, void *context)
{
	const struct label_list *list = context;
	if (list->pids_followed && text_equal(key, LABEL_PID))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(list->items); i++)
		if (text_equal(list->items[i].key, key))
			return list->items[i].value;
	return "";
}

bool processes_admit(struct processes *processes, const struct process *process)
{
	if (!processes->selection.terms.count)
		return true;
	struct label_list list = list_labels(processes, process, NULL, NULL);
	if (selection_matches(&processes->selection, label_value, &list) &&
	    !(processes->pids_followed && text_equal(process->comm, COMM_STARTING)))
		return true;

	struct sampler_shared *shared = sampler_shared(processes->sources->sampler);
	__atomic_store_n(&shared->announced_processes[announced_slot(process->key)],
			 process->key | PROCESS_REJECTED, __ATOMIC_RELAXED);
	return false;
}

bool processes_label(struct processes *processes, struct process *process, const char *thread,
		     const char *state, struct profile *profile, uint64_t window, uint32_t *labels)
{
	if (process->labels.window != window || process->labels.state != state ||
	    !text_equal(process->labels.thread, thread)) {
		process->labels.window = window;
		process->labels.state = state;
		snprintf(process->labels.thread, sizeof(process->labels.thread), "%s", thread);

		struct label_list list =
			list_labels(processes, process, *thread ? thread : NULL, state);
		struct profile_label interned[ARRAY_SIZE(list.items)];
		process->labels.wanted =
			selection_matches(&processes->selection, label_value, &list);
		if (!process->labels.wanted)
			return false;
		for (size_t i = 0; i < ARRAY_SIZE(interned); i++) {
			interned[i].key = profile_intern_string(profile, list.items[i].key);
			interned[i].value = profile_intern_string(profile, list.items[i].value);
		}
		process->labels.id = profile_intern_labels(profile, interned, ARRAY_SIZE(interned));
	}
	*labels = process->labels.id;
	return process->labels.wanted;
}

static void sweep_containers(struct processes *processes)
{
	for (size_t place = processes->containers.count; place-- > 0;) {
		struct container *container = processes->containers.items[place];
		if (container->asking)
			continue;
		if (!container->users) {
			release_container(container);
			keyed_remove_at(&processes->containers, place);
		} else if (!container->found && container->tries < CONTAINER_TRIES) {
			ask_for_names(container);
		}
	}
}

void processes_sweep(struct processes *processes, uint64_t now_ns)
{
	struct sampler_shared *shared = sampler_shared(processes->sources->sampler);
	int64_t limit_ns = processes->table.count > MAX_KNOWN ? CROWDED_FORGET_NS : FORGET_NS;
	for (size_t place = processes->table.count; place-- > 0;) {
		struct process *process = processes->table.items[place];
		if (process->waiting_samples || (int64_t)(now_ns - process->used_ns) < limit_ns)
			continue;
		/* In two steps, since a sample that relies on the old record may be on its way. */
		announced_forget(shared->announced_processes, process->key);
		if (!process->unannounced) {
			process->unannounced = true;
			continue;
		}
		release_process(process);
		keyed_remove_at(&processes->table, place);
		processes->forgotten++;
	}
	sweep_containers(processes);
	gethostname(processes->host, sizeof(processes->host) - 1);
}

void processes_report(const struct processes *processes, gauge_fn *gauge, void *context)
{
	gauge("processes.known", processes->table.count, context);
	gauge("processes.known_cap", MAX_KNOWN, context);
	gauge("processes.forgotten", processes->forgotten, context);
	gauge("processes.containers", processes->containers.count, context);
}
