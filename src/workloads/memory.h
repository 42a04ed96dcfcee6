/* What `jobvet numa` runs: reads of one NUMA node's memory from chosen CPUs. */
#pragma once

#include "base/cpus.h"
#include "base/error.h"

struct buffer {
    char *at;
    size_t bytes;
};

/* Written once, in huge pages if there are any. A `node` of -1 leaves the place to the kernel.
 * Returns 0 or -1. */
int buffer_create(struct buffer *buffer, size_t bytes, int node, struct error *error);
void buffer_destroy(struct buffer *buffer);

/* The widest loads that this CPU has, such as "AVX-512". */
const char *readers_vectors(void);

/* One thread on each of `cpus`, each reading its part of the buffer over and over. Together they
 * keep to `bytes_per_second`, unless that is 0. They are under way when this returns. NULL on
 * failure. */
struct readers *readers_start(const struct buffer *buffer, hwloc_const_bitmap_t cpus,
                              double bytes_per_second, struct error *error);

/* What they have read so far. */
int64_t readers_bytes(const struct readers *readers);
void readers_stop(struct readers *readers);

/* The mean time of a load that depends on the one before, at random places. It overwrites the
 * buffer. Negative on failure. */
double chase_latency_ns(const struct buffer *buffer, int cpu, int64_t duration_ns,
                        struct error *error);
