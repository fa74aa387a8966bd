#include "base/directories.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cleanup.h"

int make_directories(const char *path, mode_t mode, mode_t parents_mode)
{
	AUTO_FREE char *parent = xstrdup(path);
	for (char *slash = parent + strspn(parent, "/"); (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		if (access(parent, F_OK) < 0 && mkdir(parent, parents_mode) < 0 && errno != EEXIST)
			return -errno;
		*slash = '/';
	}
	return mkdir(path, mode) < 0 && errno != EEXIST ? -errno : 0;
}
