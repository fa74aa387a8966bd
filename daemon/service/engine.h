/* A pipeline that lives until its last recording ends, though a reload may have replaced it. */
#pragma once

#include "pipeline/pipeline.h"
#include "service/settings.h"

struct engine {
	struct pipeline *pipeline;
	sd_event *loop;
	unsigned users;
};

/* With one user. */
int engine_new(sd_event *loop, const struct settings *settings, struct engine **out,
	       struct error *error);
struct engine *engine_hold(struct engine *engine);
/* Accepts NULL. Safe while a window is being delivered: the pipeline is freed afterwards. */
void engine_drop(struct engine *engine);
