/* Which CPUs read which memory in `jobvet numa`, and the matrix that comes of it. */
#pragma once

#include "base/json.h"
#include "workloads/memory.h"

/* A NUMA node, as far as this process may use it. */
struct site {
    int node;
    hwloc_const_bitmap_t cpus; /* those that read from here; may be empty */
    bool has_memory;
    int64_t available_bytes; /* or -1 */
};

struct survey {
    VEC(struct site) sites;
    size_t bytes;        /* read in each cell, by all threads together */
    int64_t duration_ns; /* of each measurement */
    /* Called before each cell, and with `done` equal to `cells` at the end. May be NULL. */
    void (*progress)(int done, int cells, int cpu_node, int memory_node);
};

/* The survey's buffer on one of its sites. It refuses a size that would crowd the node. */
int survey_buffer(const struct survey *survey, const struct site *site, struct buffer *buffer,
                  struct error *error);

/* The "cells" of `jobvet numa --json`. NULL if none could be measured. */
json_t *survey_measure(const struct survey *survey, struct error *error);
