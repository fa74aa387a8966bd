#include "runtime/perf_map.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "runtime/perf_map_name.h"

#define BLOCK_SIZE (1 << 16) /* longer lines are skipped */
#define MARK_SIZE 256
#define MOST_PENDING 32768
/* What lies further back than this would be forgotten in any case. */
#define MOST_READ (256 << 20)

struct code_range {
	uint64_t start, end;
	uint32_t name; /* a place in the names, which are in the order of the file */
	uint32_t lost_head; /* how much of its start a later entry took */
};
DEFINE_VECTOR(code_ranges, struct code_range);

/* Some bytes of the file, to tell whether it has been written anew. */
struct mark {
	off_t offset;
	ssize_t size;
	char bytes[MARK_SIZE];
};

struct perf_map {
	struct code_ranges ranges; /* by address, and apart */
	struct code_ranges pending; /* in the order of the file */
	struct buffer names;
	size_t names_after_compaction;

	off_t offset;
	bool skipping_line;
	struct mark marks[2];
};

struct perf_map *perf_map_new(void)
{
	return NEW(struct perf_map);
}

static void forget_all(struct perf_map *map)
{
	code_ranges_release(&map->ranges);
	code_ranges_release(&map->pending);
	buffer_release(&map->names);
	*map = (struct perf_map){};
}

void perf_map_free(struct perf_map *map)
{
	if (map)
		forget_all(map);
	free(map);
}

size_t perf_map_memory(const struct perf_map *map)
{
	return map->ranges.count * sizeof(struct code_range) + map->names.count;
}

static void add_part(struct code_ranges *out, struct code_range range, uint64_t from, uint64_t to)
{
	if (from > range.start) {
		range.lost_head += from - range.start;
		range.start = from;
	}
	range.end = to < range.end ? to : range.end;
	if (range.start < range.end)
		vector_push(out, range);
}

/* Lays `newer` over `older`, and frees it. Both are by address, and apart. */
static void overlay(struct code_ranges *older, struct code_ranges newer)
{
	struct code_ranges out = {};
	vector_reserve(&out, older->count + newer.count);
	size_t next = 0;
	uint64_t covered = 0;
	vector_for_each (range, &newer) {
		for (; next < older->count && older->items[next].start < range->start; next++) {
			add_part(&out, older->items[next], covered, range->start);
			if (older->items[next].end > range->start)
				break;
		}
		vector_push(&out, *range);
		covered = range->end;
	}
	for (; next < older->count; next++)
		add_part(&out, older->items[next], covered, UINT64_MAX);
	code_ranges_release(older);
	code_ranges_release(&newer);
	*older = out;
}

/* A merge sort in which the later half wins. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of MOST_PENDING
static struct code_ranges flatten(const struct code_range *entries, size_t count)
{
	struct code_ranges ranges = {};
	size_t apart = 1;
	while (apart < count && entries[apart].start >= entries[apart - 1].end)
		apart++;
	if (apart == count) {
		memcpy(vector_extend(&ranges, count), entries, count * sizeof(*entries));
		return ranges;
	}
	ranges = flatten(entries, count / 2);
	overlay(&ranges, flatten(entries + count / 2, count - count / 2));
	return ranges;
}

static int compare_by_name(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;
	return (a->name > b->name) - (a->name < b->name);
}

static int compare_by_address(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

/* Drops the names that no range uses any more, and the oldest ranges if that is not enough. */
static void compact(struct perf_map *map)
{
	struct code_range *ranges = map->ranges.items;
	qsort(ranges, map->ranges.count, sizeof(*ranges), compare_by_name);
	size_t first = map->ranges.count;
	for (size_t memory = 0; first > 0 && memory < PERF_MAP_MEMORY / 4 * 3; first--)
		memory += sizeof(*ranges) + strlen(map->names.items + ranges[first - 1].name) + 1;

	struct buffer names = {};
	for (size_t i = first; i < map->ranges.count; i++) {
		const char *name = map->names.items + ranges[i].name;
		ranges[i - first] = ranges[i];
		ranges[i - first].name = names.count;
		buffer_add(&names, name, strlen(name) + 1);
	}
	map->ranges.count -= first;
	qsort(ranges, map->ranges.count, sizeof(*ranges), compare_by_address);
	buffer_release(&map->names);
	map->names = names;
	map->names_after_compaction = names.count;
}

