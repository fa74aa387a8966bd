#include "simulated_host.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/clock.h"

/*
 * A stack is a walk down a program's call graph. At each level the walk takes the usual callee, or
 * now and then one of a few others, the more often the deeper it is. So stacks have a hot core and
 * a tail without end. The compiler is set to match gcc -O2, as measured with the daemon.
 */
struct program {
	const char *name;
	unsigned percent; /* of the host's samples */
	unsigned functions, depth, stray_percent, kernel_percent;
	unsigned processes, threads, lifetime_ms;
	enum frame_kind kind;
};

static const struct program programs[] = {
	{ "api", 40, 12000, 36, 15, 25, 2, 8, 6 * 3600000, FRAME_NATIVE },
	{ "worker", 20, 4000, 28, 20, 10, 4, 1, 600000, FRAME_PYTHON },
	{ "database", 15, 6000, 24, 20, 40, 16, 1, 300000, FRAME_NATIVE },
	{ "compiler", 15, 11000, 24, 38, 10, 1, 1, 2000, FRAME_NATIVE },
	{ "script", 5, 1500, 10, 40, 70, 1, 1, 10, FRAME_NATIVE },
	{ "kworker", 5, 0, 0, 0, 100, 4, 1, 3600000, FRAME_KERNEL },
};
static const struct program kernel = { "kernel", 0, 5000, 12, 20, .kind = FRAME_KERNEL };
/* They have readings, but no samples. */
static const struct program sleepers = { "sleeper", .processes = 200, .lifetime_ms = 1 };

#define LINES 4 /* on which a Python function is seen */
#define MOST_FRAMES (12000 * LINES)

struct simulation {
	struct profile *profile;
	uint64_t seed;
	struct id_vector stack;
	uint32_t *frames; /* ids plus one, by program */
	size_t programs;
};

