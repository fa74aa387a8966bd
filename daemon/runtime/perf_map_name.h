/* One spelling for a JIT function, whichever tier compiled it. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the name that frames get for a perf map's `entry`:
 *
 *	JS:*render /srv/app.js:10:16			render app.js:10
 *	int java.util.ArrayList.indexOf(java.lang.Object)	java.util.ArrayList.indexOf
 *	Ljava/util/ArrayList;::indexOf			java.util.ArrayList.indexOf
 *
 * Any other entry is kept as it is.
 */
void perf_map_spell_name(const char *entry, struct buffer *out);
