/* jit SECONDS MODE: main -> run -> generated code -> native_leaf, with a perf map of some kind. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workload.h"

#ifdef __x86_64__
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char machine_code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
static const unsigned machine_code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif

static double seconds;
static char path[32];
static char *code;

static FRAME void native_leaf(void)
{
	SPIN_FOR(seconds);
}

static FRAME void run(size_t offset)
{
	memcpy(code + offset, machine_code, sizeof(machine_code));
	__builtin___clear_cache(code + offset, code + offset + sizeof(machine_code));
	((void (*)(void (*)(void)))(code + offset))(native_leaf);
	KEEP_FRAME();
}

static void announce(size_t offset, size_t size, const char *text)
{
	FILE *map = fopen(path, "a");
	if (!map || fprintf(map, "%zx %zx %s", (size_t)code + offset, size, text) < 0 ||
	    fclose(map))
		exit(1);
}

static void growing(void)
{
	announce(0, 0x100, "replaced\n");
	announce(0, 0x10, "JS:*first /srv/app.js:10:3\n");
	run(0);
	announce(0x200, 0x10, "JS:^second /srv/app.js:20:3\n");
	announce(0x200, 0x10, "half a li");
	run(0x200);
	KEEP_FRAME();
}

static FRAME void run_earlier(void)
{
	announce(0, 0x10, "earlier\n");
	run(0);
	KEEP_FRAME();
}

/* The pause lets the profiler read the map. */
static void reused(void)
{
	run_earlier();
	sleep(3);
	announce(0, 0x10, "later\n");
	run(0);
	KEEP_FRAME();
}

static void at_exit(void)
{
	run(0);
	announce(0, 0x10, "late\n");
}

static void linked(void)
{
	announce(0, 0x10, "planted\n");
	if (rename(path, "/tmp/elsewhere") || symlink("/tmp/elsewhere", path))
		exit(1);
	run(0);
	KEEP_FRAME();
}

static void foreign(void)
{
	announce(0, 0x10, "planted\n");
	if (chown(path, getuid() + 1, -1))
		exit(1);
	run(0);
	KEEP_FRAME();
}

static void old(void)
{
	announce(0, 0x10, "planted\n");
	struct timespec before[2] = { { time(NULL) - 600 }, { time(NULL) - 600 } };
	if (utimensat(0, path, before, 0))
		exit(1);
	run(0);
	KEEP_FRAME();
}

static void replaced(void)
{
	old();
	while (access("replace-now", F_OK) != 0)
		usleep(1000);
	announce(0, 0x10, "late\n");
}

static void piped(void)
{
	if (mkfifo(path, 0644))
		exit(1);
	run(0);
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "growing", growing }, { "at-exit", at_exit }, { "linked", linked },
		{ "foreign", foreign }, { "old", old },		{ "replaced", replaced },
		{ "piped", piped },	{ "reused", reused },	{ NULL },
	};
	seconds = seconds_argument(argc, argv);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	mode_argument(argc, argv, modes)();
	return 0;
}
