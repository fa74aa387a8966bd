/* One child process, as the daemon sees it: a re-execution of flamed in one role. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct child {
	pid_t pid; /* 0 if there is none */
	int pid_fd; /* readable once it has ended */
	int socket_fd; /* does not block */
	int chute_fd; /* the sending end; -1 unless it is a reader */
};

enum child_state {
	CHILD_RUNNING,
	CHILD_SLEEPING,
	CHILD_STOPPED,
};

int child_start(struct child *child, const char *role, bool with_chute, uint64_t max_memory);

/* Kills it and closes the sockets. Gives `pid_fd`, to wait on and pass to child_reap(). */
int child_kill(struct child *child);
/* Collects a child that has ended. True if that was its own doing rather than a SIGKILL. */
bool child_reap(int pid_fd);

enum child_state child_state(const struct child *child);
uint64_t child_cpu_ns(const struct child *child);
