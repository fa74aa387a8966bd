#include "cli/range_options.h"

const struct option_spec range_option_specs[] = {
	{ "since", 0, "WHEN", "from 10m (ago), 03:12, '2026-12-25 03:12', RFC 3339 or @UNIX",
	  option_text, offsetof(struct range_options, since) },
	{ "until", 0, "WHEN", "up to, and not including, this time", option_text,
	  offsetof(struct range_options, until) },
	{},
};
