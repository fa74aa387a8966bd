/* The daemon: one event loop that joins sampling, the history and the control socket. */
#pragma once

#include "service/keeper.h"
#include "service/server.h"
#include "service/slicer.h"

/* Reads the settings afresh: at the start, and after each SIGHUP. */
struct settings_source {
	int (*load)(void *context, struct settings **out, struct error *error);
	void *context;
};

struct daemon {
	sd_event *loop;
	struct settings_source source;
	struct settings *settings;
	struct access access;
	struct keeper *keeper;
	struct slicer *slicer;
	struct server *server;
	struct snapshots *snapshots;

	uint64_t started_ns; /* monotonic */
	struct error reload_failure; /* "" unless the last reload failed */
	unsigned reloads;
	sd_event_source *reload_timer, *stop_deadline;
};

/* Takes `settings` over, and runs until SIGTERM or SIGINT. Logs a failure, and returns its errno.
 */
int daemon_run(struct settings *settings, struct settings_source source);
