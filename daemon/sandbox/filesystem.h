/* What a file system's magic number tells the sandbox. */
#pragma once

#include <linux/magic.h>
#include <stdbool.h>
#include <stdint.h>

/* A server stands behind it, which may hang, and may claim anything about its files. */
static inline bool filesystem_has_server(uint32_t magic)
{
	switch (magic) {
	case 0x65735546: /* FUSE and virtiofs */
	case 0xff534d42: /* CIFS */
	case 0xfe534d42: /* SMB 2 */
	case 0x00c36400: /* Ceph */
	case 0x0bd00bd0: /* Lustre */
	case 0x47504653: /* GPFS */
	case 0x19830326: /* BeeGFS */
	case NFS_SUPER_MAGIC:
	case V9FS_MAGIC:
	case AFS_SUPER_MAGIC:
	case AFS_FS_MAGIC:
		return true;
	default:
		return false;
	}
}

/* stat() gives each subvolume a device of its own, which is not the superblock's. */
static inline bool filesystem_has_subvolumes(uint32_t magic)
{
	return magic == BTRFS_SUPER_MAGIC || magic == 0xca451a4e /* bcachefs */;
}
