/* Tells when a process maps code from a file, or is born, so that probes can follow. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/hash.h"

struct mapping_watch;

/* Each CPU's news is kept apart, so it comes in no order. */
struct mapping_news {
	pid_t pid, parent; /* in our PID namespace; the parent only for a birth */
	uint64_t file; /* the mapped_inode(), or 0 for a birth */
};

/* From the numbers that /proc/PID/maps shows. Never 0. */
static inline uint64_t mapped_inode(uint32_t major, uint32_t minor, uint64_t inode)
{
	return hash_pair((uint64_t)major << 32 | minor, inode) | 1;
}

int mapping_watch_new(struct mapping_watch **out);
void mapping_watch_free(struct mapping_watch *watch);
DEFINE_AUTO_PTR(mapping_watch);

/* Readable when there is news. */
int mapping_watch_fd(const struct mapping_watch *watch);
/* Returns false if some news was lost. */
bool mapping_watch_drain(struct mapping_watch *watch,
			 void (*take)(const struct mapping_news *news, void *context),
			 void *context);
