/* A BPF link with many uprobes, which is newer than the libbpf and kernel headers we build with. */
#pragma once

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* BPF_TRACE_UPROBE_MULTI */
#define UPROBE_LINK_TYPE 48

/* Returns a descriptor or a negative errno. A `pid` of 0 means every process. */
static inline int uprobe_link_create(int program_fd, const char *path, const uint64_t *offsets,
				     const uint64_t *cookies, uint32_t count, pid_t pid)
{
	struct {
		uint32_t program_fd, target_fd, type, flags;
		const char *path;
		const uint64_t *offsets, *semaphores, *cookies;
		uint32_t count, probe_flags, pid, padding;
	} link = {
		program_fd, 0, UPROBE_LINK_TYPE, 0, path, offsets, NULL, cookies, count, 0, pid
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));
	return fd < 0 ? -errno : fd;
}
