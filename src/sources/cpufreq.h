/* A CPU's clock and what holds it down, as any user may read them. */
#pragma once

#include "base/cpus.h"
#include "base/sysroot.h"

/* Each is -1 where the kernel does not say, as for a CPU that is offline. */
struct cpu_clock {
    int64_t hertz;
    int64_t nominal_hertz; /* what the maker promises under load, without boost */
    int64_t limit_hertz;   /* the most that the governor may choose */
    int64_t throttlings;   /* for heat, of the core or its package, since boot */
};

struct cpu_clock cpu_clock_read(const struct sysroot *root, int cpu);

/* The CPUs that an administrator has freed from the scheduler or its tick. */
hwloc_bitmap_t quiet_cpus(struct pool *pool, const struct sysroot *root);
