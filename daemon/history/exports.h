/*
 * The files beside the history that other tools read: `<UTC start>.svg`, `latest.svg` and so on.
 * A ledger lists those that we wrote, and no other is ever removed or replaced.
 */
#pragma once

#include "history/history.h"

struct export_file {
	const char *extension; /* with its dot */
	struct buffer bytes;
};

/* Writes one interval's files, and points the `latest` links at them. */
int exports_add(const struct history *history, int64_t start_ns, int64_t age_clock_ns,
		const struct export_file *files, size_t count, struct error *error);

struct ledger_entry {
	char name[48];
	int64_t age_clock_ns; /* the same for the files of one interval */
	uint64_t disk_bytes;
};
DEFINE_VECTOR(ledger, struct ledger_entry);

/* The exports that still exist, oldest first. */
int ledger_read(const struct history *history, struct ledger *ledger);
