#include "capture/census.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/alloc.h"

/* The kernel's own buffer is no larger. */
#define CHUNK_SIZE (32 << 10)

struct census {
	struct usage_state *state;
	struct bpf_link *pass, *exits, *frees;
};

static int attach(struct sampler *sampler, const char *name, struct bpf_link **link)
{
	*link = bpf_program__attach(
		bpf_object__find_program_by_name(sampler_object(sampler), name));
	return *link ? 0 : -errno;
}

int census_open(struct sampler *sampler, struct census **out)
{
	AUTO_PTR(census) census = NEW(struct census);
	census->state = &sampler_shared(sampler)->usage;
	int r = attach(sampler, "take_census", &census->pass);
	if (r == 0)
		r = attach(sampler, "note_exit", &census->exits);
	if (r == 0)
		r = attach(sampler, "note_free", &census->frees);
	if (r == 0)
		*out = TAKE(census);
	return r;
}

void census_free(struct census *census)
{
	if (!census)
		return;
	bpf_link__destroy(census->frees);
	bpf_link__destroy(census->exits);
	bpf_link__destroy(census->pass);
	free(census);
}

struct pass {
	struct usage_state *state;
	census_fn *take;
	void *context;
	size_t wanted;
};

/* Hands over the whole records, and gives how many bytes they were. */
static size_t take_records(struct pass *pass, char *bytes, size_t count)
{
	size_t used = 0;
	while (count - used >= sizeof(struct usage_record)) {
		struct usage_record *usage = (void *)(bytes + used);
		size_t size = sizeof(*usage) + (usage->description_size + 7UL) / 8 * 8;
		if (size > count - used)
			break;
		used += size;
		void *description = usage->description_size ? usage + 1 : NULL;
		if (!pass->take(usage, description, pass->context)) {
			uint64_t bit = usage->identity % USAGE_WANTED_BITS;
			pass->state->wanted[bit / 64] |= UINT64_C(1) << bit % 64;
			pass->wanted++;
		}
	}
	return used;
}

static int run_pass(const struct census *census, struct pass *pass)
{
	AUTO_FD fd = bpf_iter_create(bpf_link__fd(census->pass));
	if (fd < 0)
		return fd;
	AUTO_FREE char *bytes = xrealloc(NULL, CHUNK_SIZE, 1);
	for (size_t count = 0;;) {
		ssize_t added = read(fd, bytes + count, CHUNK_SIZE - count);
		if (added < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (added <= 0)
			return added < 0 ? -errno : 0;
		count += added;
		size_t used = take_records(pass, bytes, count);
		count -= used;
		memmove(bytes, bytes + used, count);
	}
}

int census_take(struct census *census, census_fn *take, void *context)
{
	struct usage_state *state = census->state;
	struct pass pass = { state, take, context };
	int r = run_pass(census, &pass);
	if (!pass.wanted)
		return r;

	state->describing = true;
	r = r < 0 ? r : run_pass(census, &pass);
	state->describing = false;
	memset(state->wanted, 0, sizeof(state->wanted));
	return r;
}
