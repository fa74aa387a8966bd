#include "doctor/host.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "capture/sampler.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* The kernel gives its first user namespace a fixed inode number. */
#define HOST_USER_NAMESPACE 0xeffffffdU

static bool read_number(const char *path, long *number)
{
	AUTO(buffer) text = {};
	bool found = buffer_read_file(&text, AT_FDCWD, path, 4096) == 0;
	*number = strtol(buffer_text(&text), NULL, 10);
	return found;
}

static bool in_host_user_namespace(void)
{
	/* A kernel without user namespaces has no such file. */
	struct stat status;
	return stat("/proc/self/ns/user", &status) < 0 || status.st_ino == HOST_USER_NAMESPACE;
}

static uint64_t effective_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {};
	syscall(SYS_capget, &header, sets);
	return (uint64_t)sets[1].effective << 32 | sets[0].effective;
}

void host_look(struct host_facts *facts)
{
	*facts = (struct host_facts){
		.version = kernel_running_version(),
		.has_btf = access(BTF_PATH, F_OK) == 0,
		.capabilities = effective_capabilities(),
		.host_user_namespace = in_host_user_namespace(),
		.host_pid_namespace = in_host_pid_namespace(),
	};
	uname(&facts->name);
	kernel_check_running(&facts->unsafe);

	AUTO(buffer) lockdown = {};
	buffer_read_file(&lockdown, AT_FDCWD, "/sys/kernel/security/lockdown", 4096);
	facts->locked_down = strstr(buffer_text(&lockdown), "[confidentiality]");

	facts->has_perf_events =
		read_number("/proc/sys/kernel/perf_event_paranoid", &facts->perf_event_paranoid);
	read_number("/proc/sys/kernel/perf_event_max_sample_rate",
		    &facts->perf_event_max_sample_rate);
	read_number("/proc/sys/kernel/kptr_restrict", &facts->kptr_restrict);
}

static bool has(const struct host_facts *facts, int capability)
{
	return facts->capabilities >> capability & 1;
}

static bool may_sample(const struct host_facts *facts)
{
	return has(facts, CAP_SYS_ADMIN) || (has(facts, CAP_BPF) && has(facts, CAP_PERFMON));
}

static void judge_kernel(const struct host_facts *facts, bool allow_unsafe, struct findings *out)
{
	const char *release = facts->name.release;
	if (facts->unsafe.text[0]) {
		findings_add_error(out, allow_unsafe ? VERDICT_WARNING : VERDICT_PROBLEM, "kernel",
				   facts->unsafe.text);
	} else if (kernel_version_before(facts->version, (struct kernel_version){ 6, 1 })) {
		/* Its vendor may have added what we need, which loading the sampler will show. */
		findings_add(out, VERDICT_WARNING, "kernel", "%s is older than Linux 6.1.",
			     release);
		findings_fix(out, "Upgrade to 6.1.36 or later.");
	} else {
		findings_add(out, VERDICT_OK, "kernel", "%s on %s", release, facts->name.machine);
	}

	if (facts->locked_down) {
		findings_add(out, VERDICT_PROBLEM, "lockdown",
			     "In confidentiality mode, BPF may not read the kernel's memory.");
		findings_fix(out, "Boot with `lockdown=integrity`.");
	}

	if (facts->has_btf) {
		findings_add(out, VERDICT_OK, "BTF", BTF_PATH);
	} else {
		findings_add(out, VERDICT_PROBLEM, "BTF", BTF_PATH " is missing.");
		findings_fix(out,
			     "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y. In a container, "
			     "mount the host's /sys/kernel/btf.");
	}
}

