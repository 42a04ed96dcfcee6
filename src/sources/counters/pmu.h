/* The kernel's descriptions of its performance monitoring units, and events encoded by them. */
#pragma once

#include <stdbool.h>

#include "base/cpus.h"
#include "base/sysroot.h"

struct pmu {
    const struct sysroot *root;
    const char *name;
    uint32_t type;
    hwloc_const_bitmap_t cpus; /* of a socket's unit: one CPU for each instance of it */
};

struct pmus {
    VEC(struct pmu) list;
};

/* perf_event_attr's config, config1 and config2. */
struct encoding {
    uint64_t config[3];
    double scale; /* that the kernel gives for a named event, else 1 */
};

/* The units called `name` or `name`_NUMBER, which belong to the pool. */
struct pmus pmus_named(struct pool *pool, const struct sysroot *root, const char *name);

/* The cores' own units: one, one for each kind of core, or in most virtual machines none. */
struct pmus pmus_of_cores(struct pool *pool, const struct sysroot *root);

/* Add terms such as "event=0x3c,umask=1,edge" to an encoding. False if the unit has no such field,
 * or a value does not fit. */
bool pmu_encode(const struct pmu *pmu, const char *terms, struct encoding *encoding);

/* The first event of a blank-separated list that the unit has by name. False if there is none. */
bool pmu_encode_named(const struct pmu *pmu, const char *names, struct encoding *encoding);
