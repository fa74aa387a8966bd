/*
 * `record -- COMMAND` without privilege: the hidden `flamed sampler` runs under sudo and records,
 * while the command, its environment and the output files stay the user's.
 *
 * The sampler writes one byte once it is sampling, and the profile once its input is closed.
 */
#pragma once

#include <sys/types.h>

#include "cli/recorder.h"

/* Zeroed, there is none. */
struct sudo_sampler {
	pid_t pid;
	int input, output;
};

/* Returns once it is sampling. sudo may ask for a password meanwhile. -ENOENT without sudo. */
int sudo_sampler_start(struct sudo_sampler *sampler, const struct recorder_options *options,
		       struct error *error);
int sudo_sampler_finish(struct sudo_sampler *sampler, struct profile **out, struct error *error);
void sudo_sampler_release(struct sudo_sampler *sampler);
