/*
 * The rules of recent return addresses. One load finds a rule here, where a search of the rule
 * cache takes about nine. A file's id stands for its contents, so an entry never goes out of date.
 */
#pragma once

#include "recent_process.h"

#define RECENT_RULES (1 << 14)

/* Nearly all rules fit. One without a CFA is its kind alone, kept in the first offset. */
union packed_rule {
	struct {
		__u16 cfa; /* twice the offset in words, plus 1 if from the frame pointer */
		__s16 offsets[UNWIND_SLOTS]; /* from the CFA; 0 if the register is unchanged */
	};
	__u64 bits;
};

static struct recent_rule {
	__u64 bits;
	__u64 check; /* xored with the key: two CPUs that write at once leave no false pair */
} recent_rules[RECENT_RULES] __attribute__((aligned(16)));

static __always_inline __u64 recent_rule_key(const struct sample_mapping *mapping, __u64 address)
{
	return mix(mapping->file_id, address - mapping->start + mapping->file_offset);
}

static __always_inline bool recall_rule(__u64 key, union packed_rule *packed)
{
	const struct recent_rule *recent = &recent_rules[key % RECENT_RULES];
	packed->bits = SHARED_READ(recent->bits);
	return (packed->bits ^ SHARED_READ(recent->check)) == key;
}

/* For one with a CFA. */
static __always_inline struct unwind_rule unpack_rule(union packed_rule packed)
{
	struct unwind_rule rule = {
		.kind = UNWIND_OFFSET,
		.cfa_register = packed.cfa % 2 ? ARCH_REGISTER_FP : ARCH_REGISTER_SP,
		.cfa_offset = packed.cfa / 2 * 8,
	};
	for (int slot = 0; slot < UNWIND_SLOTS; slot++) {
		rule.offsets[slot] = packed.offsets[slot];
		rule.places[slot] = slot == UNWIND_SLOT_RETURN || packed.offsets[slot]
					    ? UNWIND_AT_CFA
					    : UNWIND_SAME;
	}
	return rule;
}

static __always_inline bool pack_rule(const struct unwind_rule *rule, union packed_rule *packed)
{
	if (rule->kind == UNWIND_ROOT || rule->kind == UNWIND_NO_CFI ||
	    rule->kind == UNWIND_FRAME_POINTER) {
		*packed = (union packed_rule){ .offsets[0] = rule->kind };
		return true;
	}
	packed->cfa = rule->cfa_offset / 8u * 2 + (rule->cfa_register == ARCH_REGISTER_FP);
	for (int slot = 0; slot < UNWIND_SLOTS; slot++)
		packed->offsets[slot] = (__s16)rule->offsets[slot];

	struct unwind_rule back = unpack_rule(*packed);
	__u32 differs = (back.kind ^ rule->kind) | (back.cfa_register ^ rule->cfa_register) |
			(back.cfa_offset ^ rule->cfa_offset);
	for (int slot = 0; slot < UNWIND_SLOTS; slot++)
		differs |= (back.offsets[slot] ^ rule->offsets[slot]) |
			   (back.places[slot] ^ rule->places[slot]);
	return !differs && packed->cfa;
}

/* Keeps the sample's current rule, if it fits. */
__noinline int remember_rule(struct sample_scratch *scratch, __u64 key)
{
	union packed_rule packed;
	if (scratch && pack_rule(&scratch->rule, &packed))
		recent_rules[key % RECENT_RULES] =
			(struct recent_rule){ packed.bits, packed.bits ^ key };
	return 0;
}

static __always_inline void touch_likely_rules(const struct recent_process *process)
{
#pragma clang loop unroll_count(4)
	for (int i = 0; i < RECENT_FRAMES; i++)
		TOUCH(recent_rules[process->rule_places[i] % RECENT_RULES].bits);
}
