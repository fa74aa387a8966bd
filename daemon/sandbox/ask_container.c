/* A container's names: from its runtime's state, and what that lacks from the kubelet's logs. */
#include "base/text.h"
#include "sandbox/inspector_state.h"

#define SHORT_ID_LENGTH 12

struct container_question {
	struct question question;
	struct cgroup_labels labels; /* without `cgroup` */
	struct container_names names;
	container_fn *done;
	void *context;
};

static void take_name(char *name, const char *found, size_t room)
{
	if (*name)
		return;
	memcpy(name, found, room - 1);
	text_make_printable(name, false);
}

static void take_names(struct container_names *names, struct cursor answer)
{
	struct container_names found = {};
	cursor_copy(&answer, &found, sizeof(found));
	take_name(names->container, found.container, sizeof(found.container));
	take_name(names->pod, found.pod, sizeof(found.pod));
	take_name(names->namespace, found.namespace, sizeof(found.namespace));
}

static void finish(struct question *question, int result, struct cursor answer)
{
	struct container_question *asked = (struct container_question *)question;
	struct container_names *names = &asked->names;
	take_names(names, answer);
	bool complete = (*names->container || !*asked->labels.container_id) &&
			(*names->pod || !*asked->labels.pod_uid);
	if (!*names->container)
		memcpy(names->container, asked->labels.container_id, SHORT_ID_LENGTH);
	if (!*names->pod)
		memcpy(names->pod, asked->labels.pod_uid, sizeof(asked->labels.pod_uid));
	asked->done(complete ? 0 : -ENOENT, names, asked->context);
	question_free(question);
}

static void on_state_read(struct question *question, int result, struct cursor answer)
{
	struct container_question *asked = (struct container_question *)question;
	take_names(&asked->names, answer);
	if (!*asked->labels.pod_uid || (*asked->names.pod && *asked->names.container)) {
		finish(question, 0, (struct cursor){});
		return;
	}
	question_begin(question, REQUEST_FIND_POD, finish);
	question_add_string(question, asked->labels.container_id);
	question_add_string(question, asked->labels.pod_uid);
	worker_ask(&question->inspector->workers[WORKER_SLOW_OPENER], question);
}

static void on_state_opened(struct question *question, int result, struct cursor answer)
{
	struct container_question *asked = (struct container_question *)question;
	if (result < 0) {
		on_state_read(question, result, answer);
		return;
	}
	question_begin(question, REQUEST_CONTAINER_NAMES, on_state_read);
	question_add_string(question, asked->labels.container_id);
	worker_ask(&question->inspector->workers[WORKER_TEXT], question);
}

void inspector_container_names(struct inspector *inspector, const struct cgroup_labels *labels,
			       container_fn *done, void *context)
{
	struct container_question *asked = NEW_QUESTION(struct container_question, inspector);
	asked->labels = *labels;
	asked->labels.cgroup = NULL;
	asked->done = done;
	asked->context = context;

	struct question *question = &asked->question;
	question_begin(question, REQUEST_OPEN_CONTAINER_STATE, on_state_opened);
	question->handle = ++inspector->last_handle;
	/* A home that hangs must not cost other containers their names. */
	question->place = place_of(PLACE_CONTAINER_STATE, labels->user);
	question->recipients[0] = &inspector->workers[WORKER_TEXT];
	question_add_string(question, labels->container_id);
	buffer_add(&question->body, &labels->user, sizeof(labels->user));
	worker_ask(&inspector->workers[WORKER_SLOW_OPENER], question);
}
