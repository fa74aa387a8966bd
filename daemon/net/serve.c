/* flamed serve: the web page, pprof and metrics over HTTP. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "cli/naming_options.h"
#include "cli/net_summaries.h"
#include "cli/settings_file.h"
#include "net/serve_address.h"
#include "net/serve_http.h"
#include "net/serve_origin.h"
#include "service/client.h"

#define PEM_MAX_BYTES ((size_t)1 << 20)

extern const struct command command_serve;

struct serving {
	const char *config_file, *token_file, *certificate_file, *key_file;
	struct config_lines settings;
	struct arguments arguments;
	struct listen_address address;
	struct input_options input;
	struct naming_options naming;

	struct guard guard;
	struct origin origin;
	struct buffer certificate, key;
	struct site site;
};

static void serving_release(struct serving *serving)
{
	config_lines_release(&serving->settings);
	arguments_release(&serving->arguments);
	naming_options_release(&serving->naming);
	word_list_release(&serving->guard.hosts);
	origin_release(&serving->origin);
	buffer_release(&serving->certificate);
	buffer_release(&serving->key);
}

static int option_host(void *field, const char *value, struct error *error)
{
	if (!*value || strpbrk(value, ":/, \t"))
		return error_set(error, -EINVAL,
				 "'%s' is not one host's name; give it without a scheme or a port",
				 value);
	return option_list(field, value, error);
}

#define FIELD(name) offsetof(struct serving, name)

static const struct option_spec file_specs[] = {
	{ "config", 'c', "FILE", "read the settings from FILE", option_text, FIELD(config_file) },
	{},
};

static const struct option_spec setting_specs[] = {
	{ "listen", 0, "ADDRESS", "HOST:PORT, or a port on loopback (" DEFAULT_LISTEN ")",
	  listen_address_parse, FIELD(address) },
	{ "socket", 0, "PATH", "the daemon's socket (" DEFAULT_SOCKET ")", option_text,
	  FIELD(origin.socket) },
	{ "token-file", 0, "FILE", "the token that clients must send (default: print a new one)",
	  option_text, FIELD(token_file) },
	{ "allow-host", 0, "GLOB", "a name that clients may use for this server; repeatable",
	  option_host, FIELD(guard.hosts) },
	{ "tls-cert", 0, "FILE", "serve HTTPS with this certificate chain", option_text,
	  FIELD(certificate_file) },
	{ "tls-key", 0, "FILE", "the certificate's private key", option_text, FIELD(key_file) },
	{},
};

static bool configure(struct serving *serving, int argc, char **argv, int *status)
{
	const struct option_group groups[] = {
		{ "Options", file_specs, serving },
		{ "Settings", setting_specs, serving },
		{ "Input", input_option_specs, &serving->input },
		{ "Names", naming_option_specs, &serving->naming },
		{},
	};
	const struct option_group settings[] = { groups[1], {} };
	struct error error;
	listen_address_parse(&serving->address, DEFAULT_LISTEN, NULL);
	if (!options_parse(&command_serve, groups, argc, argv, &serving->arguments, status))
		return false;
	if (serving->arguments.words.count > (serving->origin.socket ? 0 : 1)) {
		*status = usage_error(&command_serve, "give one INPUT, or a --socket, or neither");
		return false;
	}
	if (!serving->config_file)
		return true;

	if (settings_file_apply(command_serve.name, serving->config_file, NULL, settings,
				&serving->settings, &error) < 0) {
		log_error("%s", error.text);
		*status = EXIT_FAILED;
		return false;
	}
	/* Again, so that the flags override the file. */
	AUTO(arguments) again = {};
	return options_parse(&command_serve, groups, argc, argv, &again, status);
}

static int read_pem(const char *path, struct buffer *text, struct error *error)
{
	int r = path ? buffer_read_file(text, AT_FDCWD, path, PEM_MAX_BYTES) : 0;
	return r < 0 ? error_set(error, r, "cannot read %s: %s", path, strerror(-r)) : 0;
}

static int open_origin(struct serving *serving)
{
	int status = origin_open(&serving->origin, &serving->input);
	if (status != EXIT_OK || !serving->origin.file)
		return status;
	return naming_options_apply(&serving->naming, &serving->origin.file);
}

static void announce(const struct serving *serving, const struct listener *listener)
{
	const char *scheme = serving->key_file ? "https" : "http";
	if (!listener->loopback && !serving->key_file)
		log_warning("other hosts can reach %s, and without --tls-cert the token and the "
			    "profiles cross the network in the clear",
			    serving->address.host);
	log_info("serving %s%s", serving->origin.input ? "" : "the daemon on ",
		 serving->origin.input ?: (serving->origin.socket ?: client_default_socket()));
	/* A browser keeps the fragment to itself. */
	if (serving->token_file)
		printf("%s://%s/\n", scheme, listener->authority);
	else
		printf("%s://%s/#token=%s\n", scheme, listener->authority, serving->guard.token);
	fflush(stdout);
	sd_notify(false, "READY=1");
}

static int start_loop(sd_event **loop)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	int r = sd_event_new(loop);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGTERM, NULL, NULL);
	return r;
}

static int serve(struct serving *serving, const struct listener *listener, struct error *error)
{
	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	int r = start_loop(&loop);
	if (r < 0)
		return error_set(error, r, "cannot start the event loop: %s", strerror(-r));

	serving->site.origin = &serving->origin;
	vector_push(&serving->guard.hosts, serving->address.host);
	struct http_options options = { listener->fd, .site = &serving->site,
					.guard = &serving->guard };
	if (serving->key_file) {
		options.certificate = buffer_text(&serving->certificate);
		options.key = buffer_text(&serving->key);
	}
	AUTO_PTR(http_server) server = NULL;
	r = http_server_start(loop, &options, &server, error);
	if (r < 0)
		return r;

	announce(serving, listener);
	r = sd_event_loop(loop);
	return r < 0 ? error_set(error, r, "the event loop failed: %s", strerror(-r)) : 0;
}

static int run(int argc, char **argv)
{
	AUTO(serving) serving = {};
	int status;
	if (!configure(&serving, argc, argv, &status))
		return status;
	if (!serving.certificate_file != !serving.key_file)
		return usage_error(&command_serve, "--tls-cert and --tls-key go together");
	if (serving.arguments.words.count)
		serving.origin.input = serving.arguments.words.items[0];

	struct listener listener;
	struct error error;
	int r = guard_set_token(&serving.guard, serving.token_file, &error);
	r = r ?: read_pem(serving.certificate_file, &serving.certificate, &error);
	r = r ?: read_pem(serving.key_file, &serving.key, &error);
	r = r ?: listener_open(&serving.address, &listener, &error);
	if (r == 0 && (status = open_origin(&serving)) != EXIT_OK)
		return status;
	r = r ?: serve(&serving, &listener, &error);
	if (r < 0)
		log_error("%s", error.text);
	return r < 0 ? EXIT_FAILED : EXIT_OK;
}

const struct command command_serve = {
	.name = "serve",
	.summary = SERVE_SUMMARY,
	.usage = "[INPUT] [--listen ADDRESS] [--socket PATH] [OPTION...]",
	.run = run,
};
