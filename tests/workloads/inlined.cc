// inlined SECONDS: spins in three functions that are inlined into one another.
#include "workload.h"

#define INLINED inline __attribute__((always_inline))

namespace geometry
{
struct Shape {
	static INLINED void turn(long turns)
	{
		SPIN(turns); // the innermost line
	}
};
} // namespace geometry

namespace
{
struct Wheel {
	INLINED void roll()
	{
		geometry::Shape::turn(1000000); // the middle line
	}
};
} // namespace

static FRAME void drive(double seconds)
{
	while (cpu_seconds() < seconds)
		Wheel().roll(); // the outermost line
}

int main(int argc, char **argv)
{
	drive(seconds_argument(argc, argv));
	return 0;
}
