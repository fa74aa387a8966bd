/* What a process's cgroup and command line say about it. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Each is "" where it does not apply. */
struct cgroup_labels {
	const char *cgroup;
	char unit[256];
	char container_id[65];
	char pod_uid[37];
	uid_t user; /* whose slice it is in, as a rootless container is; else 0 */
};

/* From its paths in the v2 hierarchy and in a v1 one, to one of which `cgroup` points. */
void cgroup_labels_parse(const char *v2_path, const char *v1_path, struct cgroup_labels *labels);

/*
 * An interpreter's script or module, never its arguments; else "". `arguments` holds the start of
 * the command line, each word ended by a NUL, the last perhaps cut short.
 */
void script_label(const char *exe, const char *arguments, size_t size, char *script, size_t room);
