/* What the daemon and its helpers cost in user space. */
#pragma once

#include <stdint.h>

struct own_cost {
	uint64_t cpu_ns; /* helpers that have ended included */
	uint64_t private_bytes; /* resident, summed */
	uint64_t shared_bytes; /* the most in any one process, since all map the same files */
	unsigned processes;
};

/* Reads only those files in /proc that never wait for another process. */
struct own_cost own_cost_measure(void);
