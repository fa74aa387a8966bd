/* Describes a process or a file to the daemon the first time that a sample involves it. */
#pragma once

#include "mappings.h"
#include "scope.h"
#include "task_memory.h"

#define PATH_MAX_STEPS 128

static __always_inline bool add_name(struct sample_scratch *scratch, const void *name)
{
	__u64 end = scratch->text_end;
	OPAQUE(end);
	if (end > RECORD_TEXT_SIZE - NAME_SIZE)
		return false;
	long size =
		bpf_probe_read_kernel_str((char *)&scratch->announcement + end, NAME_SIZE, name);
	scratch->text_end += size > 0 ? size : 0;
	return size > 0;
}

__noinline int climb_path(struct sample_scratch *scratch, __u32 index)
{
	UNUSED(index);
	if (!scratch)
		return 1;
	struct dentry *dentry = (void *)scratch->walk_node;
	struct mount *mount = (void *)scratch->walk_mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		scratch->walk_node = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		scratch->walk_mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		scratch->walk_done = scratch->walk_mount == (__u64)mount;
		return (int)scratch->walk_done;
	}
	if (!add_name(scratch, BPF_CORE_READ(dentry, d_name.name)))
		return 1;
	/* A memfd is its own parent. */
	scratch->walk_node = (__u64)BPF_CORE_READ(dentry, d_parent);
	scratch->walk_done = scratch->walk_node == (__u64)dentry;
	return (int)scratch->walk_done;
}
DEFINE_LOOP(climb_path);

static __always_inline void start_at_path(struct sample_scratch *scratch, const struct path *path)
{
	scratch->walk_node = (__u64)BPF_CORE_READ(path, dentry);
	scratch->walk_mount =
		(__u64)BPF_CORE_READ(path, mnt) - bpf_core_field_offset(struct mount, mnt);
}

__noinline int add_file_path(struct sample_scratch *scratch, __u64 file_address)
{
	if (!scratch)
		return 0;
	struct file *file = (void *)file_address;
	start_at_path(scratch, &file->f_path);

	/* overlayfs maps the underlying file, from a mount that is attached nowhere. */
	struct backing_file *backing = (void *)file;
	struct mount *mount = (void *)scratch->walk_mount;
	if (bpf_core_field_exists(backing->user_path) &&
	    BPF_CORE_READ(mount, mnt_parent) == mount &&
	    BPF_CORE_READ(backing, user_path.dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC)
		start_at_path(scratch, &backing->user_path);

	__u32 start = scratch->text_end;
	scratch->walk_done = false;
	climb_path_loop(scratch, PATH_MAX_STEPS);
	if (!scratch->walk_done)
		scratch->text_end = start;
	return 0;
}

__noinline int climb_cgroup(struct sample_scratch *scratch, __u32 index)
{
	UNUSED(index);
	if (!scratch)
		return 1;
	struct kernfs_node *node = (void *)scratch->walk_node;
	struct kernfs_node___6_15 *renamed = (void *)node;
	if (bpf_core_field_exists(node->parent))
		scratch->walk_node = (__u64)BPF_CORE_READ(node, parent);
	else
		scratch->walk_node = (__u64)BPF_CORE_READ(renamed, __parent);
	scratch->walk_done = !scratch->walk_node;
	return scratch->walk_done || !add_name(scratch, BPF_CORE_READ(node, name));
}
DEFINE_LOOP(climb_cgroup);

__noinline int add_cgroup_path(struct sample_scratch *scratch, __u64 cgroup_address)
{
	if (!scratch)
		return 0;
	struct cgroup *cgroup = (void *)cgroup_address;
	__u32 start = scratch->text_end;
	scratch->walk_node = (__u64)BPF_CORE_READ(cgroup, kn);
	climb_cgroup_loop(scratch, PATH_MAX_STEPS);
	if (!scratch->walk_done)
		scratch->text_end = start;
	return 0;
}

/* systemd and every container runtime use the pids controller, also where it is a v1 one. */
static __always_inline struct cgroup *v1_cgroup(struct css_set *set)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, pids_cgrp_id))
		return NULL;
	void **states = (void *)((char *)set + bpf_core_field_offset(struct css_set, subsys));
	struct cgroup_subsys_state *state = NULL;
	bpf_probe_read_kernel(&state, sizeof(*states),
			      states + bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id));
	return BPF_CORE_READ(state, cgroup);
}

__noinline int add_ancestor(struct sample_scratch *scratch, __u32 index)
{
	if (!scratch)
		return 1;
	struct task_struct *task = (void *)scratch->walk_node;
	task = BPF_CORE_READ(task, real_parent);
	scratch->walk_node = (__u64)task;
	__u32 pid = visible_pid((__u64)process_pid(task));
	scratch->announcement.process.ancestors[index % PROCESS_ANCESTORS] = pid;
	return !pid;
}
DEFINE_LOOP(add_ancestor);

