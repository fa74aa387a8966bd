#include "cli/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "cli/select_options.h"
#include "format/pprof.h"

extern const struct command command_sampler;

static int on_input(sd_event_source *source, int fd, uint32_t events, void *context)
{
	*(bool *)context = true;
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int sample_until_input_closes(const struct recorder_options *options, struct error *error)
{
	/* Ctrl-C reaches us too, but it is for `record` to say when to stop. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);

	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	bool closed = false;
	int r = sd_event_new(&loop);
	if (r < 0 ||
	    (r = sd_event_add_io(loop, NULL, STDIN_FILENO, EPOLLIN, on_input, &closed)) < 0)
		return error_set(error, r, "cannot watch standard input: %s", strerror(-r));

	AUTO(recorder) recorder = {};
	r = recorder_start(&recorder, loop, options, error);
	if (r < 0)
		return r;
	if (write(STDOUT_FILENO, "", 1) != 1)
		return error_set(error, -errno, "cannot write to standard output: %m");
	while (!closed && sd_event_run(loop, UINT64_MAX) >= 0)
		continue;

	AUTO_PTR(profile) profile = NULL;
	r = recorder_finish(&recorder, &profile, error);
	if (r == 0 && (r = pprof_write(profile, stdout)) < 0)
		return error_set(error, r, "cannot hand over the profile: %s", strerror(-r));
	return r;
}

static int run(int argc, char **argv)
{
	AUTO(recorder_options) options = { .hz = RECORD_HZ };
	const struct option_group groups[] = {
		{ "What to record", recorder_content_specs, &options },
		{ "Sampling", recorder_option_specs, &options },
		{ "COMMAND", span_command_specs, &options.spans },
		{ "SELECT", select_option_specs, &options.selection },
		{},
	};
	int status;
	if (!options_parse(&command_sampler, groups, argc, argv, NULL, &status))
		return status;

	struct error error;
	if (sample_until_input_closes(&options, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	return EXIT_OK;
}

const struct command command_sampler = { "sampler", NULL, "[SELECT] [OPTION...]", run };

/* Each word ends with a NUL. */
static void spell_command(const struct recorder_options *options, const char *self,
			  struct buffer *words)
{
	buffer_printf(words, "sudo%c--%c%s%csampler%c-F%u%c", 0, 0, self, 0, 0, options->hz, 0);
	buffer_printf(words, "--event=%s%c", event_name(options->event), 0);
	vector_for_each (term, &options->selection.terms)
		buffer_printf(words, "--where=%s=%s%c", term->key, term->pattern, 0);
	vector_for_each (directory, &options->debug_dirs)
		buffer_printf(words, "--debug-dir=%s%c", *directory, 0);
	span_setup_spell(&options->spans, words);
	if (options->cpus)
		buffer_printf(words, "--cpus=%s%c", options->cpus, 0);
	if (options->sample_times)
		buffer_printf(words, "--sample-times%c", 0);
	if (options->no_inline)
		buffer_printf(words, "--no-inline%c", 0);
	if (options->interpreter_frames)
		buffer_printf(words, "--interpreter-frames%c", 0);
	if (options->allow_unsafe_kernel)
		buffer_printf(words, "--allow-unsafe-kernel%c", 0);
}

static int spawn(const struct recorder_options *options, int input, int output, pid_t *pid)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return -errno;
	AUTO(buffer) words = {};
	spell_command(options, self, &words);
	AUTO(word_list) argv = {};
	for (size_t at = 0; at < words.count; at += strlen(words.items + at) + 1)
		vector_push(&argv, words.items + at);
	vector_push(&argv, NULL);

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	int r = -posix_spawnp(pid, "sudo", &actions, NULL, (char **)argv.items, environ);
	posix_spawn_file_actions_destroy(&actions);
	return r;
}

int sudo_sampler_start(struct sudo_sampler *sampler, const struct recorder_options *options,
		       struct error *error)
{
	int input[2] = { -1, -1 }, output[2] = { -1, -1 };
	int r = pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ? -errno : 0;
	AUTO_FD our_input = input[1];
	AUTO_FD our_output = output[0];
	pid_t pid = 0;
	if (r == 0)
		r = spawn(options, input[0], output[1], &pid);
	cleanup_fd(&input[0]);
	cleanup_fd(&output[1]);
	if (r < 0)
		return error_set(error, r,
				 "sampling needs root, and sudo cannot be run: %s.\n"
				 "Run as root, or see `flamed doctor`.",
				 strerror(-r));

	*sampler = (struct sudo_sampler){ pid, TAKE_FD(our_input), TAKE_FD(our_output) };
	char byte;
	if (read(sampler->output, &byte, 1) != 1)
		return error_set(error, -EPERM,
				 "sampling needs root, and the sampler did not start under sudo.\n"
				 "Run as root, or see `flamed doctor`.");
	return 0;
}

int sudo_sampler_finish(struct sudo_sampler *sampler, struct profile **out, struct error *error)
{
	cleanup_fd(&sampler->input);
	AUTO(buffer) bytes = {};
	int r = buffer_read_fd(&bytes, sampler->output, SIZE_MAX);
	sudo_sampler_release(sampler);
	if (r < 0 || !bytes.count)
		return error_set(error, -EIO, "the sampler under sudo ended without a profile");
	return pprof_read(bytes.items, bytes.count, out, error);
}

void sudo_sampler_release(struct sudo_sampler *sampler)
{
	if (!sampler->pid)
		return;
	cleanup_fd(&sampler->input);
	cleanup_fd(&sampler->output);
	waitpid(TAKE_LEAVING(sampler->pid, 0), NULL, 0);
}
