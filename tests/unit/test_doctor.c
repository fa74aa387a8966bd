#include <linux/capability.h>

#include "base/cleanup.h"
#include "doctor/host.h"
#include "doctor/names.h"
#include "doctor/stacks.h"
#include "unit.h"
#include "unwind_state.h"

#define BIT(capability) (UINT64_C(1) << (capability))

static struct host_facts healthy(void)
{
	return (struct host_facts){
		.name = { .release = "6.12.1", .machine = "x86_64" },
		.version = { 6, 12, 1 },
		.has_btf = true,
		.capabilities = UINT64_MAX,
		.host_user_namespace = true,
		.host_pid_namespace = true,
		.has_perf_events = true,
		.perf_event_paranoid = 3,
		.perf_event_max_sample_rate = 100000,
	};
}

/* Checks the worst verdict, and that each finding with that verdict has a fix. */
static void expect(struct host_facts facts, enum verdict verdict, const char *in_fix)
{
	AUTO(findings) findings = {};
	host_judge(&facts, false, 997, &findings);
	ck_assert_int_eq(findings_worst(&findings), verdict);

	bool found = false;
	vector_for_each (finding, &findings) {
		ck_assert_int_eq(finding->fix != NULL, finding->verdict != VERDICT_OK);
		found |= in_fix && finding->fix && strstr(finding->fix, in_fix);
	}
	ck_assert_msg(found || !in_fix, "no fix mentions %s", in_fix);
}

#define EXPECT(change, verdict, in_fix)                                                            \
	do {                                                                                       \
		struct host_facts facts = healthy();                                               \
		facts.change;                                                                      \
		expect(facts, verdict, in_fix);                                                    \
	} while (0)

START_TEST(each_fault_of_a_host_has_a_fix)
{
	expect(healthy(), VERDICT_OK, NULL);
	EXPECT(version.major = 5, VERDICT_WARNING, "6.1.36");
	EXPECT(locked_down = true, VERDICT_PROBLEM, "lockdown=integrity");
	EXPECT(has_btf = false, VERDICT_PROBLEM, "CONFIG_DEBUG_INFO_BTF");
	EXPECT(host_user_namespace = false, VERDICT_PROBLEM, "rootless");
	EXPECT(host_pid_namespace = false, VERDICT_NOTE, "hostPID");
	EXPECT(has_perf_events = false, VERDICT_PROBLEM, "CONFIG_PERF_EVENTS");
	EXPECT(kptr_restrict = 1, VERDICT_OK, NULL);
	EXPECT(kptr_restrict = 2, VERDICT_WARNING, "kptr_restrict=1");
	EXPECT(perf_event_max_sample_rate = 500, VERDICT_WARNING, "max_sample_rate=9970");

	EXPECT(capabilities = 0, VERDICT_PROBLEM, "sudo");
	EXPECT(capabilities = BIT(CAP_BPF), VERDICT_PROBLEM, "sudo");
	EXPECT(capabilities = ~BIT(CAP_SYS_ADMIN), VERDICT_WARNING, "perf_event_paranoid=2");
	EXPECT(capabilities = ~BIT(CAP_SYSLOG), VERDICT_WARNING, "CAP_SYSLOG");
	/* The unit's. */
	EXPECT(capabilities = BIT(CAP_SYS_ADMIN) | BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) |
			      BIT(CAP_SYSLOG),
	       VERDICT_OK, NULL);
}
END_TEST

START_TEST(an_unsafe_kernel_is_a_problem_unless_allowed)
{
	struct host_facts facts = healthy();
	strcpy(facts.name.release, "6.2.1");
	kernel_check_safe(&facts.name, "", &facts.unsafe);
	expect(facts, VERDICT_PROBLEM, "--allow-unsafe-kernel");

	AUTO(findings) findings = {};
	host_judge(&facts, true, 997, &findings);
	ck_assert_int_eq(findings_worst(&findings), VERDICT_WARNING);
}
END_TEST

#define REASON(cut, counter) COUNTER_TRUNCATED counter,
static const char *const reasons[] = { STACK_CUTS(REASON) };

