/* The COMMAND of `record`: forked first, so that its pid can be followed, and held until then. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/log.h"

/* Zeroed, there is none. */
struct child {
	pid_t pid;
	int gate;
	bool released;
};

/* Under sudo it will run as the caller. */
int child_prepare(struct child *child, char **argv, bool stdout_to_stderr, struct error *error);
void child_let_run(struct child *child);
/* Whether it could not be executed, which it has then said itself. */
bool child_failed_to_start(const struct child *child);
/* Returns its exit status as a shell would give it. */
int child_wait(struct child *child);
/* One that was never let run exits without running. */
void child_release(struct child *child);