static void settle(struct perf_map *map)
{
	if (!map->pending.count)
		return;
	overlay(&map->ranges, flatten(map->pending.items, map->pending.count));
	code_ranges_release(&map->pending);
	if (perf_map_memory(map) > PERF_MAP_MEMORY ||
	    map->names.count > 2 * map->names_after_compaction + (1 << 20))
		compact(map);
}

/* With or without 0x, and followed by a space. */
static bool take_hexadecimal(char **text, uint64_t *value)
{
	char *end;
	errno = 0;
	*value = strtoull(*text, &end, 16);
	if (errno || end == *text || **text == '-' || *end != ' ')
		return false;
	*text = end + strspn(end, " ");
	return true;
}

static void add_line(struct perf_map *map, char *line)
{
	uint64_t start, size;
	if (!take_hexadecimal(&line, &start) || !take_hexadecimal(&line, &size) || size == 0 ||
	    size > UINT32_MAX || start + size < start)
		return;
	line[strcspn(line, "\r")] = '\0';
	vector_push(&map->pending, { start, start + size, map->names.count });
	perf_map_spell_name(line, &map->names);
	buffer_add(&map->names, "", 1);
	if (map->pending.count == MOST_PENDING || perf_map_memory(map) > PERF_MAP_MEMORY)
		settle(map);
}

/* Returns how many of the bytes it has used. */
static size_t add_lines(struct perf_map *map, char *block, size_t size)
{
	char *line = block;
	for (char *end; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
		*end = '\0';
		if (!map->skipping_line)
			add_line(map, line);
		map->skipping_line = false;
	}
	if (line > block || size < BLOCK_SIZE)
		return line - block;
	map->skipping_line = true;
	return size;
}

static struct mark read_mark(int fd, off_t offset, size_t size)
{
	struct mark mark = { offset };
	mark.size = pread(fd, mark.bytes, size, offset);
	return mark;
}

/* The JVM writes its map afresh each time that it is asked for one. */
static bool was_rewritten(const struct perf_map *map, int fd)
{
	for (const struct mark *then = map->marks; then < map->marks + 2; then++) {
		struct mark now = read_mark(fd, then->offset, then->size);
		if (now.size != then->size || memcmp(now.bytes, then->bytes, MARK_SIZE) != 0)
			return true;
	}
	return false;
}

int perf_map_update(struct perf_map *map, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -errno;
	if (was_rewritten(map, fd) || status.st_size - map->offset > MOST_READ)
		forget_all(map);
	if (status.st_size - map->offset > MOST_READ) {
		map->offset = status.st_size - MOST_READ;
		map->skipping_line = true;
	}

	AUTO_FREE char *block = xrealloc(NULL, BLOCK_SIZE, 1);
	for (size_t used = 1; used && map->offset < status.st_size;) {
		ssize_t got = pread(fd, block, BLOCK_SIZE, map->offset);
		if (got < 0) {
			int r = -errno;
			forget_all(map);
			return r;
		}
		used = add_lines(map, block, got);
		map->offset += (off_t)used;
	}
	settle(map);

	off_t mark_size = map->offset < MARK_SIZE ? map->offset : MARK_SIZE;
	map->marks[0] = read_mark(fd, 0, mark_size);
	map->marks[1] = read_mark(fd, map->offset - mark_size, mark_size);
	return 0;
}

static int compare_with_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct code_range *range = item;
	return address < range->start ? -1 : address >= range->end;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *start)
{
	const struct code_range *range = NULL;
	if (map->ranges.count)
		range = bsearch(&address, map->ranges.items, map->ranges.count, sizeof(*range),
				compare_with_address);
	*start = range ? range->start - range->lost_head : address;
	return range && map->names.items[range->name] ? map->names.items + range->name : NULL;
}
