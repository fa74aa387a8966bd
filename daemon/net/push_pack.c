#include "net/push_pack.h"

#include <math.h>
#include <systemd/sd-id128.h>

#include "base/clock.h"
#include "base/id_map.h"
#include "net/push_thin.h"
#include "profile/import.h"

/* About what either protocol spends on each of these, besides their strings. */
enum { PROFILE_BYTES = 170, ROW_BYTES = 11, LOCATION_BYTES = 16, FUNCTION_BYTES = 12 };
enum { BINARY_BYTES = 24, STRING_BYTES = 2, LABEL_BYTES = 8 };

/* Rows of one series that make one profile. */
struct part {
	size_t first, count;
	unsigned number; /* within its series */
};
DEFINE_VECTOR(parts, struct part);

struct packer {
	struct profile *profile;
	const struct push_settings *settings;
	double chance;
	struct series_set set;
	struct series_rows thinned;
	const struct series_rows *rows; /* the set's, or the thinned ones */
	struct parts parts;

	/* Estimates are cheap enough to search with. Encoding shows what to multiply them by. */
	double budget_factor, part_factor;
	bool encoded_before; /* from then on they only rise, so that the search ends */
	/* By id: the last part that has paid for the entry. */
	struct id_vector frames, functions, binaries, strings;
	uint32_t stamp;
};

static void packer_release(struct packer *packer)
{
	series_set_release(&packer->set);
	series_rows_release(&packer->thinned);
	parts_release(&packer->parts);
	id_vector_release(&packer->frames);
	id_vector_release(&packer->functions);
	id_vector_release(&packer->binaries);
	id_vector_release(&packer->strings);
}

static bool is_new(const struct packer *packer, struct id_vector *paid, uint32_t id)
{
	return TAKE_LEAVING(*id_map_slot(paid, id), packer->stamp) != packer->stamp;
}

static size_t string_bytes(struct packer *packer, uint32_t string)
{
	return string && is_new(packer, &packer->strings, string)
		       ? STRING_BYTES + strlen(profile_string(packer->profile, string))
		       : 0;
}

static size_t frame_bytes(struct packer *packer, uint32_t frame)
{
	const struct profile *profile = packer->profile;
	if (!is_new(packer, &packer->frames, frame))
		return 0;
	uint32_t id = profile->frames.items[frame].function;
	if (!is_new(packer, &packer->functions, id))
		return LOCATION_BYTES;
	const struct profile_function *function = &profile->functions.items[id];
	size_t bytes = LOCATION_BYTES + FUNCTION_BYTES + string_bytes(packer, function->name) +
		       string_bytes(packer, function->file);
	if (!function->binary || !is_new(packer, &packer->binaries, function->binary))
		return bytes;
	const struct profile_binary *binary = &profile->binaries.items[function->binary];
	return bytes + BINARY_BYTES + string_bytes(packer, binary->path) +
	       string_bytes(packer, binary->build_id);
}

static size_t row_bytes(struct packer *packer, const struct series_row *row)
{
	size_t depth;
	const uint32_t *frames = profile_stack(packer->profile, row->stack, &depth);
	size_t bytes = ROW_BYTES + depth * 3 / 2 + frame_bytes(packer, row->comm);
	for (size_t i = 0; i < depth; i++)
		bytes += frame_bytes(packer, frames[i]);
	return bytes;
}

/* Opens a part with this row, and gives its bytes so far. */
static size_t open_part(struct packer *packer, const struct series_row *row)
{
	struct part part = { .first = row - packer->rows->items, .count = 1 };
	if (part.first && row[-1].series == row->series)
		part.number = packer->parts.items[packer->parts.count - 1].number + 1;
	vector_push(&packer->parts, part);
	packer->stamp++;

	size_t bytes = PROFILE_BYTES + strlen(pool_text(&packer->set.keys, row->series));
	vector_for_each (label, &packer->settings->labels)
		bytes += LABEL_BYTES + strlen(label->key) + strlen(label->value);
	return bytes + row_bytes(packer, row);
}

/* Thins by `step` and splits into parts. Returns their estimated bytes over the budget. */
static double plan(struct packer *packer, double step)
{
	const struct push_limits *limits = &packer->settings->limits;
	packer->rows = step > 1 ? &packer->thinned : &packer->set.rows;
	if (step > 1)
		thin_rows(packer->profile, &packer->set.rows, step, packer->chance,
			  &packer->thinned);

	size_t largest = (size_t)((double)limits->profile_bytes / packer->part_factor);
	size_t total = 0;
	size_t in_part = 0;
	packer->parts.count = 0;
	vector_for_each (row, packer->rows) {
		bool continues = packer->parts.count && row[-1].series == row->series;
		struct part *part =
			continues ? &packer->parts.items[packer->parts.count - 1] : NULL;
		size_t bytes = continues ? row_bytes(packer, row) : 0;
		if (continues && in_part + bytes <= largest &&
		    part->count < limits->profile_stacks) {
			part->count++;
			in_part += bytes;
		} else {
			in_part = bytes = open_part(packer, row);
		}
		total += bytes;
	}
	return (double)total * packer->budget_factor / (double)limits->budget_bytes;
}

