/*
 * Finds the file behind an address by walking the kernel's own tree of mappings. No lock is held,
 * so the tree may change under us: a result counts only if it covers the address in this process.
 */
#pragma once

#include "recent_process.h"

#define MAPPING_NOT_CODE (-1)
#define MAPPING_NO_ROOM (-2)

#define TREE_MAX_DEPTH 8
/* A node is a parent, then its pivots, then one more slot than pivots. */
#define TREE_WIDE_PIVOTS 15
#define TREE_NARROW_PIVOTS 9

static __always_inline void read_times(const struct inode *inode, struct file_identity *identity)
{
	const struct inode___6_1 *old = (const void *)inode;
	const struct inode___6_7 *hidden = (const void *)inode;
	if (bpf_core_field_exists(inode->i_mtime_sec)) {
		identity->mtime_seconds = inode->i_mtime_sec;
		identity->mtime_ns = inode->i_mtime_nsec;
		identity->ctime_seconds = inode->i_ctime_sec;
		identity->ctime_ns = inode->i_ctime_nsec & ~I_CTIME_QUERIED;
		return;
	}
	const struct timespec64 *time =
		bpf_core_field_exists(old->i_mtime) ? &old->i_mtime : &hidden->__i_mtime;
	identity->mtime_seconds = time->tv_sec;
	identity->mtime_ns = time->tv_nsec;
	time = bpf_core_field_exists(old->i_ctime) ? &old->i_ctime : &hidden->__i_ctime;
	identity->ctime_seconds = time->tv_sec;
	identity->ctime_ns = time->tv_nsec;
}

static __always_inline __u64 change_time(__u64 seconds, __u32 ns)
{
	return seconds << 32 | (ns & ~I_CTIME_QUERIED);
}

static __always_inline __u64 read_change_time(const struct inode *inode)
{
	const struct inode___6_1 *old = (const void *)inode;
	const struct inode___6_7 *hidden = (const void *)inode;
	if (bpf_core_field_exists(inode->i_ctime_sec))
		return change_time(BPF_CORE_READ(inode, i_ctime_sec),
				   BPF_CORE_READ(inode, i_ctime_nsec));
	struct timespec64 time = bpf_core_field_exists(old->i_ctime)
					 ? BPF_CORE_READ(old, i_ctime)
					 : BPF_CORE_READ(hidden, __i_ctime);
	return change_time(time.tv_sec, time.tv_nsec);
}

/*
 * Reads a file's identity and returns its id. The change time is part of it, since a file can be
 * rewritten and given back its modification time.
 */
static __always_inline __u64 identify_file(struct sample_scratch *scratch, struct file *file,
					   struct file_identity *identity)
{
	__u64 address = (__u64)BPF_CORE_READ(file, f_inode);
	const struct inode *inode = COPY_OF(scratch, struct inode, address);
	struct super_block *filesystem = inode->i_sb;
	identity->inode = inode->i_ino;
	identity->size = inode->i_size;
	identity->generation = inode->i_generation;
	read_times(inode, identity);
	scratch->inode = address;
	scratch->changed = change_time(identity->ctime_seconds, identity->ctime_ns);
	identity->device = BPF_CORE_READ(filesystem, s_dev);

	__u64 hash = mix(settings.seeds[0], (__u64)identity->device << 32 | identity->generation);
	/* Files in two snapshots can agree in all of it, and yet differ. */
	if (BPF_CORE_READ(filesystem, s_magic) == BTRFS_SUPER_MAGIC)
		hash = mix(hash, address);
	hash = mix(mix(hash, identity->inode), identity->size);
	hash = mix(mix(hash, identity->mtime_seconds), identity->ctime_seconds);
	return mix(hash, (__u64)identity->mtime_ns << 32 | identity->ctime_ns) | 1ull << 63;
}

/* Goes down from the node in `found_area`. Returns 1 at a leaf, -1 on failure, else 0. */
__noinline int descend_tree(struct sample_scratch *scratch, __u64 address)
{
	if (!scratch)
		return -1;
	__u64 *node = scratch->tree_node;
	__u64 type = scratch->found_area >> 3 & 15;
	if (bpf_probe_read_kernel(node, sizeof(scratch->tree_node),
				  (void *)(scratch->found_area & ~0xffull)))
		return -1;

	bool narrow = type == bpf_core_enum_value(enum maple_type, maple_arange_64);
	__u64 pivots = narrow ? TREE_NARROW_PIVOTS : TREE_WIDE_PIVOTS;
	__u64 slot = 0;
	/* A pivot is the last address of its slot; zero ends a node that is not full. */
	for (; slot < pivots && node[1 + slot]; slot++) {
		if (address <= node[1 + slot]) {
			scratch->found.end = node[1 + slot] + 1;
			break;
		}
		scratch->found.start = node[1 + slot] + 1;
	}
	scratch->found_area = node[(1 + pivots + slot) & 31];
	return type == bpf_core_enum_value(enum maple_type, maple_leaf_64);
}

