/* Finds candidates for a binary's separate debug file. The reader tells which one is right. */
#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "sandbox/opener.h"
#include "sandbox/roots.h"

#define MOST_CANDIDATES 6
#define MOST_DEPTH 64

struct debug_search {
	struct request *request;
	const char *path, *build_id, *link; /* of the binary; each may be "" */
	struct file_owner owner;
	struct stat sent[MOST_CANDIDATES];
	size_t sent_count;
};

/* The process chooses the link and may own the directory, so it must not lead us to secrets. */
static bool is_as_public_as_binary(const struct debug_search *search, const struct stat *status)
{
	const struct file_owner *owner = &search->owner;
	return (status->st_mode & (S_ISDIR(status->st_mode) ? S_IXOTH : S_IROTH)) ||
	       (status->st_uid == owner->uid && (owner->uid != 0 || !(owner->mode & S_IROTH)));
}

static int directory_length(const char *path)
{
	return (int)(text_basename(path) - path);
}

/* The same goes for each directory above it, up to the root or to where the binary itself lies. */
static bool is_within_reach(const struct debug_search *search, int root_fd, const char *path,
			    const struct stat *file)
{
	struct stat root, home = {}, status;
	AUTO_FREE char *home_path = xstrndup(search->path, directory_length(search->path));
	AUTO_FD home_fd = root_open(root_fd, home_path, LINKS_REFUSED, &home);
	AUTO_FD fd = root_open_parent(root_fd, path, file);
	if (!is_as_public_as_binary(search, file) || fstat(root_fd, &root) < 0)
		return false;
	for (int depth = 0; depth < MOST_DEPTH && fstat(fd, &status) == 0; depth++) {
		if (same_file(&status, &root) || (home_fd >= 0 && same_file(&status, &home)))
			return true;
		if (!is_as_public_as_binary(search, &status))
			return false;
		AUTO_FD below = fd;
		fd = openat(below, "..", O_PATH | O_CLOEXEC);
	}
	return false;
}

enum trust {
	TRUST_NONE, /* a directory that anybody may own */
	TRUST_LINKS, /* a container's debug directory, where distributions put links */
	TRUST_ALL, /* ours, or named by whoever runs flamed */
};

static void offer(struct debug_search *search, int root_fd, char *path, enum trust trust)
{
	AUTO_FREE char *owned_path = path;
	struct stat *status = &search->sent[search->sent_count];
	if (search->sent_count == MOST_CANDIDATES)
		return;
	AUTO_FD fd = root_open(root_fd, owned_path, trust ? LINKS_FOLLOWED : LINKS_REFUSED, status);
	if (fd < 0 || (trust != TRUST_ALL && !is_within_reach(search, root_fd, owned_path, status)))
		return;
	for (const struct stat *sent = search->sent; sent < status; sent++)
		if (same_file(sent, status))
			return;
	if (request_send_file(search->request, fd, status, PARCEL_DEBUG_FILE) == 0)
		search->sent_count++;
}

static void search_directory(struct debug_search *search, int root_fd, const char *directory,
			     enum trust trust)
{
	const char *id = search->build_id, *path = search->path, *link = search->link;
	if (*id) {
		offer(search, root_fd,
		      xasprintf("%s/.build-id/%.2s/%s.debug", directory, id, id + 2), trust);
		/* The layout of debuginfod's cache. */
		offer(search, root_fd, xasprintf("%s/%s/debuginfo", directory, id), trust);
	}
	if (*link) {
		offer(search, root_fd,
		      xasprintf("%s/%.*s%s", directory, directory_length(path), path, link), trust);
		offer(search, root_fd, xasprintf("%s/%s", directory, link), trust);
	}
}

/* A directory of one's own may simply hold the files, under the binaries' names. */
static void search_given_directories(struct debug_search *search, struct cursor directories)
{
	AUTO_FD root_fd = root_open_ours();
	const char *name = text_basename(search->path);
	while (directories.left) {
		const char *directory = cursor_string(&directories);
		search_directory(search, root_fd, directory, TRUST_ALL);
		AUTO_FREE char *unpacked_package = xasprintf("%s" SYSTEM_DEBUG_DIR, directory);
		search_directory(search, root_fd, unpacked_package, TRUST_ALL);
		if (*name && *search->build_id) {
			offer(search, root_fd, xasprintf("%s/%s.debug", directory, name),
			      TRUST_ALL);
			offer(search, root_fd, xasprintf("%s/%s", directory, name), TRUST_ALL);
		}
	}
	search_directory(search, root_fd, SYSTEM_DEBUG_DIR, TRUST_ALL);
}

static int search_process_root(int root_fd, void *context)
{
	struct debug_search *search = context;
	const char *path = search->path;
	if (*search->link && *path) {
		int length = directory_length(path);
		offer(search, root_fd, xasprintf("%.*s%s", length, path, search->link), TRUST_NONE);
		offer(search, root_fd, xasprintf("%.*s.debug/%s", length, path, search->link),
		      TRUST_NONE);
	}
	search_directory(search, root_fd, SYSTEM_DEBUG_DIR, TRUST_LINKS);
	return search->sent_count ? 0 : -ENOENT;
}

/* Both come from the binary, and become parts of paths. */
static const char *checked_build_id(const char *id)
{
	size_t length = strlen(id);
	return length > 2 && strspn(id, "0123456789abcdef") == length ? id : "";
}

static const char *checked_link(const char *link)
{
	bool shared = text_starts_with(link, SHARED_DEBUG_DIR) && !strstr(link, "/../");
	return shared || !strchr(link, '/') ? link : "";
}

int open_debug_files(struct request *request)
{
	struct file_sighting sighting = take_sighting(&request->body);
	struct debug_search search = { request, sighting.path };
	cursor_copy(&request->body, &search.owner, sizeof(search.owner));
	search.build_id = checked_build_id(cursor_string(&request->body));
	search.link = checked_link(cursor_string(&request->body));

	search_given_directories(&search, request->body);
	struct root_search roots = { sighting.mount_namespace, sighting.pid, sighting.tid };
	if (*sighting.path && roots_search(&roots, search_process_root, &search) < 0) {
		AUTO_FD root_fd = root_open_ours();
		search_process_root(root_fd, &search);
	}
	return search.sent_count ? 0 : -ENOENT;
}
