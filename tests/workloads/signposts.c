/* Signposts in the patterns that programs use. The first argument picks one, the second a count. */
#include <dlfcn.h>
#include <fcntl.h>
#include <flamed/signpost.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 4

static long count;
static char **arguments;

static long long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Prints how long the spans took, measured from within them and from around them. */
static void nested(void)
{
	long long inner_ns = 0, start = now_ns();
	for (long i = 0; i < count; i++) {
		FLAMED_BEGIN("request", i);
		long long begun = now_ns();
		FLAMED_EVENT("parsed", i);
		FLAMED_BEGIN("query", i);
		usleep(200);
		FLAMED_END("query", i);
		inner_ns += now_ns() - begun;
		FLAMED_END("request", i);
	}
	printf("%lld %lld\n", inner_ns, now_ns() - start);
}

static void *end_all(void *unused)
{
	for (long i = 0; i < count; i++)
		FLAMED_END("queued", UINT64_MAX - i);
	return unused;
}

static void handed_over(void)
{
	pthread_t thread;
	for (long i = 0; i < count; i++)
		FLAMED_BEGIN("queued", UINT64_MAX - i);
	pthread_create(&thread, NULL, end_all, NULL);
	pthread_join(thread, NULL);
}

static void *repeat(void *unused)
{
	for (long i = 0; i < count; i++) {
		FLAMED_BEGIN("step", 0);
		FLAMED_BEGIN("step", 0);
		sched_yield();
		FLAMED_END("step", 0);
		FLAMED_END("step", 0);
	}
	return unused;
}

static void same_id(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, repeat, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void forked(void)
{
	pid_t child = fork();
	repeat(NULL);
	if (child)
		wait(NULL);
}

/* The second page of a file, which has not been touched. */
static const char *unread_text(const char *text)
{
	long page = sysconf(_SC_PAGESIZE);
	int fd = open("text", O_RDWR | O_CREAT, 0600);
	if (pwrite(fd, text, strlen(text) + 1, page - 3) < 0)
		exit(1);
	return (const char *)mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE, fd, 0) + page - 3;
}

static void texts(void)
{
	char name[400] = "made at run time", *wild = (char *)8;
	int evaluated = 0;
	FLAMED_BEGIN_MESSAGE(name, evaluated++, "h\xc3\xa9llo");
	FLAMED_END_MESSAGE("made at run time", 0, "bye");
	FLAMED_EVENT_MESSAGE(unread_text("paged in"), 7, NULL);
	FLAMED_EVENT_MESSAGE(NULL, 0, wild);
	memset(name, 'x', sizeof(name) - 1);
	FLAMED_EVENT_MESSAGE(name, 0, name);
	FLAMED_BEGIN("never ends", 1);
	FLAMED_END("never began", 1);
	printf("%d\n", evaluated);
}

static void flood(void)
{
	for (long i = 0; i < count; i++) {
		FLAMED_BEGIN("tick", 0);
		FLAMED_END_MESSAGE("tick", 0, "");
	}
}

static void plugin(void)
{
	void *library = dlopen(arguments[3], RTLD_NOW);
	void (*work)(long) = library ? (void (*)(long))dlsym(library, "plugin_work") : NULL;
	if (!work)
		exit(1);
	work(count);
}

/* Runs the pattern named on each line of the input, and says when it has. */
static void serve(void);

static const struct {
	const char *name;
	void (*run)(void);
} patterns[] = {
	{ "nested", nested },	{ "handed_over", handed_over },
	{ "same_id", same_id }, { "forked", forked },
	{ "texts", texts },	{ "flood", flood },
	{ "plugin", plugin },	{ "serve", serve },
};

static void run(const char *name)
{
	for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++)
		if (strcmp(name, patterns[i].name) == 0)
			patterns[i].run();
}

static void serve(void)
{
	setlinebuf(stdout);
	puts("ready");
	char line[64];
	for (int done = 1; fgets(line, sizeof(line), stdin); done++) {
		line[strcspn(line, "\n")] = '\0';
		run(line);
		printf("done %d\n", done);
	}
}

int main(int argc, char **argv)
{
	arguments = argv;
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	run(argv[1]);
	return 0;
}
