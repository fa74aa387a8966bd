#include "sandbox/opener.h"

#include <errno.h>
#include <fcntl.h>

#include "sandbox/confine.h"

/* The kernel decides by who opened the file whether to show addresses. */
static int open_kallsyms(struct request *request)
{
	AUTO_FD fd = open("/proc/kallsyms", O_PATH | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	return request_send_file(request, fd, &status, PARCEL_FILE);
}

const struct role role_opener = {
	.name = "opener",
	.comm = "flamed-opener",
	.confine = confine_opener,
	.handlers = {
		[REQUEST_OPEN_MAPPED] = open_mapped,
		[REQUEST_OPEN_BY_PATH] = open_by_path,
		[REQUEST_OPEN_VDSO] = open_vdso,
		[REQUEST_OPEN_DEBUG_FILES] = open_debug_files,
		[REQUEST_OPEN_KALLSYMS] = open_kallsyms,
		[REQUEST_OPEN_PERF_MAP] = open_perf_map,
		[REQUEST_OPEN_CONTAINER_STATE] = open_container_state,
		[REQUEST_FIND_POD] = find_pod,
		[REQUEST_LIST_CODE] = list_code,
	},
};