/* Sets `found`. Returns whether it is mapped, and then leaves its vm_area_struct in `copy`. */
__noinline int find_area(struct sample_scratch *scratch, __u64 address)
{
	if (!scratch)
		return 0;
	scratch->tree_walks++;
	scratch->found = (struct address_range){ 0, ~0ull };
	scratch->found_area = scratch->tree_root;

	int reached = 0;
	for (int depth = 0; depth < TREE_MAX_DEPTH && !reached; depth++)
		reached = descend_tree(scratch, address);
	if (reached == 1 && !scratch->found_area)
		return 0;

	const struct vm_area_struct *area =
		COPY_OF(scratch, struct vm_area_struct, scratch->found_area);
	scratch->found.start = area->vm_start;
	scratch->found.end = area->vm_end;
	if (reached == 1 && (__u64)area->vm_mm == scratch->mm && scratch->found.start <= address &&
	    address < scratch->found.end)
		return 1;
	scratch->found = (struct address_range){ address, address + 1 };
	return 0;
}

/* Looks in the tree. Returns a place in `mappings`, or MAPPING_NOT_CODE or MAPPING_NO_ROOM. */
__noinline int add_mapping(struct sample_scratch *scratch, __u64 address)
{
	if (!scratch)
		return MAPPING_NOT_CODE;
	bool mapped = find_area(scratch, address);
	const struct vm_area_struct *area = (const void *)scratch->copy;
	__u64 flags = mapped ? area->vm_flags : 0;
	if (!(flags & VM_EXEC))
		return MAPPING_NOT_CODE;

	__u64 place = scratch->sample.mapping_count;
	OPAQUE(place);
	if (place >= SAMPLE_MAX_MAPPINGS)
		return MAPPING_NO_ROOM;
	scratch->sample.mapping_count++;

	/* No loader shares a program's pages for writing; JIT compilers that map code twice do. */
	struct file *file = flags & VM_SHARED ? NULL : area->vm_file;
	struct sample_mapping *mapping = &scratch->mappings[place];
	scratch->mapping_files[place] = (__u64)file;
	mapping->start = scratch->found.start;
	mapping->end = scratch->found.end;
	if (file) {
		struct file_identity identity;
		mapping->file_offset = area->vm_pgoff * settings.page_size;
		mapping->file_id = identify_file(scratch, file, &identity);
	} else {
		mapping->file_id =
			mapping->start == scratch->vdso ? FILE_ID_VDSO : FILE_ID_ANONYMOUS;
		mapping->file_offset = 0;
	}
	return (int)place;
}

static __always_inline bool mapping_holds(const struct sample_mapping *mapping, __u64 address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

/* Looks among the mappings that this sample has met. Returns a place in them, or -1. */
__noinline int known_mapping(struct sample_scratch *scratch, __u64 address)
{
	if (!scratch)
		return -1;
	for (int place = 0; place < SAMPLE_MAX_MAPPINGS; place++) {
		if (place >= SHARED_READ(scratch->sample.mapping_count))
			break;
		if (mapping_holds(&scratch->mappings[place], address))
			return place;
	}
	return -1;
}

/* Adds one that an earlier sample met. Returns its place in `mappings`, or -1. */
__noinline int recall_mapping(struct sample_scratch *scratch, __u64 address)
{
	struct recent_process *process = scratch ? recent_process(scratch->program_key) : NULL;
	if (!process)
		return -1;
	for (__u32 i = 0; i < RECENT_MAPPINGS && i < SHARED_READ(process->mappings_added); i++) {
		const struct recent_mapping *recent = &process->mappings[i];
		if (!mapping_holds(&recent->mapping, address))
			continue;
		/* A file can be written to while it is mapped. */
		if (recent->file && read_change_time((void *)recent->inode) != recent->changed) {
			process->mappings_added = 0;
			return -1;
		}
		__u64 place = scratch->sample.mapping_count;
		OPAQUE(place);
		if (place >= SAMPLE_MAX_MAPPINGS)
			return -1;
		scratch->sample.mapping_count++;
		scratch->mappings[place] = recent->mapping;
		scratch->mapping_files[place] = recent->file;
		return (int)place;
	}
	return -1;
}

/* Keeps the mapping that add_mapping() has just found. */
static __always_inline void remember_mapping(struct sample_scratch *scratch, __u64 place)
{
	struct recent_process *process = recent_process(scratch->program_key);
	OPAQUE(place);
	if (process && place < SAMPLE_MAX_MAPPINGS)
		process->mappings[process->mappings_added++ % RECENT_MAPPINGS] =
			(struct recent_mapping){ scratch->mappings[place],
						 scratch->mapping_files[place], scratch->inode,
						 scratch->changed };
}
