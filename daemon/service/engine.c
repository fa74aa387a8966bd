#include "service/engine.h"

int engine_new(sd_event *loop, const struct settings *settings, struct engine **out,
	       struct error *error)
{
	AUTO_FREE const char **debug_dirs = xcalloc(settings->debug_dirs.count + 1, sizeof(char *));
	for (size_t i = 0; i < settings->debug_dirs.count; i++)
		debug_dirs[i] = settings->debug_dirs.items[i];
	struct probe_options probes = { .units = &settings->signpost_units };
	struct pipeline_options options = {
		.selection = settings->selection.terms.count ? &settings->selection : NULL,
		.cpus = settings->cpus,
		.usual_hz = settings->hz,
		.max_memory = settings->limits.max_memory,
		.allow_unsafe_kernel = settings->allow_unsafe_kernel,
		.source_lines = settings->source_lines,
		.interpreter_frames = settings->interpreter_frames,
		.debug_dirs = debug_dirs,
		.probes = settings->signpost_units.terms.count ? &probes : NULL,
	};
	struct engine engine = { .loop = loop, .users = 1 };
	int r = pipeline_new(loop, &options, &engine.pipeline, error);
	if (r < 0)
		return r;
	*out = xmemdup(&engine, sizeof(engine));
	return 0;
}

struct engine *engine_hold(struct engine *engine)
{
	engine->users++;
	return engine;
}

static int free_engine(sd_event_source *source, void *context)
{
	struct engine *engine = context;
	pipeline_free(engine->pipeline);
	free(engine);
	return 0;
}

void engine_drop(struct engine *engine)
{
	if (!engine || --engine->users)
		return;
	if (sd_event_get_state(engine->loop) != SD_EVENT_RUNNING)
		free_engine(NULL, engine);
	else if (sd_event_add_defer(engine->loop, NULL, free_engine, engine) < 0)
		log_warning("cannot free a pipeline that is no longer used");
}
