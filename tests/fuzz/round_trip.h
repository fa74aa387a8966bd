/* For the targets that read profiles: what was read must survive being written and read again. */
#pragma once

#include <stdlib.h>

#include "format/pprof.h"
#include "format/read.h"

/* What a writer has put into a memory stream. */
struct written {
	char *bytes;
	size_t size;
};

static inline void written_release(struct written *written)
{
	free(written->bytes);
}

static inline void require(bool condition)
{
	if (!condition)
		abort();
}

static inline struct written written_as_pprof(const struct profile *profile)
{
	struct written written = {};
	FILE *out = open_memstream(&written.bytes, &written.size);
	require(pprof_write(profile, out) == 0);
	fclose(out);
	return written;
}

static inline struct written written_as_collapsed(const struct profile *profile)
{
	struct written written = {};
	FILE *out = open_memstream(&written.bytes, &written.size);
	require(collapsed_write(profile, &(struct spelling){ .line_numbers = true }, out) == 0);
	fclose(out);
	return written;
}

static inline bool written_alike(const struct written *a, const struct written *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static inline void require_pprof_round_trip(const struct profile *profile)
{
	AUTO(written) file = written_as_pprof(profile);
	AUTO_PTR(profile) again = NULL;
	require(pprof_read(file.bytes, file.size, &again, NULL) == 0);
	require(again->rows.count == profile->rows.count);
	require(again->spans.list.count == profile->spans.list.count);
	require(again->readings.count == profile->readings.count);
	AUTO(written) before = written_as_collapsed(profile);
	AUTO(written) after = written_as_collapsed(again);
	require(written_alike(&before, &after));
}
