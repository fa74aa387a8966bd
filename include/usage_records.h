/* What BPF reports of the CPU time and memory of processes. bpf/usage.h says when. */
#pragma once

#include "records.h"

enum usage_moment {
	USAGE_ALIVE,
	USAGE_EXITED, /* may come more than once, unless the process was brief */
	USAGE_FREED, /* has only the two keys and CPU times, which now include the exit itself */
};

/* In the ring, and from the census, where a process_record may follow it. */
struct usage_record {
	struct record_header header;
	__u64 identity; /* unlike its key, the same for all of a process's life */
	__u64 process_key;
	__u64 start_ns;
	__u64 cpu_ns; /* of all its threads, living and dead */
	__u64 cpu_at_exit_ns; /* for USAGE_FREED */
	__u64 rss_bytes; /* 0 once it has let its memory go */
	__u64 peak_bytes; /* in all its life, as getrusage() has it */
	__u32 pid; /* 0 if the key stands for all brief processes of this comm and cgroup */
	__u16 moment; /* enum usage_moment */
	__u16 description_size; /* padded to 8 bytes where it follows */
	char comm[COMM_SIZE];
};

#define USAGE_WANTED_BITS (1 << 16)

struct usage_state {
	__u64 brief_cpu_ns; /* a process that ends with less is brief */
	__u64 missed_exits; /* for want of room in the ring */
	__u64 describing; /* the census gives only the wanted processes, with their descriptions */
	__u64 wanted[USAGE_WANTED_BITS / 64]; /* by identity */
};
