#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_PTR(profile) profile = NULL;
	struct error error;
	pprof_recognise(data, size);
	if (pprof_read(data, size, &profile, &error) == 0)
		require_pprof_round_trip(profile);
	return 0;
}
