#include "net/push_secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/text.h"

#define FILE_MAX_BYTES ((size_t)64 << 10)
#define BLANKS " \t\n"
#define HEADER_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

static void wipe_list(struct text_list *list)
{
	vector_for_each (text, list) {
		explicit_bzero(*text, strlen(*text));
		free(*text);
	}
	text_list_release(list);
}

void push_secrets_release(struct push_secrets *secrets)
{
	wipe_list(&secrets->headers);
	wipe_list(&secrets->hidden);
	free(secrets->proxy_user);
	free(secrets->proxy_password);
	*secrets = (struct push_secrets){};
}

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

/* NULL with the reason. The text lies in `storage`, and has no blanks around it. */
static char *read_text(const char *path, struct buffer *storage, struct error *error)
{
	AUTO(buffer) bytes = {};
	int r = buffer_read_file(&bytes, AT_FDCWD, path, FILE_MAX_BYTES);
	if (r < 0) {
		error_set(error, r, "cannot read %s: %s", path, strerror(-r));
		return NULL;
	}
	bool is_text = config_decode(bytes.items, bytes.count, storage);
	char *text = trim(buffer_text(storage));
	AUTO_FREE char *printable = xstrdup(text);
	text_make_printable(printable, true);
	for (size_t i = 0; text[i]; i++)
		is_text &= text[i] == printable[i] || text[i] == '\t';
	if (is_text && *text)
		return text;
	error_set(error, 0, "%s is %s", path, is_text ? "empty" : "not a text file");
	return NULL;
}

static void hide(struct push_secrets *secrets, const char *secret)
{
	if (*secret)
		vector_push(&secrets->hidden, xstrdup(secret));
}

static int add_token(struct push_secrets *secrets, const char *path, struct error *error)
{
	AUTO(buffer) storage = {};
	char *token = read_text(path, &storage, error);
	if (!token)
		return -EINVAL;
	if (strncasecmp(token, "Bearer ", strlen("Bearer ")) == 0)
		token = trim(token + strlen("Bearer "));
	if (strpbrk(token, BLANKS))
		return error_set(error, -EINVAL, "%s must hold the token alone, as one word", path);
	hide(secrets, token);
	vector_push(&secrets->headers, xasprintf("Authorization: Bearer %s", token));
	return 0;
}

static char *base64(const char *text)
{
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	size_t size = strlen(text);
	AUTO(buffer) encoded = {};
	for (size_t start = 0; start < size; start += 3) {
		uint32_t bits = 0;
		for (size_t i = start; i < start + 3; i++)
			bits = bits << 8 | (i < size ? (uint8_t)text[i] : 0);
		for (size_t i = 0; i < 4; i++)
			vector_push(&encoded,
				    start + i <= size ? letters[bits >> (18 - 6 * i) & 63] : '=');
	}
	return xstrdup(buffer_text(&encoded));
}

static int add_password(struct push_secrets *secrets, const char *path, bool for_proxy,
			struct error *error)
{
	AUTO(buffer) storage = {};
	const char *pair = read_text(path, &storage, error);
	if (!pair)
		return -EINVAL;
	const char *colon = strchr(pair, ':');
	if (!colon || strchr(pair, '\n'))
		return error_set(error, -EINVAL, "%s must hold one line, USER:PASSWORD", path);

	AUTO_FREE char *encoded = base64(pair);
	hide(secrets, encoded);
	hide(secrets, colon[1] ? colon + 1 : pair);
	if (for_proxy) {
		secrets->proxy_user = xstrndup(pair, colon - pair);
		secrets->proxy_password = xstrdup(colon + 1);
	} else {
		vector_push(&secrets->headers, xasprintf("Authorization: Basic %s", encoded));
	}
	return 0;
}

static int add_headers(struct push_secrets *secrets, const char *path, struct error *error)
{
	AUTO(buffer) storage = {};
	char *rest = read_text(path, &storage, error);
	if (!rest)
		return -EINVAL;
	unsigned number = 1;
	for (const char *blank = storage.items; blank < rest; blank++)
		number += *blank == '\n';
	for (; rest; number++) {
		char *line = trim(strsep(&rest, "\n"));
		if (!*line || *line == '#')
			continue;
		char *value = line;
		const char *name = trim(strsep(&value, ":"));
		if (!value || !*name || name[strspn(name, HEADER_LETTERS)] ||
		    !*(value = trim(value)))
			return error_set(error, -EINVAL, "%s:%u is not of the form NAME: VALUE",
					 path, number);
		const char *last_word = strrchr(value, ' ');
		hide(secrets, last_word ? last_word + 1 : value);
		vector_push(&secrets->headers, xasprintf("%s: %s", name, value));
	}
	return 0;
}

int push_secrets_read(const struct push_settings *settings, struct push_secrets *secrets,
		      struct error *error)
{
	const char *const certificates[] = { settings->ca_file, settings->cert_file,
					     settings->key_file };
	for (size_t i = 0; i < ARRAY_SIZE(certificates); i++)
		if (certificates[i] && access(certificates[i], R_OK) < 0)
			return error_set(error, -errno, "cannot read %s: %m", certificates[i]);

	int r = settings->token_file ? add_token(secrets, settings->token_file, error) : 0;
	if (r == 0 && settings->basic_auth_file)
		r = add_password(secrets, settings->basic_auth_file, false, error);
	if (r == 0 && settings->proxy_auth_file)
		r = add_password(secrets, settings->proxy_auth_file, true, error);
	if (r == 0 && settings->headers_file)
		r = add_headers(secrets, settings->headers_file, error);
	return r;
}

void push_secrets_hide(const struct push_secrets *secrets, char *text)
{
	/* One secret may be a part of another, which must still be found. */
	AUTO_FREE char *original = xstrdup(text);
	vector_for_each (secret, &secrets->hidden) {
		size_t length = strlen(*secret);
		for (char *found = original; (found = strstr(found, *secret)); found += length)
			memset(text + (found - original), '*', length);
	}
}
