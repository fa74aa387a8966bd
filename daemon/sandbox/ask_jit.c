/* JIT names. The map is opened for each batch, so that none stays open and each is current. */
#include "sandbox/inspector_state.h"
#include "sandbox/naming.h"

#define JIT_BATCH 4096
#define MOST_REOPENINGS 3

struct jit_question {
	struct naming naming;
	struct jit_process process;
	int opened; /* the opener's result */
	unsigned reopenings;
};

static void open_map(struct jit_question *asked);

static void on_names(struct question *question, int result, struct cursor answer)
{
	struct jit_question *asked = (struct jit_question *)question;
	if (result == -EBADF && asked->opened < 0)
		result = asked->opened;
	if ((result == -EBADF && asked->reopenings++ < MOST_REOPENINGS) ||
	    naming_deliver(&asked->naming, result, answer))
		open_map(asked);
}

static void warn_of_refusal(const struct jit_question *asked, const char *reason)
{
	const struct jit_process *process = &asked->process;
	struct inspector *inspector = asked->naming.question.inspector;
	uint64_t *warned =
		&inspector->refused_maps[process->pid % ARRAY_SIZE(inspector->refused_maps)];
	if (*warned != process->start_ns)
		log_limited(
			LOG_LEVEL_WARNING,
			"/tmp/perf-%d.map of pid %d is refused: %s. Until it is replaced, JIT frames lack names.",
			process->own_pid, process->pid, reason);
	*warned = process->start_ns;
}

/* A map that has gone with its container may have been read while it was there. */
static void on_opened(struct question *question, int result, struct cursor answer)
{
	struct jit_question *asked = (struct jit_question *)question;
	if (result == -EPERM && answer.left)
		warn_of_refusal(asked, cursor_string(&answer));
	if (result < 0 && result != -ENOENT) {
		naming_fail(question, result, answer);
		return;
	}
	asked->opened = result;
	question_begin(question, REQUEST_JIT_NAMES, on_names);
	if (result == -ENOENT)
		question->handle = 0;
	buffer_add(&question->body, &asked->process, sizeof(asked->process));
	naming_add_batch(&asked->naming, JIT_BATCH);
	worker_ask(&question->inspector->workers[WORKER_TEXT], question);
}

static void open_map(struct jit_question *asked)
{
	struct question *question = &asked->naming.question;
	struct inspector *inspector = question->inspector;
	question_begin(question, REQUEST_OPEN_PERF_MAP, on_opened);
	question->handle = ++inspector->last_handle;
	question->place = place_of(PLACE_TEMPORARY_FILES, asked->process.mount_namespace);
	question->recipients[0] = &inspector->workers[WORKER_TEXT];
	buffer_add(&question->body, &asked->process, sizeof(asked->process));
	worker_ask(&inspector->workers[WORKER_SLOW_OPENER], question);
}

void inspector_jit_names(struct inspector *inspector, const struct jit_process *process,
			 const uint64_t *addresses, size_t count, names_fn *done, void *context)
{
	if (count == 0)
		return;
	struct jit_question *asked =
		naming_new(inspector, sizeof(*asked), addresses, count, done, context);
	asked->process = *process;
	open_map(asked);
}
