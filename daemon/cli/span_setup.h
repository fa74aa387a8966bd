/* What `record` is told about spans, and passes on to the sampler that it runs under sudo. */
#pragma once

#include "base/buffer.h"
#include "cli/options.h"
#include "pipeline/probe_options.h"

/* The lists own their strings, and keep a NULL after the last. */
struct span_setup {
	struct word_list functions, expected_files;
	unsigned command_pid;
	char knock_token[KNOCK_TOKEN_LENGTH + 1];
};
void span_setup_release(struct span_setup *options);

/* The setter of --span-of, whose field is a struct span_setup. */
int option_span_of(void *field, const char *value, struct error *error);

/* Call it before the COMMAND is forked, whose environment it adds to. */
int span_setup_prepare_command(struct span_setup *options, char *const *command,
			       struct error *error);

/* The sampler's own options, for what that has prepared. */
extern const struct option_spec span_command_specs[];
/* Adds all of them as words, each ended by a NUL. */
void span_setup_spell(const struct span_setup *options, struct buffer *words);

/* It points into `options`. */
struct probe_options span_setup_for_probes(const struct span_setup *options);
