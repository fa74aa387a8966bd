/* Snapshots under way. Each waits for its samples, then for its turn, then for the job that sums
 * them. */
#pragma once

#include "service/keeper.h"
#include "service/server.h"
#include "service/slicer.h"

struct snapshots;

struct snapshots *snapshots_new(sd_event *loop, struct slicer *slicer, struct keeper *keeper);
/* After the server has gone, and while the loop is not running. */
void snapshots_free(struct snapshots *snapshots);

/* Takes the request's members over. */
void snapshots_begin(struct snapshots *snapshots, struct connection *connection,
		     struct request *request);

/* To be called after each slot has reached the keeper. */
void snapshots_advance(struct snapshots *snapshots);
