/* Unix stream sockets by path, of any length. Each gives a descriptor or a negative errno. */
#pragma once

int socket_connect(const char *path);

/*
 * Non-blocking, and open to all: callers check each peer. Replaces a socket that nobody listens on.
 * -EADDRINUSE if somebody does, -ENOTSOCK if the name is another kind of file.
 */
int socket_listen(const char *path);
