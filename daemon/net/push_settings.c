#include "net/push_settings.h"

#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "net/push_protocol.h"
#include "service/settings.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define LONGEST_NAME 255

struct push_settings push_settings_new(void)
{
	return (struct push_settings){
		.timeout_ns = 30 * NS_PER_SECOND,
		.limits = { .budget_bytes = 1 << 20,
			    .profile_bytes = 1 << 20,
			    .profile_stacks = 16000,
			    .series = 64,
			    .age_ns = NS_PER_SECOND * 55 * 60 },
	};
}

void push_settings_release(struct push_settings *settings)
{
	free(settings->destination.url);
	vector_for_each (label, &settings->labels)
		free(label->key);
	static_labels_release(&settings->labels);
	vector_for_each (rule, &settings->services) {
		free(rule->name);
		selection_release(&rule->selection);
	}
	service_rules_release(&settings->services);
	selection_release(&settings->selection);
	config_lines_release(&settings->lines);
}

/* A URL that is refused may hold a secret, so no message repeats it. */
static int check_url(const char *url, const char *credentials_flag, struct error *error)
{
	if (strchr(url, '@'))
		return error_set(error, -EINVAL,
				 "a URL may not hold credentials, which others could see: "
				 "put them in a file, and name it with %s",
				 credentials_flag);
	if (strpbrk(url, "?#"))
		return error_set(error, -EINVAL, "the URL may not have a part after ? or #");
	CURLU *parsed = curl_url();
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url,
				      CURLU_GUESS_SCHEME | CURLU_NON_SUPPORT_SCHEME);
	curl_url_cleanup(parsed);
	return code ? error_set(error, -EINVAL, "the URL is malformed: %s", curl_url_strerror(code))
		    : 0;
}

static int set_destination(struct push_destination *destination,
			   const struct push_protocol *protocol, const char *url,
			   struct error *error)
{
	if (!curl_strnequal(url, "http://", 7) && !curl_strnequal(url, "https://", 8))
		return error_set(error, -EINVAL, "the URL must start with http:// or https://");
	int r = check_url(url, "--basic-auth-file", error);
	if (r < 0)
		return r;

	AUTO_FREE char *base = xstrdup(url);
	while (text_ends_with(base, "/"))
		base[strlen(base) - 1] = '\0';
	destination->named_twice |= destination->protocol && destination->protocol != protocol;
	destination->protocol = protocol;
	free(destination->url);
	destination->url =
		xasprintf("%s%s", base, text_ends_with(base, protocol->path) ? "" : protocol->path);
	return 0;
}

static int set_pyroscope(void *field, const char *value, struct error *error)
{
	return set_destination(field, &protocol_pyroscope, value, error);
}

static int set_otlp(void *field, const char *value, struct error *error)
{
	return set_destination(field, &protocol_otlp, value, error);
}

static int set_proxy(void *field, const char *value, struct error *error)
{
	int r = check_url(value, "--proxy-auth-file", error);
	return r < 0 ? r : option_text(field, value, error);
}

static int check_name(const char *name, struct error *error)
{
	AUTO_FREE char *printable = xstrdup(name);
	text_make_printable(printable, false);
	if (!*name || strlen(name) > LONGEST_NAME || !text_equal(name, printable))
		return error_set(error, -EINVAL, "'%.80s' is not 1 to %d bytes of printable UTF-8",
				 name, LONGEST_NAME);
	return 0;
}

static int set_name(void *field, const char *value, struct error *error)
{
	int r = check_name(value, error);
	return r < 0 ? r : option_text(field, value, error);
}

static char *trimmed(const char *text, size_t length)
{
	size_t blanks = strspn(text, " \t");
	while (length > blanks && strchr(" \t", text[length - 1]))
		length--;
	return xstrndup(text + blanks, length > blanks ? length - blanks : 0);
}

