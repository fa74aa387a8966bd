#include "doctor/names.h"

#include "base/text.h"
#include "runtime/cpython_layout.h"

/* Unnamed code is a warning if this share of the samples is spent in it. */
#define WARNING_PERCENT 5.0

/* The samples that pass through some kind of frame, and those whose innermost user frame it is. */
struct tally {
	int64_t through, innermost;
	size_t last_row; /* plus one, so that recursion counts once */
};

struct survey {
	const struct profile *profile;
	int64_t samples;
	struct tally *unnamed; /* for each binary; the first is for code that is in no file */
	struct tally python, eval_loop;
};

static const struct runtime {
	const char *binary; /* how its file's name starts */
	const char *fix;
} runtimes[] = {
	{ "node", "Start node with `--perf-basic-prof --interpreted-frames-native-stack`." },
	{ "libnode.so", "Start node with `--perf-basic-prof --interpreted-frames-native-stack`." },
	{ "libjvm.so", "Start java with -XX:+PreserveFramePointer, and once it is warm run "
		       "`jcmd PID Compiler.perfmap`." },
	{ "libcoreclr.so", "Start it with DOTNET_PerfMapEnabled=1 in its environment." },
	{ "beam.smp", "Start erl with `+JPperf map`." },
};

static void tally_row(struct tally *tally, const struct profile *profile, size_t row,
		      bool innermost)
{
	int64_t samples = profile_values(profile, row)[VALUE_SAMPLES];
	if (tally->last_row != row + 1)
		tally->through += samples;
	if (innermost)
		tally->innermost += samples;
	tally->last_row = row + 1;
}

static void survey_row(struct survey *survey, size_t row)
{
	const struct profile *profile = survey->profile;
	size_t depth;
	const uint32_t *stack = profile_stack(profile, profile->rows.items[row].stack, &depth);

	for (bool innermost = true; depth--;) {
		const struct profile_function *function =
			&profile->functions.items[profile->frames.items[stack[depth]].function];
		if (function->kind == FRAME_KERNEL || function->kind == FRAME_MARKER)
			continue;

		const char *name = profile_string(profile, function->name);
		if (function->kind == FRAME_PYTHON)
			tally_row(&survey->python, profile, row, innermost);
		else if (name[0] == '[')
			tally_row(&survey->unnamed[function->binary], profile, row, innermost);
		else if (text_starts_with(name, "_PyEval_EvalFrame"))
			tally_row(&survey->eval_loop, profile, row, innermost);
		innermost = false;
	}
}

static double percent_of(const struct survey *survey, int64_t samples)
{
	return 100.0 * samples / survey->samples;
}

static const char *generated_code_fix(const struct profile *profile)
{
	for (uint32_t binary = 1; binary < profile->binaries.count; binary++)
		for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
			if (text_starts_with(text_basename(profile_binary_path(profile, binary)),
					     runtimes[i].binary))
				return runtimes[i].fix;
	return "Have its runtime write a perf map, /tmp/perf-PID.map, as the process's own user.";
}

static void judge_generated_code(const struct survey *survey, struct findings *findings)
{
	double percent = percent_of(survey, survey->unnamed[0].through);
	if (percent == 0)
		return;
	findings_add(findings, percent < WARNING_PERCENT ? VERDICT_NOTE : VERDICT_WARNING, "names",
		     "%.1f %% of the samples pass through JIT code that no perf map names.",
		     percent);
	findings_fix(findings, "%s", generated_code_fix(survey->profile));
}

static bool is_executable(const struct profile *profile, const char *path)
{
	vector_for_each (row, &profile->rows)
		if (text_equal(profile_label(profile, row->labels, LABEL_EXE), path))
			return true;
	return false;
}

static void judge_binary(const struct survey *survey, uint32_t binary, struct findings *findings)
{
	const struct profile *profile = survey->profile;
	double through = percent_of(survey, survey->unnamed[binary].through);
	double innermost = percent_of(survey, survey->unnamed[binary].innermost);
	if (through < 1)
		return;

	/* Every stack passes through a stripped libc's start-up code, which nobody misses. */
	const char *path = profile_binary_path(profile, binary);
	bool matters = (is_executable(profile, path) ? through : innermost) >= WARNING_PERCENT;
	findings_add(
		findings, matters ? VERDICT_WARNING : VERDICT_NOTE, "names",
		"%s is stripped: %.1f %% of the samples pass through functions without a name, "
		"and %.1f %% end in one.",
		path, through, innermost);
	if (!matters)
		return;

	const char *id = profile_string(profile, profile->binaries.items[binary].build_id);
	if (strlen(id) > 2)
		findings_fix(findings,
			     "Install its debug package, or put its unstripped copy at "
			     "/usr/lib/debug/.build-id/%.2s/%s.debug",
			     id, id + 2);
	else
		findings_fix(findings,
			     "Run a copy that is not stripped. It has no build-id by which "
			     "to find a debug file.");
}

static void judge_python(const struct survey *survey, struct findings *findings)
{
	if (survey->python.through) {
		findings_add(findings, VERDICT_OK, "python",
			     "Python frames in %.1f %% of the samples",
			     percent_of(survey, survey->python.through));
	} else if (survey->eval_loop.through) {
		findings_add(findings, VERDICT_WARNING, "python",
			     "This CPython is not supported, and shows native frames only.");
		findings_fix(findings, "Use a release build of CPython " CPYTHON_SUPPORTED ".");
	}
}

void names_judge(const struct profile *profile, struct findings *findings)
{
	AUTO_FREE struct tally *unnamed = xcalloc(profile->binaries.count, sizeof(*unnamed));
	struct survey survey = { profile, profile_total(profile, VALUE_SAMPLES), unnamed };
	for (size_t row = 0; row < profile->rows.count; row++)
		survey_row(&survey, row);

	size_t before = findings->count;
	judge_generated_code(&survey, findings);
	for (uint32_t binary = 1; binary < profile->binaries.count; binary++)
		judge_binary(&survey, binary, findings);
	if (findings->count == before)
		findings_add(findings, VERDICT_OK, "names",
			     "symbols for all the code that matters");
	judge_python(&survey, findings);
}
