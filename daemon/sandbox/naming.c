#include "sandbox/naming.h"

#include <errno.h>

#include "sandbox/names_wire.h"

void *naming_new(struct inspector *inspector, size_t size, const uint64_t *addresses, size_t count,
		 names_fn *done, void *context)
{
	struct naming *naming = question_new(inspector, size + count * sizeof(*addresses));
	naming->addresses = memcpy((char *)naming + size, addresses, count * sizeof(*addresses));
	naming->count = count;
	naming->done = done;
	naming->context = context;
	return naming;
}

void naming_add_batch(struct naming *naming, size_t limit)
{
	size_t left = naming->count - naming->next;
	naming->batch = left < limit ? left : limit;
	buffer_add(&naming->question.body, naming->addresses + naming->next,
		   naming->batch * sizeof(uint64_t));
}

bool naming_deliver(struct naming *naming, int result, struct cursor answer)
{
	for (size_t i = 0; i < naming->batch && result == 0; i++) {
		struct code_names names;
		if (names_decode(&answer, &names))
			naming->done(0, naming->next++, &names, naming->context);
		else
			result = -EBADMSG;
	}
	while (result < 0 && naming->next < naming->count)
		naming->done(result, naming->next++, NULL, naming->context);

	if (naming->next < naming->count)
		return true;
	question_free(&naming->question);
	return false;
}

void naming_fail(struct question *question, int result, struct cursor answer)
{
	naming_deliver((struct naming *)question, result, answer);
}
