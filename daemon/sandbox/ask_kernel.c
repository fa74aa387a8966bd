/* Kernel names. kallsyms is read again only for an address in code that has been loaded since. */
#include "base/clock.h"
#include "sandbox/inspector_state.h"
#include "sandbox/naming.h"

#define KERNEL_BATCH 4096
/* A reading takes about 50 ms of CPU. A few may come in quick succession, for short recordings. */
#define QUICK_READINGS 4
#define READING_INTERVAL_NS (30 * NS_PER_SECOND)
#define MOST_READINGS_A_QUESTION 3

struct kernel_question {
	struct naming naming;
	unsigned readings; /* that it has waited for */
};

static void ask_names(struct kernel_question *asked);

static void end_reading(struct question *question, int result, struct cursor answer)
{
	struct kernel_state *kernel = &question->inspector->kernel;
	kernel->reading = false;
	kernel->failure = result;
	kernel->text_start = cursor_u64(&answer);
	kernel->text_end = cursor_u64(&answer);
	question_free(question);

	struct question_queue due = STAILQ_HEAD_INITIALIZER(due);
	STAILQ_CONCAT(&due, &kernel->waiting);
	for (struct question *waiting; (waiting = question_queue_pop(&due));)
		ask_names((struct kernel_question *)waiting);
}

static void on_kallsyms_opened(struct question *question, int result, struct cursor answer)
{
	if (result < 0) {
		end_reading(question, result, answer);
		return;
	}
	question_begin(question, REQUEST_LOAD_KALLSYMS, end_reading);
	worker_ask(&question->inspector->workers[WORKER_TEXT], question);
}

static void begin_reading(struct inspector *inspector)
{
	struct kernel_state *kernel = &inspector->kernel;
	uint64_t now = clock_monotonic_ns();
	kernel->rested_ns =
		(kernel->rested_ns > now ? kernel->rested_ns : now) + READING_INTERVAL_NS;
	kernel->reading = true;
	kernel->readings++;
	/* What is loaded both before the reading and at a later question was there during it. */
	kernel_code_survey(&kernel->loaded);

	struct question *question = NEW_QUESTION(struct question, inspector);
	question_begin(question, REQUEST_OPEN_KALLSYMS, on_kallsyms_opened);
	question->handle = ++inspector->last_handle;
	question->recipients[0] = &inspector->workers[WORKER_TEXT];
	worker_ask(&inspector->workers[WORKER_OPENER], question);
}

static bool may_read(const struct kernel_state *kernel)
{
	uint64_t credit_ns =
		kernel->failure == -EPERM ? 0 : (QUICK_READINGS - 1) * READING_INTERVAL_NS;
	return kernel->rested_ns <= clock_monotonic_ns() + credit_ns;
}

static bool is_built_in(const struct kernel_state *kernel, uint64_t address)
{
	return address >= kernel->text_start && address < kernel->text_end;
}

bool inspector_kernel_is_built_in(const struct inspector *inspector, uint64_t address)
{
	return is_built_in(&inspector->kernel, address);
}

/*
 * Adds where the module or program of each address starts, or 0 unless the reader knows it.
 * Returns true if a new reading would name more.
 */
static bool add_owners(struct kernel_state *kernel, struct naming *naming)
{
	bool surveyed = false, outdated = false;
	for (size_t i = 0; i < naming->batch; i++) {
		uint64_t address = naming->addresses[naming->next + i], start = 0;
		if (!is_built_in(kernel, address)) {
			if (!surveyed)
				kernel_code_survey(&kernel->present);
			surveyed = true;
			const struct kernel_extent *now =
				kernel_code_find(&kernel->present, address);
			const struct kernel_extent *then =
				kernel_code_find(&kernel->loaded, address);
			if (now && then && memcmp(now, then, sizeof(*now)) == 0)
				start = now->start;
			outdated |= now && !start;
		}
		buffer_add(&naming->question.body, &start, sizeof(start));
	}
	return outdated;
}

static void on_names(struct question *question, int result, struct cursor answer)
{
	struct kernel_question *asked = (struct kernel_question *)question;
	struct kernel_state *kernel = &question->inspector->kernel;
	if (result == -EBADF && asked->readings < MOST_READINGS_A_QUESTION) {
		kernel->text_end = 0; /* the reader has been replaced */
		ask_names(asked);
	} else if (naming_deliver(&asked->naming, result, answer)) {
		ask_names(asked);
	}
}

static void ask_names(struct kernel_question *asked)
{
	struct question *question = &asked->naming.question;
	struct inspector *inspector = question->inspector;
	struct kernel_state *kernel = &inspector->kernel;
	question_begin(question, REQUEST_KERNEL_NAMES, on_names);
	naming_add_batch(&asked->naming, KERNEL_BATCH);

	bool has_symbols = kernel->text_end != 0;
	bool lost_symbols = !has_symbols && (kernel->failure == 0 || kernel->failure == -EBADF);
	bool outdated = !has_symbols || add_owners(kernel, &asked->naming);
	if (!kernel->reading && outdated && asked->readings < MOST_READINGS_A_QUESTION &&
	    (lost_symbols || may_read(kernel)))
		begin_reading(inspector);

	if (kernel->reading) {
		asked->readings++;
		STAILQ_INSERT_TAIL(&kernel->waiting, question, link);
	} else if (has_symbols) {
		worker_ask(&inspector->workers[WORKER_TEXT], question);
	} else {
		question->answered = naming_fail;
		crew_fail(&inspector->crew, question, kernel->failure ? kernel->failure : -EIO);
	}
}

void inspector_kernel_names(struct inspector *inspector, const uint64_t *addresses, size_t count,
			    names_fn *done, void *context)
{
	if (count)
		ask_names(naming_new(inspector, sizeof(struct kernel_question), addresses, count,
				     done, context));
}

void kernel_state_release(struct kernel_state *kernel)
{
	question_queue_release(&kernel->waiting);
	kernel_code_release(&kernel->present);
	kernel_code_release(&kernel->loaded);
}