/* Plans with about the smallest step that fits, and gives it. At `coarsest`, only totals remain. */
static double plan_to_budget(struct packer *packer, double coarsest)
{
	double excess = plan(packer, 1);
	if (excess <= 1)
		return 1;
	double over = 1;
	double fits = fmin(excess * 2, coarsest);
	while (fits < coarsest && plan(packer, fits) > 1) {
		over = fits;
		fits = fmin(fits * 4, coarsest);
	}
	while (fits > over * 1.05) {
		double middle = sqrt(over * fits);
		*(plan(packer, middle) > 1 ? &over : &fits) = middle;
	}
	plan(packer, fits);
	return fits;
}

static struct profile *profile_of_part(const struct packer *packer, const struct part *part)
{
	const struct profile *whole = packer->profile;
	struct profile *profile = profile_new_cpu(whole->period_ns);
	/* Pyroscope can take two profiles with the same labels and time for one. */
	profile->start_ns = whole->start_ns + part->number * NS_PER_MS;
	profile->end_ns = whole->end_ns > profile->start_ns ? whole->end_ns : profile->start_ns;
	profile->covered_ns = whole->covered_ns;

	AUTO(importer) importer = { .into = profile, .from = whole };
	AUTO(id_vector) stack = {};
	for (size_t i = part->first; i < part->first + part->count; i++) {
		const struct series_row *row = &packer->rows->items[i];
		size_t depth;
		const uint32_t *frames = profile_stack(whole, row->stack, &depth);
		stack.count = 0;
		vector_push(&stack, import_frame(&importer, row->comm));
		for (size_t j = 0; j < depth; j++)
			vector_push(&stack, import_frame(&importer, frames[j]));
		struct profile_row added = { .stack = profile_intern_stack(profile, stack.items,
									   stack.count) };
		profile_add(profile, &added,
			    (int64_t[]){ (int64_t)row->samples, (int64_t)row->cpu_ns });
	}
	return profile;
}

static struct outgoing encode_part(const struct packer *packer, const struct part *part)
{
	AUTO_PTR(profile) profile = profile_of_part(packer, part);
	AUTO_FREE char *key =
		xstrdup(pool_text(&packer->set.keys, packer->rows->items[part->first].series));
	struct envelope envelope = { .labels = &packer->settings->labels };
	series_key_split(key, envelope.series);
	sd_id128_t id = {};
	sd_id128_randomize(&id);
	memcpy(envelope.id, id.bytes, sizeof(envelope.id));

	struct outgoing request = { .stage = STAGE_WAITING,
				    .samples = profile_total(profile, VALUE_SAMPLES) };
	request.raw_bytes =
		packer->settings->destination.protocol->encode(profile, &envelope, &request.body);
	return request;
}

/* Encodes the plan. If that shows the estimates to be off, corrects them and returns false. */
static bool encode_plan(struct packer *packer, double step, bool can_thin, struct outbox *outbox)
{
	const struct push_limits *limits = &packer->settings->limits;
	double largest = 0;
	double total = 0;
	outbox_drop_requests(outbox);
	vector_for_each (part, &packer->parts) {
		struct outgoing request = encode_part(packer, part);
		vector_push(&outbox->requests, request);
		total += (double)request.raw_bytes;
		if (part->count > 1)
			largest = fmax(largest, (double)request.raw_bytes);
	}

	double over_budget = total / (double)limits->budget_bytes;
	double over_part = largest / (double)limits->profile_bytes;
	outbox->over_budget = over_budget > 1;
	bool wasteful = !packer->encoded_before && step > 1 && over_budget < 0.9;
	packer->encoded_before = true;
	if (outbox->over_budget || wasteful)
		packer->budget_factor *= over_budget * 1.03;
	if (over_part > 1)
		packer->part_factor *= over_part * 1.03;
	return over_part <= 1 && !wasteful && !(outbox->over_budget && can_thin);
}

static int lighter_first(const void *a, const void *b)
{
	const struct outgoing *left = a;
	const struct outgoing *right = b;
	return (left->samples > right->samples) - (left->samples < right->samples);
}

void push_pack(struct profile *profile, const struct push_settings *settings, struct roster *roster,
	       double chance, struct outbox *outbox)
{
	AUTO(packer) packer = { profile, settings, chance, .budget_factor = 1, .part_factor = 1 };
	series_sort_out(profile, settings, roster, &packer.set);
	double coarsest = 512 * ((double)profile_total(profile, VALUE_SAMPLES) + 1);
	double step;
	do
		step = plan_to_budget(&packer, coarsest);
	while (!encode_plan(&packer, step, step < coarsest, outbox));

	log_debug("%zu stacks, of which %zu in %zu profiles, at a step of %.2f",
		  packer.set.rows.count, packer.rows->count, packer.parts.count, step);
	outbox->thinned = step > 1;
	outbox->other_samples = packer.set.other_samples;
	if (outbox->requests.count)
		qsort(outbox->requests.items, outbox->requests.count, sizeof(struct outgoing),
		      lighter_first);
}
