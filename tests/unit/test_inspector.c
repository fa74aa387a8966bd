/* The inspector with real openers and readers, on copies of this program. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "inspecting.h"
#include "unit.h"

enum { FILE_ID = 7, CRASH_FLAGS = 0xdead };

static struct inspecting test;
static char directory[] = "/tmp/flamed-inspector-XXXXXX";
static char *path, *other_path;
static uint64_t offset; /* of add_tests() */

static int find_offset(struct dl_phdr_info *program, size_t size, void *context)
{
	uint64_t address = (uintptr_t)add_tests - program->dlpi_addr;
	for (const Elf64_Phdr *segment = program->dlpi_phdr;
	     segment < program->dlpi_phdr + program->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			offset = address - segment->p_vaddr + segment->p_offset;
	return 1;
}

static void copy_program(const char *to)
{
	AUTO_FD from = open("/proc/self/exe", O_RDONLY);
	AUTO_FD copy = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755);
	ck_assert_int_gt(sendfile(copy, from, NULL, INT32_MAX), 0);
}

static void set_up(void)
{
	ck_assert_ptr_nonnull(mkdtemp(directory));
	path = xasprintf("%s/a program", directory);
	other_path = xasprintf("%s/other", directory);
	copy_program(path);
	dl_iterate_phdr(find_offset, NULL);
	inspecting_start(&test, &(struct inspector_options){});
}

static void tear_down(void)
{
	inspecting_release(&test);
	unlink(path);
	unlink(other_path);
	rmdir(directory);
	free(path);
	free(other_path);
}

static int open_file(uint64_t id, const struct file_sighting *sighting)
{
	test.open_questions++;
	inspector_open(test.inspector, id, sighting, inspecting_on_opened, &test);
	return inspecting_wait(&test);
}

static void open_by_path(void)
{
	struct file_sighting sighting = sighting_of(path, NULL, 0);
	ck_assert_int_eq(open_file(FILE_ID, &sighting), 0);
}

static int ask_rules(void)
{
	test.open_questions++;
	inspector_rules(test.inspector, FILE_ID, offset >> UNWIND_BLOCK_BITS, inspecting_on_rules,
			&test);
	return inspecting_wait(&test);
}

static int ask_name(void)
{
	test.open_questions++;
	inspector_names(test.inspector, FILE_ID, &offset, 1, inspecting_on_names, &test);
	return inspecting_wait(&test);
}

static void expect_answers(void)
{
	ck_assert_int_eq(ask_rules(), 0);
	ck_assert_uint_gt(test.row_count, 10);
	ck_assert_int_eq(ask_name(), 0);
	ck_assert_str_eq(test.text.items, "add_tests");
}

START_TEST(file_of_an_exited_process_is_found_by_its_path)
{
	open_by_path();
	expect_answers();
}

START_TEST(vdso_needs_no_sighting)
{
	ck_assert_int_eq(open_file(FILE_ID_VDSO, NULL), 0);
	ck_assert_uint_eq(strlen(test.text.items), 40);
}

START_TEST(path_is_tried_without_the_chroot)
{
	struct file_sighting sighting = sighting_of(path, NULL, 0);
	AUTO_FREE char *longer = xasprintf("/srv/jail%s", path);
	sighting.path = longer;
	ck_assert_int_eq(open_file(FILE_ID, &sighting), 0);
}

START_TEST(nothing_else_is_read_in_its_place)
{
	struct file_sighting sighting = sighting_of(path, NULL, 0);
	copy_program(other_path);
	ck_assert_int_eq(rename(other_path, path), 0);
	ck_assert_int_eq(open_file(FILE_ID, &sighting), -ENOENT);

	ck_assert_int_eq(mkfifo(other_path, 0644), 0);
	sighting = sighting_of(other_path, NULL, 0);
	ck_assert_int_eq(open_file(FILE_ID, &sighting), -ENOENT);
	ck_assert_int_eq(ask_rules(), -EBADF);
}

START_TEST(other_files_are_not_executables)
{
	ck_assert_int_eq(truncate(path, 3), 0);
	struct file_sighting sighting = sighting_of(path, NULL, 0);
	ck_assert_int_eq(open_file(FILE_ID, &sighting), -ENOEXEC);
	ck_assert_uint_eq(inspecting_gauge(&test, "sandbox.files_open"), 0);
}

/* As `cp -p` does it: only the ctime tells. */
static void rewrite_keeping_size_and_mtime(void)
{
	struct stat before, after;
	ck_assert_int_eq(stat(path, &before), 0);
	do {
		copy_program(path);
		utimensat(AT_FDCWD, path, (struct timespec[]){ before.st_atim, before.st_mtim }, 0);
		ck_assert_int_eq(stat(path, &after), 0);
	} while (memcmp(&before.st_ctim, &after.st_ctim, sizeof(before.st_ctim)) == 0);
}

