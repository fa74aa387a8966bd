#include "capture/kernel_check.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/cleanup.h"

static const struct {
	struct kernel_version first, fixed;
} unsafe_ranges[] = {
	{ { 5, 19, 0 }, { 6, 1, 36 } },
	{ { 6, 2, 0 }, { 6, 3, 10 } },
};

bool kernel_version_before(struct kernel_version version, struct kernel_version other)
{
	if (version.major != other.major)
		return version.major < other.major;
	if (version.minor != other.minor)
		return version.minor < other.minor;
	return version.patch < other.patch;
}

static struct kernel_version parse_version(const char *text)
{
	struct kernel_version version = {};
	if (!isdigit((unsigned char)*text) ||
	    sscanf(text, "%5u.%5u.%5u", &version.major, &version.minor, &version.patch) < 2)
		return (struct kernel_version){};
	return version;
}

/* The highest release of the same series that a word of `text` names. */
static struct kernel_version raised_by(struct kernel_version version, const char *text)
{
	while (*text) {
		text += strspn(text, " \n");
		/* Raspberry Pi OS writes its package's epoch: "Debian 1:6.1.63-1+rpt1". */
		if (isdigit((unsigned char)text[0]) && text[1] == ':')
			text += 2;
		struct kernel_version named = parse_version(text);
		if (named.major == version.major && named.minor == version.minor &&
		    named.patch > version.patch)
			version = named;
		text += strcspn(text, " \n");
	}
	return version;
}

struct kernel_version kernel_upstream_version(const struct utsname *name, const char *signature)
{
	/* Those that hide the release call it X.Y.0. */
	struct kernel_version version = parse_version(name->release);
	if (version.patch)
		return version;
	return raised_by(raised_by(version, name->version), signature);
}

int kernel_check_safe(const struct utsname *name, const char *signature, struct error *error)
{
	struct kernel_version version = kernel_upstream_version(name, signature);
	for (size_t i = 0; i < ARRAY_SIZE(unsafe_ranges); i++) {
		struct kernel_version fixed = unsafe_ranges[i].fixed;
		if (kernel_version_before(version, unsafe_ranges[i].first) ||
		    !kernel_version_before(version, fixed))
			continue;
		return error_set(
			error, -ENOTSUP,
			"kernel %s (Linux %u.%u.%u) can lock up when a profiler reads user memory.\n"
			"Upgrade to %u.%u.%u or later. If this kernel has the fix (\"mm: Fix "
			"copy_from_user_nofault()\") or no CONFIG_HARDENED_USERCOPY, pass "
			"--allow-unsafe-kernel.",
			name->release, version.major, version.minor, version.patch, fixed.major,
			fixed.minor, fixed.patch);
	}
	return 0;
}

static const char *describe_running(struct utsname *name, struct buffer *signature)
{
	uname(name);
	/* Only Ubuntu has the file. */
	buffer_read_file(signature, AT_FDCWD, "/proc/version_signature", 4096);
	return buffer_text(signature);
}

struct kernel_version kernel_running_version(void)
{
	struct utsname name = {};
	AUTO(buffer) signature = {};
	return kernel_upstream_version(&name, describe_running(&name, &signature));
}

int kernel_check_running(struct error *error)
{
	struct utsname name = {};
	AUTO(buffer) signature = {};
	return kernel_check_safe(&name, describe_running(&name, &signature), error);
}
