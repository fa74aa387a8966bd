#include "process/container_state.h"

#include <jansson.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"

/* Labels or annotations, as the kubelet, containerd and nerdctl spell them. */
static const struct {
	const char *container, *pod, *namespace;
} spellings[] = {
	{ "io.kubernetes.container.name", "io.kubernetes.pod.name", "io.kubernetes.pod.namespace" },
	{ "io.kubernetes.cri.container-name", "io.kubernetes.cri.sandbox-name",
	  "io.kubernetes.cri.sandbox-namespace" },
	{ "nerdctl/name", "", "" },
};

#define FILL(name, text, length) fill(name, sizeof(name), text, length)

static void fill(char *name, size_t room, const char *text, size_t length)
{
	if (*name)
		return;
	length = strnlen(text, length < room ? length : room - 1);
	memcpy(name, text, length);
	name[length] = '\0';
}

static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : "";
}

static void fill_from_labels(const json_t *labels, struct container_names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		FILL(names->container, text_at(labels, spellings[i].container), SIZE_MAX);
		if (*spellings[i].pod) {
			FILL(names->pod, text_at(labels, spellings[i].pod), SIZE_MAX);
			FILL(names->namespace, text_at(labels, spellings[i].namespace), SIZE_MAX);
		}
	}
	/* What the other runtimes call a pod's pause container. */
	if (text_equal(text_at(labels, "io.kubernetes.cri.container-type"), "sandbox"))
		FILL(names->container, "POD", SIZE_MAX);
}

static bool fill_from_list(const json_t *list, const char *id, struct container_names *names)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		const char *name =
			json_string_value(json_array_get(json_object_get(entry, "names"), 0));
		if (name && text_equal(text_at(entry, "id"), id)) {
			FILL(names->container, name, SIZE_MAX);
			return true;
		}
	}
	return false;
}

bool container_names_from_state(const char *json, size_t size, const char *container_id,
				struct container_names *names)
{
	json_auto_t *state = json_loadb(json, size, JSON_DECODE_INT_AS_REAL, NULL);
	if (json_is_array(state))
		return fill_from_list(state, container_id, names);

	if (text_equal(text_at(state, "ID"), container_id)) {
		fill_from_labels(json_object_get(json_object_get(state, "Config"), "Labels"),
				 names);
		const char *name = text_at(state, "Name");
		FILL(names->container, name + (name[0] == '/'), SIZE_MAX);
		return true;
	}
	/* A bundle is known by its directory alone. */
	if (!*text_at(state, "ociVersion"))
		return false;
	fill_from_labels(json_object_get(state, "annotations"), names);
	return true;
}

/* Kubernetes allows no underscore in a name. False unless there are three parts. */
static bool split_in_three(const char *entry, const char **second, const char **third)
{
	const char *first_end = strchr(entry, '_');
	const char *second_end = first_end ? strchr(first_end + 1, '_') : NULL;
	if (!second_end)
		return false;
	*second = first_end + 1;
	*third = second_end + 1;
	return true;
}

bool container_names_from_log(const char *entry, const char *container_id,
			      struct container_names *names)
{
	AUTO_FREE char *suffix = xasprintf("-%s.log", container_id);
	const char *namespace, *container;
	if (!split_in_three(entry, &namespace, &container) || !text_ends_with(container, suffix))
		return false;
	FILL(names->pod, entry, namespace - 1 - entry);
	FILL(names->namespace, namespace, container - 1 - namespace);
	FILL(names->container, container, strlen(container) - strlen(suffix));
	return true;
}

bool container_names_from_pod(const char *entry, const char *pod_uid, struct container_names *names)
{
	const char *pod, *uid;
	if (!split_in_three(entry, &pod, &uid) || !*uid || !text_equal(uid, pod_uid))
		return false;
	FILL(names->namespace, entry, pod - 1 - entry);
	FILL(names->pod, pod, uid - 1 - pod);
	return true;
}
