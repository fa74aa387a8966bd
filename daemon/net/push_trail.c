#include "net/push_trail.h"

#include <string.h>
#include <sys/param.h>

static struct stretch join(struct stretch earlier, struct stretch later)
{
	return (struct stretch){ earlier.first_slot, later.last_slot,
				 MIN(earlier.start_ns, later.start_ns),
				 MAX(earlier.end_ns, later.end_ns) };
}

void trail_add(struct trail *trail, struct stretch stretch)
{
	struct stretch *all = trail->stretches;
	while (trail->count && all[trail->count - 1].first_slot >= stretch.first_slot)
		trail->count--;
	if (trail->count) {
		struct stretch *last = &all[trail->count - 1];
		if (last->last_slot + 1 == stretch.first_slot && last->end_ns <= stretch.end_ns) {
			*last = join(*last, stretch);
			return;
		}
		last->last_slot = MIN(last->last_slot, stretch.first_slot - 1);
	}
	if (trail->count == TRAIL_STRETCHES) {
		all[1] = join(all[0], all[1]);
		memmove(all, all + 1, --trail->count * sizeof(*all));
	}
	all[trail->count++] = stretch;
}

bool trail_has(const struct trail *trail, uint64_t slot, int64_t end_ns)
{
	for (unsigned i = 0; i < trail->count; i++) {
		const struct stretch *stretch = &trail->stretches[i];
		if (stretch->first_slot <= slot && slot <= stretch->last_slot)
			return stretch->start_ns <= end_ns && end_ns <= stretch->end_ns;
	}
	return false;
}