static __always_inline void start_announcement(struct sample_scratch *scratch, __u32 type,
					       __u32 size)
{
	scratch->announcement.file.header = scratch->sample.header;
	scratch->announcement.file.header.type = type;
	scratch->text_end = size;
}

static __always_inline bool send_announcement(struct sample_scratch *scratch)
{
	__u64 size = scratch->text_end;
	OPAQUE(size);
	return size <= sizeof(scratch->announcement) && !send_record(&scratch->announcement, size);
}

static __always_inline void add_arguments(struct sample_scratch *scratch, struct task_struct *task)
{
	__u64 start = BPF_CORE_READ(task, mm, arg_start);
	__u64 size = BPF_CORE_READ(task, mm, arg_end) - start;
	__u64 end = scratch->text_end;
	OPAQUE(size);
	if (size > PROCESS_ARGUMENTS_SIZE)
		size = PROCESS_ARGUMENTS_SIZE;
	OPAQUE(end);
	if (end <= RECORD_TEXT_SIZE &&
	    !read_user((char *)&scratch->announcement + end, size, start))
		scratch->text_end += size;
}

static __always_inline void add_cgroup_paths(struct sample_scratch *scratch,
					     struct task_struct *task)
{
	struct process_record *record = &scratch->announcement.process;
	struct css_set *cgroups = BPF_CORE_READ(task, cgroups);
	add_cgroup_path(scratch, (__u64)BPF_CORE_READ(cgroups, dfl_cgrp));
	record->text_ends[PROCESS_CGROUP_V2] = scratch->text_end;
	add_cgroup_path(scratch, (__u64)v1_cgroup(cgroups));
	record->text_ends[PROCESS_CGROUP_V1] = scratch->text_end;
}

/* All but its arguments. Returns whether it can have any. */
static __always_inline bool describe_process(struct sample_scratch *scratch)
{
	struct task_struct *task = (void *)scratch->task;
	struct process_record *record = &scratch->announcement.process;
	start_announcement(scratch, RECORD_PROCESS, sizeof(*record));
	record->process_key = scratch->sample.process_key;
	record->start_ns = BPF_CORE_READ(task, group_leader, start_time);
	record->pid = scratch->sample.pid;
	record->own_pid = own_pid(task);
	record->uid = BPF_CORE_READ(task, cred, euid.val);
	record->mount_namespace = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
	__builtin_memcpy(record->comm, scratch->sample.comm, COMM_SIZE);
	scratch->walk_node = scratch->task;
	add_ancestor_loop(scratch, PROCESS_ANCESTORS);

	struct file *exe = BPF_CORE_READ(task, mm, exe_file);
	if (exe)
		add_file_path(scratch, (__u64)exe);
	record->text_ends[PROCESS_EXE] = scratch->text_end;
	add_cgroup_paths(scratch, task);
	return exe;
}

static __always_inline bool send_description(struct sample_scratch *scratch)
{
	__u64 key = scratch->announcement.process.process_key;
	if (!send_announcement(scratch))
		return false;
	shared.announced_processes[announced_slot(key)] = key;
	return true;
}

/* Returns 0 if the ring is full. */
__noinline int announce_process(struct sample_scratch *scratch)
{
	if (!scratch)
		return 0;
	if (describe_process(scratch))
		add_arguments(scratch, (void *)scratch->task);
	return send_description(scratch);
}

static __always_inline bool is_unannounced(const struct sample_scratch *scratch, __u64 place)
{
	__u64 file_id = scratch->mappings[place].file_id;
	return scratch->mapping_files[place] &&
	       shared.announced_files[announced_slot(file_id)] != file_id;
}

__noinline int announce_file(struct sample_scratch *scratch, __u32 index)
{
	if (!scratch)
		return 1;
	__u64 place = index % SAMPLE_MAX_MAPPINGS;
	__u64 file_id = scratch->mappings[place].file_id;
	struct file *file = (void *)scratch->mapping_files[place];
	if (!is_unannounced(scratch, place))
		return 0;

	struct file_record *record = &scratch->announcement.file;
	start_announcement(scratch, RECORD_FILE, sizeof(*record));
	record->file_id = file_id;
	record->filesystem = BPF_CORE_READ(file, f_inode, i_sb, s_magic);
	add_file_path(scratch, (__u64)file);
	/* Another thread may have unmapped or changed the file since. */
	if (identify_file(scratch, file, &record->identity) == file_id &&
	    send_announcement(scratch)) {
		shared.announced_files[announced_slot(file_id)] = file_id;
		scratch->urgent = true;
	}
	return 0;
}
DEFINE_LOOP(announce_file);

/* Most samples have no new file, and make no call here. */
static __always_inline void announce_files(struct sample_scratch *scratch)
{
#pragma clang loop unroll(disable)
	for (__u64 place = 0; place < SAMPLE_MAX_MAPPINGS; place++) {
		if (place >= SHARED_READ(scratch->sample.mapping_count))
			return;
		if (is_unannounced(scratch, place))
			break;
	}
	announce_file_loop(scratch, SHARED_READ(scratch->sample.mapping_count));
}
