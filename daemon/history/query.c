#include "history/query.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "history/catalog.h"
#include "history/collect.h"
#include "history/convert.h"

void history_answer_release(struct history_answer *answer)
{
	profile_free(answer->profile);
	free(answer->warnings);
	*answer = (struct history_answer){};
}

/* The directory of segments may be named itself, or have been copied alone. */
static int open_bare_segments(const char *path)
{
	AUTO_FD fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO(catalog) catalog = {};
	return fd >= 0 && catalog_read(fd, 0, &catalog) == 0 && catalog.entries.count ? TAKE_FD(fd)
										      : -ENOENT;
}

static int open_segments(const char *path)
{
	AUTO_FREE char *inner = xasprintf("%s/" HISTORY_DIRECTORY, path);
	int fd = open(inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	return errno == ENOENT ? open_bare_segments(path) : -errno;
}

bool history_exists(const char *path)
{
	AUTO_FD fd = open_segments(path);
	return fd >= 0;
}

int history_read(const char *path, const struct history_query *query, struct history_answer *answer,
		 struct error *error)
{
	AUTO_FD fd = open_segments(path);
	if (fd == -ENOENT)
		return error_set(error, fd, "%s is not a daemon's output directory: it has no %s/",
				 path, HISTORY_DIRECTORY);
	if (fd < 0)
		return error_set(
			error, fd, "cannot open the history in %s: %s%s", path, strerror(-fd),
			fd == -EACCES ? ". Run as root, or join the group that owns it" : "");

	AUTO(collection) collection = {};
	int r = history_collect(&(struct history_source){ .dir_fd = fd }, query, &collection,
				error);
	if (r < 0)
		return r;
	answer->profile = segment_to_profile(collection.sum);
	answer->last_slot = collection.last_slot;
	answer->warnings =
		collection.warnings.count ? xstrdup(buffer_text(&collection.warnings)) : NULL;
	return 0;
}

void history_answer_log(const struct history_answer *answer)
{
	const struct profile *profile = answer->profile;
	double length = (double)(profile->end_ns - profile->start_ns) / NS_PER_SECOND;
	int decimals = length < 9.5;
	log_info("%s, %.*f of %.*f s covered",
		 time_range_text(profile->start_ns, profile->end_ns).text, decimals,
		 (double)profile->covered_ns / NS_PER_SECOND, decimals, length);

	for (const char *line = answer->warnings; line && *line;) {
		int size = (int)strcspn(line, "\n");
		log_warning("%.*s", size, line);
		line += size + (line[size] == '\n');
	}
}
