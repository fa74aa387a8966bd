/* Where x86-64 keeps a signpost's arguments, and what identifies a call. */
#pragma once

#include "common.h"

typedef struct pt_regs probe_registers;

static __always_inline __u64 arch_signpost_name(const probe_registers *regs)
{
	return regs->rdi;
}

static __always_inline __u64 arch_signpost_id(const probe_registers *regs)
{
	return regs->rsi;
}

static __always_inline __u64 arch_signpost_message(const probe_registers *regs)
{
	return regs->rdx;
}

/* These three are the same at a function's first instruction and at its returns. */
static __always_inline __u64 arch_call_stack(const probe_registers *regs)
{
	return regs->rsp;
}

static __always_inline __u64 arch_call_return(const probe_registers *regs)
{
	__u64 address = 0;
	bpf_copy_from_user(&address, sizeof(address), (void *)regs->rsp);
	return address;
}

static __always_inline __u64 arch_goroutine(const probe_registers *regs)
{
	return regs->r14;
}

/* What the first two of those were, for a call that has just returned. */
static __always_inline __u64 arch_returned_stack(const probe_registers *regs)
{
	return regs->rsp - sizeof(__u64);
}

static __always_inline __u64 arch_returned_to(const probe_registers *regs)
{
	return regs->rip;
}
