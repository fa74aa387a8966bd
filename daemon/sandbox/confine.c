#include "sandbox/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/cleanup.h"

#define NOBODY 65534
#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

/* A system call that is allowed, if `mask` is set only while (argument & mask) == value. */
struct allowed_call {
	int number;
	unsigned argument;
	uint64_t mask, value;
};

static const struct allowed_call common_calls[] = {
	{ SCMP_SYS(read) },
	{ SCMP_SYS(pread64) },
	{ SCMP_SYS(lseek) },
	{ SCMP_SYS(write) },
	{ SCMP_SYS(recvmsg) },
	{ SCMP_SYS(poll) },
	{ SCMP_SYS(ppoll) },
	{ SCMP_SYS(close) },
	{ SCMP_SYS(dup) },
	{ SCMP_SYS(fcntl), 1, ~(uint64_t)F_GETFL, 0 }, /* F_DUPFD to F_GETFL */
	{ SCMP_SYS(fcntl), 1, UINT64_MAX, F_DUPFD_CLOEXEC },
	{ SCMP_SYS(fstat) },
	{ SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH, AT_EMPTY_PATH },
	{ SCMP_SYS(brk) },
	{ SCMP_SYS(mmap), 2, PROT_EXEC, 0 },
	{ SCMP_SYS(mprotect), 2, PROT_EXEC, 0 },
	{ SCMP_SYS(mremap) },
	{ SCMP_SYS(munmap) },
	{ SCMP_SYS(madvise) },
	{ SCMP_SYS(sysinfo) }, /* qsort sizes its buffer by it */
	{ SCMP_SYS(futex) },
	{ SCMP_SYS(getrandom) },
	{ SCMP_SYS(clock_gettime) },
	{ SCMP_SYS(rt_sigprocmask) },
	{ SCMP_SYS(rt_sigreturn) },
	{ SCMP_SYS(restart_syscall) },
	{ SCMP_SYS(exit_group) },
};

static const struct allowed_call opener_calls[] = {
	{ SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY },
	{ SCMP_SYS(openat2) },
	{ SCMP_SYS(newfstatat) },
	{ SCMP_SYS(readlinkat) },
	{ SCMP_SYS(fstatfs) },
	{ SCMP_SYS(getdents64) },
	{ SCMP_SYS(sendmsg) },
	{ SCMP_SYS(memfd_create) },
};

static const struct allowed_call prober_calls[] = {
	{ SCMP_SYS(bpf), 0, UINT32_MAX, BPF_PROG_GET_FD_BY_ID },
	{ SCMP_SYS(bpf), 0, UINT32_MAX, BPF_LINK_CREATE },
	{ SCMP_SYS(perf_event_open) },
	{ SCMP_SYS(inotify_add_watch) },
	{ SCMP_SYS(inotify_rm_watch) },
};

static int allow_calls(scmp_filter_ctx filter, const struct allowed_call *calls, size_t count)
{
	for (const struct allowed_call *call = calls; call < calls + count; call++) {
		struct scmp_arg_cmp test = { call->argument, SCMP_CMP_MASKED_EQ, call->mask,
					     call->value };
		int r = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call->number,
					       call->mask != 0, &test);
		if (r < 0)
			return r;
	}
	return 0;
}

/* Other calls fail rather than kill: libdw looks for files by itself, and does without them. */
static int filter_calls(const struct allowed_call *extra, size_t extra_count, struct error *error)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int r = filter ? allow_calls(filter, common_calls, ARRAY_SIZE(common_calls)) : -ENOMEM;
	if (r == 0 && extra)
		r = allow_calls(filter, extra, extra_count);
	if (r == 0)
		r = seccomp_load(filter);
	seccomp_release(filter);
	return r < 0 ? error_set(error, r, "seccomp: %s", strerror(-r)) : 0;
}

static uint64_t permitted_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {};
	syscall(SYS_capget, &header, sets);
	return (uint64_t)sets[1].permitted << 32 | sets[0].permitted;
}

