#include "net/push_state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/atomic_file.h"
#include "base/directories.h"
#include "base/text.h"

#define STATE_VERSION 1

const struct push_counter_spec push_counter_specs[PUSH_COUNTER_COUNT] = {
	[PUSH_SENT_SAMPLES] = { "sent_samples", "Samples that the server accepted." },
	[PUSH_REFUSED_SAMPLES] = { "refused_samples", "Samples that the server refused for good." },
	[PUSH_TOO_OLD_SAMPLES] = { "too_old_samples", "Samples that passed max-age unsent." },
	[PUSH_OTHER_SAMPLES] = { "other_samples", "Samples whose series was over max-series." },
	[PUSH_SENT_PROFILES] = { "sent_profiles", "Profiles that the server accepted." },
	[PUSH_REFUSED_PROFILES] = { "refused_profiles", "Profiles that it refused for good." },
	[PUSH_SENT_BYTES] = { "sent_bytes", "The bodies of accepted requests, as sent." },
	[PUSH_SENT_RAW_BYTES] = { "sent_raw_bytes", "The same before compression." },
	[PUSH_FAILED_REQUESTS] = { "failed_requests", "Requests that were not accepted." },
	[PUSH_UNKNOWN_OUTCOMES] = { "unknown_outcomes",
				    "Unanswered requests that the server may have stored." },
	[PUSH_INTERVALS] = { "intervals", "Intervals dealt with." },
	[PUSH_THINNED_INTERVALS] = { "thinned_intervals", "Intervals thinned to fit the budget." },
	[PUSH_OVER_BUDGET_INTERVALS] = { "over_budget_intervals",
					 "Intervals whose totals alone exceeded the budget." },
	[PUSH_MISSING_SECONDS] = { "missing_seconds",
				   "History that was gone or damaged when its turn came." },
};

void push_state_release(struct push_state *state)
{
	roster_release(&state->roster);
}

void push_store_release(struct push_store *store)
{
	free(store->path);
	cleanup_fd(&store->dir_fd);
	cleanup_fd(&store->lock_fd);
	*store = PUSH_STORE_CLOSED;
}

struct push_file_name push_file_name(const char *name, const char *extension)
{
	struct push_file_name file;
	snprintf(file.text, sizeof(file.text), "%s.%s", name, extension);
	return file;
}

/* A trial run as root must leave nothing that the service cannot open. */
static int own_like(int fd, int dir_fd)
{
	struct stat directory;
	if (geteuid() != 0)
		return 0;
	if (fstat(dir_fd, &directory) < 0)
		return -errno;
	/* Without CAP_CHOWN, or on a file system that has no owners, it stays ours. */
	return fchown(fd, directory.st_uid, directory.st_gid) < 0 && errno == EDQUOT ? -errno : 0;
}

int push_file_put(int dir_fd, const char *name, const struct buffer *bytes)
{
	AUTO(atomic_file) file = { .durable = true };
	int r = atomic_file_open(&file, dir_fd, name);
	if (r == 0)
		r = own_like(fileno(file.stream), dir_fd);
	if (r < 0)
		return r;
	fwrite(bytes->items, 1, bytes->count, file.stream);
	return atomic_file_commit(&file);
}

/* Each destination has its own cursor, and in a shared directory each history has too. */
static void name_store(struct push_store *store, const struct push_settings *settings,
		       const char *history)
{
	AUTO_FREE char *real = history ? realpath(history, NULL) : NULL;
	AUTO_FREE char *identity =
		xasprintf("%s\n%s\n%s", settings->destination.url,
			  settings->tenant ? settings->tenant : "", real ? real : "");
	snprintf(store->name, sizeof(store->name), "%s-%08lx", settings->destination.protocol->name,
		 crc32_z(0, (const Bytef *)identity, strlen(identity)));
}

static bool can_write(const char *parent, const char *path)
{
	return access(path, W_OK) == 0 || (errno == ENOENT && access(parent, W_OK) == 0);
}

