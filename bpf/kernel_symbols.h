/* Looks in the kernel's table of symbols for the daemon, which runs this program by hand. */
#pragma once

#include "kernel.h"
#include "kernel_symbol.h"

struct kernel_symbol kernel_symbol = {};

SEC("syscall")
int find_kernel_symbol(void *unused)
{
	static const char format[] = "%pS";
	__u64 address = kernel_symbol.address;
	if (address)
		return bpf_snprintf(kernel_symbol.text, sizeof(kernel_symbol.text), format,
				    &address, sizeof(address)) < 0;
	long r = bpf_kallsyms_lookup_name(kernel_symbol.text, sizeof(kernel_symbol.text), 0,
					  &address);
	kernel_symbol.address = address;
	return (int)r;
}