static void judge_privileges(const struct host_facts *facts, struct findings *out)
{
	if (!facts->host_user_namespace) {
		findings_add(out, VERDICT_PROBLEM, "privileges",
			     "Even root may not load BPF inside a user namespace.");
		findings_fix(out,
			     "Run flamed on the host, or in a container that is not rootless.");
		return;
	}
	if (!may_sample(facts)) {
		findings_add(out, VERDICT_PROBLEM, "privileges",
			     "Sampling needs root, CAP_SYS_ADMIN, or CAP_BPF with CAP_PERFMON.");
		findings_fix(out, "Use sudo, or ask the daemon with `flamed snapshot`.");
		return;
	}

	static const struct {
		int capability, or_else;
		const char *name, *loss;
	} helpful[] = {
		{ CAP_SYS_PTRACE, CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "other users' programs" },
		{ CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE, "CAP_DAC_READ_SEARCH", "private files" },
		{ CAP_CHECKPOINT_RESTORE, CAP_SYS_ADMIN, "CAP_CHECKPOINT_RESTORE",
		  "deleted files" },
		{ CAP_SYSLOG, CAP_SYSLOG, "CAP_SYSLOG", "kernel functions" },
	};
	size_t before = out->count;
	for (size_t i = 0; i < ARRAY_SIZE(helpful); i++) {
		if (has(facts, helpful[i].capability) || has(facts, helpful[i].or_else))
			continue;
		findings_add(out, VERDICT_WARNING, "privileges", "Without %s, %s may go unnamed.",
			     helpful[i].name, helpful[i].loss);
		findings_fix(out, "Grant %s, or run as root.", helpful[i].name);
	}
	if (out->count == before)
		findings_add(out, VERDICT_OK, "privileges", "enough to sample and name everything");
}

static void judge_sysctls(const struct host_facts *facts, unsigned hz, struct findings *out)
{
	if (!facts->has_perf_events) {
		findings_add(
			out, VERDICT_PROBLEM, "sysctls",
			"There is no kernel.perf_event_paranoid, so there are no perf events.");
		findings_fix(out, "Mount /proc, or boot a kernel built with CONFIG_PERF_EVENTS=y.");
		return;
	}

	size_t before = out->count;
	/* Levels above 2 are Debian's and Ubuntu's own. */
	if (facts->perf_event_paranoid > 2 && may_sample(facts) && !has(facts, CAP_SYS_ADMIN)) {
		findings_add(out, VERDICT_WARNING, "sysctls",
			     "kernel.perf_event_paranoid is %ld, at which some kernels refuse "
			     "CAP_PERFMON.",
			     facts->perf_event_paranoid);
		findings_fix(out, "Grant CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=2`.");
	}
	if (facts->kptr_restrict > 1) {
		findings_add(out, VERDICT_WARNING, "sysctls",
			     "kernel.kptr_restrict is %ld, so kernel frames show as [kernel].",
			     facts->kptr_restrict);
		findings_fix(out, "`sysctl kernel.kptr_restrict=1`");
	}
	if (facts->perf_event_max_sample_rate < (long)hz) {
		findings_add(out, VERDICT_WARNING, "sysctls",
			     "kernel.perf_event_max_sample_rate is %ld, so the kernel may throttle "
			     "%u Hz.",
			     facts->perf_event_max_sample_rate, hz);
		findings_fix(out,
			     "Pass a lower -F, or `sysctl kernel.perf_event_max_sample_rate=%u`.",
			     10 * hz);
	}
	if (out->count == before)
		findings_add(out, VERDICT_OK, "sysctls",
			     "perf_event_paranoid %ld, kptr_restrict %ld",
			     facts->perf_event_paranoid, facts->kptr_restrict);
}

void host_judge(const struct host_facts *facts, bool allow_unsafe_kernel, unsigned hz,
		struct findings *findings)
{
	judge_kernel(facts, allow_unsafe_kernel, findings);
	judge_privileges(facts, findings);
	judge_sysctls(facts, hz, findings);
	if (!facts->host_pid_namespace) {
		findings_add(findings, VERDICT_NOTE, "scope",
			     "This is not the host's PID namespace: processes outside it, and "
			     "kernel threads, are not sampled.");
		findings_fix(findings, "To see them, share the host's: `--pid=host` in Docker, "
				       "`hostPID: true` in Kubernetes.");
	}
}
