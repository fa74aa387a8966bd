#include "history/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"

struct segment_name segment_name(uint64_t first_slot, uint64_t last_slot)
{
	struct segment_name name;
	snprintf(name.text, sizeof(name.text), "%016" PRIu64 "-%016" PRIu64 ".segment", first_slot,
		 last_slot);
	return name;
}

static bool parse_name(const char *name, struct catalog_entry *entry)
{
	char *rest;
	entry->first_slot = strtoull(name, &rest, 10);
	if (*rest != '-')
		return false;
	entry->last_slot = strtoull(rest + 1, NULL, 10);
	return entry->first_slot <= entry->last_slot && entry->last_slot < UINT64_C(1) << 60 &&
	       text_equal(name, segment_name(entry->first_slot, entry->last_slot).text);
}

void catalog_release(struct catalog *catalog)
{
	free(catalog->entries.items);
	*catalog = (struct catalog){};
}

static int compare_entries(const void *a, const void *b)
{
	const struct catalog_entry *left = a;
	const struct catalog_entry *right = b;
	if (left->first_slot != right->first_slot)
		return left->first_slot < right->first_slot ? -1 : 1;
	return (left->last_slot < right->last_slot) - (left->last_slot > right->last_slot);
}

static int list_names(int dir_fd, uint64_t after_slot, struct catalog *catalog)
{
	catalog_release(catalog);
	AUTO_FD fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_DIR dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return -errno;
	TAKE_FD(fd);

	for (;;) {
		errno = 0;
		const struct dirent *file = readdir(dir);
		struct catalog_entry entry = {};
		if (!file)
			break;
		if (parse_name(file->d_name, &entry) && entry.last_slot > after_slot)
			vector_push(&catalog->entries, entry);
	}
	if (errno)
		return -errno;
	if (catalog->entries.count)
		qsort(catalog->entries.items, catalog->entries.count, sizeof(struct catalog_entry),
		      compare_entries);
	return 0;
}

static bool same_names(const struct catalog *a, const struct catalog *b)
{
	if (a->entries.count != b->entries.count)
		return false;
	for (size_t i = 0; i < a->entries.count; i++)
		if (compare_entries(&a->entries.items[i], &b->entries.items[i]) != 0)
			return false;
	return true;
}

static int open_entry(int dir_fd, const struct catalog_entry *entry)
{
	int fd = openat(dir_fd, segment_name(entry->first_slot, entry->last_slot).text,
			O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int read_header(int dir_fd, struct catalog_entry *entry)
{
	AUTO_FD fd = open_entry(dir_fd, entry);
	if (fd < 0)
		return fd;
	char bytes[sizeof(entry->header)];
	struct stat status;
	ssize_t size = read(fd, bytes, sizeof(bytes));
	if (size < 0 || fstat(fd, &status) < 0)
		return -errno;
	entry->disk_bytes = whole_blocks(status.st_size);
	return segment_header_decode(cursor_over(bytes, size), &entry->header, NULL);
}

int catalog_read(int dir_fd, uint64_t after_slot, struct catalog *catalog)
{
	/* A listing made during a compaction can miss both the new file and the old ones. */
	AUTO(catalog) again = {};
	int tries = 0;
	do {
		int r = list_names(dir_fd, after_slot, catalog);
		if (r == 0)
			r = ++tries < 100 ? list_names(dir_fd, after_slot, &again) : -EAGAIN;
		if (r < 0)
			return r;
	} while (!same_names(catalog, &again));

	vector_for_each (entry, &catalog->entries)
		entry->failure = read_header(dir_fd, entry);
	return 0;
}

int catalog_load(int dir_fd, const struct catalog_entry *entry, struct segment **out,
		 struct error *error)
{
	return catalog_load_range(dir_fd, entry, ALL_TIME, out, error);
}

int catalog_load_range(int dir_fd, const struct catalog_entry *entry, struct time_range wanted,
		       struct segment **out, struct error *error)
{
	struct segment_name name = segment_name(entry->first_slot, entry->last_slot);
	AUTO(buffer) file = {};
	AUTO_FD fd = open_entry(dir_fd, entry);
	int r = fd < 0 ? fd : buffer_read_fd(&file, fd, SEGMENT_MAX_BYTES);
	if (r < 0)
		return error_set(error, r, "cannot read %s/%s: %s", HISTORY_DIRECTORY, name.text,
				 strerror(-r));

	struct error reason;
	r = segment_decode(cursor_over(file.items, file.count), wanted, out, &reason);
	if (r < 0)
		return error_set(error, r, "%s/%s %s: %s", HISTORY_DIRECTORY, name.text,
				 r == -EBADMSG ? "is damaged" : "is from a later release",
				 reason.text);
	return 0;
}

bool damage_list_has(const struct damage_list *list, uint64_t first_slot, uint64_t last_slot)
{
	for (unsigned i = 0; i < list->count; i++)
		if (list->files[i].first_slot == first_slot &&
		    list->files[i].last_slot == last_slot)
			return true;
	return false;
}

bool damage_list_add(struct damage_list *list, uint64_t first_slot, uint64_t last_slot)
{
	if (list->count == ARRAY_SIZE(list->files) || damage_list_has(list, first_slot, last_slot))
		return false;
	list->files[list->count].first_slot = first_slot;
	list->files[list->count++].last_slot = last_slot;
	return true;
}
