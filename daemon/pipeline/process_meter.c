#include "pipeline/process_meter.h"

#include <sys/param.h>

#include "base/text.h"

/* Then it has gone, and so has every record of its exit. */
#define UNSEEN_CENSUSES 2

/* What a process has done since its last reading. */
struct stretch {
	uint64_t start_ns, end_ns;
	uint64_t cpu_ns, peak_bytes;
	double byte_ns, lived_ns;
	bool active; /* it ran, or its size changed */
};

/* Of one process, or of all the brief ones with one comm and cgroup. */
struct account {
	uint64_t identity;
	uint64_t process_key;
	struct process *process; /* held */
	uint64_t cpu_ns, rss_bytes, peak_bytes; /* as last reported */
	struct stretch stretch;
	unsigned unseen;
	bool wanted, exited, freed;
};

struct unlabelled_reading {
	struct window *window;
	struct process *process; /* held */
	struct stretch stretch;
};

static struct process *hold(struct process *process)
{
	process->waiting_samples++;
	return process;
}

static void let_go(struct process *process)
{
	if (process)
		process->waiting_samples--;
}

void process_meter_release(struct process_meter *meter)
{
	vector_for_each (account, &meter->accounts)
		let_go(((struct account *)*account)->process);
	vector_for_each (reading, &meter->unlabelled)
		let_go(reading->process);
	keyed_table_release(&meter->accounts);
	free(meter->unlabelled.items);
}

static bool label(const struct process_meter *meter, struct process *process, struct window *window,
		  uint32_t *labels)
{
	return processes_label(meter->processes, process, "", NULL, window->profile, window->serial,
			       labels);
}

static void add_readings(const struct process_meter *meter, struct window *window,
			 struct process *process, const struct stretch *stretch)
{
	struct profile_reading reading = { .value = stretch->cpu_ns };
	if (!label(meter, process, window, &reading.labels))
		return;
	window_add_reading(window, METRIC_PROCESS_CPU, stretch->start_ns, stretch->end_ns, reading);
	if (!stretch->peak_bytes)
		return;
	reading.peak = stretch->peak_bytes;
	reading.value = stretch->lived_ns ? (uint64_t)(stretch->byte_ns / stretch->lived_ns + 0.5)
					  : reading.peak;
	window_add_reading(window, METRIC_PROCESS_RSS, stretch->start_ns, stretch->end_ns, reading);
}

static void end_stretch(struct process_meter *meter, struct account *account)
{
	struct stretch stretch = account->stretch;
	account->stretch = (struct stretch){ stretch.end_ns, stretch.end_ns };
	if (!meter->window || !account->wanted || (!stretch.cpu_ns && !stretch.peak_bytes))
		return;
	if (process_is_labelled(account->process)) {
		add_readings(meter, meter->window, account->process, &stretch);
		return;
	}
	meter->window->waiting_samples++;
	vector_push(&meter->unlabelled, { meter->window, hold(account->process), stretch });
}

void process_meter_label(struct process_meter *meter, bool now)
{
	size_t kept = 0;
	vector_for_each (reading, &meter->unlabelled) {
		if (!now && !process_is_labelled(reading->process)) {
			meter->unlabelled.items[kept++] = *reading;
			continue;
		}
		add_readings(meter, reading->window, reading->process, &reading->stretch);
		reading->window->waiting_samples--;
		let_go(reading->process);
	}
	meter->unlabelled.count = kept;
}

/* NULL if there are too many. */
static struct account *open_account(struct process_meter *meter, uint64_t identity)
{
	if (meter->accounts.count < PROCESS_METER_MAX)
		return keyed_add(&meter->accounts, identity, sizeof(struct account));
	meter->unmetered++;
	return NULL;
}

