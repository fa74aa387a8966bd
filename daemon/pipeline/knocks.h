/*
 * The socket at which a COMMAND's signposts wait to be attached: the constructor in
 * flamed/signpost.h connects, and goes on when we hang up. Nothing is read from a caller.
 */
#pragma once

#include "pipeline/discovery.h"

struct knocks {
	struct discovery *discovery;
	sd_event_source *source;
	VECTOR(struct knock *) waiting;
};

int knocks_start(struct knocks *knocks, sd_event *loop, const char *token, struct error *error);
void knocks_release(struct knocks *knocks);
/* Hangs up on the callers whose files have been listed. Call it when no file is in the works. */
void knocks_answer(struct knocks *knocks);
