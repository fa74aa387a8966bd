/* What the parts of the pipeline draw on. The pipeline owns all of it. */
#pragma once

#include <systemd/sd-event.h>

#include "capture/sampler.h"
#include "runtime/cpython.h"
#include "sandbox/inspector.h"

struct sources {
	struct sampler *sampler;
	struct inspector *inspector;
	struct cpython *python;
	sd_event_source *work;
};

/* Has the pipeline look again, soon, at what was waiting. */
static inline void sources_wake(const struct sources *sources)
{
	sd_event_source_set_enabled(sources->work, SD_EVENT_ONESHOT);
}

typedef void gauge_fn(const char *name, uint64_t value, void *context);