static uint64_t mix(uint64_t a, uint64_t b)
{
	uint64_t z = a * 0x9e3779b97f4a7c15 + b + 1;
	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

static unsigned below(struct simulation *simulation, unsigned limit)
{
	return (mix(simulation->seed++, 0) >> 32) * limit >> 32;
}

/* About 35 letters from a vocabulary of 2,000 made-up words. */
static uint32_t intern_name(struct profile *profile, uint64_t key, char separator)
{
	char name[80];
	size_t length = 0;
	for (unsigned word = 0; word < 3 + key % 4; word++) {
		uint64_t letters = mix(mix(key, word) % 2000, 1);
		for (unsigned i = 0, count = 4 + letters % 6; i < count; i++)
			name[length++] = (char)('a' + (letters >> (5 * i + 8)) % 26);
		name[length++] = separator;
	}
	return profile_intern_bytes(profile, name, length - 1);
}

static uint32_t intern_frame(struct profile *profile, const struct program *program,
			     size_t instance, unsigned function, unsigned line)
{
	bool python = program->kind == FRAME_PYTHON;
	struct profile_binary binary = { intern_name(profile, mix(instance, function % 6), '/'),
					 intern_name(profile, mix(instance, 6 + function % 6),
						     '0') };
	struct profile_function entry = {
		.name = intern_name(profile, mix(instance + 1000, function), '_'),
		.file = python ? intern_name(profile, mix(instance + 2000, function / 12), '/') : 0,
		.start_line = python ? function % 12 * 30 + 1 : 0,
		.binary = python ? 0 : profile_intern_binary(profile, &binary),
		.kind = program->kind,
	};
	struct profile_frame frame = { .function = profile_intern_function(profile, &entry),
				       .line = python ? entry.start_line + 1 + 5 * line : 0 };
	return profile_intern_frame(profile, &frame);
}

static unsigned cube(unsigned number)
{
	return number * number * number;
}

static void walk(struct simulation *simulation, const struct program *program, size_t instance,
		 unsigned function)
{
	bool strayed = false;
	for (unsigned level = 0; level < 2 * program->depth; level++) {
		unsigned callee = 0;
		if (below(simulation, 100 * cube(program->depth)) <
		    program->stray_percent * cube(level < program->depth ? level : program->depth))
			for (callee = 1; below(simulation, 2);)
				callee++;
		unsigned line = program->kind == FRAME_PYTHON ? callee % LINES : 0;
		uint32_t *frame =
			&simulation
				 ->frames[instance * MOST_FRAMES + (size_t)function * LINES + line];
		if (!*frame)
			*frame = intern_frame(simulation->profile, program, instance, function,
					      line) +
				 1;
		vector_push(&simulation->stack, *frame - 1);

		/* Some functions have far more callers than others. */
		uint64_t choice = mix(function + instance * MOST_FRAMES,
				      callee + 64 * (level < program->depth / 2 ? level : 0)) %
				  program->functions;
		function = choice * choice / program->functions;
		/* Calls off the usual path are mostly short. */
		strayed |= callee;
		if ((strayed || level >= program->depth) && below(simulation, 5) == 0)
			return;
	}
}

/* A process's readings have no thread, and the daemon sums brief ones without their pids. */
#define NO_THREAD UINT32_MAX
#define NO_PROCESS UINT32_MAX

static uint32_t intern_labels(struct simulation *simulation, const struct program *program,
			      size_t instance, int64_t time_ns, unsigned process, unsigned thread)
{
	static const char *const fixed[] = { LABEL_COMM,      LABEL_EXE,       LABEL_CGROUP,
					     LABEL_UNIT,      LABEL_CONTAINER, LABEL_POD,
					     LABEL_NAMESPACE, LABEL_ANCESTORS };
	struct profile *profile = simulation->profile;
	struct profile_label labels[ARRAY_SIZE(fixed) + 3];
	char text[64];
	size_t count = 0;
	snprintf(text, sizeof(text), "%s%zu", program->name, (instance - 1) / ARRAY_SIZE(programs));
	for (uint32_t name = profile_intern_string(profile, text); count < ARRAY_SIZE(fixed);
	     count++)
		labels[count] =
			(struct profile_label){ profile_intern_string(profile, fixed[count]),
						name };

	uint64_t born = time_ns / NS_PER_MS / program->lifetime_ms;
	snprintf(text, sizeof(text), "%u",
		 (unsigned)(mix(born * 1000 + instance, process) % 4194304));
	if (process != NO_PROCESS)
		labels[count++] = (struct profile_label){ profile_intern_string(profile, LABEL_PID),
							  profile_intern_string(profile, text) };
	snprintf(text, sizeof(text), "%s-%u", program->name, thread);
	if (thread != NO_THREAD)
		labels[count++] =
			(struct profile_label){ profile_intern_string(profile, LABEL_THREAD),
						profile_intern_string(profile, text) };
	labels[count++] = (struct profile_label){ profile_intern_string(profile, LABEL_HOST),
						  profile_intern_string(profile, "simulated") };
	return profile_intern_labels(profile, labels, count);
}

static void add_sample(struct simulation *simulation, int64_t time_ns)
{
	const struct program *program = programs;
	for (unsigned share = below(simulation, 100); share >= program->percent; program++)
		share -= program->percent;
	size_t instance = 1 + (program - programs) +
			  ARRAY_SIZE(programs) *
				  below(simulation, simulation->programs / ARRAY_SIZE(programs));

	simulation->stack.count = 0;
	walk(simulation, program, instance, 0);
	if (below(simulation, 100) < program->kernel_percent) {
		/* A function makes one of twenty system calls, or now and then faults. */
		size_t caller = simulation->stack.count
					? simulation->stack.items[simulation->stack.count - 1]
					: 0;
		uint32_t name =
			simulation->stack.count
				? simulation->profile->functions
					  .items[simulation->profile->frames.items[caller].function]
					  .name
				: 0;
		walk(simulation, &kernel, 0,
		     below(simulation, 4)
			     ? (unsigned char)*profile_string(simulation->profile, name) % 20
			     : 20);
	}

	struct profile *profile = simulation->profile;
	struct profile_row row = { .stack = profile_intern_stack(profile, simulation->stack.items,
								 simulation->stack.count) };
	unsigned process = below(simulation, program->processes);
	row.labels = intern_labels(simulation, program, instance, time_ns, process,
				   below(simulation, program->threads));
	profile_add(profile, &row, (int64_t[]){ 1, (int64_t)profile->period_ns });
}

static void add_reading(struct simulation *simulation, const char *metric,
			struct profile_reading reading)
{
	reading.metric = profile_intern_string(simulation->profile, metric);
	vector_push(&simulation->profile->readings, reading);
}

/* The size of one that runs wanders by a few MiB. */
static void add_process(struct simulation *simulation, struct profile_reading reading, bool runs)
{
	reading.value = runs ? below(simulation, reading.duration_ns / 100) * 25ULL : 0;
	add_reading(simulation, METRIC_PROCESS_CPU, reading);
	reading.value = (2000 + mix(reading.labels, 3) % 60000 * runs) << 12;
	reading.value += runs ? (uint64_t)below(simulation, 1000) << 12 : 0;
	reading.peak = reading.value + (runs ? (uint64_t)below(simulation, 200) << 12 : 0);
	add_reading(simulation, METRIC_PROCESS_RSS, reading);
}

static void add_program(struct simulation *simulation, const struct program *program,
			size_t instance, struct profile_reading minute)
{
	int64_t life_ns = program->lifetime_ms * NS_PER_MS;
	bool brief = program->lifetime_ms <= 10;
	int64_t end_ns = minute.start_ns + (int64_t)minute.duration_ns;
	for (int64_t at_ns = minute.start_ns; at_ns < end_ns;
	     at_ns = brief ? end_ns : at_ns + life_ns) {
		for (unsigned process = 0; process < program->processes; process++) {
			struct profile_reading reading = minute;
			reading.labels = intern_labels(simulation, program, instance, at_ns,
						       brief ? NO_PROCESS : process, NO_THREAD);
			if (!brief && life_ns < (int64_t)minute.duration_ns) {
				reading.start_ns = at_ns + below(simulation, life_ns / 10);
				reading.duration_ns = life_ns - below(simulation, life_ns / 10);
			}
			add_process(simulation, reading, true);
		}
	}
}

static void add_processes(struct simulation *simulation, struct profile_reading minute)
{
	for (size_t instance = 1; instance <= simulation->programs; instance++)
		add_program(simulation, &programs[(instance - 1) % ARRAY_SIZE(programs)], instance,
			    minute);
	for (unsigned process = 0; process < sleepers.processes; process++) {
		minute.labels = intern_labels(simulation, &sleepers, 1, 0, process, NO_THREAD);
		add_process(simulation, minute, below(simulation, 4) == 0);
	}
}

static void add_readings(struct simulation *simulation, unsigned cpus)
{
	const int64_t minute_ns = 60 * NS_PER_SECOND;
	struct profile *profile = simulation->profile;
	struct profile_reading slot = { profile->start_ns, profile->covered_ns };
	if (profile->end_ns % minute_ns < (int64_t)profile->covered_ns)
		add_processes(simulation,
			      (struct profile_reading){ profile->end_ns - minute_ns, minute_ns });
	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		AUTO_FREE char *number = xasprintf("%u", cpu);
		struct profile_label label = { profile_intern_string(profile, LABEL_CPU),
					       profile_intern_string(profile, number) };
		slot.labels = profile_intern_labels(profile, &label, 1);
		slot.value = slot.duration_ns - below(simulation, slot.duration_ns / 20);
		add_reading(simulation, METRIC_CPU_BUSY, slot);
	}
}