START_TEST(changed_file_is_stale)
{
	struct file_sighting sighting = sighting_of(path, NULL, 0);
	open_by_path();
	expect_answers();
	if (_i)
		rewrite_keeping_size_and_mtime();
	else
		ck_assert_int_eq(truncate(path, 5000), 0);
	ck_assert_int_eq(ask_rules(), -ESTALE);
	ck_assert_int_eq(ask_name(), -ESTALE);
	ck_assert_int_eq(open_file(FILE_ID, &sighting), -ESTALE);
}

START_TEST(deleted_file_is_not_stale)
{
	open_by_path();
	ck_assert_int_eq(unlink(path), 0);
	expect_answers();
}

static void signal_children(int signal)
{
	AUTO(buffer) children = {};
	ck_assert_int_eq(buffer_read_file(&children, AT_FDCWD, "/proc/thread-self/children", 4096),
			 0);
	ck_assert_uint_gt(children.count, 0);
	char *next = buffer_text(&children);
	for (long pid; (pid = strtol(next, &next, 10));)
		kill((pid_t)pid, signal);
}

START_TEST(children_are_replaced)
{
	const int signals[] = { SIGKILL, SIGSTOP, SIGSYS };
	open_by_path();
	expect_answers();
	signal_children(signals[_i]);
	expect_answers();
	ck_assert_uint_eq(inspecting_gauge(&test, "sandbox.files_reopened"), 2);
	ck_assert_uint_eq(inspecting_gauge(&test, "sandbox.files_harmful"), 0);
}

START_TEST(children_outlast_the_signals_that_end_a_recording)
{
	open_by_path();
	signal_children(SIGTERM);
	signal_children(SIGINT);
	expect_answers();
	ck_assert_uint_eq(inspecting_gauge(&test, "sandbox.files_reopened"), 0);
}

START_TEST(every_question_gets_one_answer_while_children_die)
{
	enum { ADDRESSES = 1000 };
	uint64_t seed = 3, offsets[ADDRESSES];
	for (size_t i = 0; i < ADDRESSES; i++)
		offsets[i] = offset;
	open_by_path();

	for (int round = 0; round < 6; round++) {
		test.open_questions += ADDRESSES + 100;
		inspector_names(test.inspector, FILE_ID, offsets, ADDRESSES, inspecting_on_names,
				&test);
		for (int i = 0; i < 100; i++)
			inspector_rules(test.inspector, FILE_ID, i, inspecting_on_rules, &test);
		for (size_t left = random_below(&seed, ADDRESSES); test.open_questions > left;) {
			sd_event_run(test.loop, UINT64_MAX);
			ck_assert_int_eq(test.result, 0);
		}
		signal_children(SIGKILL);
		ck_assert_int_eq(inspecting_wait(&test), 0);
		ck_assert_ptr_null(strchr(test.text.items, '?'));
	}
}

/* Takes the real one's place in the readers, to crash on a file that asks for it. */
void cpython_detect(struct binary *binary, struct cpython_build *build)
{
	if (elf64_getehdr(binary_elf(binary))->e_flags == CRASH_FLAGS)
		__builtin_trap();
}

START_TEST(file_that_crashes_a_reader_harms_no_other_and_is_not_tried_again)
{
	copy_program(other_path);
	AUTO_FD fd = open(other_path, O_WRONLY);
	uint32_t flags = CRASH_FLAGS;
	ck_assert_int_eq(pwrite(fd, &flags, sizeof(flags), offsetof(Elf64_Ehdr, e_flags)), 4);
	struct file_sighting sighting = sighting_of(other_path, NULL, 0);

	open_by_path();
	for (int round = 0; round < 2; round++) {
		ck_assert_int_eq(open_file(FILE_ID + 1, &sighting), -EBADMSG);
		ck_assert_uint_eq(inspecting_gauge(&test, "sandbox.crashes"), 2);
		expect_answers();
	}
}

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, file_of_an_exited_process_is_found_by_its_path);
	tcase_add_test(tests, vdso_needs_no_sighting);
	tcase_add_test(tests, path_is_tried_without_the_chroot);
	tcase_add_test(tests, nothing_else_is_read_in_its_place);
	tcase_add_test(tests, other_files_are_not_executables);
	tcase_add_loop_test(tests, changed_file_is_stale, 0, 2);
	tcase_add_test(tests, deleted_file_is_not_stale);
	tcase_add_loop_test(tests, children_are_replaced, 0, 3);
	tcase_add_test(tests, children_outlast_the_signals_that_end_a_recording);
	tcase_add_test(tests, every_question_gets_one_answer_while_children_die);
	tcase_add_test(tests, file_that_crashes_a_reader_harms_no_other_and_is_not_tried_again);
}
