#include "cli/daemon_settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_PTR(settings) settings = settings_new();
	struct error error = {};
	int r = config_parse("f.conf", (const char *)data, size, &settings->lines, &error);
	if (r == 0)
		r = settings_apply_lines(settings, &error);
	/* A refusal names the file, and what is accepted is usable. */
	if (r < 0 ? strncmp(error.text, "f.conf", 6) != 0
		  : !settings->hz || !settings->interval_ns || !settings->resolution_ns ||
			    !*settings->output_dir)
		abort();
	return 0;
}