START_TEST(every_reason_for_truncation_is_explained)
{
	AUTO_PTR(profile) profile = profile_new_cpu(1000);
	struct profile_row row = { .stack = profile_intern_stack(profile, NULL, 0) };
	profile_add(profile, &row, (int64_t[]){ 200, 200000 });
	profile_count(profile, reasons[_i], 50);
	profile_count(profile, COUNTER_TRUNCATED_IN "libfoo.so", 50);

	AUTO(findings) findings = {};
	stacks_judge(profile, &findings);
	ck_assert_int_eq(findings.count, 2);
	ck_assert_str_eq(findings.items[0].text, "25.0 % are truncated, in libfoo.so (50).");
	ck_assert_msg(strstr(findings.items[1].text, " because "), "%s", findings.items[1].text);
}
END_TEST

/* Judges a profile whose one stack is a native frame, then perhaps a frame of another kind. */
static void judge_names(struct findings *findings, const char *path, const char *function,
			enum frame_kind inner_kind, const char *inner)
{
	AUTO_PTR(profile) profile = profile_new_cpu(1000);
	struct profile_binary binary = { .path = profile_intern_string(profile, path) };
	const struct profile_function functions[] = {
		{ .name = profile_intern_string(profile, function),
		  .binary = profile_intern_binary(profile, &binary) },
		{ .name = profile_intern_string(profile, inner), .kind = inner_kind },
	};
	uint32_t frames[2];
	for (size_t i = 0; i < 2; i++) {
		struct profile_frame frame = { 0, profile_intern_function(profile, &functions[i]) };
		frames[i] = profile_intern_frame(profile, &frame);
	}
	struct profile_row row = { .stack = profile_intern_stack(profile, frames, 2) };
	profile_add(profile, &row, (int64_t[]){ 1, 1000 });
	names_judge(profile, findings);
}

static const struct {
	const char *path, *function;
	enum frame_kind inner_kind;
	const char *inner;
	const char *in_fix; /* NULL if there is nothing to warn of */
} namings[] = {
	{ "/bin/python3", "_PyEval_EvalFrameDefault", FRAME_NATIVE, "list_sort", "CPython 3.8" },
	{ "/bin/python3", "_PyEval_EvalFrameDefault", FRAME_PYTHON, "main", NULL },
	{ "/jdk/libjvm.so", "JavaCalls::call", FRAME_JIT, "[jit]", "Compiler.perfmap" },
	{ "/jdk/libjvm.so", "JavaCalls::call", FRAME_JIT, "Main.run", NULL },
	{ "/bin/other", "main", FRAME_JIT, "[jit]", "/tmp/perf-PID.map" },
	{ "/lib/libz.so", "[libz.so+0x10]", FRAME_KERNEL, "vfs_read", "not stripped" },
	{ "/lib/libc.so", "[libc.so+0x10]", FRAME_NATIVE, "main", NULL },
	{ "/bin/app", "main", FRAME_MARKER, "[kernel]", NULL },
};

START_TEST(poor_names_get_the_fix_for_their_kind)
{
	AUTO(findings) findings = {};
	judge_names(&findings, namings[_i].path, namings[_i].function, namings[_i].inner_kind,
		    namings[_i].inner);
	ck_assert_int_eq(findings_worst(&findings) == VERDICT_WARNING, namings[_i].in_fix != NULL);
	vector_for_each (finding, &findings)
		if (finding->verdict == VERDICT_WARNING)
			ck_assert_msg(strstr(finding->fix, namings[_i].in_fix), "%s", finding->fix);
}
END_TEST

START_TEST(printing_wraps_but_keeps_commands_whole)
{
	AUTO(findings) findings = {};
	findings_add(&findings, VERDICT_WARNING, "names", "a \033[2J name");
	findings_fix(&findings,
		     "Some words come before the command `sysctl kernel.setting=1` here");

	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	findings_print(&findings, out);
	fclose(out);
	ck_assert_str_eq(text, "warning  names       a ?[2J name\n"
			       "                     Fix: Some words come before the command\n"
			       "                     `sysctl kernel.setting=1` here\n");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, each_fault_of_a_host_has_a_fix);
	tcase_add_test(tests, an_unsafe_kernel_is_a_problem_unless_allowed);
	tcase_add_loop_test(tests, every_reason_for_truncation_is_explained, 0,
			    ARRAY_SIZE(reasons));
	tcase_add_loop_test(tests, poor_names_get_the_fix_for_their_kind, 0, ARRAY_SIZE(namings));
	tcase_add_test(tests, printing_wraps_but_keeps_commands_whole);
}
