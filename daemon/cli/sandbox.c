/* The hidden subcommand through which flamed starts its openers and readers. */
#include <stdlib.h>

#include "base/log.h"
#include "cli/command.h"
#include "sandbox/serve.h"

static int run(int argc, char **argv)
{
	int status = argc == 3 ? serve(argv[1], strtoull(argv[2], NULL, 10)) : -1;
	if (status >= 0)
		return status;
	log_error("`flamed sandbox` is started by flamed itself. See `flamed --help`.");
	return EXIT_USAGE;
}

const struct command command_sandbox = { .name = "sandbox",
					 .usage = "ROLE MAX_MEMORY",
					 .run = run };