/* An empty inheritable set empties the ambient one too. */
static int keep_capabilities(uint64_t kept, struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {
		{ .effective = (uint32_t)kept, .permitted = (uint32_t)kept },
		{ .effective = kept >> 32, .permitted = kept >> 32 },
	};
	if (syscall(SYS_capset, &header, sets) < 0)
		return error_set(error, -errno, "capset: %s", strerror(errno));
	return 0;
}

/* After the last change of identity, which would undo some of it. */
static int settle(struct error *error)
{
	/* Other processes of our user must not trace us and take our descriptors. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || chdir("/") < 0)
		return error_set(error, -errno, "prctl or chdir: %s", strerror(errno));
	return 0;
}

int confine_opener(uint64_t max_memory, struct error *error)
{
	uint64_t held = permitted_capabilities();
	uint64_t wanted = CAPABILITY(SYS_PTRACE);
	wanted |= held & CAPABILITY(DAC_READ_SEARCH) ? CAPABILITY(DAC_READ_SEARCH)
						     : CAPABILITY(DAC_OVERRIDE);
	wanted |= held & CAPABILITY(CHECKPOINT_RESTORE) ? CAPABILITY(CHECKPOINT_RESTORE)
							: CAPABILITY(SYS_ADMIN);
	/* Without SYS_PTRACE, /proc shows only processes that have no capability beyond ours. */
	int r = keep_capabilities(held & CAPABILITY(SYS_PTRACE) ? held & wanted : held, error);
	if (r == 0)
		r = settle(error);
	return r < 0 ? r : filter_calls(opener_calls, ARRAY_SIZE(opener_calls), error);
}

int confine_prober(struct error *error)
{
	uint64_t wanted = CAPABILITY(SYS_ADMIN) | CAPABILITY(SYS_PTRACE) |
			  CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(PERFMON);
	int r = keep_capabilities(permitted_capabilities() & wanted, error);
	if (r == 0)
		r = settle(error);
	return r < 0 ? r : filter_calls(prober_calls, ARRAY_SIZE(prober_calls), error);
}

/* Memory that is ours already does not count against the limit. */
static uint64_t data_size(void)
{
	AUTO(buffer) status = {};
	buffer_read_file(&status, AT_FDCWD, "/proc/self/status", 1 << 16);
	const char *line = strstr(buffer_text(&status), "\nVmData:");
	return line ? strtoull(line + strlen("\nVmData:"), NULL, 10) << 10 : 0;
}

static void set_limit(int resource, rlim_t wanted)
{
	struct rlimit limit = {};
	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max = wanted < limit.rlim_max ? wanted : limit.rlim_max;
	setrlimit(resource, &limit);
}

static int leave_root(struct error *error)
{
	if (geteuid() != 0 || !(permitted_capabilities() & CAPABILITY(SETUID)))
		return 0;
	/* A user namespace may forbid these two, and may have no such user. */
	if (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0)
		log_debug("the reader keeps its groups: %s", strerror(errno));
	if (setresuid(NOBODY, NOBODY, NOBODY) < 0 && errno != EINVAL)
		return error_set(error, -errno, "setresuid: %s", strerror(errno));
	return 0;
}

int confine_reader(uint64_t max_memory, struct error *error)
{
	uint64_t limit = max_memory ? max_memory / 2 : READER_MEMORY_LIMIT;
	/* Not RLIMIT_AS: mapping a huge file to read a little of it costs nothing. */
	set_limit(RLIMIT_DATA, data_size() + limit);
	set_limit(RLIMIT_NOFILE, 1 << 16);
	set_limit(RLIMIT_CORE, 0);

	int r = leave_root(error);
	if (r == 0)
		r = keep_capabilities(0, error);
	if (r == 0)
		r = settle(error);
	return r < 0 ? r : filter_calls(NULL, 0, error);
}
