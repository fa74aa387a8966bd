/* Whether this host, and this user, can sample. Looking and judging are apart, for the tests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/utsname.h>

#include "capture/kernel_check.h"
#include "doctor/findings.h"

struct host_facts {
	struct utsname name;
	struct kernel_version version;
	struct error unsafe; /* why sampling could lock this kernel up, or "" */
	bool locked_down; /* in confidentiality mode */
	bool has_btf;
	uint64_t capabilities; /* the effective set */
	bool host_user_namespace, host_pid_namespace;
	bool has_perf_events; /* if not, the next two are 0 */
	long perf_event_paranoid, perf_event_max_sample_rate;
	long kptr_restrict;
};

void host_look(struct host_facts *facts);
void host_judge(const struct host_facts *facts, bool allow_unsafe_kernel, unsigned hz,
		struct findings *findings);
