/*
 * The daemon's record of a binary that the readers hold. A reader that was replaced has lost its
 * files, and is sent each again when a question needs it.
 */
#pragma once

#include "sandbox/inspector_state.h"

#define MOST_REDELIVERIES 8 /* for one question */

enum reader_use { FOR_RULES, FOR_NAMES, READER_USES };

struct file_reader {
	struct worker *worker;
	bool expecting; /* an opener is at work for it, and questions wait */
	unsigned deliveries;
	struct question_queue waiting;
};

struct opened_file {
	uint64_t id, handle;
	struct file_sighting sighting; /* owns its path */
	struct file_owner owner;
	char *build_id, *debuglink; /* NULL until known */
	bool lines_given_up, names_given_up;
	struct file_reader readers[READER_USES];
};

/* Part of every question to a reader of binaries. */
struct file_errand {
	uint64_t file_id;
	enum reader_use use;
	unsigned delivery; /* how many the reader had had when it was asked */
	unsigned redeliveries, crashes;
};

/* Adds the file, and has it sent to its readers. */
struct opened_file *opened_file_new(struct inspector *inspector, uint64_t id,
				    const struct file_sighting *sighting);
struct opened_file *opened_file_find(const struct inspector *inspector, uint64_t id);
void opened_file_close(struct inspector *inspector, struct opened_file *file);
void file_table_release(struct file_table *table);

/* Needs the build-id and the debuglink. Questions for names wait until it is done. */
void opened_file_find_debug_files(struct inspector *inspector, struct opened_file *file);
/* The same for the file that dwz has moved part of the DWARF to. */
void opened_file_find_shared_file(struct inspector *inspector, struct opened_file *file,
				  const char *build_id, const char *path);

/* Fails with -EBADF if the file is not open. */
void opened_file_ask(struct question *question, struct file_errand *errand);
/* After a reader's -EBADF: asks again once it has the file. False if that has been tried enough. */
bool opened_file_redeliver(struct question *question, struct file_errand *errand);
