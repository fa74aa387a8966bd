#include "pipeline/late_jit.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "pipeline/sites.h"
#include "profile/import.h"
#include "profile/merge.h"

static const struct {
	const char *exe, *advice;
} runtimes[] = {
	{ "node*", "Start Node with --perf-basic-prof." },
	{ "java",
	  "Start the JVM with -XX:+PreserveFramePointer, and have it write its map: with\n"
	  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or `jcmd PID Compiler.perfmap`." },
	{ "dotnet", "Start it with DOTNET_PerfMapEnabled=1." },
	{ "*", "Have its runtime write one." },
};

struct waiting_process {
	uint64_t key;
	struct late_jit *late;
	const struct sources *sources;
	struct jit_process identity;
	char comm[COMM_SIZE];
	unsigned runtime;
	uint32_t function;
	struct id_vector frames;
	VECTOR(char *) names; /* for each frame; NULL where it has none */
	int result;
};

void late_jit_release(struct late_jit *late)
{
	vector_for_each (each, &late->processes) {
		struct waiting_process *process = *each;
		vector_for_each (name, &process->names)
			free(*name);
		free(process->names.items);
		id_vector_release(&process->frames);
	}
	keyed_table_release(&late->processes);
}

uint32_t late_jit_frame(struct late_jit *late, struct profile *profile,
			const struct process *process, uint64_t address)
{
	struct waiting_process *waiting = keyed_find(&late->processes, process->key);
	if (!waiting) {
		waiting = keyed_add(&late->processes, process->key, sizeof(*waiting));
		waiting->late = late;
		waiting->identity = process->identity;
		memcpy(waiting->comm, process->comm, COMM_SIZE);
		const char *exe = process->exe ? text_basename(process->exe) : "";
		while (fnmatch(runtimes[waiting->runtime].exe, exe, 0) != 0)
			waiting->runtime++;

		/* The line only keeps the processes' functions apart. */
		struct profile_function function = { .name = profile_intern_string(profile,
										   UNNAMED_JIT),
						     .start_line = late->processes.count,
						     .kind = FRAME_JIT };
		waiting->function = profile_intern_function(profile, &function);
	}

	size_t known = profile->frames.count;
	struct profile_frame placeholder = { .address = address, .function = waiting->function };
	uint32_t frame = profile_intern_frame(profile, &placeholder);
	if (frame >= known)
		vector_push(&waiting->frames, frame);
	return frame;
}

static void on_names(int result, size_t index, const struct code_names *names, void *context)
{
	struct waiting_process *process = context;
	const char *name = names ? names->frames[0].name : NULL;
	vector_push(&process->names, name ? xstrdup(name) : NULL);
	if (index + 1 == process->frames.count) {
		process->result = result;
		process->late->questions--;
		sources_wake(process->sources);
	}
}

static void ask(struct waiting_process *process, const struct sources *sources,
		const struct profile *profile)
{
	AUTO(u64_vector) addresses = {};
	vector_for_each (frame, &process->frames)
		vector_push(&addresses, profile->frames.items[*frame].address);
	process->sources = sources;
	process->late->questions++;
	inspector_jit_names(sources->inspector, &process->identity, addresses.items,
			    addresses.count, on_names, process);
}

static void give_notice(const struct waiting_process *process, struct jit_notices *notices)
{
	if (process->result != -ENOENT || (notices->given >> process->runtime & 1))
		return;
	notices->given |= 1U << process->runtime;
	log_warning("%s (pid %d) runs JIT code that is shown as " UNNAMED_JIT
		    ": there is no /tmp/perf-%d.map.\n%s",
		    process->comm, process->identity.pid, process->identity.own_pid,
		    runtimes[process->runtime].advice);
}

static struct profile *with_names(const struct late_jit *late, const struct profile *from)
{
	struct profile *into = profile_new_like(from);
	AUTO(importer) importer = { .into = into, .from = from };
	vector_for_each (each, &late->processes) {
		const struct waiting_process *process = *each;
		for (size_t i = 0; i < process->names.count; i++) {
			const char *name = process->names.items[i];
			struct profile_function function = {
				.name = profile_intern_string(into, name ? name : UNNAMED_JIT),
				.kind = FRAME_JIT,
			};
			struct profile_frame frame = { .function = profile_intern_function(
							       into, &function) };
			import_frame_as(&importer, process->frames.items[i],
					profile_intern_frame(into, &frame));
		}
	}

	for (size_t i = 0; i < from->rows.count; i++) {
		struct profile_row row = from->rows.items[i];
		row.stack = import_stack(&importer, row.stack);
		row.labels = import_labels(&importer, row.labels);
		profile_add(into, &row, profile_values(from, i));
	}
	return into;
}

bool late_jit_finish(struct late_jit *late, const struct sources *sources,
		     struct jit_notices *notices, struct profile **profile)
{
	if (!late->asked) {
		late->asked = true;
		vector_for_each (process, &late->processes)
			ask(*process, sources, *profile);
	}
	if (late->questions)
		return false;

	if (late->processes.count) {
		vector_for_each (process, &late->processes)
			give_notice(*process, notices);
		AUTO_PTR(profile) unnamed = *profile;
		*profile = with_names(late, unnamed);
	}
	return true;
}
