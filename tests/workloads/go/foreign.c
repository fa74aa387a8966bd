/* The C half of the Go workload. */
void goCallback(void);
void c_outer(int callback);

static __attribute__((noinline)) void c_inner(void)
{
	for (long turn = 2000000; turn > 0; turn--)
		__asm__ volatile("" : "+r"(turn));
}

__attribute__((noinline)) void c_outer(int callback)
{
	if (callback)
		goCallback();
	else
		c_inner();
	__asm__ volatile("" ::: "memory");
}
