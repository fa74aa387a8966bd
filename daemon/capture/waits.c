#include "capture/waits.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Between two drains, so that their copies of stacks fit in the ring. */
#define STACKS_AT_A_TIME 16

struct waits {
	struct sampler *sampler;
	struct bpf_link *pass, *switches;
};

static int pass_over_threads(struct waits *waits)
{
	AUTO_FD fd = bpf_iter_create(bpf_link__fd(waits->pass));
	if (fd < 0)
		return fd;
	for (;;) {
		char marks[STACKS_AT_A_TIME];
		ssize_t count = read(fd, marks, sizeof(marks));
		int r = count < 0 ? -errno : 0;
		sampler_drain(waits->sampler, UINT_MAX);
		if (count <= 0 && r != -EAGAIN && r != -EINTR)
			return r;
	}
}

int waits_open(struct sampler *sampler, uint32_t recording, uint64_t period_ns, struct waits **out,
	       struct error *error)
{
	AUTO_PTR(waits) waits = NEW(struct waits);
	struct wait_clock *clock = &sampler_shared(sampler)->waits;
	*clock = (struct wait_clock){ 0, UINT64_MAX, period_ns, recording };
	waits->sampler = sampler;
	waits->pass = sampler_attach_pass(sampler);
	int r = waits->pass ? pass_over_threads(waits) : -errno;
	if (r < 0)
		return error_set(error, r, "cannot look at waiting threads: %s", strerror(-r));

	clock->start_ns = clock_monotonic_ns();
	waits->switches = sampler_attach_switches(sampler);
	if (!waits->switches)
		return error_set(error, -errno, "cannot follow context switches: %m");
	*out = TAKE(waits);
	return 0;
}

void waits_finish(struct waits *waits)
{
	/* A thread that wakes before the pass reaches it is still caught by its switch. */
	sampler_shared(waits->sampler)->waits.end_ns = clock_monotonic_ns();
	int r = pass_over_threads(waits);
	if (r < 0)
		log_warning("waits that have not ended are left out: %s", strerror(-r));
	waits_free(waits);
}

void waits_free(struct waits *waits)
{
	if (!waits)
		return;
	bpf_link__destroy(waits->switches);
	bpf_link__destroy(waits->pass);
	free(waits);
}
