#include "capture/followed.h"

#include <fcntl.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "sampler_shared.h"

static bool is_followed(const uint64_t *followed, unsigned long pid)
{
	return pid < PID_LIMIT && (SHARED_READ(followed[pid / 64]) >> pid % 64 & 1);
}

static void follow(uint64_t *followed, unsigned long pid)
{
	if (pid < PID_LIMIT)
		__atomic_fetch_or(&followed[pid / 64], UINT64_C(1) << pid % 64, __ATOMIC_RELAXED);
}

static unsigned long parent_of(unsigned long pid)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%lu/stat", pid);
	AUTO(buffer) status = {};
	buffer_read_file(&status, AT_FDCWD, path, 1 << 16);
	/* "PID (COMM) S PARENT", where the comm may hold anything. */
	const char *end = strrchr(buffer_text(&status), ')');
	return end && strlen(end) > 4 ? strtoul(end + 4, NULL, 10) : 0;
}

static bool follow_children(uint64_t *followed)
{
	bool found = false;
	AUTO_DIR processes = opendir("/proc");
	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		unsigned long pid = strtoul(entry->d_name, NULL, 10);
		if (pid && !is_followed(followed, pid) && is_followed(followed, parent_of(pid))) {
			follow(followed, pid);
			found = true;
		}
	}
	return found;
}

void follow_with_descendants(uint64_t *followed, const struct id_vector *pids)
{
	vector_for_each (pid, pids)
		follow(followed, *pid);
	/* A child may have a lower pid than its parent, or be born while we look. */
	while (follow_children(followed))
		continue;
}
