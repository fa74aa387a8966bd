/* signals SECONDS timer|altstack|nested|first-instruction: spends its time in a signal handler. */
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "workload.h"

static double seconds;

static FRAME void busy(void)
{
	SPIN_FOR(seconds);
	_exit(0);
}

static FRAME void handler(int number)
{
	(void)number;
	busy();
	KEEP_FRAME();
}

static FRAME void outer_handler(int number)
{
	(void)number;
	raise(SIGUSR1);
	KEEP_FRAME();
}

static FRAME void interrupted(void)
{
	SPIN(1L << 62);
}

#ifdef __x86_64__
#define TAKE_STACK "sub $72, %rsp; .cfi_adjust_cfa_offset 72"
#define FAULT "ud2"
#else
#define TAKE_STACK "sub sp, sp, #80; .cfi_adjust_cfa_offset 80"
#define FAULT "udf #0"
#endif

/* The address before the faulting instruction belongs to a function with another frame size. */
void faults_at_once(void);
__asm__(".text\n"
	".type neighbour, @function\n"
	"neighbour: .cfi_startproc\n"
	"	" TAKE_STACK "\n"
	"	" FAULT "\n"
	"	.cfi_endproc; .size neighbour, . - neighbour\n"
	".type faults_at_once, @function\n"
	"faults_at_once: .cfi_startproc\n"
	"	" FAULT "\n"
	"	.cfi_endproc; .size faults_at_once, . - faults_at_once\n");

static void handle(int number, void (*function)(int))
{
	struct sigaction action = { .sa_handler = function, .sa_flags = SA_ONSTACK };
	sigaction(number, &action, NULL);
}

int main(int argc, char **argv)
{
	static char other_stack[256 * 1024];
	const char *mode = argc > 2 ? argv[2] : "timer";
	seconds = seconds_argument(argc, argv);

	if (strcmp(mode, "altstack") == 0)
		sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) },
			    NULL);
	handle(SIGVTALRM, strcmp(mode, "nested") == 0 ? outer_handler : handler);
	handle(SIGUSR1, handler);
	handle(SIGILL, handler);

	if (strcmp(mode, "first-instruction") == 0)
		faults_at_once();
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	interrupted();
	return 1;
}
