/* The reader of everything that is not ELF. It keeps what it has parsed, and no descriptor. */
#include <errno.h>
#include <malloc.h>

#include "base/clock.h"
#include "runtime/perf_map.h"
#include "sandbox/confine.h"
#include "sandbox/inspector.h"
#include "sandbox/names_wire.h"
#include "sandbox/serve.h"

#define MOST_STATE_SIZE (8 << 20)
#define MOST_MAPS 256
#define MAPS_MEMORY (3 * (size_t)PERF_MAP_MEMORY / 2)
#define UNUSED_MAP_NS (150 * NS_PER_SECOND)
/* A parcel's request follows at once, unless its opener was killed or its place set aside. */
#define UNCLAIMED_NS (5 * NS_PER_SECOND)

struct waiting_parcel {
	struct parcel parcel;
	uint64_t since_ns;
};

struct process_map {
	pid_t pid;
	uint64_t start_ns, used_ns;
	struct perf_map *map;
};

static VECTOR(struct waiting_parcel) parcels;
static VECTOR(struct process_map) maps;

static void receive(const struct parcel *parcel)
{
	vector_push(&parcels, { *parcel, clock_monotonic_ns() });
}

static int take_parcel_at(struct waiting_parcel *waiting)
{
	int fd = waiting->parcel.fd;
	size_t after = parcels.items + --parcels.count - waiting;
	memmove(waiting, waiting + 1, after * sizeof(*waiting));
	return fd;
}

/* The next descriptor that came for the request, or -EBADF. */
static int take_parcel(const struct request *request)
{
	vector_for_each (waiting, &parcels)
		if (waiting->parcel.handle == request->handle)
			return take_parcel_at(waiting);
	return -EBADF;
}

static void forget_map(struct process_map *map)
{
	perf_map_free(map->map);
	*map = maps.items[--maps.count];
}

static void evict_maps(void)
{
	while (maps.count > 1) {
		struct process_map *oldest = maps.items;
		size_t memory = 0;
		vector_for_each (map, &maps) {
			memory += perf_map_memory(map->map);
			oldest = map->used_ns < oldest->used_ns ? map : oldest;
		}
		if (maps.count <= MOST_MAPS && memory <= MAPS_MEMORY)
			return;
		forget_map(oldest);
	}
}

static struct perf_map *map_of(const struct jit_process *process, bool create)
{
	vector_for_each (map, &maps)
		if (map->pid == process->pid && map->start_ns == process->start_ns) {
			map->used_ns = clock_monotonic_ns();
			return map->map;
		}
	if (!create)
		return NULL;
	vector_push(&maps,
		    { process->pid, process->start_ns, clock_monotonic_ns(), perf_map_new() });
	return maps.items[maps.count - 1].map;
}

/* Handle 0 asks for what was read before. */
static int name_jit_code(struct request *request)
{
	struct jit_process process = {};
	cursor_copy(&request->body, &process, sizeof(process));
	AUTO_FD fd = take_parcel(request);
	struct perf_map *map = map_of(&process, fd >= 0);
	if (!map || (fd < 0 && request->handle))
		return -EBADF;
	int r = fd < 0 ? 0 : perf_map_update(map, fd);
	while (r == 0 && request->body.left) {
		uint64_t address = cursor_u64(&request->body), start;
		const char *name = perf_map_find(map, address, &start);
		names_encode_plain(&request->answer, address, start, name);
	}
	evict_maps();
	return r;
}

static int name_container(struct request *request)
{
	const char *id = cursor_string(&request->body);
	struct container_names names = {};
	for (int fd; (fd = take_parcel(request)) >= 0; close(fd)) {
		AUTO(buffer) state = {};
		if (!*names.container && buffer_read_fd(&state, fd, MOST_STATE_SIZE) == 0)
			container_names_from_state(state.items, state.count, id, &names);
	}
	buffer_add(&request->answer, &names, sizeof(names));
	return 0;
}

static bool tidy(void)
{
	uint64_t now = clock_monotonic_ns();
	while (parcels.count && now - parcels.items[0].since_ns > UNCLAIMED_NS)
		close(take_parcel_at(parcels.items));
	for (size_t i = maps.count; i-- > 0;)
		if (now - maps.items[i].used_ns > UNUSED_MAP_NS) {
			forget_map(&maps.items[i]);
			malloc_trim(0);
		}
	return parcels.count || maps.count;
}

const struct role role_text_reader = {
	.name = "text-reader",
	.comm = "flamed-reader",
	.confine = confine_reader,
	.receive = receive,
	.tidy = tidy,
	.handlers = {
		[REQUEST_JIT_NAMES] = name_jit_code,
		[REQUEST_CONTAINER_NAMES] = name_container,
	},
};
