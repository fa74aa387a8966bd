#include "net/serve_guard.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "service/config_file.h"

#define FILE_MAX_BYTES 65536
#define BLANKS " \t\n"

static int make_token(struct guard *guard, struct error *error)
{
	uint8_t bytes[16];
	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return error_set(error, -EIO, "cannot make a token: %s", strerror(errno));
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(guard->token + 2 * i, 3, "%02x", bytes[i]);
	return 0;
}

int guard_set_token(struct guard *guard, const char *path, struct error *error)
{
	if (!path)
		return make_token(guard, error);
	AUTO(buffer) bytes = {};
	AUTO(buffer) text = {};
	int r = buffer_read_file(&bytes, AT_FDCWD, path, FILE_MAX_BYTES);
	if (r < 0)
		return error_set(error, r, "cannot read the token in %s: %s", path, strerror(-r));
	bool is_text = config_decode(bytes.items, bytes.count, &text);
	const char *token = buffer_text(&text);
	token += strspn(token, BLANKS);
	size_t length = 0;
	while (token[length] > ' ' && token[length] <= '~')
		length++;
	if (!is_text || token[length + strspn(token + length, BLANKS)] ||
	    length < TOKEN_MIN_LENGTH || length > TOKEN_MAX_LENGTH)
		return error_set(error, -EINVAL,
				 "%s must hold one word of %d to %d ASCII characters, such as "
				 "`openssl rand -hex 16` prints",
				 path, TOKEN_MIN_LENGTH, TOKEN_MAX_LENGTH);
	snprintf(guard->token, sizeof(guard->token), "%.*s", (int)length, token);
	return 0;
}

bool guard_accepts_token(const struct guard *guard, const char *offered)
{
	size_t length = strlen(guard->token);
	if (!offered || !length || strlen(offered) != length)
		return false;
	volatile uint8_t difference = 0;
	for (size_t i = 0; i < length; i++)
		difference |= (uint8_t)(offered[i] ^ guard->token[i]);
	return !difference;
}

bool guard_accepts_host(const struct guard *guard, const char *header)
{
	if (!header)
		return false;
	bool bracketed = *header == '[';
	size_t length = strcspn(header + bracketed, bracketed ? "]" : ":");
	AUTO_FREE char *name = xstrndup(header + bracketed, length);
	const char *rest = header + bracketed + length;
	if (bracketed && *rest++ != ']')
		return false;
	if (*rest && (*rest != ':' || rest[1 + strspn(rest + 1, "0123456789")]))
		return false;

	struct in6_addr unused;
	if (inet_pton(bracketed ? AF_INET6 : AF_INET, name, &unused) == 1)
		return true;
	if (text_ends_with(name, "."))
		name[length - 1] = '\0';
	vector_for_each (glob, &guard->hosts)
		if (fnmatch(*glob, name, FNM_CASEFOLD) == 0)
			return true;
	return strcasecmp(name, "localhost") == 0;
}
