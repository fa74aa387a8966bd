/* flamed-net, which `flamed serve` and `flamed push` become. */
#include <locale.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

extern const struct command command_serve, command_push;

static const struct command *const commands[] = {
	&command_serve,
	&command_push,
	NULL,
};

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	for (const struct command *const *command = commands; argc > 1 && *command; command++)
		if (text_equal(argv[1], (*command)->name))
			return (*command)->run(argc - 1, argv + 1);
	log_error("flamed-net is run by `flamed serve` and `flamed push`. See `flamed --help`.");
	return EXIT_USAGE;
}
