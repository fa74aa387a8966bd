#include "base/clock.h"
#include "service/protocol.h"

#define NOW_NS (1798196400 * NS_PER_SECOND)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(request) request = {};
	struct error error;
	int r = request_parse((const char *)data, size, NOW_NS, &request, &error);
	if (r < 0) {
		AUTO_JSON refusal = reply_for_failure(r, error.text);
		if (!refusal)
			abort();
		return 0;
	}

	AUTO_FREE char *line = request_format(&request);
	AUTO(request) again = {};
	if (request_parse(line, strlen(line) - 1, NOW_NS, &again, &error) == 0 &&
	    (again.range.since_ns != request.range.since_ns ||
	     again.range.until_ns != request.range.until_ns ||
	     again.selection.terms.count != request.selection.terms.count))
		abort();
	return 0;
}
