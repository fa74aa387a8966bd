#include "sandbox/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"

#define LIBRARY "libdebuginfod.so.1"

struct debuginfod {
	void *client;
	void (*end)(void *client);
	int (*find)(void *client, const unsigned char *build_id, int length, char **path);
};

int debuginfod_open(const char *urls, struct debuginfod **out, struct error *error)
{
	if (!text_starts_with(urls, "http://") && !text_starts_with(urls, "https://") &&
	    !text_starts_with(urls, "file://"))
		return error_set(
			error, -EINVAL,
			"'%s' is not a debuginfod server: its URL starts with http:// or https://",
			urls);
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return error_set(error, -ENOENT,
				 "cannot use debuginfod: %s. Install the package libdebuginfod1.",
				 dlerror());

	setenv("DEBUGINFOD_URLS", urls, 1);
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	struct debuginfod server = { .end = dlsym(library, "debuginfod_end"),
				     .find = dlsym(library, "debuginfod_find_debuginfo") };
	server.client = begin && server.end && server.find ? begin() : NULL;
	if (!server.client)
		return error_set(error, -EIO, "cannot start the client in " LIBRARY);
	*out = xmemdup(&server, sizeof(server));
	return 0;
}

void debuginfod_free(struct debuginfod *server)
{
	if (server)
		server->end(server->client);
	free(server);
}

int debuginfod_fetch(struct debuginfod *server, const char *build_id, char **path)
{
	if (build_id[strspn(build_id, "0123456789abcdef")])
		return -ENOENT;
	/* A length of 0 means that the build-id is in hexadecimal. */
	AUTO_FD fd = server->find(server->client, (const unsigned char *)build_id, 0, path);
	return fd < 0 ? fd : 0;
}
