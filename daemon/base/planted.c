#include "base/planted.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/caller.h"
#include "base/cleanup.h"
#include "base/text.h"

#define MOST_LINKS 40

static bool is_trusted(uid_t owner)
{
	uid_t caller;
	gid_t group;
	return owner == 0 || owner == geteuid() ||
	       (caller_find(&caller, &group) && owner == caller);
}

/* A regular file is harmless, since ours takes its place. */
static bool is_planted(const char *directory, const struct stat *status)
{
	struct stat parent;
	return !S_ISREG(status->st_mode) && !is_trusted(status->st_uid) &&
	       stat(directory, &parent) == 0 && (parent.st_mode & S_IWOTH);
}

/* `path` is absolute. Gives the path anew if it went through a link, and otherwise NULL. */
static char *check_up_to_link(const char *path, int *result, struct error *error)
{
	for (size_t end = 0; path[end];) {
		end += 1 + strcspn(path + end + 1, "/");
		AUTO_FREE char *part = xstrndup(path, end);
		AUTO_FREE char *directory = xstrndup(part, text_basename(part) - part);
		struct stat status;
		if (lstat(part, &status) < 0)
			return NULL;
		if (is_planted(directory, &status)) {
			*result = error_set(error, -EPERM,
					    "%s belongs to another user (%u), who could read the "
					    "profiles, and anybody could have put it there. "
					    "Choose another path",
					    part, status.st_uid);
			return NULL;
		}
		char target[PATH_MAX];
		int length = (int)readlink(part, target, sizeof(target));
		if (length > 0)
			return xasprintf("%s%.*s%s", target[0] == '/' ? "" : directory, length,
					 target, path + end);
	}
	return NULL;
}

int refuse_planted(const char *path, struct error *error)
{
	AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *current = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
	int result = 0;
	for (int links = 0; current && links <= MOST_LINKS; links++) {
		AUTO_FREE char *checked = current;
		current = check_up_to_link(checked, &result, error);
	}
	return result;
}