/* NULL if the user has no home. */
static char *users_state_dir(void)
{
	const char *state_home = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");
	if (state_home && *state_home == '/')
		return xasprintf("%s/flamed", state_home);
	return home && *home == '/' ? xasprintf("%s/.local/state/flamed", home) : NULL;
}

static void choose_place(struct push_store *store, const struct push_settings *settings,
			 const char *output_dir, bool to_write)
{
	name_store(store, settings, output_dir);
	if (settings->state_dir) {
		store->path = xstrdup(settings->state_dir);
		return;
	}
	AUTO_FREE char *usual = settings->from
					? xasprintf("%s/" PUSH_STATE_BESIDE_HISTORY, output_dir)
					: xstrdup(PUSH_STATE_DIR);
	AUTO_FREE char *users = users_state_dir();
	if (users && !can_write(settings->from ? output_dir : "/var/lib", usual)) {
		AUTO_FREE char *file = xasprintf("%s/%s.json", users, store->name);
		if (to_write || access(file, F_OK) == 0) {
			store->path = TAKE(users);
			return;
		}
	}
	store->path = TAKE(usual);
	if (settings->from)
		name_store(store, settings, NULL);
}

static int take_lock(struct push_store *store)
{
	store->lock_fd = openat(store->dir_fd, push_file_name(store->name, "lock").text,
				O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0640);
	struct stat status;
	if (store->lock_fd < 0 || fstat(store->lock_fd, &status) < 0)
		return -errno;
	if (fcntl(store->lock_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return errno == EAGAIN ? -EBUSY : -errno;
	/* The directory's owner could have linked another's file there. */
	return status.st_nlink == 1 ? own_like(store->lock_fd, store->dir_fd) : 0;
}

bool push_store_is_locked(int dir_fd, const char *name)
{
	struct flock lock = { .l_type = F_RDLCK };
	AUTO_FD fd = openat(dir_fd, push_file_name(name, "lock").text,
			    O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int push_store_open(struct push_store *store, const struct push_settings *settings,
		    const char *output_dir, bool to_write, struct error *error)
{
	choose_place(store, settings, output_dir, to_write);
	int r = to_write ? make_directories(store->path, 0750, 0755) : 0;
	if (r == 0 && (store->dir_fd = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		r = -errno;
	if (r == 0 && to_write)
		r = take_lock(store);
	if (r == -EBUSY)
		return error_set(error, r,
				 "another push is sending this history to %s: it holds %s/%s",
				 settings->destination.url, store->path,
				 push_file_name(store->name, "lock").text);
	if (r < 0)
		return error_set(
			error, r,
			"cannot %s the cursor in %s: %s. Name another place with --state-dir",
			to_write ? "keep" : "read", store->path, strerror(-r));
	return 0;
}

static bool take_trail(json_t *stretches, struct push_state *state)
{
	/* Without one, all that is known is that nothing dealt with lies beyond the cursor. */
	if (!stretches) {
		trail_add(&state->trail,
			  (struct stretch){ 0, state->cursor.slot, 0, state->cursor.end_ns });
		return true;
	}
	for (size_t i = 0; i < json_array_size(stretches); i++) {
		json_int_t ends[4];
		if (json_unpack(json_array_get(stretches, i), "[IIII]", &ends[0], &ends[1],
				&ends[2], &ends[3]) < 0)
			return false;
		trail_add(&state->trail, (struct stretch){ ends[0], ends[1], ends[2], ends[3] });
	}
	return json_is_array(stretches);
}

static bool take_state(json_t *root, struct push_state *state)
{
	json_int_t slot;
	json_int_t end_ns;
	json_t *counters;
	json_t *series;
	if (json_unpack(root, "{s:{s:I,s:I},s:o,s:o}", "cursor", "slot", &slot, "end_ns", &end_ns,
			"counters", &counters, "series", &series) < 0)
		return false;
	state->started = true;
	state->cursor = (struct push_cursor){ slot, end_ns };
	for (enum push_counter i = 0; i < PUSH_COUNTER_COUNT; i++)
		state->counters[i] =
			json_integer_value(json_object_get(counters, push_counter_specs[i].name));
	const char *problem = json_string_value(json_object_get(root, "problem"));
	error_set(&state->problem, 0, "%s", problem ? problem : "");

	const char *key;
	json_t *seen;
	json_object_foreach(series, key, seen)
		vector_push(&state->roster, { xstrdup(key), json_integer_value(seen) });
	return take_trail(json_object_get(root, "trail"), state);
}

int push_state_load(struct push_state *state, const struct push_store *store, struct error *error)
{
	struct push_file_name name = push_file_name(store->name, "json");
	AUTO(buffer) bytes = {};
	int r = buffer_read_file(&bytes, store->dir_fd, name.text, (size_t)16 << 20);
	if (r == -ENOENT)
		return 0;
	if (r < 0)
		return error_set(error, r, "cannot read %s/%s: %s", store->path, name.text,
				 strerror(-r));

	json_auto_t *root = json_loadb(buffer_text(&bytes), bytes.count, 0, NULL);
	if (json_integer_value(json_object_get(root, "version")) > STATE_VERSION)
		return error_set(error, -EPROTONOSUPPORT, "%s/%s is from a later release of flamed",
				 store->path, name.text);
	if (!take_state(root, state))
		return error_set(
			error, -EBADMSG,
			"%s/%s is damaged, so it is unknown what has been sent. Delete it to "
			"start anew; what is younger than --max-age is then sent again",
			store->path, name.text);
	return 0;
}

/* JSON takes only UTF-8. */
static json_t *printable_string(const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	text_make_printable(copy, false);
	return json_string(copy);
}

static json_t *trail_json(const struct trail *trail)
{
	json_t *stretches = json_array();
	for (unsigned i = 0; i < trail->count; i++) {
		const struct stretch *one = &trail->stretches[i];
		json_array_append_new(stretches, json_pack("[IIII]", (json_int_t)one->first_slot,
							   (json_int_t)one->last_slot,
							   (json_int_t)one->start_ns,
							   (json_int_t)one->end_ns));
	}
	return stretches;
}

json_t *push_state_json(const struct push_state *state, const struct push_settings *settings)
{
	json_t *counters = json_object();
	for (enum push_counter i = 0; i < PUSH_COUNTER_COUNT; i++)
		json_object_set_new(counters, push_counter_specs[i].name,
				    json_integer((json_int_t)state->counters[i]));
	json_t *series = json_object();
	vector_for_each (entry, &state->roster)
		json_object_set_new(series, entry->key, json_integer(entry->seen_ns));

	return json_pack(
		"{s:i,s:s,s:o,s:{s:I,s:I},s:o?,s:o,s:o,s:o}", "version", STATE_VERSION, "protocol",
		settings->destination.protocol->name, "url",
		printable_string(settings->destination.url), "cursor", "slot",
		(json_int_t)state->cursor.slot, "end_ns", (json_int_t)state->cursor.end_ns,
		"problem", *state->problem.text ? printable_string(state->problem.text) : NULL,
		"counters", counters, "series", series, "trail", trail_json(&state->trail));
}

int push_state_save(const struct push_state *state, const struct push_store *store,
		    const struct push_settings *settings, struct error *error)
{
	json_auto_t *root = push_state_json(state, settings);
	AUTO_FREE char *text = json_dumps(root, JSON_INDENT(1));
	AUTO(buffer) bytes = {};
	buffer_printf(&bytes, "%s\n", text);
	int r = push_file_put(store->dir_fd, push_file_name(store->name, "json").text, &bytes);
	return r < 0 ? error_set(error, r, "cannot save the cursor in %s: %s", store->path,
				 strerror(-r))
		     : 0;
}
