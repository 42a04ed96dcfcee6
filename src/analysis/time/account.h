/* Where threads' lives went. The kernel's counters say how long a thread ran, waited for a CPU and
 * slept. Its samples only divide those times further. */
#pragma once

#include "analysis/model/samples.h"

enum use {
    USE_COMPUTING,
    USE_KERNEL,
    USE_SPINNING,
    USE_MPI,
    USE_FILES,
    USE_BLOCKED,
    USE_WAITING_FOR_CPU,
    USE_UNKNOWN,
    USES
};

extern const char *const use_names[USES];

struct account {
    double seconds[USES];
};

double account_total(const struct account *account);
void account_add(struct account *sum, const struct account *more);

/* By how much to multiply a thread's samples, so that they add up to its measured times. */
struct sample_scale {
    double running, system_call, futex_call, waiting;
    double unsampled_kernel_seconds; /* that no sample stands for */
};

struct sample_scale sample_scale_of(const struct node_data *node, const struct thread *thread);

/* The seconds of the node's span that a sample stands for. */
double sample_scaled_seconds(const struct node_data *node, const struct sample_scale *scale,
                             const struct sample *sample);

/* Where perf may not sample the kernel: the most system time that a mutex's futex calls can have
 * had, from the seconds of the samples at their edges and the seconds for which the threads slept.
 */
double most_futex_seconds(double edge_seconds, double asleep_seconds);

enum use sample_use(const struct thread *thread, const struct sample *sample);

/* For each of the node's threads in order, whether its life counts. Idle helpers, shells and
 * launchers would drown the rest in "blocked". */
const bool *working_threads(const struct node_data *node);

/* Of a process's working threads, in a part of the node's time. */
struct account account_of_process(const struct node_data *node, const bool *working,
                                  const struct process *process, struct window span);

static inline struct window node_span(const struct node_data *node)
{
    return (struct window){node->start_ns, node->end_ns};
}
