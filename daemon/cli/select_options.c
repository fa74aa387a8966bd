#include "cli/select_options.h"

#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "profile/profile.h"
#include "profile/select.h"

static int set_pids(void *field, const char *value, struct error *error)
{
	AUTO_FREE char *list = xstrdup(value);
	for (char *rest = list; rest;) {
		uint64_t pid;
		int r = parse_unsigned(strsep(&rest, ","), 1, INT_MAX, &pid, error);
		if (r < 0)
			return r;
		AUTO_FREE char *plain = xasprintf("%d", (int)pid);
		selection_add(field, LABEL_PID, plain);
	}
	return 0;
}

static int add_glob(void *field, const char *key, const char *glob, struct error *error)
{
	if (!*glob)
		return error_set(error, -EINVAL, "the name is empty");
	selection_add(field, key, glob);
	return 0;
}

#define DEFINE_SETTER(name, key)                                                                   \
	static int name(void *field, const char *value, struct error *error)                       \
	{                                                                                          \
		return add_glob(field, key, value, error);                                         \
	}
DEFINE_SETTER(set_comm, LABEL_COMM)
DEFINE_SETTER(set_unit, LABEL_UNIT)
DEFINE_SETTER(set_cgroup, LABEL_CGROUP)
DEFINE_SETTER(set_container, LABEL_CONTAINER)
DEFINE_SETTER(set_pod, LABEL_POD)
DEFINE_SETTER(set_namespace, LABEL_NAMESPACE)

static int set_where(void *field, const char *value, struct error *error)
{
	const char *equals = strchr(value, '=');
	if (!equals || equals == value)
		return error_set(error, -EINVAL, "'%s' is not KEY=VALUE", value);
	AUTO_FREE char *key = xstrndup(value, equals - value);
	selection_add(field, key, equals + 1);
	return 0;
}

const struct option_spec select_option_specs[] = {
	{ "pid", 'p', "PID[,PID]", "these processes and their descendants", set_pids },
	{ "comm", 0, "GLOB", "processes with this name", set_comm },
	{ "unit", 0, "GLOB", "this systemd unit", set_unit },
	{ "cgroup", 0, "GLOB", "this cgroup and those below it", set_cgroup },
	{ "container", 0, "GLOB", "this container, by name or id", set_container },
	{ "pod", 0, "GLOB", "this Kubernetes pod", set_pod },
	{ "namespace", 0, "GLOB", "this Kubernetes namespace", set_namespace },
	{ "where", 0, "KEY=GLOB", "samples with this label, such as exe or script", set_where },
	{},
};
