/* Everything that a file given as INPUT goes through: gzip, UTF-16, recognition and the lines. */
#include "round_trip.h"

static double total_of(const struct profile *profile)
{
	const struct profile_value_type *type = &profile->value_types.items[profile->shown_value];
	return (double)profile_total(profile, profile->shown_value) /
	       (double)value_scale(type->decimals);
}

static void require_collapsed_round_trip(const struct profile *profile)
{
	AUTO(written) file = written_as_collapsed(profile);
	if (!file.size)
		return;
	AUTO(source) source = source_from_memory(file.bytes, file.size);
	AUTO_PTR(profile) again = NULL;
	struct collapsed_notes notes;
	require(collapsed_read(&source, FIRST_FRAME_GUESS, &again, &notes, NULL) == 0);
	require(!notes.skipped_lines && !notes.differential);
	double drift = total_of(again) / total_of(profile) - 1;
	require(drift > -1e-12 && drift < 1e-12);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(source) source = source_from_memory(data, size);
	AUTO_PTR(profile) profile = NULL;
	struct collapsed_notes notes;
	struct error error;
	if (profile_read(&source, FIRST_FRAME_GUESS, &profile, &notes, &error) < 0)
		return 0;
	/* pprof, which has a target of its own, may hold values that text cannot. */
	if (!pprof_recognise(data, size) && data[0] != 0x1f)
		require_collapsed_round_trip(profile);
	return 0;
}
