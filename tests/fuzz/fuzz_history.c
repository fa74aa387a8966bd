#include "history/collect.h"
#include "history/convert.h"

static void require_samples(const struct segment *segment, uint64_t samples)
{
	AUTO(buffer) file = {};
	AUTO_PTR(segment) stored = NULL;
	segment_encode(segment, COMPRESS_FAST, &file);
	if (segment_decode(cursor_over(file.items, file.count), ALL_TIME, &stored, NULL) == 0 &&
	    segment_samples(stored) != samples)
		abort();
	AUTO_PTR(profile) profile = segment_to_profile(segment);
	if ((uint64_t)profile_total(profile, VALUE_SAMPLES) != samples)
		abort();
}

/* Checksums and compression would stop every mutation, so the input is also taken as a bare body.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_PTR(segment) whole = NULL;
	segment_decode(cursor_over(data, size), ALL_TIME, &whole, NULL);

	AUTO(buffer) body = {};
	buffer_add(&body, data, size);
	AUTO_PTR(segment) segment = segment_decode_body(&body, ALL_TIME);
	if (!segment)
		return 0;
	uint64_t samples = segment_samples(segment);

	AUTO_PTR(segment) thinned = segment_new();
	segment_append(thinned, segment, size % (THINNING_MOST + 1));
	require_samples(thinned, samples);

	struct history_source source = { .dir_fd = -1,
					 .unsaved = &(struct segment_list){ &segment, 1 } };
	AUTO(collection) collection = {};
	if (history_collect(&source, &(struct history_query){ .max_stacks = 1 + size % 16 },
			    &collection, NULL) == 0)
		require_samples(collection.sum, samples);
	return 0;
}