struct profile *simulate_window(unsigned cpus, int64_t start_ns, int64_t end_ns)
{
	/* Each eight CPUs run a set of programs of their own. */
	struct simulation simulation = { .profile = profile_new_cpu(NS_PER_SECOND / SIMULATED_HZ),
					 .seed = mix(start_ns, cpus),
					 .programs = ARRAY_SIZE(programs) * ((cpus + 7) / 8) };
	simulation.frames = xcalloc((simulation.programs + 1) * MOST_FRAMES, sizeof(uint32_t));
	struct profile *profile = simulation.profile;
	profile->start_ns = start_ns;
	profile->end_ns = end_ns;
	profile->covered_ns = end_ns - start_ns;

	int64_t samples = (end_ns - start_ns) / NS_PER_SECOND * SIMULATED_HZ * cpus;
	for (int64_t i = 0; i < samples; i++)
		add_sample(&simulation, start_ns + (end_ns - start_ns) / samples * i);
	add_readings(&simulation, cpus);
	profile_count(profile, COUNTER_FINISHED_IN_KERNEL,
		      samples - below(&simulation, samples / 10));
	profile_count(profile, COUNTER_SKIPPED, below(&simulation, 20));
	free(simulation.frames);
	id_vector_release(&simulation.stack);
	return profile;
}
