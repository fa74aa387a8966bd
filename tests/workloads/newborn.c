/*
 * newborn SECONDS clone|clone3|musl: holds a new thread at its first instructions, which are still
 * its parent's. Its stack is a used one, with an address in `stale` on top.
 */
#include <linux/sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

#define THREAD_FLAGS (CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)
#define QUOTED(text) #text
#define NUMBER(macro) QUOTED(macro)
#define FUNCTION(name, code)                                                                       \
	__asm__(".text\n.globl " #name "\n.type " #name ",%function\n" #name                       \
		":\n.cfi_startproc\n" code "\nret\n.cfi_endproc\n.size " #name ",.-" #name)

#ifdef __x86_64__
#define HOLD_CHILD "1: test %rax,%rax; jz 1b"
FUNCTION(by_clone, "mov $" NUMBER(SYS_clone) ",%eax; syscall;" HOLD_CHILD);
FUNCTION(by_clone3, "mov $" NUMBER(SYS_clone3) ",%eax; syscall;" HOLD_CHILD);
FUNCTION(as_musl, "mov $" NUMBER(SYS_clone) ",%eax; nop; syscall;"
					    "1: test %eax,%eax; jnz 2f; xor %ebp,%ebp; jmp 1b; 2:");
#else
#define HOLD_CHILD "1: cmp x0,#0; b.eq 1b"
FUNCTION(by_clone, "mov x8,#" NUMBER(SYS_clone) "; svc #0;" HOLD_CHILD);
FUNCTION(by_clone3, "mov x8,#" NUMBER(SYS_clone3) "; svc #0;" HOLD_CHILD);
FUNCTION(as_musl, "mov x8,#" NUMBER(SYS_clone) "; svc #0; 1: cbz x0,1b");
#endif

long by_clone(long flags, void *stack);
long by_clone3(struct clone_args *arguments, size_t size);
long as_musl(long flags, void *stack);

static uintptr_t stack[1024] __attribute__((aligned(16)));
static uintptr_t *const top = &stack[512];
static long thread;

static FRAME void stale(void)
{
	SPIN(1000);
}

static void with_clone(void)
{
	thread = by_clone(THREAD_FLAGS, top);
}

static void with_clone3(void)
{
	struct clone_args arguments = {
		.flags = THREAD_FLAGS,
		.stack = (uintptr_t)stack,
		.stack_size = (uintptr_t)top - (uintptr_t)stack,
	};
	thread = by_clone3(&arguments, sizeof(arguments));
}

static void with_musl(void)
{
	thread = as_musl(THREAD_FLAGS, top);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "clone", with_clone }, { "clone3", with_clone3 }, { "musl", with_musl }, {}
	};
	struct timespec used = {};

	*top = (uintptr_t)stale + 1;
	mode_argument(argc, argv, modes)();
	while (thread > 0 &&
	       (double)used.tv_sec + (double)used.tv_nsec / 1e9 < seconds_argument(argc, argv)) {
		usleep(50000);
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	}
	return thread <= 0;
}
