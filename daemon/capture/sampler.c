#include "capture/sampler.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "sampler.skel.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
/* The same on every Linux. */
#define HOST_PID_NAMESPACE 0xeffffffc

struct sampler {
	struct sampler_options options;
	struct sampler_bpf *bpf;
	struct ring_buffer *ring;
	unsigned drain_left;
	uint64_t *followed;
};

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG || !getenv("FLAMED_DEBUG"))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static uint32_t pid_namespace(void)
{
	struct stat status;
	/* A kernel without PID namespaces has no such file. */
	return stat("/proc/self/ns/pid", &status) < 0 ? HOST_PID_NAMESPACE : status.st_ino;
}

bool in_host_pid_namespace(void)
{
	return pid_namespace() == HOST_PID_NAMESPACE;
}

static int check_host(struct error *error)
{
	char self[24] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return error_set(error, -ENOENT,
				 "/proc does not show this PID namespace.\n"
				 "Mount its own, as `unshare --mount-proc` does.");
	if (access(BTF_PATH, F_OK) < 0)
		return error_set(
			error, -ENOTSUP,
			"this kernel has no BTF: " BTF_PATH " is missing.\n"
			"Use a kernel built with CONFIG_DEBUG_INFO_BTF, or see `flamed doctor`.");
	return 0;
}

/* The newest thing that the sampler needs: mappings kept in a maple tree. */
static bool kernel_is_too_old(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	bool too_old = btf && btf__find_by_name_kind(btf, "maple_tree", BTF_KIND_STRUCT) < 0;
	btf__free(btf);
	return too_old;
}

static int explain_load_failure(int r, struct error *error)
{
	struct utsname name = {};
	uname(&name);
	if (r == -EPERM)
		return error_set(error, r,
				 "cannot load the sampler: permission denied.\n"
				 "Run as root, or see `flamed doctor`.");
	if (kernel_is_too_old())
		return error_set(error, -ENOTSUP,
				 "Linux %s is too old: it does not keep mappings in a maple tree.\n"
				 "flamed needs 6.1 or later.",
				 name.release);
	return error_set(error, r,
			 "Linux %s refused the sampler: %s.\n"
			 "See `flamed doctor`; FLAMED_DEBUG=1 shows the kernel's reason.",
			 name.release, strerror(-r));
}

static int load(struct sampler *sampler)
{
	libbpf_set_print(print_libbpf);
	struct sampler_bpf *bpf = sampler->bpf = sampler_bpf__open();
	if (!bpf)
		return -errno;

	struct sampler_settings settings = {
		.pid_namespace = in_host_pid_namespace() ? 0 : pid_namespace(),
		.ring_size = sampler->options.ring_size,
		.only_followed = sampler->options.only_followed,
		.miss_wake_ns = sampler->options.miss_wake_ns,
		.waits = sampler->options.event == EVENT_WALL,
		.page_size = sysconf(_SC_PAGESIZE),
	};
	if (getrandom(settings.seeds, sizeof(settings.seeds), GRND_INSECURE) < 0)
		return -errno;
	bpf->rodata->settings = settings;
	bpf_map__set_max_entries(bpf->maps.records, settings.ring_size);
	bpf_map__set_max_entries(bpf->maps.followed, settings.only_followed ? PID_LIMIT / 64 : 1);
	bpf_program__set_autoload(bpf->progs.follow_fork, settings.only_followed);
	bool faults = sampler->options.event == EVENT_PAGE_FAULTS;
	bpf_program__set_autoload(bpf->progs.take_sample, !faults);
	bpf_program__set_autoload(bpf->progs.take_fault, faults);
	bpf_program__set_autoload(bpf->progs.switch_threads, settings.waits);
	bpf_program__set_autoload(bpf->progs.sample_waiting, settings.waits);
	bpf_map__set_autocreate(bpf->maps.waits, settings.waits);

	int r = sampler_bpf__load(bpf);
	/* libbpf has read, and is done with, several megabytes of the kernel's types. */
	malloc_trim(0);
	return r;
}

static int start_following(struct sampler *sampler)
{
	void *bits = mmap(NULL, PID_LIMIT / 8, PROT_READ | PROT_WRITE, MAP_SHARED,
			  bpf_map__fd(sampler->bpf->maps.followed), 0);
	if (bits == MAP_FAILED)
		return -errno;
	sampler->followed = bits;
	sampler->bpf->links.follow_fork = bpf_program__attach(sampler->bpf->progs.follow_fork);
	return sampler->bpf->links.follow_fork ? 0 : -errno;
}

static int on_record(void *context, void *record, size_t size)
{
	struct sampler *sampler = context;
	sampler->options.take_record(record, size, sampler->options.context);
	return --sampler->drain_left ? 0 : -EAGAIN;
}

