/* The names of a container, from what its runtime and the kubelet keep on disk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each is "" if unknown. */
struct container_names {
	char container[256], pod[256], namespace[64];
};

/*
 * Each fills in those names that are still "", and is false unless its text is about that id.
 *
 * `json` is Docker's config.v2.json, an OCI bundle's config.json, or Podman's containers.json.
 */
bool container_names_from_state(const char *json, size_t size, const char *container_id,
				struct container_names *names);
/* An entry of /var/log/containers: POD_NAMESPACE_CONTAINER-ID.log */
bool container_names_from_log(const char *entry, const char *container_id,
			      struct container_names *names);
/* An entry of /var/log/pods: NAMESPACE_POD_UID */
bool container_names_from_pod(const char *entry, const char *pod_uid,
			      struct container_names *names);
