#include <locale.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"

extern const struct command command_record, command_daemon, command_snapshot, command_status,
	command_top, command_report, command_diff, command_doctor, command_sandbox, command_sampler,
	hand_over_serve, hand_over_push;

static const struct command *const commands[] = {
	&command_record, &command_daemon, &command_snapshot, &command_status,
	&command_top,	 &command_report, &command_diff,     &hand_over_serve,
	&hand_over_push, &command_doctor, &command_sandbox,  &command_sampler,
};

static void print_help(FILE *out)
{
	fputs("Usage: flamed COMMAND [OPTION...]\n\n"
	      "Profile every process on a Linux host, with whole stacks.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i]->summary)
			fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n`flamed COMMAND --help` lists a command's options.\n", out);
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (text_equal(argv[1], "--version")) {
		puts("flamed " FLAMED_VERSION);
		return EXIT_OK;
	}
	if (text_equal(argv[1], "help") && argc > 2) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") ||
	    text_equal(argv[1], "help")) {
		print_help(stdout);
		return EXIT_OK;
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_equal(argv[1], commands[i]->name))
			return commands[i]->run(argc - 1, argv + 1);
	log_error("unknown command '%s'. See `flamed --help`.", argv[1]);
	return EXIT_USAGE;
}
