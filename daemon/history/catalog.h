/* Which segment files a history holds. Reading one needs no lock. */
#pragma once

#include "history/segment_file.h"

/* Inside a daemon's output directory. */
#define HISTORY_DIRECTORY "history"

struct segment_name {
	char text[64];
};
struct segment_name segment_name(uint64_t first_slot, uint64_t last_slot);

struct catalog_entry {
	uint64_t first_slot, last_slot; /* from its name */
	struct segment_header header;
	uint64_t disk_bytes;
	int failure; /* why the header could not be read, as a negative errno; or 0 */
};

/* In order of first slot, and a file that compaction made before those that it replaces. */
struct catalog {
	VECTOR(struct catalog_entry) entries;
};
void catalog_release(struct catalog *catalog);

/* Lists the files with slots after `after_slot`. Those with a failure of -ENOENT just went. */
int catalog_read(int dir_fd, uint64_t after_slot, struct catalog *catalog);

/* Errors are those of segment_decode() and of reading; the message names the file. */
int catalog_load(int dir_fd, const struct catalog_entry *entry, struct segment **out,
		 struct error *error);
/* The same, but slots that lie wholly outside `wanted` have no rows. */
int catalog_load_range(int dir_fd, const struct catalog_entry *entry, struct time_range wanted,
		       struct segment **out, struct error *error);

/* Files that have been found damaged, which only reading one whole reveals. */
struct damage_list {
	unsigned count;
	struct {
		uint64_t first_slot, last_slot;
	} files[64];
};
bool damage_list_has(const struct damage_list *list, uint64_t first_slot, uint64_t last_slot);
/* Whether the file was added: not if it is there already, or the list is full. */
bool damage_list_add(struct damage_list *list, uint64_t first_slot, uint64_t last_slot);

/* What a file of this size takes up. */
static inline uint64_t whole_blocks(uint64_t size)
{
	return (size + 4095) / 4096 * 4096;
}
