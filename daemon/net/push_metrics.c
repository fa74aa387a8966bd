#include "net/push_metrics.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "net/push_state.h"

#define FORGOTTEN_AFTER_SECONDS 86400
#define MOST_PUSHES 16

struct found {
	char name[32];
	bool running;
	struct push_state state;
};

struct pushes {
	struct found items[MOST_PUSHES];
	size_t count;
};

static void add_push(struct pushes *pushes, const struct push_store *store, const char *file)
{
	for (size_t i = 0; i < pushes->count; i++)
		if (text_equal(pushes->items[i].name, store->name))
			return;
	struct found found = { .running = push_store_is_locked(store->dir_fd, store->name) };
	memcpy(found.name, store->name, sizeof(found.name));
	struct stat status;
	if (fstatat(store->dir_fd, file, &status, 0) < 0 || !S_ISREG(status.st_mode) ||
	    (!found.running && status.st_mtime < time(NULL) - FORGOTTEN_AFTER_SECONDS))
		return;
	int r = push_state_load(&found.state, store, NULL);
	roster_release(&found.state.roster);
	if (r == 0)
		pushes->items[pushes->count++] = found;
}

static void find_pushes(struct pushes *pushes, char *path)
{
	AUTO_DIR dir = opendir(path);
	for (const struct dirent *file;
	     dir && pushes->count < MOST_PUSHES && (file = readdir(dir));) {
		struct push_store store = { .path = path, .dir_fd = dirfd(dir) };
		size_t length = strspn(file->d_name, "abcdefghijklmnopqrstuvwxyz0123456789-");
		if (length >= sizeof(store.name) || !text_equal(file->d_name + length, ".json"))
			continue;
		memcpy(store.name, file->d_name, length);
		add_push(pushes, &store, file->d_name);
	}
}

static void add_family(struct buffer *text, const struct pushes *pushes, const char *name,
		       const char *help, const uint64_t *values)
{
	buffer_printf(text, "# HELP flamed_push_%s %s\n# TYPE flamed_push_%s %s\n", name, help,
		      name, text_ends_with(name, "_total") ? "counter" : "gauge");
	for (size_t i = 0; i < pushes->count; i++)
		buffer_printf(text, "flamed_push_%s{destination=\"%s\"} %" PRIu64 "\n", name,
			      pushes->items[i].name, values[i]);
}

void push_metrics_add(struct buffer *text, const char *output_dir)
{
	AUTO_FREE struct pushes *pushes = NEW(struct pushes);
	AUTO_FREE char *beside =
		output_dir ? xasprintf("%s/" PUSH_STATE_BESIDE_HISTORY, output_dir) : NULL;
	if (beside)
		find_pushes(pushes, beside);
	find_pushes(pushes, (char[]){ PUSH_STATE_DIR });
	if (!pushes->count)
		return;

	uint64_t running[MOST_PUSHES];
	uint64_t failing[MOST_PUSHES];
	uint64_t values[MOST_PUSHES];
	for (size_t i = 0; i < pushes->count; i++) {
		running[i] = pushes->items[i].running;
		failing[i] = *pushes->items[i].state.problem.text != '\0';
		values[i] = pushes->items[i].state.cursor.end_ns / NS_PER_SECOND;
	}
	add_family(text, pushes, "running", "Whether this push is running.", running);
	add_family(text, pushes, "failing", "Whether something keeps it from sending.", failing);
	add_family(text, pushes, "cursor_timestamp_seconds",
		   "The time up to which the history has been dealt with.", values);
	for (enum push_counter counter = 0; counter < PUSH_COUNTER_COUNT; counter++) {
		for (size_t i = 0; i < pushes->count; i++)
			values[i] = pushes->items[i].state.counters[counter];
		AUTO_FREE char *name = xasprintf("%s_total", push_counter_specs[counter].name);
		add_family(text, pushes, name, push_counter_specs[counter].help, values);
	}
}
