#include "capture/drm.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "capture/drm_fdinfo.h"

#define MAX_DESCRIPTORS 1024

struct descriptor {
	uint32_t pid, fd;
};

/* One opening of a device, however many descriptors and processes share it. */
struct client {
	struct descriptor holder; /* the first that was read */
	struct drm_fdinfo info;
};
DEFINE_VECTOR(client_list, struct client);

struct drm {
	const char *proc;
	VECTOR(struct descriptor) descriptors;
	struct client_list clients;
	uint64_t read_ns;
};

bool drm_has_devices(void)
{
	glob_t found;
	bool any = glob("/dev/{dri,accel}/*", GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
	globfree(&found);
	return any;
}

struct drm *drm_new(const char *proc)
{
	struct drm *drm = NEW(struct drm);
	drm->proc = proc;
	return drm;
}

void drm_free(struct drm *drm)
{
	if (!drm)
		return;
	free(drm->descriptors.items);
	client_list_release(&drm->clients);
	free(drm);
}

/* By the link alone: a look at the file itself could hang on its file system. */
static void search_process(struct drm *drm, uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("%s/%u/fd", drm->proc, pid);
	AUTO_DIR descriptors = opendir(path);
	for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
		char target[32] = "";
		if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    (text_starts_with(target, "/dev/dri/") ||
		     text_starts_with(target, "/dev/accel/")) &&
		    drm->descriptors.count < MAX_DESCRIPTORS)
			vector_push(&drm->descriptors, { pid, strtoul(entry->d_name, NULL, 10) });
	}
}

static int newest_first(const void *a, const void *b)
{
	const struct descriptor *left = a, *right = b;
	return (left->pid < right->pid) - (left->pid > right->pid);
}

void drm_search(struct drm *drm, const struct id_vector *pids)
{
	drm->descriptors.count = 0;
	vector_for_each (pid, pids)
		search_process(drm, *pid);
	/* Whoever opens a device to hand it on, as logind does, is older than its user. */
	if (drm->descriptors.count)
		qsort(drm->descriptors.items, drm->descriptors.count, sizeof(struct descriptor),
		      newest_first);
}

static const struct client *find_client(const struct client_list *clients,
					const struct client *wanted)
{
	vector_for_each (client, clients) {
		bool same = wanted->info.has_client_id
				    ? client->info.client_id == wanted->info.client_id
				    : client->holder.pid == wanted->holder.pid &&
					      client->holder.fd == wanted->holder.fd;
		if (same && text_equal(client->info.device.id, wanted->info.device.id))
			return client;
	}
	return NULL;
}

/* A process's clients of one device make one series. */
static void add_reading(struct device_readings *readings, size_t first,
			const struct device_reading *added)
{
	for (size_t i = first; i < readings->count; i++) {
		struct device_reading *known = &readings->items[i];
		if (known->pid == added->pid && known->kind == added->kind &&
		    text_equal(known->engine, added->engine) &&
		    text_equal(known->device.id, added->device.id)) {
			known->value += added->value;
			return;
		}
	}
	vector_push(readings, *added);
}

static void compare(const struct drm_fdinfo *before, struct drm_fdinfo *now,
		    struct device_reading reading, struct device_readings *readings, size_t first)
{
	reading.kind = DEVICE_MEMORY;
	reading.value = now->memory_bytes;
	if (now->has_memory)
		add_reading(readings, first, &reading);

	reading.kind = DEVICE_BUSY;
	for (struct drm_engine *engine = now->engines; engine < now->engines + now->engine_count;
	     engine++) {
		/* amdgpu lists an engine only once it has been used. */
		struct drm_engine earlier = { .total_cycles = engine->total_cycles };
		for (unsigned i = 0; i < before->engine_count; i++)
			if (text_equal(before->engines[i].name, engine->name))
				earlier = before->engines[i];
		memcpy(reading.engine, engine->name, sizeof(reading.engine));
		reading.value =
			drm_engine_advance(&earlier, engine, reading.end_ns - reading.start_ns);
		if (engine->busy_ns || engine->cycles)
			add_reading(readings, first, &reading);
	}
}

static bool read_client(const struct drm *drm, struct client *client)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%u/fdinfo/%u", drm->proc, client->holder.pid,
		 client->holder.fd);
	AUTO(buffer) text = {};
	return buffer_read_file(&text, AT_FDCWD, path, 1 << 16) == 0 &&
	       drm_fdinfo_parse(buffer_text(&text), &client->info);
}

void drm_read(struct drm *drm, uint64_t now_ns, struct device_readings *readings)
{
	AUTO(client_list) earlier = TAKE_LEAVING(drm->clients, (struct client_list){});
	size_t first = readings->count;
	vector_for_each (descriptor, &drm->descriptors) {
		struct client client = { *descriptor };
		if (!read_client(drm, &client) || find_client(&drm->clients, &client))
			continue;
		const struct client *before = find_client(&earlier, &client);
		struct device_reading reading = { client.info.device, .pid = descriptor->pid,
						  .start_ns = drm->read_ns, .end_ns = now_ns };
		if (before)
			compare(&before->info, &client.info, reading, readings, first);
		vector_push(&drm->clients, client);
	}
	drm->read_ns = now_ns;
}
