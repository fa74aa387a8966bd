/* A map that is read as it grows must give the same names as one that is read at once. */
#include <sys/mman.h>

#include "base/text.h"
#include "runtime/perf_map.h"

static void append(int fd, const uint8_t *bytes, size_t size, struct perf_map *map)
{
	if (write(fd, bytes, size) != (ssize_t)size || perf_map_update(map, fd) < 0)
		abort();
}

static void compare(const struct perf_map *grown, const struct perf_map *whole, uint64_t address)
{
	uint64_t grown_start, whole_start;
	const char *a = perf_map_find(grown, address, &grown_start);
	const char *b = perf_map_find(whole, address, &whole_start);
	if (grown_start != whole_start || whole_start > address || !a != !b ||
	    (a && (!*a || !text_equal(a, b))))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FD fd = memfd_create("map", 0);
	AUTO_PTR(perf_map) grown = perf_map_new();
	AUTO_PTR(perf_map) whole = perf_map_new();
	append(fd, data, size / 3, grown);
	append(fd, data + size / 3, size - size / 3, grown);
	append(fd, data, 0, whole);

	for (size_t i = 0; i < size; i++) {
		if (i && data[i - 1] != '\n')
			continue;
		char digits[20] = {};
		memcpy(digits, data + i, size - i < sizeof(digits) ? size - i : sizeof(digits) - 1);
		uint64_t start = strtoull(digits, NULL, 16);
		compare(grown, whole, start - 1);
		compare(grown, whole, start);
		compare(grown, whole, start + data[i]);
	}
	return 0;
}