/* One that is older than the censuses that missed it starts from where it stands. */
static struct account *open_for_process(struct process_meter *meter,
					const struct usage_record *usage, uint64_t now_ns)
{
	struct account *account = open_account(meter, usage->identity);
	if (!account)
		return NULL;
	uint64_t start_ns = usage->start_ns < now_ns ? usage->start_ns : now_ns;
	if (!meter->census_ns || usage->start_ns < meter->previous_census_ns) {
		start_ns = now_ns;
		account->cpu_ns = usage->cpu_ns;
		account->peak_bytes = usage->peak_bytes;
	}
	start_ns = MAX(start_ns, meter->census_ns);
	account->stretch = (struct stretch){ start_ns, start_ns };
	account->rss_bytes = usage->rss_bytes ?: usage->peak_bytes;
	return account;
}

/* What it did since the last look goes to the name that it has now. */
static void set_process(struct process_meter *meter, struct account *account, uint64_t key,
			struct process *process)
{
	if (account->process && !account->stretch.active)
		end_stretch(meter, account);
	let_go(account->process);
	account->process = hold(process);
	account->process_key = key;
	account->wanted = processes_admit(meter->processes, process);
}

static void add_cpu(struct account *account, uint64_t cpu_ns)
{
	if (cpu_ns <= account->cpu_ns)
		return;
	account->stretch.cpu_ns += cpu_ns - account->cpu_ns;
	account->stretch.active = true;
	account->cpu_ns = cpu_ns;
}

/* The kernel's peak is of a whole life, so it belongs to this stretch only if it has just risen. */
static void add_peak(struct account *account, uint64_t peak_bytes)
{
	if (peak_bytes > account->peak_bytes)
		account->stretch.peak_bytes = account->peak_bytes = peak_bytes;
}

static void advance(struct process_meter *meter, struct account *account,
		    const struct usage_record *usage, uint64_t now_ns)
{
	struct stretch *stretch = &account->stretch;
	account->unseen = 0;
	if (!account->exited) {
		uint64_t rss_bytes = usage->rss_bytes ?: account->rss_bytes;
		bool active = usage->cpu_ns > account->cpu_ns || rss_bytes != account->rss_bytes;
		if (active && !stretch->active)
			end_stretch(meter, account);
		stretch->active |= active;

		double passed_ns = (double)(MAX(now_ns, stretch->end_ns) - stretch->end_ns);
		stretch->end_ns = MAX(now_ns, stretch->end_ns);
		stretch->lived_ns += passed_ns;
		stretch->byte_ns += passed_ns * (double)(account->rss_bytes + rss_bytes) / 2;
		stretch->peak_bytes = MAX(stretch->peak_bytes, MAX(account->rss_bytes, rss_bytes));
		account->rss_bytes = rss_bytes;
		account->exited = usage->moment != USAGE_ALIVE;
	}
	add_cpu(account, usage->cpu_ns);
	add_peak(account, usage->peak_bytes);
}

static struct process *process_of(const struct process_meter *meter,
				  const struct usage_record *usage)
{
	return processes_get(meter->processes, usage->process_key, usage->pid, usage->comm,
			     usage->header.time_ns);
}

static void take_brief(struct process_meter *meter, const struct usage_record *usage)
{
	struct account *group = keyed_find(&meter->accounts, usage->process_key);
	if (!group) {
		group = open_account(meter, usage->process_key);
		if (!group)
			return;
		group->exited = true;
		set_process(meter, group, usage->process_key, process_of(meter, usage));
	}
	double lived_ns = (double)(usage->header.time_ns - usage->start_ns);
	struct stretch *stretch = &group->stretch;
	group->unseen = 0;
	stretch->active = true;
	stretch->cpu_ns += usage->cpu_ns;
	stretch->lived_ns += lived_ns;
	stretch->byte_ns += lived_ns * (double)(usage->rss_bytes ?: usage->peak_bytes);
	stretch->peak_bytes = MAX(stretch->peak_bytes, usage->peak_bytes);
}

static void take_exit(struct process_meter *meter, const struct usage_record *usage)
{
	struct account *account = keyed_find(&meter->accounts, usage->identity);
	if (!account && !usage->pid) {
		take_brief(meter, usage);
		return;
	}
	if (!account && !(account = open_for_process(meter, usage, usage->header.time_ns)))
		return;

	/* An exit may come too late to tell the executable, so only a new name counts. */
	if (!account->process || !text_equal(account->process->comm, usage->comm))
		set_process(meter, account, usage->process_key, process_of(meter, usage));
	advance(meter, account, usage, usage->header.time_ns);
	meter->exits++;
}

