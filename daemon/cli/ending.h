/* What ends a `record`: its duration, a signal, or the exit of the processes that it follows. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <systemd/sd-event.h>

#include "base/log.h"

struct ending {
	sd_event *loop;
	enum { NOT_ENDED, ENDED_BY_EXIT, ENDED_BY_TIME, ENDED_BY_SIGNAL } cause;
	unsigned processes_left;
	uint64_t exit_ns;
	bool impatient; /* Ctrl-C was pressed after the end */
	int signal;
	bool signal_from_terminal; /* which has sent it to the COMMAND too */
};

/* Ends once all such processes have exited. With `ending` NULL, only checks that it exists. */
int ending_watch_process(struct ending *ending, pid_t pid, struct error *error);
/* Catches the signals and starts the clock. A duration of 0 never ends. */
int ending_start(struct ending *ending, uint64_t duration_ns, struct error *error);
/* From here on a signal ends flamed itself. */
void ending_stop_catching(void);
