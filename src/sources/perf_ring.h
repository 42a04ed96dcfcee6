/* A perf event and the ring through which it delivers records, timed by CLOCK_MONOTONIC. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct perf_ring {
    int fd;
    struct perf_event_mmap_page *page; /* NULL: not open */
    size_t bytes;
};

/* A descriptor, or -errno. */
int perf_open(struct perf_event_attr *attributes, int tid, int cpu);

/* The same, counting only while `leader` does, unless that is -1. */
int perf_open_in_group(struct perf_event_attr *attributes, int tid, int cpu, int leader);

/* Users share a small budget of locked memory, so the size is halved until it fits. Returns 0 or
 * -errno. */
int perf_ring_open(struct perf_ring *ring, struct perf_event_attr *attributes, int tid, int cpu,
                   size_t pages);
void perf_ring_close(struct perf_ring *ring);

/* A record's time on our CLOCK_MONOTONIC: the kernel's stamps ignore a time namespace. */
int64_t perf_time_ns(int64_t stamp);

/* Consume the records. Returns false if the ring was full, so that some may have been lost. */
bool perf_ring_drain(struct perf_ring *ring,
                     void (*visit)(const struct perf_event_header *, void *), void *data);