int sampler_new(const struct sampler_options *options, struct sampler **out, struct error *error)
{
	int r = check_host(error);
	if (r < 0)
		return r;

	AUTO_PTR(sampler) sampler = NEW(struct sampler);
	sampler->options = *options;
	r = load(sampler);
	if (r < 0)
		return explain_load_failure(r, error);

	if (options->only_followed && (r = start_following(sampler)) < 0)
		return error_set(error, r, "cannot follow new processes: %s", strerror(-r));
	sampler->ring =
		ring_buffer__new(bpf_map__fd(sampler->bpf->maps.records), on_record, sampler, NULL);
	if (!sampler->ring)
		return error_set(error, -errno, "cannot map the ring buffer: %m");

	*out = TAKE(sampler);
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->followed)
		munmap(sampler->followed, PID_LIMIT / 8);
	ring_buffer__free(sampler->ring);
	sampler_bpf__destroy(sampler->bpf);
	free(sampler);
}

int sampler_wake_fd(const struct sampler *sampler)
{
	return bpf_map__fd(sampler->bpf->maps.records);
}

bool sampler_drain(struct sampler *sampler, unsigned limit)
{
	sampler->drain_left = limit;
	return ring_buffer__consume(sampler->ring) >= 0;
}

bool sampler_take_lost(struct sampler *sampler, lost_fn *take, void *context)
{
	int fd = bpf_map__fd(sampler->bpf->maps.lost);
	struct lost_key key;
	struct lost_samples samples;
	__atomic_store_n(&sampler_shared(sampler)->lost_entries, 0, __ATOMIC_RELAXED);
	/* Bounded, since BPF may be adding entries as fast as we remove them. */
	for (uint32_t left = 2 * bpf_map__max_entries(sampler->bpf->maps.lost); left; left--) {
		if (bpf_map_get_next_key(fd, NULL, &key) < 0 ||
		    bpf_map_lookup_and_delete_elem(fd, &key, &samples) < 0)
			return true;
		take(&key, &samples, context);
	}
	return false;
}

struct bpf_link *sampler_attach(struct sampler *sampler, int event_fd, uint64_t cookie)
{
	struct bpf_perf_event_opts options;
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.bpf_cookie = cookie;
	const struct bpf_program *program = sampler->options.event == EVENT_PAGE_FAULTS
						    ? sampler->bpf->progs.take_fault
						    : sampler->bpf->progs.take_sample;
	return bpf_program__attach_perf_event_opts(program, event_fd, &options);
}

struct bpf_link *sampler_attach_switches(struct sampler *sampler)
{
	return bpf_program__attach_trace(sampler->bpf->progs.switch_threads);
}

struct bpf_link *sampler_attach_pass(struct sampler *sampler)
{
	return bpf_program__attach_iter(sampler->bpf->progs.sample_waiting, NULL);
}

enum sampled_event sampler_event(const struct sampler *sampler)
{
	return sampler->options.event;
}

int sampler_last_ticks(const struct sampler *sampler, uint32_t recording, struct tick *ticks)
{
	uint32_t slot = recording % RECORDING_SLOTS;
	return bpf_map_lookup_elem(bpf_map__fd(sampler->bpf->maps.ticks), &slot, ticks);
}

int sampler_find_symbol(struct sampler *sampler, struct kernel_symbol *symbol)
{
	struct bpf_test_run_opts run;
	memset(&run, 0, sizeof(run));
	run.sz = sizeof(run);
	sampler->bpf->bss->kernel_symbol = *symbol;
	int r = bpf_prog_test_run_opts(bpf_program__fd(sampler->bpf->progs.find_kernel_symbol),
				       &run);
	*symbol = sampler->bpf->bss->kernel_symbol;
	return r < 0 ? r : (int)run.retval;
}

unsigned sampler_cpu_count(void)
{
	int count = libbpf_num_possible_cpus();
	return count > 0 ? count : 1;
}

const struct sampler_settings *sampler_settings(const struct sampler *sampler)
{
	return &sampler->bpf->rodata->settings;
}

struct sampler_shared *sampler_shared(const struct sampler *sampler)
{
	return &sampler->bpf->bss->shared;
}

struct rule_cache *sampler_rule_cache(const struct sampler *sampler)
{
	return &sampler->bpf->bss->rule_cache;
}

uint64_t *sampler_followed(const struct sampler *sampler)
{
	return sampler->followed;
}

struct bpf_object *sampler_object(const struct sampler *sampler)
{
	return sampler->bpf->obj;
}

uint64_t sampler_map_bytes(const struct sampler *sampler)
{
	uint64_t total = 0;
	struct bpf_map *map;
	bpf_object__for_each_map (map, sampler->bpf->obj) {
		char path[48];
		snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", bpf_map__fd(map));
		AUTO(buffer) info = {};
		buffer_read_file(&info, AT_FDCWD, path, 1 << 16);
		const char *field = strstr(buffer_text(&info), "memlock:");
		if (field)
			total += strtoull(field + strlen("memlock:"), NULL, 10);
	}
	return total;
}
