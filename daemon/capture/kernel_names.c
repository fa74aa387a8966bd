#include "capture/kernel_names.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"

/* The kernel would name an address all the same, but whoever hid them does not want that. */
static bool are_hidden(struct kernel_names *names)
{
	uint64_t now_ns = clock_monotonic_ns();
	if (!names->checked_ns || now_ns - names->checked_ns > NS_PER_SECOND) {
		struct kernel_symbol symbol = { .text = "_stext" };
		names->hidden = sampler_find_symbol(names->sampler, &symbol) == -EPERM;
		names->checked_ns = now_ns;
	}
	return names->hidden;
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

/* Of several names for one address, the kernel may pick one that misleads. */
static void prefer_twin(struct kernel_names *names, uint64_t start, struct kernel_name *name)
{
	struct kernel_symbol twin = {};
	/* A system call without arguments has one body for both widths. */
	const char *call = after_prefix(name->text, "__ia32_sys_");
	if (call != name->text)
		snprintf(twin.text, sizeof(twin.text), "__x64_sys_%.64s", call);
	/* On arm64, the kernel's code may start with this function. */
	else if (text_equal(name->text, "_stext"))
		twin = (struct kernel_symbol){ .text = "__do_softirq" };
	if (*twin.text && sampler_find_symbol(names->sampler, &twin) == 0 && twin.address == start)
		memcpy(name->text, twin.text, sizeof(name->text));
}

/* The linker's marks of where sections lie cover whatever has no symbol of its own. */
static bool is_marker(const char *name)
{
	if (text_starts_with(name, "__"))
		return text_ends_with(name, "text_start") || text_ends_with(name, "text_end");
	return text_equal(name, "_stext") || text_equal(name, "_etext") ||
	       text_equal(name, "_text");
}

int kernel_names_find(struct kernel_names *names, uint64_t address, struct kernel_name *name)
{
	if (are_hidden(names))
		return -EPERM;
	struct kernel_symbol symbol = { .address = address };
	bool answered = address && sampler_find_symbol(names->sampler, &symbol) == 0;
	char *offset = answered ? strstr(symbol.text, "+0x") : NULL;
	if (!offset)
		return -ENOENT;
	*offset++ = '\0';

	/* What a function runs before its entry has a name of its own. */
	const char *function = after_prefix(after_prefix(symbol.text, "__pfx_"), "__cfi_");
	snprintf(name->text, sizeof(name->text), "%s", function);
	name->is_lasting = !strchr(offset, '[') && !text_starts_with(function, "bpf_");
	prefer_twin(names, address - strtoull(offset, NULL, 16), name);
	return is_marker(name->text) ? -ENOENT : 0;
}
