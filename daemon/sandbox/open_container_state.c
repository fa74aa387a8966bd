/* Where container runtimes keep their state. */
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>

#include "sandbox/opener.h"
#include "sandbox/roots.h"

struct state_file {
	const char *directory;
	const char *name; /* in the directory's entry for the id; NULL if `directory` is a list */
};

#define CONTAINERD_TASKS "containerd/io.containerd.runtime.v2.task/"
#define PODMAN_STATE "containers/storage/overlay-containers"

/* Kubernetes's own names come first, and lists of all containers last. */
static const struct state_file system_files[] = {
	{ "/run/" CONTAINERD_TASKS "k8s.io", "config.json" },
	{ "/run/k3s/" CONTAINERD_TASKS "k8s.io", "config.json" },
	{ "/run/" CONTAINERD_TASKS "default", "config.json" },
	{ "/run/" PODMAN_STATE, "userdata/config.json" }, /* CRI-O */
	{ "/var/lib/docker/containers", "config.v2.json" },
	{ "/var/snap/docker/common/var-lib-docker/containers", "config.v2.json" },
	{ "/var/lib/" PODMAN_STATE "/containers.json" },
	{ "/var/lib/" PODMAN_STATE "/volatile-containers.json" },
};

static const struct state_file home_files[] = {
	{ "/.local/share/docker/containers", "config.v2.json" },
	{ "/.local/share/" PODMAN_STATE "/containers.json" },
	{ "/.local/share/" PODMAN_STATE "/volatile-containers.json" },
};

/* Our own may hide the homes, or be a container's. */
static int open_host_root(void)
{
	int fd = open("/proc/1/root", O_PATH | O_CLOEXEC);
	return fd >= 0 ? fd : root_open_ours();
}

/* A user may have put a link there, so the file must be the user's own. */
static bool send_state(struct request *request, int root_fd, const struct passwd *user,
		       const struct state_file *file, const char *id)
{
	const char *home = user ? user->pw_dir : "";
	AUTO_FREE char *path =
		file->name ? xasprintf("%s%s/%s/%s", home, file->directory, id, file->name)
			   : xasprintf("%s%s", home, file->directory);
	struct stat status;
	AUTO_FD fd = root_open(root_fd, path, LINKS_IN_DIRECTORIES, &status);
	return fd >= 0 && (!user || status.st_uid == user->pw_uid) &&
	       request_send_file(request, fd, &status, PARCEL_FILE) == 0;
}

/* NSS is left alone: it may use the network. */
static bool send_rootless_state(struct request *request, int root_fd, uid_t uid, const char *id)
{
	AUTO_FILE users = fopen("/etc/passwd", "re");
	const struct passwd *user = NULL;
	while (users && (user = fgetpwent(users)) && user->pw_uid != uid)
		continue;

	bool sent = false;
	for (size_t i = 0; user && i < ARRAY_SIZE(home_files); i++)
		sent |= send_state(request, root_fd, user, &home_files[i], id);
	return sent;
}

int open_container_state(struct request *request)
{
	const char *id = cursor_string(&request->body);
	uid_t user = cursor_u32(&request->body);
	if (!*id || id[strspn(id, "0123456789abcdef")])
		return -ENOENT;
	AUTO_FD root_fd = open_host_root();
	bool sent = user && send_rootless_state(request, root_fd, user, id);
	for (size_t i = 0; i < ARRAY_SIZE(system_files); i++)
		sent |= send_state(request, root_fd, NULL, &system_files[i], id);
	return sent ? 0 : -ENOENT;
}

static bool search_entries(const char *path, const char *id, struct container_names *names,
			   bool (*match)(const char *, const char *, struct container_names *))
{
	AUTO_FD root_fd = open_host_root();
	struct stat status;
	AUTO_FD path_fd = *id ? root_open(root_fd, path, LINKS_FOLLOWED, &status) : -1;
	int fd = path_fd < 0 ? -1 : openat(path_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_DIR directory = fd < 0 ? NULL : fdopendir(fd);
	for (struct dirent *entry; directory && (entry = readdir(directory));)
		if (match(entry->d_name, id, names))
			return true;
	return false;
}

/* The kubelet names its logs alike under every runtime. */
int find_pod(struct request *request)
{
	const char *id = cursor_string(&request->body), *uid = cursor_string(&request->body);
	struct container_names names = {};
	if (!search_entries("/var/log/containers", id, &names, container_names_from_log) &&
	    !search_entries("/var/log/pods", uid, &names, container_names_from_pod))
		return -ENOENT;
	buffer_add(&request->answer, &names, sizeof(names));
	return 0;
}
