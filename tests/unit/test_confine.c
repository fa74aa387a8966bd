/* What a child can no longer do, tried in a process that has confined itself. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "sandbox/confine.h"
#include "unit.h"

static bool read_a_file(void)
{
	return open("/dev/null", O_RDONLY) >= 0;
}

static bool write_a_file(void)
{
	return open("/dev/null", O_WRONLY) >= 0;
}

static bool make_a_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool start_a_process(void)
{
	long pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (pid == 0)
		syscall(SYS_exit_group, 0);
	return pid > 0;
}

static bool send_a_signal(void)
{
	return kill(0, 0) == 0;
}

static bool map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static bool make_code(void)
{
	return map(4096, PROT_READ | PROT_EXEC);
}

static bool allocate_a_little(void)
{
	return map(1 << 20, PROT_READ | PROT_WRITE);
}

static bool allocate_too_much(void)
{
	return map(READER_MEMORY_LIMIT + (1 << 20), PROT_READ | PROT_WRITE);
}

static const struct {
	bool (*attempt)(void);
	bool opener_may, reader_may;
} attempts[] = {
	{ read_a_file, true, false },	   { write_a_file, false, false },
	{ make_a_socket, false, false },   { start_a_process, false, false },
	{ send_a_signal, false, false },   { make_code, false, false },
	{ allocate_a_little, true, true }, { allocate_too_much, true, false },
};

static bool succeeds(int (*confine)(uint64_t, struct error *), bool (*attempt)(void))
{
	enum { FAILED = 10, SUCCEEDED, NOT_CONFINED };
	pid_t pid = fork();
	if (pid == 0) {
		int status = confine && confine(0, NULL) < 0 ? NOT_CONFINED : FAILED + attempt();
		syscall(SYS_exit_group, status);
	}
	int status;
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert(WIFEXITED(status) && WEXITSTATUS(status) != NOT_CONFINED);
	return WEXITSTATUS(status) == SUCCEEDED;
}

START_TEST(children_can_do_only_their_job)
{
	ck_assert(succeeds(NULL, attempts[_i].attempt));
	ck_assert_int_eq(succeeds(confine_opener, attempts[_i].attempt), attempts[_i].opener_may);
	ck_assert_int_eq(succeeds(confine_reader, attempts[_i].attempt), attempts[_i].reader_may);
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, children_can_do_only_their_job, 0, ARRAY_SIZE(attempts));
}
