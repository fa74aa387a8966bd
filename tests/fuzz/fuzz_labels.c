/* Cgroup names, command lines and rootless containers' files are all chosen by users. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "process/container_state.h"
#include "process/labels.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	struct cgroup_labels labels;
	cgroup_labels_parse(text, "", &labels);
	if (!strstr(text, labels.unit) || !strstr(text, labels.container_id))
		abort();

	struct container_names names[3] = {};
	container_names_from_state((const char *)data, size, "ab", &names[0]);
	container_names_from_log(text, "ab", &names[1]);
	container_names_from_pod(text, "ab", &names[2]);

	char script[32];
	script_label(text, (const char *)data, size, script, sizeof(script));
	if (*script && !memmem(data, size, script, strlen(script)))
		abort();
	return 0;
}
