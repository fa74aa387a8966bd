#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "process/labels.h"

#define CONTAINER_ID_LENGTH 64
#define POD_UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32
#define HEXADECIMAL "0123456789abcdef"

static const char *const unit_suffixes[] = { ".service", ".scope", ".socket", ".mount", ".swap" };

/*
 * The id alone under cgroupfs; "docker-ID.scope", "cri-containerd-ID.scope", "crio-ID.scope" or
 * "libpod-ID.scope" under systemd; or "SLICE:cri-containerd:ID" where the two are mixed up.
 */
static void find_container(const char *name, struct cgroup_labels *labels)
{
	size_t end = strlen(name) - (text_ends_with(name, ".scope") ? strlen(".scope") : 0);
	if (end < CONTAINER_ID_LENGTH || strstr(name, "conmon-"))
		return;
	const char *id = name + end - CONTAINER_ID_LENGTH;
	if (strspn(id, HEXADECIMAL) == CONTAINER_ID_LENGTH && (id == name || strchr("-:", id[-1])))
		snprintf(labels->container_id, sizeof(labels->container_id), "%.64s", id);
}

/* "podUID" under cgroupfs, or "kubepods-burstable-podUID.slice" with _ for - under systemd. */
static void find_pod(const char *name, struct cgroup_labels *labels)
{
	const char *pod = text_starts_with(name, "pod") ? name : strstr(name, "-pod");
	if (!pod)
		return;
	const char *uid = strstr(pod, "pod") + strlen("pod");
	size_t length = strspn(uid, HEXADECIMAL "-_");
	if ((length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
	    (uid[length] && !text_starts_with(uid + length, ".slice")))
		return;
	for (size_t i = 0; i < length; i++)
		labels->pod_uid[i] = uid[i] == '_' ? '-' : uid[i];
	labels->pod_uid[length] = '\0';
}

/* Returns true if the unit's own units follow: those of a user's manager. */
static bool find_unit(const char *name, struct cgroup_labels *labels)
{
	/* systemd puts _ before a name that could be taken for a controller's file. */
	name += name[0] == '_';
	for (size_t i = 0; i < ARRAY_SIZE(unit_suffixes); i++)
		if (text_ends_with(name, unit_suffixes[i])) {
			snprintf(labels->unit, sizeof(labels->unit), "%s", name);
			return text_starts_with(name, "user@");
		}
	return text_ends_with(name, ".slice") || text_equal(name, "..");
}

static void parse_path(const char *path, struct cgroup_labels *labels)
{
	bool may_be_unit = true;
	for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
		char name[sizeof(labels->unit)];
		size_t length = strcspn(path, "/");
		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		path += length;

		if (!*labels->container_id && text_starts_with(name, "user-") &&
		    text_ends_with(name, ".slice"))
			labels->user = strtoul(name + strlen("user-"), NULL, 10);
		may_be_unit = may_be_unit && find_unit(name, labels);
		/* The outermost, which is the one that this host's runtime knows. */
		if (!*labels->pod_uid && !*labels->container_id)
			find_pod(name, labels);
		if (!*labels->container_id)
			find_container(name, labels);
	}
}

static int detail(const struct cgroup_labels *labels)
{
	return (*labels->container_id ? 8 : 0) + (*labels->pod_uid ? 4 : 0) +
	       (*labels->unit ? 2 : 0) + (strlen(labels->cgroup) > 1);
}

void cgroup_labels_parse(const char *v2_path, const char *v1_path, struct cgroup_labels *labels)
{
	*labels = (struct cgroup_labels){ .cgroup = v2_path ? v2_path : "" };
	parse_path(labels->cgroup, labels);

	/* On a hybrid host, a runtime may leave its containers in its own v2 cgroup. */
	struct cgroup_labels v1 = { .cgroup = v1_path ? v1_path : "" };
	parse_path(v1.cgroup, &v1);
	if (detail(&v1) > detail(labels) || !*labels->cgroup)
		*labels = v1;
}
