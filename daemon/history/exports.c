#include "history/exports.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"

#define LEDGER_NAME "exports"
#define LEDGER_MAX_BYTES (64 << 20)
#define NEW_LINK ".flamed-latest"

static bool parse_entry(const char *line, struct ledger_entry *entry)
{
	char *name;
	entry->age_clock_ns = strtoll(line, &name, 10);
	return entry->age_clock_ns >= 0 && *name++ == ' ' && strspn(name, "0123456789") == 8 &&
	       !strchr(name, '/') &&
	       snprintf(entry->name, sizeof(entry->name), "%s", name) < (int)sizeof(entry->name);
}

int ledger_read(const struct history *history, struct ledger *ledger)
{
	AUTO(buffer) text = {};
	AUTO_FD fd = openat(history->segments_fd, LEDGER_NAME,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	int r = fd < 0 ? -errno : buffer_read_fd(&text, fd, LEDGER_MAX_BYTES);
	if (r < 0)
		return r == -ENOENT ? 0 : r;

	for (char *rest = buffer_text(&text); rest;) {
		struct ledger_entry entry;
		struct stat status;
		if (!parse_entry(strsep(&rest, "\n"), &entry) ||
		    fstatat(history->output_fd, entry.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		entry.disk_bytes = whole_blocks(status.st_size);
		vector_push(ledger, entry);
	}
	return 0;
}

static int ledger_write(const struct history *history, const struct ledger *ledger)
{
	AUTO(buffer) text = {};
	vector_for_each (entry, ledger)
		buffer_printf(&text, "%" PRId64 " %s\n", entry->age_clock_ns, entry->name);
	return history->disk->put(history->segments_fd, LEDGER_NAME, text.items, text.count,
				  history->owner);
}

/* After a restart or a step of the clock, the plain names may be taken. */
static void choose_names(const struct history *history, int64_t start_ns,
			 const struct export_file *files, size_t count,
			 struct ledger_entry *entries)
{
	char stamp[sizeof("20261225T031200Z")];
	time_t seconds = start_ns / NS_PER_SECOND;
	struct tm fields;
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &fields));

	char suffix[16] = "";
	for (unsigned attempt = 2;; attempt++) {
		bool taken = false;
		for (size_t i = 0; i < count; i++) {
			struct stat status;
			snprintf(entries[i].name, sizeof(entries[i].name), "%s%s%s", stamp, suffix,
				 files[i].extension);
			taken |= fstatat(history->output_fd, entries[i].name, &status,
					 AT_SYMLINK_NOFOLLOW) == 0;
		}
		if (!taken)
			return;
		snprintf(suffix, sizeof(suffix), "_%u", attempt);
	}
}

static int point_latest(const struct history *history, const char *extension, const char *target,
			struct error *error)
{
	int dir_fd = history->output_fd;
	AUTO_FREE char *name = xasprintf("latest%s", extension);
	struct stat status;
	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISLNK(status.st_mode))
		return error_set(error, -EEXIST, "%s is not our link, so it is left as it is",
				 name);

	unlinkat(dir_fd, NEW_LINK, 0);
	if (symlinkat(target, dir_fd, NEW_LINK) < 0)
		return error_set(error, -errno, "cannot make the link %s: %m", name);
	/* In a sticky directory, only its owner may follow a link. */
	if (geteuid() == 0 && fchownat(dir_fd, NEW_LINK, history->owner.uid, history->owner.gid,
				       AT_SYMLINK_NOFOLLOW) < 0)
		log_debug("cannot give %s away: %m", name);
	if (renameat(dir_fd, NEW_LINK, dir_fd, name) < 0)
		return error_set(error, -errno, "cannot make the link %s: %m", name);
	return 0;
}

int exports_add(const struct history *history, int64_t start_ns, int64_t age_clock_ns,
		const struct export_file *files, size_t count, struct error *error)
{
	AUTO(ledger) ledger = {};
	int r = ledger_read(history, &ledger);
	if (r < 0)
		return error_set(error, r, "cannot read the list of exports: %s", strerror(-r));

	/* Listed first, so that a crash cannot leave a file that nobody will remove. */
	struct ledger_entry *entries = vector_extend(&ledger, count);
	choose_names(history, start_ns, files, count, entries);
	for (size_t i = 0; i < count; i++)
		entries[i].age_clock_ns = age_clock_ns;
	r = ledger_write(history, &ledger);
	if (r < 0)
		return error_set(error, r, "cannot write the list of exports: %s", strerror(-r));

	for (size_t i = 0; i < count; i++) {
		r = history->disk->put(history->output_fd, entries[i].name, files[i].bytes.items,
				       files[i].bytes.count, history->owner);
		if (r < 0)
			return error_set(error, r, "cannot write %s: %s", entries[i].name,
					 strerror(-r));
	}
	for (size_t i = 0; i < count; i++) {
		int linked = point_latest(history, files[i].extension, entries[i].name, error);
		r = linked < 0 ? linked : r;
	}
	return r;
}
