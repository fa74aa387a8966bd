/* Asks a real inspector one question at a time. The test program doubles as its children. */
#pragma once

#include "base/buffer.h"
#include "sandbox/inspector.h"

struct inspecting {
	sd_event *loop;
	struct inspector *inspector;
	size_t open_questions;

	/* The last answer. */
	int result;
	size_t row_count;
	struct buffer text; /* a build-id, or names joined by commas, with ? for none */
};

void inspecting_start(struct inspecting *test, const struct inspector_options *options);
void inspecting_release(struct inspecting *test);

/* Runs the loop until no question is open, and gives the last result. */
int inspecting_wait(struct inspecting *test);
uint64_t inspecting_gauge(const struct inspecting *test, const char *name);

/* Each takes a struct inspecting, whose `open_questions` counts it. */
opened_fn inspecting_on_opened;
rules_fn inspecting_on_rules;
names_fn inspecting_on_names;

/* As BPF would describe the file at `path`, mapped by this process unless `mapping` is NULL. */
struct file_sighting sighting_of(const char *path, const void *mapping, size_t size);
uint32_t own_mount_namespace(void);
