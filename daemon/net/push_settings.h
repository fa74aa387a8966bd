/* What `flamed push` has been told to do, by its configuration and its flags. */
#pragma once

#include "cli/options.h"
#include "profile/select.h"
#include "service/config_file.h"

#define PUSH_CONFIG_FILE "/etc/flamed/push.conf"
/* With ours, these stay within the 30 labels that Pyroscope takes. */
#define PUSH_MAX_STATIC_LABELS 20

struct push_destination {
	const struct push_protocol *protocol; /* NULL until one is named */
	char *url; /* whole, with its path */
	bool named_twice;
};

struct static_label {
	char *key;
	const char *value;
};
DEFINE_VECTOR(static_labels, struct static_label);

struct service_rule {
	char *name;
	struct selection selection;
};
DEFINE_VECTOR(service_rules, struct service_rule);

struct push_limits {
	uint64_t budget_bytes, profile_bytes; /* before compression, as servers count */
	unsigned profile_stacks, series;
	uint64_t age_ns;
};

struct push_settings {
	struct push_destination destination;
	const char *from, *state_dir; /* NULL for the defaults */

	const char *tenant, *token_file, *basic_auth_file, *headers_file;
	const char *ca_file, *cert_file, *key_file;
	const char *proxy, *proxy_auth_file;
	uint64_t timeout_ns;

	const char *host;
	struct static_labels labels;
	struct service_rules services;
	struct selection selection;
	struct push_limits limits;

	struct config_lines lines; /* owns the strings that did not come from flags */
};

struct push_settings push_settings_new(void);
void push_settings_release(struct push_settings *settings);

extern const struct option_spec push_destination_specs[], push_access_specs[], push_content_specs[];

/* Finds what no one setting shows: none or two destinations, a key without its certificate. */
int push_settings_check(const struct push_settings *settings, struct error *error);
