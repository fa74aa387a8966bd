#include "capture/cpus.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/buffer.h"
#include "base/cleanup.h"

static bool take_number(const char **text, unsigned long *number)
{
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, (char **)text, 10);
	return *number < CPUS_MAX;
}

int cpus_parse(const char *list, struct cpus *cpus, struct error *error)
{
	*cpus = (struct cpus){};
	unsigned long first, last;
	for (const char *next = list; take_number(&next, &first); next++) {
		last = first;
		if (*next == '-' && (next++, !take_number(&next, &last) || last < first))
			break;
		for (unsigned long cpu = first; cpu <= last; cpu++)
			cpus->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
		if (!*next || *next == '\n')
			return 0;
		if (*next != ',')
			break;
	}
	*cpus = (struct cpus){};
	return error_set(error, -EINVAL, "'%s' is not a list of CPUs such as 0-3,8", list);
}

void cpus_read(const char *directory, const char *name, struct cpus *cpus)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	AUTO(buffer) text = {};
	*cpus = (struct cpus){};
	if (buffer_read_file(&text, AT_FDCWD, path, 1 << 16) == 0)
		cpus_parse(buffer_text(&text), cpus, NULL);
}

int cpus_choose(const char *directory, const char *list, struct cpus *cpus, struct error *error)
{
	struct cpus possible;
	cpus_read(directory, "possible", &possible);
	if (list) {
		int r = cpus_parse(list, cpus, error);
		for (unsigned cpu = 0; r == 0 && cpu < CPUS_MAX; cpu++)
			if (cpus_has(cpus, cpu) && !cpus_has(&possible, cpu))
				r = error_set(error, -ENODEV, "this machine has no CPU %u", cpu);
		return r;
	}

	struct cpus isolated, tickless;
	cpus_read(directory, "isolated", &isolated);
	cpus_read(directory, "nohz_full", &tickless);
	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		cpus->bits[i] = possible.bits[i] & ~isolated.bits[i] & ~tickless.bits[i];
	return 0;
}