static int check_label_key(const char *key, struct error *error)
{
	if (!strspn(key, LETTERS) || key[strspn(key, LETTERS "0123456789.")] ||
	    text_starts_with(key, "__") || strlen(key) > LONGEST_NAME)
		return error_set(error, -EINVAL,
				 "'%.80s' is no name for a label: use letters, digits, _ and dots, "
				 "and start with a letter",
				 key);
	if (push_label_is_ours(key))
		return error_set(error, -EINVAL,
				 "flamed sets '%s' itself; see --service and --host", key);
	return 0;
}

static int add_label(void *field, const char *pair, struct error *error)
{
	struct static_labels *labels = field;
	const char *equals = strchr(pair, '=');
	if (!equals)
		return error_set(error, -EINVAL, "'%s' is not KEY=VALUE", pair);
	AUTO_FREE char *key = trimmed(pair, equals - pair);
	const char *value = equals + 1 + strspn(equals + 1, " \t");
	if (check_label_key(key, error) < 0 || check_name(value, error) < 0)
		return -EINVAL;

	vector_for_each (label, labels) {
		if (push_label_keys_collide(label->key, key)) {
			label->value = value;
			return 0;
		}
	}
	if (labels->count == PUSH_MAX_STATIC_LABELS)
		return error_set(error, -EINVAL, "there can be at most %d labels",
				 PUSH_MAX_STATIC_LABELS);
	vector_push(labels, { TAKE(key), value });
	return 0;
}

static int add_rule_term(struct selection *selection, const char *term, struct error *error)
{
	static const char *const keys[] = { LABEL_COMM,	     LABEL_EXE,	 LABEL_SCRIPT,
					    LABEL_CGROUP,    LABEL_UNIT, LABEL_CONTAINER,
					    LABEL_NAMESPACE, LABEL_POD,	 LABEL_HOST };
	const char *equals = strchr(term, '=');
	if (!equals || !equals[1])
		return error_set(error, -EINVAL, "'%s' is not KEY=GLOB", term);
	AUTO_FREE char *key = trimmed(term, equals - term);
	AUTO_FREE char *glob = trimmed(equals + 1, strlen(equals + 1));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (text_equal(key, keys[i])) {
			selection_add(selection, key, glob);
			return 0;
		}
	}
	return error_set(
		error, -EINVAL,
		"'%s' is not comm, exe, script, cgroup, unit, container, pod, namespace or "
		"host",
		key);
}

static int add_service(void *field, const char *value, struct error *error)
{
	size_t length = strcspn(value, ":");
	AUTO_FREE char *name = trimmed(value, length);
	if (strchr(name, '='))
		return error_set(error, -EINVAL, "'%s' is not NAME or NAME:KEY=GLOB", value);
	int r = check_name(name, error);

	AUTO(selection) selection = {};
	AUTO_FREE char *terms = value[length] ? xstrdup(value + length + 1) : NULL;
	for (char *rest = terms; rest && r == 0;)
		r = add_rule_term(&selection, strsep(&rest, ","), error);
	if (r == 0)
		vector_push((struct service_rules *)field,
			    { TAKE(name), TAKE_LEAVING(selection, (struct selection){}) });
	return r;
}

static int set_size(void *field, const char *value, struct error *error)
{
	uint64_t *bytes = field;
	int r = parse_size(value, bytes, error);
	if (r == 0 && (*bytes < 4 << 10 || *bytes > 64 << 20))
		return error_set(error, -EINVAL, "'%s' is not between 4 KiB and 64 MiB", value);
	return r;
}

static int set_series(void *field, const char *value, struct error *error)
{
	uint64_t count;
	int r = parse_unsigned(value, 2, 4096, &count, error);
	if (r == 0)
		*(unsigned *)field = count;
	return r;
}

#define FIELD(name) offsetof(struct push_settings, name)

