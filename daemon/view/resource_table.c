#include "view/resource_table.h"

#include "base/pool.h"
#include "base/text.h"

/* The start or the end of a reading of a level. */
struct edge {
	int64_t time_ns;
	double value, peak; /* negative at its end */
	int readings;
};

/* A row while its readings come in. */
struct sum {
	struct resource_row row;
	/* A driver may report only each process's part of a device. Then those add up to it. */
	struct resource_use parts_busy;
	VECTOR(struct edge) parts_memory;
};

struct builder {
	const struct profile *profile;
	VECTOR(struct sum) sums;
	struct pool keys;
	struct buffer key;
};

static void builder_release(struct builder *builder)
{
	vector_for_each (sum, &builder->sums)
		free(sum->parts_memory.items);
	free(builder->sums.items);
	pool_release(&builder->keys);
	buffer_release(&builder->key);
}

void resource_table_release(struct resource_table *table)
{
	resource_rows_release(&table->processes);
	resource_rows_release(&table->cpus);
	resource_rows_release(&table->devices);
	resource_rows_release(&table->device_processes);
}

static struct sum *sum_for(struct builder *builder, const struct resource_row *row)
{
	builder->key.count = 0;
	buffer_printf(&builder->key, "%s\n%s\n%s\n%s\n%s\n%s", row->host, row->pid, row->comm,
		      row->cpu, row->device, row->engine);
	uint32_t place = pool_intern(&builder->keys, builder->key.items, builder->key.count);
	if (place == builder->sums.count)
		vector_push(&builder->sums, { *row });
	return &builder->sums.items[place];
}

static bool is_of_process(const struct resource_row *row)
{
	return *row->pid || *row->comm || (!*row->cpu && !*row->device);
}

static void add_use(struct resource_use *usage, const struct profile_reading *reading,
		    bool is_level)
{
	double duration_ns = (double)reading->duration_ns;
	uint64_t highest = reading->peak > reading->value ? reading->peak : reading->value;
	/* A level that was read at one moment still has a mean. */
	usage->duration_ns += duration_ns ?: 1;
	usage->amount += (double)reading->value * (is_level ? duration_ns ?: 1 : 1);
	if (is_level && highest > usage->peak)
		usage->peak = highest;
}

static void add_part(struct sum *device, const struct profile_reading *reading, bool is_level)
{
	if (!is_level) {
		add_use(&device->parts_busy, reading, false);
		return;
	}
	double value = (double)reading->value;
	double peak = reading->peak > reading->value ? (double)reading->peak : value;
	vector_push(&device->parts_memory, { reading->start_ns, value, peak, 1 });
	vector_push(&device->parts_memory,
		    { time_after(reading->start_ns, reading->duration_ns), -value, -peak, -1 });
}

static void add_reading(struct builder *builder, const struct profile_reading *reading)
{
	const struct profile *profile = builder->profile;
	const char *metric = profile_string(profile, reading->metric);
	bool is_level =
		text_equal(metric, METRIC_PROCESS_RSS) || text_equal(metric, METRIC_DEVICE_MEMORY);
	if (!is_level && !text_equal(metric, METRIC_PROCESS_CPU) &&
	    !text_equal(metric, METRIC_CPU_BUSY) && !text_equal(metric, METRIC_DEVICE_BUSY))
		return;

	struct resource_row row = {
		.host = profile_label(profile, reading->labels, LABEL_HOST),
		.pid = profile_label(profile, reading->labels, LABEL_PID),
		.comm = profile_label(profile, reading->labels, LABEL_COMM),
		.cpu = profile_label(profile, reading->labels, LABEL_CPU),
		.device = profile_label(profile, reading->labels, LABEL_DEVICE),
		.device_name = profile_label(profile, reading->labels, LABEL_DEVICE_NAME),
		.engine = profile_label(profile, reading->labels, LABEL_ENGINE),
	};
	struct resource_row *known = &sum_for(builder, &row)->row;
	add_use(is_level ? &known->memory : &known->busy, reading, is_level);
	if (*row.device && is_of_process(&row)) {
		row.pid = row.comm = "";
		add_part(sum_for(builder, &row), reading, is_level);
	}
}

static int earlier_first(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->readings, b->readings);
}

static struct resource_use add_up_levels(struct sum *device)
{
	struct resource_use usage = {};
	struct edge level = {};
	vector_sort(&device->parts_memory, earlier_first);
	vector_for_each (edge, &device->parts_memory) {
		if (level.readings > 0 && edge->time_ns > level.time_ns) {
			double length_ns = (double)(edge->time_ns - level.time_ns);
			usage.amount += level.value * length_ns;
			usage.duration_ns += length_ns;
			if (level.peak > (double)usage.peak && level.peak < 0x1p64)
				usage.peak = (uint64_t)level.peak;
		}
		level = (struct edge){ edge->time_ns, level.value + edge->value,
				       level.peak + edge->peak, level.readings + edge->readings };
	}
	return usage;
}

static void stand_in_for_device(struct sum *device, const struct profile *profile)
{
	if (device->row.busy.duration_ns == 0 && device->parts_busy.duration_ns > 0) {
		device->row.busy = device->parts_busy;
		if (profile->covered_ns)
			device->row.busy.duration_ns = (double)profile->covered_ns;
	}
	if (device->row.memory.duration_ns == 0)
		device->row.memory = add_up_levels(device);
}

static int by_owner(const void *left, const void *right)
{
	const struct resource_row *a = left, *b = right;
	int order = strcmp(a->host, b->host) ?: strcmp(a->device, b->device);
	return order ?: strverscmp(a->cpu, b->cpu) ?: strverscmp(a->pid, b->pid) ?: strcmp(a->comm, b->comm);
}

static int busiest_first(const void *left, const void *right)
{
	const struct resource_row *a = left, *b = right;
	return COMPARE(b->busy.amount, a->busy.amount) ?: COMPARE(b->memory.peak, a->memory.peak) ?: by_owner(a, b);
}

/* Leaves one row for all engines: the busiest, with the memory. */
static void join_engines(struct resource_rows *rows)
{
	vector_sort(rows, by_owner);
	size_t count = 0;
	vector_for_each (row, rows) {
		struct resource_row *last = count ? &rows->items[count - 1] : NULL;
		if (!last || by_owner(last, row)) {
			rows->items[count++] = *row;
			continue;
		}
		if (row->memory.duration_ns > 0)
			last->memory = row->memory;
		if (last->busy.duration_ns == 0 || row->busy.amount > last->busy.amount) {
			last->busy = row->busy;
			last->engine = row->engine;
		}
	}
	rows->count = count;
	vector_sort(rows, busiest_first);
}

void resource_table_build(struct resource_table *table, const struct profile *profile)
{
	*table =
		(struct resource_table){ .unmetered = profile_counted(profile, COUNTER_UNMETERED) };
	AUTO(builder) builder = { profile };
	vector_for_each (reading, &profile->readings)
		add_reading(&builder, reading);

	vector_for_each (sum, &builder.sums) {
		const struct resource_row *row = &sum->row;
		table->several_hosts |= !text_equal(row->host, builder.sums.items[0].row.host);
		struct resource_rows *rows = *row->device ? &table->devices : &table->cpus;
		if (is_of_process(row))
			rows = *row->device ? &table->device_processes : &table->processes;
		else
			stand_in_for_device(sum, profile);
		vector_push(rows, *row);
	}
	vector_sort(&table->processes, busiest_first);
	vector_sort(&table->cpus, by_owner);
	join_engines(&table->devices);
	join_engines(&table->device_processes);
}
