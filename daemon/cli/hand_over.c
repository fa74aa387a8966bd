/* The commands that use the network live in flamed-net, so that the daemon loads no such library.
 */
#include <errno.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/net_summaries.h"

/* From this executable's folder: in a build tree, and once installed. */
static const char *const places[] = { "flamed-net", "../libexec/flamed/flamed-net" };

static int hand_over(int argc, char **argv)
{
	AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
	if (!folder) {
		log_error("cannot find flamed's own folder from /proc/self/exe: %m.");
		return EXIT_FAILED;
	}
	*strrchr(folder, '/') = '\0';

	AUTO_FREE char **words = xcalloc(argc + 2, sizeof(*words));
	memcpy(words + 1, argv, argc * sizeof(*words));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, places[i]);
		words[0] = path;
		execv(path, words);
		if (errno != ENOENT) {
			log_error("cannot run %s: %m.", path);
			return EXIT_FAILED;
		}
	}
	log_error("`flamed %s` needs %s/%s or %s/%s, and neither exists. Install flamed again.",
		  argv[0], folder, places[0], folder, places[1]);
	return EXIT_FAILED;
}

const struct command hand_over_serve = { .name = "serve",
					 .summary = SERVE_SUMMARY,
					 .run = hand_over };
const struct command hand_over_push = { .name = "push", .summary = PUSH_SUMMARY, .run = hand_over };
