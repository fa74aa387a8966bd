/* A subcommand. Each has a file of its own and a row in main.c. */
#pragma once

enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_GATE_FAILED = 3,
};

struct command {
	const char *name;
	const char *summary; /* one line; NULL hides the command, which only flamed itself runs */
	const char *usage; /* what follows the name */
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};
