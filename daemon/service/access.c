#include "service/access.h"

#include <errno.h>
#include <grp.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/caller.h"
#include "base/cleanup.h"
#include "base/units.h"

int access_for_group(const char *group, struct access *access, struct error *error)
{
	const char *name = group ? group : DEFAULT_SOCKET_GROUP;
	const struct group *entry = getgrnam(name);
	uint64_t number = entry ? entry->gr_gid : 0;
	access->has_group = entry || parse_unsigned(name, 0, UINT32_MAX - 1, &number, NULL) == 0;
	access->group = number;
	snprintf(access->group_name, sizeof(access->group_name), "%s", name);
	if (group && !access->has_group)
		return error_set(error, -ENOENT, "there is no group '%s'", group);
	return 0;
}

static bool has_extra_group(int socket_fd, gid_t group)
{
	socklen_t size = 0;
	if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
		return false;
	AUTO_FREE gid_t *groups = xcalloc(size, 1);
	if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	for (size_t i = 0; i < size / sizeof(gid_t); i++)
		if (groups[i] == group)
			return true;
	return false;
}

bool access_allows(const struct access *access, int socket_fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	if (getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return false;

	uid_t caller;
	gid_t callers_group;
	if (peer.uid == 0 || peer.uid == geteuid() ||
	    (caller_find(&caller, &callers_group) && peer.uid == caller))
		return true;
	return access->has_group &&
	       (peer.gid == access->group || has_extra_group(socket_fd, access->group));
}
