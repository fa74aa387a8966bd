#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "capture/kernel_check.h"
#include "unit.h"

#define PLAIN "#1 SMP PREEMPT_DYNAMIC Mon Jun 26 10:00:00 UTC 2023"

static const struct {
	const char *release, *version, *signature;
	const char *upstream;
	const char *fixed_in; /* NULL if the kernel is safe */
} kernels[] = {
	{ "5.18.19", PLAIN, "", "5.18.19", NULL },
	{ "5.19.0", PLAIN, "", "5.19.0", "6.1.36" },
	{ "6.0.19", PLAIN, "", "6.0.19", "6.1.36" },
	{ "6.1.35", PLAIN, "", "6.1.35", "6.1.36" },
	{ "6.1.36", PLAIN, "", "6.1.36", NULL },
	{ "6.1.140+", PLAIN, "", "6.1.140", NULL },
	{ "6.2.16-3-pve", PLAIN, "", "6.2.16", "6.3.10" },
	{ "6.3.9-arch1-1", PLAIN, "", "6.3.9", "6.3.10" },
	{ "6.3.10", PLAIN, "", "6.3.10", NULL },
	{ "6.4.0-rc1", PLAIN, "", "6.4.0", NULL },
	{ "6.10.3", PLAIN, "", "6.10.3", NULL },
	{ "7.1", PLAIN, "", "7.1.0", NULL },
	{ "6.1.25-37.47.amzn2023.x86_64", PLAIN, "", "6.1.25", "6.1.36" },
	{ "5.14.0-427.13.1.el9_4.x86_64", PLAIN, "", "5.14.0", NULL },
	{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", "", "6.1.27",
	  "6.1.36" },
	{ "6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)", "", "6.1.37",
	  NULL },
	/* The ABI number is no stable release. */
	{ "6.1.0-40-amd64", PLAIN, "", "6.1.0", "6.1.36" },
	{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)", "", "6.1.63",
	  NULL },
	{ "6.1.0-1015-oem", "#15-Ubuntu SMP", "Ubuntu 6.1.0-1015.15-oem 6.1.29\n", "6.1.29",
	  "6.1.36" },
	{ "6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.77\n", "6.1.77", NULL },
	{ "6.2.0-26-generic", "#26~22.04.1-Ubuntu SMP", "Ubuntu 6.2.0-26.26-generic 6.2.13\n",
	  "6.2.13", "6.3.10" },
	/* A version of something else says nothing about the kernel. */
	{ "6.1.0-custom", "#1 SMP Vendor 12.1.99", "", "6.1.0", "6.1.36" },
	{ "unknown", "", "", "0.0.0", NULL },
};

START_TEST(judges_by_the_upstream_release)
{
	struct utsname name = {};
	snprintf(name.release, sizeof(name.release), "%s", kernels[_i].release);
	snprintf(name.version, sizeof(name.version), "%s", kernels[_i].version);

	struct kernel_version version = kernel_upstream_version(&name, kernels[_i].signature);
	char text[40];
	snprintf(text, sizeof(text), "%u.%u.%u", version.major, version.minor, version.patch);
	ck_assert_str_eq(text, kernels[_i].upstream);

	struct error error;
	int r = kernel_check_safe(&name, kernels[_i].signature, &error);
	ck_assert_int_eq(r, kernels[_i].fixed_in ? -ENOTSUP : 0);
	if (r < 0) {
		ck_assert_ptr_nonnull(strstr(error.text, kernels[_i].release));
		ck_assert_ptr_nonnull(strstr(error.text, kernels[_i].fixed_in));
		ck_assert_ptr_nonnull(strstr(error.text, "--allow-unsafe-kernel"));
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, judges_by_the_upstream_release, 0, ARRAY_SIZE(kernels));
}
