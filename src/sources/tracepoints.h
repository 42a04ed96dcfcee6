/* Which tasks and interrupts ran on a CPU, from the kernel's tracepoints. This needs root, or
 * CAP_PERFMON and a readable tracefs. */
#pragma once

#include "base/cpus.h"
#include "base/error.h"

struct tracepoints;

/* NULL if they cannot be had. */
struct tracepoints *tracepoints_open(struct error *why_not);

/* The kernel takes about 50 ms to let go of each kind of tracepoint. These three accept NULL. */
void tracepoints_close(struct tracepoints *tracepoints);
void tracepoints_watch(struct tracepoints *tracepoints, int number);
void tracepoints_poll(struct tracepoints *tracepoints);

/* System management interrupts so far, on the CPU that counted the most; -1 if none counts them. */
int64_t tracepoints_smi_count(const struct tracepoints *tracepoints);

struct intrusions {
    int64_t timer_ticks;
    int64_t interrupts;   /* others */
    int64_t interrupt_ns; /* in their handlers and in softirqs */
    int64_t recorder_ns;  /* the calling process ran */
    bool smi;             /* the CPU counted one between the polls around the span */
    char task[24];        /* the other task that ran longest, or "" */
    char interrupt[24];
};

/* What else ran on a CPU within a span of thread `tid`. False if that is not known. */
bool tracepoints_query(const struct tracepoints *tracepoints, int number, int tid, int64_t start_ns,
                       int64_t end_ns, struct intrusions *found);
