#include "capture/span_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>

#include "base/alloc.h"
#include "base/uprobe_link.h"
#include "spans.skel.h"

struct span_program {
	struct span_program_options options;
	struct spans_bpf *bpf;
	struct ring_buffer *ring;
	unsigned drain_left;
	uint32_t id;
	bool takes_links;
};

/*
 * Linux 6.6 brought such links, but at first applied a pid to one thread alone. The change that
 * mended this also began to refuse a negative pid.
 */
static bool kernel_has_links(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	struct bpf_prog_load_opts options;
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.expected_attach_type = UPROBE_LINK_TYPE;
	AUTO_FD fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, ARRAY_SIZE(nothing),
				   &options);
	uint64_t zero = 0;
	return fd >= 0 && uprobe_link_create(fd, "/", &zero, &zero, 1, 0) == -EBADF &&
	       uprobe_link_create(fd, "/", &zero, &zero, 1, -1) == -EINVAL;
}

static int load(struct span_program *program, const struct sampler *sampler)
{
	struct spans_bpf *bpf = program->bpf = spans_bpf__open();
	if (!bpf)
		return -errno;
	struct sampler_settings settings = *sampler_settings(sampler);
	settings.waits = false;
	settings.ring_size = program->options.ring_size;
	bpf->rodata->settings = settings;
	bpf->rodata->limits = program->options.limits;
	bpf_map__set_max_entries(bpf->maps.records, settings.ring_size);
	bpf_map__set_autocreate(bpf->maps.scratch_space, false);
	bpf_program__set_autoload(bpf->progs.follow_fork, false);
	program->takes_links = kernel_has_links();
	if (program->takes_links)
		bpf_program__set_expected_attach_type(bpf->progs.take_probe, UPROBE_LINK_TYPE);

	int r = bpf_map__reuse_fd(bpf->maps.followed, bpf_object__find_map_fd_by_name(
							      sampler_object(sampler), "followed"));
	if (r == 0)
		r = spans_bpf__load(bpf);
	malloc_trim(0);
	if (r < 0)
		return r;

	struct bpf_prog_info info;
	uint32_t size = sizeof(info);
	memset(&info, 0, size);
	r = bpf_obj_get_info_by_fd(bpf_program__fd(bpf->progs.take_probe), &info, &size);
	program->id = info.id;
	return r;
}

static int on_record(void *context, void *record, size_t size)
{
	struct span_program *program = context;
	program->options.take_record(record, size, program->options.context);
	return --program->drain_left ? 0 : -EAGAIN;
}

int span_program_new(const struct sampler *sampler, const struct span_program_options *options,
		     struct span_program **out, struct error *error)
{
	AUTO_PTR(span_program) program = NEW(struct span_program);
	program->options = *options;
	int r = load(program, sampler);
	if (r < 0)
		return error_set(error, r,
				 "the kernel refused the program that times spans: %s.\n"
				 "FLAMED_DEBUG=1 shows its reason",
				 strerror(-r));
	program->ring = ring_buffer__new(span_program_wake_fd(program), on_record, program, NULL);
	if (!program->ring)
		return error_set(error, -errno, "cannot map the ring buffer for spans: %m");
	*out = TAKE(program);
	return 0;
}

void span_program_free(struct span_program *program)
{
	if (!program)
		return;
	ring_buffer__free(program->ring);
	spans_bpf__destroy(program->bpf);
	free(program);
}

uint32_t span_program_id(const struct span_program *program)
{
	return program->id;
}

bool span_program_takes_links(const struct span_program *program)
{
	return program->takes_links;
}

int span_program_wake_fd(const struct span_program *program)
{
	return bpf_map__fd(program->bpf->maps.records);
}

bool span_program_drain(struct span_program *program, unsigned limit)
{
	program->drain_left = limit;
	return ring_buffer__consume(program->ring) >= 0;
}

struct span_shared *span_program_shared(const struct span_program *program)
{
	return &program->bpf->bss->spans;
}

void span_program_reject(struct span_program *program, uint64_t process_key)
{
	__u64 *announced = program->bpf->bss->shared.announced_processes;
	__atomic_store_n(&announced[announced_slot(process_key)], process_key | PROCESS_REJECTED,
			 __ATOMIC_RELAXED);
}
