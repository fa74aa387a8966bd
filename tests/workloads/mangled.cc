/* mangled SECONDS: spins under a template, a lambda and operators. All of them take a double. */
#include "workload.h"

namespace shapes
{
namespace
{
FRAME void hidden(double seconds)
{
	SPIN_FOR(seconds);
}
} // namespace

struct Functor {
	FRAME void operator()(double seconds) const
	{
		hidden(seconds);
		KEEP_FRAME();
	}
	FRAME void operator<<(double seconds) const
	{
		(*this)(seconds);
		KEEP_FRAME();
	}
};

template <typename Key> struct Table {
	FRAME void insert(double seconds)
	{
		auto lambda = [](double time) FRAME {
			Functor() << time;
			KEEP_FRAME();
		};
		lambda(seconds);
		KEEP_FRAME();
	}
};

template <int Size> FRAME void fill(double seconds)
{
	Table<int>().insert(seconds);
	KEEP_FRAME();
}
} // namespace shapes

int main(int argc, char **argv)
{
	shapes::fill<3>(seconds_argument(argc, argv));
	return 0;
}
