#include "sandbox/opener.h"

#include "sandbox/confine.h"

const struct role role_opener = {
	.name = "opener",
	.comm = "flamed-opener",
	.confine = confine_opener,
	.handlers = {
		[REQUEST_OPEN_MAPPED] = open_mapped,
		[REQUEST_OPEN_BY_PATH] = open_by_path,
		[REQUEST_OPEN_VDSO] = open_vdso,
		[REQUEST_OPEN_DEBUG_FILES] = open_debug_files,
		[REQUEST_OPEN_PERF_MAP] = open_perf_map,
		[REQUEST_OPEN_CONTAINER_STATE] = open_container_state,
		[REQUEST_FIND_POD] = find_pod,
		[REQUEST_LIST_CODE] = list_code,
	},
};
