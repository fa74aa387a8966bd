// A library whose first span is in a static initialiser, and whose others are in a template.
#include <flamed/signpost.h>

namespace
{
struct Loader {
	Loader()
	{
		FLAMED_BEGIN("load", 0);
		FLAMED_END("load", 0);
	}
} loader;
} // namespace

template <typename Number> __attribute__((noinline)) void serve(Number id)
{
	FLAMED_BEGIN("plugin", static_cast<uint64_t>(id));
	__asm__ volatile("");
	FLAMED_END("plugin", static_cast<uint64_t>(id));
}

extern "C" void plugin_work(long count);
extern "C" void plugin_work(long count)
{
	for (long i = 0; i < count; i++)
		serve(i);
}
