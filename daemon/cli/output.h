/* OUTPUT: the options, and writing one profile to every file that they name. */
#pragma once

#include <stdbool.h>

#include "cli/options.h"
#include "format/spelling.h"
#include "profile/profile.h"
#include "view/formats.h"

#define DEFAULT_PROFILE "flamed.pb.gz"
#define PREVIOUS_PROFILE "flamed.pb.gz.old"

struct output_options {
	struct word_list paths;
	const char *format;
	struct spelling spelling;
	struct flamegraph_options flamegraph;
};
void output_options_release(struct output_options *options);

/* For an option_group whose target is a struct output_options. */
extern const struct option_spec output_option_specs[];

struct outputs;

/*
 * Finds out now whether every file can be written, and leaves nothing behind if the caller stops.
 * With no -o, `use_defaults` gives flamed.svg and flamed.pb.gz. It also says that the profile
 * cannot be had again, so that if no file can take it, it is saved under TMPDIR. Under sudo, files
 * are made as the caller. Logs a failure and returns the exit status. `options` outlives the
 * result.
 */
int outputs_open(const struct output_options *options, bool use_defaults, struct outputs **out);
void outputs_free(struct outputs *outputs);
DEFINE_AUTO_PTR(outputs);

bool outputs_use_stdout(const struct outputs *outputs);

/* Writes each file whole or not at all, says which it wrote, and returns the exit status. */
int outputs_write(struct outputs *outputs, const struct profile *profile);

/* For a command that writes something other than one profile: the format of each output. */
size_t outputs_count(const struct outputs *outputs);
const struct format *outputs_format(const struct outputs *outputs, size_t index);

/* As outputs_write(). `write` returns 0, or the negative errno of a failed write. */
typedef int output_writer(const struct format *format, FILE *out, const void *context);
int outputs_write_with(struct outputs *outputs, output_writer *write, const void *context);
