/* The web page's files, which are built into the executable. They hold no data. */
#pragma once

struct asset {
	const char *name; /* its path under daemon/ */
	const char *text;
};

/* For `/`, or /assets/ and a name. NULL if there is none. */
const struct asset *asset_at(const char *path);
const char *asset_type(const struct asset *asset);
