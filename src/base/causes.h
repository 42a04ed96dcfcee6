/* From the evidence about one slow span of one thread to its causes. This is in base because the
 * recorder needs it for its totals, and analysis for the spans that were kept. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cause {
    CAUSE_PREEMPTED,
    CAUSE_TIMER_TICK,
    CAUSE_INTERRUPT,
    CAUSE_TLB_SHOOTDOWN,
    CAUSE_PAGE_FAULT,
    CAUSE_BLOCKED,
    CAUSE_SIGNAL,
    CAUSE_MIGRATED,
    CAUSE_THROTTLED,
    CAUSE_STEAL,
    CAUSE_BELOW_KERNEL,
    CAUSE_FIRST_CALL,
    CAUSE_PERIODIC,
    CAUSE_COMPUTE,
    CAUSE_JOBVET,
    CAUSE_UNEXPLAINED,
    CAUSES,
};

extern const char *const cause_names[CAUSES];

/* CAUSE_UNEXPLAINED for anything that is not a cause's name. */
enum cause cause_named(const char *name);

/* Whether it comes hundreds of times a second on any node. */
static inline bool cause_is_tick(enum cause cause)
{
    return cause == CAUSE_TIMER_TICK || cause == CAUSE_BELOW_KERNEL || cause == CAUSE_JOBVET;
}

/* Whether a call with this main cause has probably waited for another rank. */
static inline bool cause_may_be_waiting(enum cause cause)
{
    return cause == CAUSE_UNEXPLAINED || cause == CAUSE_PERIODIC;
}

/* Most shootdowns are too brief to be spikes, so this many spikes stand for a steady stream. */
enum { FEWEST_SHOOTDOWNS = 200 };

/* Recordings hold these values. */
enum evidence_flag {
    EVIDENCE_IN_CALL = 1, /* inside MPI, where time may be a wait for another rank */
    EVIDENCE_OVERDUE = 2, /* long against its site; without this or the next it only lost its CPU */
    EVIDENCE_FIRST = 4,   /* the site's first pass */
    EVIDENCE_INTERRUPTED = 8,  /* the CPU took an interrupt or a fault */
    EVIDENCE_UNDISTURBED = 16, /* it is known to have taken none */
    EVIDENCE_MIGRATED = 32,
    EVIDENCE_POLLED = 64,        /* between calls, but polling, and so perhaps waiting */
    EVIDENCE_ON_GRID = 128,      /* in phase with a hypervisor's own tick */
    EVIDENCE_SMI = 256,          /* the CPU counted a system management interrupt about then */
    EVIDENCE_FIXED_WORK = 512,   /* each pass does the same work, as in `jobvet noise` */
    EVIDENCE_VIRTUAL = 1024,     /* under a hypervisor */
    EVIDENCE_TRACED = 2048,      /* the interrupt counts come from tracepoints */
    EVIDENCE_WAIT_SHARED = 4096, /* `run_queue_ns` is a share of a longer time's waiting */
    EVIDENCE_SHOOTDOWNS = 8192,  /* about then, the CPU's interrupts were mostly TLB shootdowns */
    EVIDENCE_PERIODIC = 16384,   /* in step with the number of calls */
    EVIDENCE_IN_KERNEL = 32768,  /* mostly system time; known only of spans of a tick or more */
};

/* `jobvet noise` sleeps this long first, while the recorder sets up perf events whose cost would
 * count as noise. Recordings depend on it. */
#define NOISE_WARM_UP_NS INT64_C(200000000)

/* A negative value is unknown. */
struct evidence {
    int64_t flags;
    int64_t duration_ns;
    int64_t usual_ns;
    /* The thread's own counters, since it last read them. */
    int64_t off_cpu_ns;
    int64_t run_queue_ns;
    int64_t sleeps;
    int64_t preemptions;
    int64_t minor_faults;
    int64_t major_faults;
    int64_t signal_ns;
    int64_t probe_ns;
    /* What the recorder saw within the span. */
    int64_t switched_out_ns; /* runnable but off the CPU, by perf's switch records */
    int64_t recorder_ns;     /* the recorder ran on the thread's CPU */
    int64_t walk_ns; /* for which the recorder walked its pages, and so blocked its mmap calls */
    int64_t throttled_ns;  /* the cgroup was throttled this long about then */
    int64_t stack_samples; /* interrupts by jobvet, to sample its stack or read its counters */
    int64_t timer_ticks;
    int64_t interrupts;
    int64_t interrupt_ns;
};

struct breakdown {
    int64_t excess_ns; /* the sum of `ns` */
    int64_t ns[CAUSES];
    int64_t measured_ns[CAUSES]; /* how much of `ns` was timed rather than inferred */
};

struct breakdown explain_span(const struct evidence *evidence);

/* The cause with the most time. */
enum cause main_cause(const struct breakdown *breakdown);