const struct option_spec push_destination_specs[] = {
	{ "pyroscope", 0, "URL", "send to this Grafana Pyroscope", set_pyroscope,
	  FIELD(destination) },
	{ "otlp", 0, "URL", "send OpenTelemetry profiles here, over HTTP", set_otlp,
	  FIELD(destination) },
	{ "from", 0, "DIR", "the daemon's output directory (" DEFAULT_OUTPUT_DIR ")", option_path,
	  FIELD(from) },
	{ "state-dir", 0, "DIR", "for the cursor and the counters", option_path, FIELD(state_dir) },
	{ "max-age", 0, "TIME", "count anything older as too old, and skip it (55m)",
	  option_duration, FIELD(limits.age_ns) },
	{ "timeout", 0, "TIME", "for each request (30s)", option_duration, FIELD(timeout_ns) },
	{},
};

const struct option_spec push_access_specs[] = {
	{ "tenant", 0, "NAME", "for the X-Scope-OrgID header", set_name, FIELD(tenant) },
	{ "token-file", 0, "FILE", "holds a bearer token", option_path, FIELD(token_file) },
	{ "basic-auth-file", 0, "FILE", "holds USER:PASSWORD", option_path,
	  FIELD(basic_auth_file) },
	{ "headers-file", 0, "FILE", "holds more headers, as lines of NAME: VALUE", option_path,
	  FIELD(headers_file) },
	{ "ca-file", 0, "FILE", "trust these certificates, not the system's", option_path,
	  FIELD(ca_file) },
	{ "cert-file", 0, "FILE", "a client certificate, as PEM", option_path, FIELD(cert_file) },
	{ "key-file", 0, "FILE", "its key, unless that is in the same file", option_path,
	  FIELD(key_file) },
	{ "proxy", 0, "URL", "go through this proxy ($https_proxy, $http_proxy)", set_proxy,
	  FIELD(proxy) },
	{ "proxy-auth-file", 0, "FILE", "holds USER:PASSWORD for the proxy", option_path,
	  FIELD(proxy_auth_file) },
	{},
};

const struct option_spec push_content_specs[] = {
	{ "service", 0, "NAME[:KEY=GLOB]", "name the service of all or some samples (repeatable)",
	  add_service, FIELD(services) },
	{ "host", 0, "NAME", "the host label (as the daemon saw it)", set_name, FIELD(host) },
	{ "label", 0, "KEY=VALUE", "put this on every profile (repeatable)", add_label,
	  FIELD(labels) },
	{ "max-series", 0, "N", "distinct sets of labels in any hour (64)", set_series,
	  FIELD(limits.series) },
	{ "budget", 0, "SIZE", "thin each interval to this, uncompressed (1MiB)", set_size,
	  FIELD(limits.budget_bytes) },
	{ "max-profile-size", 0, "SIZE", "split profiles at this, uncompressed (1MiB)", set_size,
	  FIELD(limits.profile_bytes) },
	{ "max-profile-stacks", 0, "N", "and at this many stacks (16000)", option_count,
	  FIELD(limits.profile_stacks) },
	{},
};

int push_settings_check(const struct push_settings *settings, struct error *error)
{
	if (!settings->destination.protocol)
		return error_set(
			error, -EINVAL,
			"no destination: give --pyroscope URL or --otlp URL, or set one of "
			"them in " PUSH_CONFIG_FILE);
	if (settings->destination.named_twice)
		return error_set(error, -EINVAL,
				 "--pyroscope and --otlp exclude each other: run a push for each");
	if (settings->token_file && settings->basic_auth_file)
		return error_set(error, -EINVAL,
				 "--token-file and --basic-auth-file exclude each other");
	if (settings->key_file && !settings->cert_file)
		return error_set(error, -EINVAL, "--key-file needs --cert-file");
	if ((settings->cert_file || settings->ca_file) &&
	    !curl_strnequal(settings->destination.url, "https:", 6))
		return error_set(error, -EINVAL,
				 "certificates need a URL that starts with https://");
	return 0;
}
