/* A made-up host whose CPUs are always busy. docs/history.md describes its shape. */
#pragma once

#include "profile/profile.h"

#define SIMULATED_HZ 99

/* The same arguments give the same window. */
struct profile *simulate_window(unsigned cpus, int64_t start_ns, int64_t end_ns);
