/*
 * What this CPU found out when it last sampled a process. Between ticks the processor's caches go
 * cold, so most of a sample's time is spent waiting for loads that each depend on the one before.
 */
#pragma once

#include "common.h"

#define RECENT_PROCESSES 16
#define RECENT_MAPPINGS 8
#define RECENT_FRAMES 48
#define RECENT_CODES 32

struct recent_mapping {
	struct sample_mapping mapping;
	__u64 file, inode; /* the kernel's, which the mapping keeps alive */
	__u64 changed; /* see change_time() */
};

struct recent_process {
	__u64 key; /* of the program, its memory and the state of its mappings */
	__u32 mappings_added, codes_met;
	/* The entries of recent_rules and python_known that its last sample used. */
	__u16 rule_places[RECENT_FRAMES], code_places[RECENT_CODES];
	struct recent_mapping mappings[RECENT_MAPPINGS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, RECENT_PROCESSES);
	__type(key, __u32);
	__type(value, struct recent_process);
} recent_processes SEC(".maps");

static __always_inline struct recent_process *recent_process(__u64 program_key)
{
	__u32 key = program_key % RECENT_PROCESSES;
	return bpf_map_lookup_elem(&recent_processes, &key);
}

/* From Linux 6.4 on, a number that moves on whenever any mapping changes. */
static __always_inline bool mappings_version(struct mm_struct *mm, __u64 *version)
{
	struct mm_struct___6_4 *plain = (void *)mm;
	if (bpf_core_field_exists(mm->mm_lock_seq.sequence))
		*version = mm->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(plain->mm_lock_seq))
		*version = plain->mm_lock_seq;
	else
		return false;
	return true;
}

/* Forgets the mappings unless they are this process's and sure to be unchanged. */
static __always_inline void meet_process(struct sample_scratch *scratch, struct mm_struct *mm)
{
	struct recent_process *process = recent_process(scratch->program_key);
	if (!process)
		return;
	__u64 version = 0;
	bool is_versioned = mappings_version(mm, &version);
	__u64 key = mix(mix(scratch->program_key, SHARED_READ(scratch->mm)), version);
	if (!is_versioned || process->key != key)
		process->mappings_added = 0;
	process->key = key;
	process->codes_met = 0;
}

/* Loads that wait for nothing overlap, and bring into the cache what is about to be needed. */
#define TOUCH(value) ((void)SHARED_READ(value))
