/* A client of debuginfod servers. The library, and libcurl with it, is loaded only on request. */
#pragma once

#include "base/cleanup.h"
#include "base/log.h"

struct debuginfod;

/* `urls` are separated by spaces. They replace DEBUGINFOD_URLS, which is never obeyed. */
int debuginfod_open(const char *urls, struct debuginfod **out, struct error *error);
void debuginfod_free(struct debuginfod *server);
DEFINE_AUTO_PTR(debuginfod);

/* Gives the path of the debug file in the client's cache, to free. -ENOENT if no server has it. */
int debuginfod_fetch(struct debuginfod *server, const char *build_id, char **path);
