#include "inspecting.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/text.h"
#include "sandbox/serve.h"
#include "unit.h"

/* The inspector runs `/proc/self/exe sandbox ROLE`, and main() belongs to Check. */
__attribute__((constructor)) static void serve_if_asked(int argc, char **argv)
{
	if (argc == 4 && text_equal(argv[1], "sandbox"))
		_exit(serve(argv[2], 0));
}

void inspecting_start(struct inspecting *test, const struct inspector_options *options)
{
	*test = (struct inspecting){};
	ck_assert_int_ge(sd_event_new(&test->loop), 0);
	struct error error = {};
	int r = inspector_new(test->loop, options, &test->inspector, &error);
	ck_assert_msg(r == 0, "%s", error.text);
}

void inspecting_release(struct inspecting *test)
{
	inspector_free(test->inspector);
	sd_event_unref(test->loop);
	buffer_release(&test->text);
}

int inspecting_wait(struct inspecting *test)
{
	test->text.count = 0;
	while (test->open_questions)
		ck_assert_int_ge(sd_event_run(test->loop, UINT64_MAX), 0);
	buffer_text(&test->text);
	return test->result;
}

struct wanted_gauge {
	const char *name;
	uint64_t value;
	bool found;
};

static void pick_gauge(const char *name, uint64_t value, void *context)
{
	struct wanted_gauge *wanted = context;
	if (text_equal(name, wanted->name))
		*wanted = (struct wanted_gauge){ wanted->name, value, true };
}

uint64_t inspecting_gauge(const struct inspecting *test, const char *name)
{
	struct wanted_gauge wanted = { name };
	inspector_report(test->inspector, pick_gauge, &wanted);
	ck_assert_msg(wanted.found, "no gauge is called %s", name);
	return wanted.value;
}

static struct inspecting *answered(void *context, int result)
{
	struct inspecting *test = context;
	ck_assert_uint_gt(test->open_questions, 0);
	test->open_questions--;
	test->result = result;
	return test;
}

void inspecting_on_opened(int result, const struct file_facts *facts, void *context)
{
	buffer_add_text(&answered(context, result)->text, result == 0 ? facts->build_id : "");
}

void inspecting_on_rules(int result, const struct unwind_row *rows, size_t count, void *context)
{
	answered(context, result)->row_count = count;
}

void inspecting_on_names(int result, size_t index, const struct code_names *names, void *context)
{
	const char *name = names ? names->frames[0].name : NULL;
	buffer_printf(&answered(context, result)->text, "%s%s", index ? "," : "",
		      name ? name : "?");
}

uint32_t own_mount_namespace(void)
{
	struct stat status;
	ck_assert_int_eq(stat("/proc/self/ns/mnt", &status), 0);
	return status.st_ino;
}

struct file_sighting sighting_of(const char *path, const void *mapping, size_t size)
{
	struct stat status;
	struct statfs filesystem;
	ck_assert_int_eq(stat(path, &status), 0);
	ck_assert_int_eq(statfs(path, &filesystem), 0);
	size_t page = sysconf(_SC_PAGESIZE);
	return (struct file_sighting){
		.identity = file_identity_of(&status),
		.filesystem = filesystem.f_type,
		.pid = mapping ? getpid() : INT32_MAX,
		.tid = mapping ? getpid() : INT32_MAX,
		.start = (uintptr_t)mapping,
		.end = (uintptr_t)mapping + (size + page - 1) / page * page,
		.mount_namespace = own_mount_namespace(),
		.path = path,
	};
}
