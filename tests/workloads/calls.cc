// Functions in the shapes that compilers give them. Each is called as often as the argument says,
// and the sum of the results is printed, so that any harm to the program shows.
#include <stdexcept>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static volatile long sink;

namespace shapes
{
FRAME long overloaded(long n)
{
	return n + 1;
}

FRAME long overloaded(double n)
{
	return (long)n + sink;
}

template <typename Number> FRAME long generic(Number n)
{
	return n * 3;
}
} // namespace shapes

extern "C" {
FRAME void empty(void)
{
	KEEP_FRAME();
}

FRAME long recursive(long depth)
{
	long below = depth > 1 ? recursive(depth - 1) : 0;
	KEEP_FRAME();
	return below + sink + 1;
}

FRAME long switched(long n)
{
	switch (n % 8) {
	case 0:
		return sink + 11;
	case 1:
		return sink * 3;
	case 2:
		return sink - n;
	case 3:
		return sink ^ n;
	case 4:
		return n << sink;
	case 5:
		return n / (sink + 2);
	default:
		return 5;
	}
}

FRAME long helper(long n)
{
	usleep(200);
	return n;
}

FRAME long tail_calls(long n)
{
	return helper(n + 1);
}

FRAME int leaves_the_file(void)
{
	return usleep(200);
}

FRAME int leaves_by_a_tail_call(void)
{
	return leaves_the_file();
}

static long (*volatile pointer)(long) = helper;

FRAME long leaves_by_pointer(long n)
{
	return pointer(n);
}

FRAME int hidden_callers(void)
{
	return usleep(1);
}

FRAME __attribute__((cold)) void rarely(void)
{
	sink = 0;
}

FRAME long has_cold_part(long n)
{
	if (n % 2) {
		rarely();
		rarely();
		return sink + 1;
	}
	return n;
}

FRAME long throws(long n)
{
	if (n % 4 == 0)
		throw std::runtime_error("every fourth");
	return n;
}

FRAME long catches(long n)
{
	try {
		return throws(n) + sink;
	} catch (const std::runtime_error &) {
		return -1;
	}
}

// Its loop goes back to its very first instruction.
long loops_at_entry(long turns);
long holds_data(void);
}

#ifdef __x86_64__
__asm__(".text\n.type loops_at_entry, @function\n"
	"loops_at_entry: dec %rdi; jg loops_at_entry; mov $1, %eax; ret\n"
	".size loops_at_entry, . - loops_at_entry\n"
	".type holds_data, @function\n"
	"holds_data: jmp 1f; .byte 0xc3, 0x48, 0xb8; 1: mov $7, %eax; ret; nop; nop; nop\n"
	".size holds_data, . - holds_data\n");
#else
__asm__(".text\n.type loops_at_entry, %function\n"
	"loops_at_entry: subs x0, x0, 1; b.gt loops_at_entry; mov x0, 1; ret\n"
	".size loops_at_entry, . - loops_at_entry\n"
	".type holds_data, %function\n"
	"holds_data: b 1f; .word 0xffffffff; 1: mov x0, 7; ret\n"
	".size holds_data, . - holds_data\n");
#endif

static int (*volatile callback)(void) = hidden_callers;

static long call_all(long count)
{
	long sum = callback() + holds_data();
	for (long i = 0; i < count; i++) {
		empty();
		sum += shapes::overloaded(i) + shapes::overloaded(0.5) + shapes::generic(i);
		sum += recursive(3) + switched(i) + tail_calls(i) + helper(i) + loops_at_entry(3);
		sum += leaves_the_file() + leaves_by_a_tail_call() + leaves_by_pointer(i);
		sum += has_cold_part(i) + catches(i);
	}
	return sum;
}

int main(int argc, char **argv)
{
	long count = strtol(argv[1], NULL, 10);
	const char *mode = argc > 2 ? argv[2] : "";
	setlinebuf(stdout);
	if (strcmp(mode, "serve") == 0) {
		puts("ready");
		while (getchar() != EOF)
			printf("sum %ld\n", call_all(count));
		return 0;
	}
	pid_t child = strcmp(mode, "fork") == 0 ? fork() : 0;
	printf("sum %ld\n", call_all(count));
	return child && wait(NULL) < 0;
}
