/* What prompts a sample. */
#pragma once

enum sampled_event {
	EVENT_CPU,
	EVENT_WALL, /* time on the CPU, and time off it */
	EVENT_PAGE_FAULTS,
};
