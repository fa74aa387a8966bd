/* The credentials that push reads from files, and keeps out of its messages. */
#pragma once

#include "net/push_settings.h"

DEFINE_VECTOR(text_list, char *);

struct push_secrets {
	struct text_list headers; /* NAME: VALUE */
	char *proxy_user, *proxy_password; /* or NULL */
	struct text_list hidden; /* each form in which a server might repeat a secret */
};
void push_secrets_release(struct push_secrets *secrets);

/* Also checks that the certificates can be read. No message shows what a file holds. */
int push_secrets_read(const struct push_settings *settings, struct push_secrets *secrets,
		      struct error *error);

/* Overwrites each secret in `text` with asterisks. */
void push_secrets_hide(const struct push_secrets *secrets, char *text);
