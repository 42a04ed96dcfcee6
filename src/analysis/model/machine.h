/* A node's CPUs, and questions about sets of them. Results belong to the machine's pool. */
#pragma once

#include "base/cpus.h"
#include "store/reader.h"

struct machine {
    struct pool *pool;
    struct {
        struct cpu_row *at;
        size_t count;
    } cpus;
    struct map by_number;
    hwloc_bitmap_t online, isolated;
    bool virtual_machine;
};

void machine_load(struct machine *machine, struct pool *pool, struct store_reader *reader);

/* NULL for a CPU that the topology lacks. */
const struct cpu_row *machine_cpu(const struct machine *machine, int64_t cpu);

/* The numbers of the cores, or NUMA nodes, that hold any of these CPUs. */
hwloc_bitmap_t machine_cores(const struct machine *machine, hwloc_const_bitmap_t cpus);
hwloc_bitmap_t machine_numa_nodes(const struct machine *machine, hwloc_const_bitmap_t cpus);

static inline int machine_core_count(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    return cpus_count(machine_cores(machine, cpus));
}

/* These CPUs and their siblings. */
hwloc_bitmap_t machine_whole_cores(const struct machine *machine, hwloc_const_bitmap_t cpus);

/* The first of these CPUs in each core. */
hwloc_bitmap_t machine_one_per_core(const struct machine *machine, hwloc_const_bitmap_t cpus);
hwloc_bitmap_t machine_numa_cpus(const struct machine *machine, int64_t node);