static void take_freed(struct process_meter *meter, const struct usage_record *usage)
{
	struct account *account = keyed_find(&meter->accounts, usage->identity);
	if (account) {
		add_cpu(account, usage->cpu_ns);
		account->freed = true;
		return;
	}
	struct account *group = keyed_find(&meter->accounts, usage->process_key);
	if (group && usage->cpu_ns > usage->cpu_at_exit_ns)
		add_cpu(group, group->cpu_ns + usage->cpu_ns - usage->cpu_at_exit_ns);
}

void process_meter_take(struct process_meter *meter, const struct usage_record *usage)
{
	if (usage->header.time_ns < meter->previous_census_ns)
		return;
	if (usage->moment == USAGE_FREED)
		take_freed(meter, usage);
	else
		take_exit(meter, usage);
}

/* NULL if the census must describe it. */
static struct process *find_process(const struct process_meter *meter,
				    const struct usage_record *usage,
				    struct process_record *description)
{
	struct process *process = keyed_find(&meter->processes->table, usage->process_key);
	if (process && process->exe)
		return process;
	if (!description)
		return NULL;
	/* Seen from outside, its arguments may be missing. Its samples must not inherit that. */
	description->process_key = hash_pair(usage->process_key, 0);
	processes_announce(meter->processes, description, usage->description_size);
	return keyed_find(&meter->processes->table, description->process_key);
}

struct look {
	struct process_meter *meter;
	uint64_t now_ns;
};

static bool take_living(const struct usage_record *usage, struct process_record *description,
			void *context)
{
	const struct look *look = context;
	struct process_meter *meter = look->meter;
	struct account *account = keyed_find(&meter->accounts, usage->identity);
	/* A zombie's account is opened by the record of its exit, if at all. */
	if (!account && usage->moment != USAGE_ALIVE)
		return true;

	if (!account || (account->process_key != usage->process_key && usage->rss_bytes)) {
		struct process *process = find_process(meter, usage, description);
		if (!process)
			return false;
		if (!account && !(account = open_for_process(meter, usage, look->now_ns)))
			return true;
		set_process(meter, account, usage->process_key, process);
	}
	advance(meter, account, usage, look->now_ns);
	return true;
}

int process_meter_read(struct process_meter *meter, struct census *census, uint64_t now_ns,
		       bool closing)
{
	int r = census_take(census, take_living, &(struct look){ meter, now_ns });
	for (size_t place = meter->accounts.count; place-- > 0;) {
		struct account *account = meter->accounts.items[place];
		struct stretch *stretch = &account->stretch;
		/* Brief processes, and the time that an exit took, have no times of their own. */
		if (account->exited && stretch->start_ns == stretch->end_ns) {
			stretch->start_ns = MAX(stretch->start_ns, meter->census_ns);
			stretch->end_ns = MAX(stretch->start_ns, now_ns);
		}
		bool gone = account->freed || (r == 0 && account->unseen++ == UNSEEN_CENSUSES);
		if (closing || gone || stretch->active || account->exited)
			end_stretch(meter, account);
		if (gone) {
			let_go(account->process);
			keyed_remove_at(&meter->accounts, place);
		}
	}
	meter->previous_census_ns = meter->window ? meter->census_ns : now_ns;
	meter->census_ns = now_ns;
	meter->exits = 0;
	return r;
}

void process_meter_list(const struct process_meter *meter, struct id_vector *pids)
{
	vector_for_each (each, &meter->accounts) {
		const struct account *account = *each;
		if (account->wanted && !account->exited && account->rss_bytes)
			vector_push(pids, account->process->identity.pid);
	}
}

bool process_meter_find(const struct process_meter *meter, uint32_t pid, uint32_t *labels)
{
	vector_for_each (each, &meter->accounts) {
		const struct account *account = *each;
		if (account->wanted && account->process->identity.pid == (pid_t)pid &&
		    process_is_labelled(account->process))
			return label(meter, account->process, meter->window, labels);
	}
	return false;
}
