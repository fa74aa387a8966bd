#include "base/caller.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/units.h"

static bool id_from_environment(const char *name, uint64_t *id)
{
	const char *text = getenv(name);
	return text && parse_unsigned(text, 0, UINT32_MAX - 1, id, NULL) == 0;
}

bool caller_find(uid_t *uid, gid_t *gid)
{
	uint64_t user;
	uint64_t group;
	if (geteuid() != 0 || !id_from_environment("SUDO_UID", &user) ||
	    !id_from_environment("SUDO_GID", &group) || user == 0)
		return false;
	*uid = user;
	*gid = group;
	return true;
}

static gid_t *groups_of(uid_t uid, gid_t gid, int *count)
{
	const struct passwd *user = getpwuid(uid);
	gid_t *groups = xmemdup(&gid, sizeof(gid));
	*count = 1;
	while (user && getgrouplist(user->pw_name, gid, groups, count) < 0)
		groups = xrealloc(groups, *count, sizeof(*groups));
	return groups;
}

int caller_become(void)
{
	uid_t uid;
	gid_t gid;
	if (!caller_find(&uid, &gid))
		return 0;
	int count;
	AUTO_FREE gid_t *groups = groups_of(uid, gid, &count);
	if (setgroups(count, groups) < 0 || setresgid(gid, gid, gid) < 0 ||
	    setresuid(uid, uid, uid) < 0)
		return -errno;
	return 0;
}

/* The C library's setgroups() changes every thread. */
static int set_thread_groups(const gid_t *groups, int count)
{
	return syscall(SYS_setgroups, count, groups) < 0 ? -errno : 0;
}

int caller_rights_assume(struct caller_rights *rights)
{
	uid_t uid;
	gid_t gid;
	if (!caller_find(&uid, &gid))
		return 0;

	int own = getgroups(0, NULL);
	if (own < 0)
		return -errno;
	rights->own_groups = xcalloc(own, sizeof(gid_t));
	rights->own_group_count = getgroups(own, rights->own_groups);

	int count;
	AUTO_FREE gid_t *groups = groups_of(uid, gid, &count);
	int r = set_thread_groups(groups, count);
	if (r < 0)
		return r;
	rights->assumed = true;
	setfsgid(gid);
	setfsuid(uid);
	/* They report no errors: an invalid id reads back the current one. */
	return (uid_t)setfsuid(-1) == uid && (gid_t)setfsgid(-1) == gid ? 0 : -EPERM;
}

void caller_rights_release(struct caller_rights *rights)
{
	if (rights->assumed) {
		setfsuid(geteuid());
		setfsgid(getegid());
		set_thread_groups(rights->own_groups, rights->own_group_count);
	}
	free(rights->own_groups);
	*rights = (struct caller_rights){};
}
