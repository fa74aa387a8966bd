#include "cli/expected_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/caller.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "pipeline/span_function.h"

#define MAX_PROGRAMS 16
#define MAX_FILES 1024

static bool add_file(struct word_list *paths, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat status;
	if (!real || stat(real, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	vector_for_each (known, paths)
		if (text_equal(*known, real))
			return true;
	if (paths->count < MAX_FILES)
		vector_push(paths, TAKE(real));
	return true;
}

static void add_program(struct word_list *paths, const char *word)
{
	bool has_folder = strchr(word, '/');
	if (paths->count >= MAX_PROGRAMS)
		return;
	if ((access(word, X_OK) == 0 || text_ends_with(word, ".so")) && add_file(paths, word) &&
	    has_folder)
		return;
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
	for (char *rest = folders, *folder; !has_folder && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", word);
		if (access(path, X_OK) == 0 && add_file(paths, path))
			return;
	}
}

/* A word may be a whole command line, as after `sh -c`. */
static void add_programs(struct word_list *paths, char *const *command)
{
	for (; *command; command++) {
		add_program(paths, *command);
		AUTO_FREE char *line = xstrdup(*command);
		for (char *rest = line, *word; (word = strsep(&rest, " \t\n;&|()<>'\"="));)
			if (*word && !text_equal(word, *command))
				add_program(paths, word);
	}
}

/* As the user whose COMMAND it is, since ldd runs the loader on the programs. */
static void run_ldd(const struct word_list *programs, struct buffer *output)
{
	AUTO(word_list) argv = {};
	vector_push(&argv, "ldd");
	vector_for_each (program, programs)
		vector_push(&argv, *program);
	vector_push(&argv, NULL);

	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	AUTO_FD ours = ends[0];
	pid_t pid = fork();
	if (pid == 0) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		if (caller_become() == 0)
			execvp("ldd", (char **)argv.items);
		_exit(1);
	}
	close(ends[1]);
	buffer_read_fd(output, ours, 1 << 20);
	cleanup_fd(&ours);
	if (pid > 0)
		waitpid(pid, NULL, 0);
}

/* From lines such as "\tlibz.so.1 => /lib/libz.so.1 (0x7f...)". */
static void add_libraries(struct word_list *paths)
{
	AUTO(buffer) output = {};
	run_ldd(paths, &output);
	for (char *rest = buffer_text(&output), *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *address = strstr(line, " (0x");
		if (*line != '\t' || !address)
			continue;
		*address = '\0';
		add_file(paths, arrow ? arrow + strlen(" => ") : line + 1);
	}
}

static void search_folder(struct word_list *paths, const char *folder, const char *library)
{
	AUTO_DIR entries = opendir(*folder ? folder : ".");
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		if (!strstr(entry->d_name, ".so") || !library_matches(library, entry->d_name))
			continue;
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", entry->d_name);
		add_file(paths, path);
	}
}

/* Where dlopen is likely to find it: on the library path, here, or beside what is known. */
static void search_library(struct word_list *paths, const char *library)
{
	vector_for_each (path, paths)
		if (library_matches(library, *path))
			return;
	AUTO_FREE char *folders =
		xasprintf("%s:.", getenv("LD_LIBRARY_PATH") ? getenv("LD_LIBRARY_PATH") : ".");
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
		search_folder(paths, folder, library);

	AUTO_FREE char *last = xstrdup("");
	for (size_t i = 0, known = paths->count; i < known; i++) {
		const char *path = paths->items[i];
		size_t length = text_basename(path) - path;
		if (strlen(last) == length && text_starts_with(path, last))
			continue;
		free(last);
		last = xstrndup(path, length);
		search_folder(paths, last, library);
	}
}

void expect_files(char *const *command, const struct word_list *functions, struct word_list *paths)
{
	add_programs(paths, command);
	if (paths->count)
		add_libraries(paths);
	vector_for_each (text, functions) {
		AUTO(span_function) function;
		if (span_function_parse(*text, &function, NULL) < 0 || !function.library)
			continue;
		if (strchr(function.library, '/'))
			add_file(paths, function.library);
		else
			search_library(paths, function.library);
	}
}
