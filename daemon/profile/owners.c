#include "profile/owners.h"

#include "base/pool.h"

struct owner *profile_owners(const struct profile *profile)
{
	size_t count = profile_label_set_count(profile);
	struct owner *owners = xcalloc(count, sizeof(*owners));
	AUTO(pool) processes = {};
	AUTO(pool) threads = {};
	AUTO(buffer) key = {};
	for (size_t labels = 0; labels < count; labels++) {
		key.count = 0;
		buffer_printf(&key, "%s\n%s\n", profile_label(profile, labels, LABEL_HOST),
			      profile_label(profile, labels, LABEL_PID));
		owners[labels].process = pool_intern(&processes, key.items, key.count);
		buffer_add_text(&key, profile_label(profile, labels, LABEL_TID));
		owners[labels].thread = pool_intern(&threads, key.items, key.count);
	}
	return owners;
}
