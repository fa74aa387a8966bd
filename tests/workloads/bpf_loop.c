/* bpf_loop SECONDS: loads and runs a BPF program, which a background process then keeps loaded. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

int main(int argc, char **argv)
{
	/* r0 = 2000; do r0 -= 1; while (r0 != 0); return r0; */
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 2000 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load = { .prog_name = "late_program" }, run;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)code;
	load.insn_cnt = sizeof(code) / sizeof(code[0]);
	load.license = (uintptr_t) "Dual MIT/GPL";
	int program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));

	static char packet[64] = {};
	run.test.prog_fd = program;
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	while (cpu_seconds() < seconds_argument(argc, argv)) {
		if (program < 0 || syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) < 0) {
			perror("bpf");
			return 1;
		}
	}
	return daemon(0, 0) < 0 || pause();
}
