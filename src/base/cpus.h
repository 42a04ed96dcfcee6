/* Sets of CPUs, by the kernel's numbers. Sets of ranks use them too, since both read "0-3,8". */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/pool.h"

/* Numbers from here on are refused, so that a bad list cannot exhaust memory. */
#define CPUS_LIMIT (1 << 24)

#define cpus_each(cpu, set)                                                                        \
    for (int cpu = hwloc_bitmap_first(set); (cpu) >= 0; (cpu) = hwloc_bitmap_next(set, cpu))

/* Each result belongs to the pool. */
hwloc_bitmap_t cpus_empty(struct pool *pool);
hwloc_bitmap_t cpus_only(struct pool *pool, int cpu);
hwloc_bitmap_t cpus_copy(struct pool *pool, hwloc_const_bitmap_t set);
hwloc_bitmap_t cpus_and(struct pool *pool, hwloc_const_bitmap_t a, hwloc_const_bitmap_t b);
hwloc_bitmap_t cpus_without(struct pool *pool, hwloc_const_bitmap_t a, hwloc_const_bitmap_t b);

/* Read a list. NULL and text that is no list give the empty set. */
hwloc_bitmap_t cpus_parse(struct pool *pool, const char *list);
const char *cpus_list(struct pool *pool, hwloc_const_bitmap_t set);

/* "CPU 0" or "CPUs 0-3,8" for the noun "CPU". A very long list is cut, with its size given. */
const char *cpus_phrase(struct pool *pool, const char *noun, hwloc_const_bitmap_t set);

/* The list for a mask in the kernel's layout, for the caller to free. */
char *cpus_list_from_mask(const void *mask, size_t bytes);

/* Add every member of `more` to `set`. */
static inline void cpus_add(hwloc_bitmap_t set, hwloc_const_bitmap_t more)
{
    hwloc_bitmap_or(set, set, more);
}

static inline int cpus_count(hwloc_const_bitmap_t set)
{
    return hwloc_bitmap_weight(set);
}

static inline bool cpus_have(hwloc_const_bitmap_t set, long long cpu)
{
    return cpu >= 0 && cpu < CPUS_LIMIT && hwloc_bitmap_isset(set, (unsigned)cpu);
}

/* Numbers that are negative, which means unknown, or past the limit are left out. */
static inline void cpus_set(hwloc_bitmap_t set, long long cpu)
{
    if (cpu >= 0 && cpu < CPUS_LIMIT)
        hwloc_bitmap_set(set, (unsigned)cpu);
}
