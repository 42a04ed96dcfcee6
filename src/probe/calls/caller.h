/* A thread that makes MPI calls or marks regions: its log, and its counters. */
#pragma once

#include "probe/calls/patterns.h"
#include "probe/core/own_memory.h"
#include "probe/core/probe.h"
#include "protocol/calls.h"
#include "protocol/ticks.h"

/* What the kernel had counted for the thread when it last asked. */
struct counters {
    int64_t off_cpu_ns;
    uint64_t signal_ticks;
    uint64_t own_ticks;
    uint32_t sleeps;
    uint32_t preemptions;
    uint32_t minor_faults;
    uint32_t major_faults;
    uint32_t system_us;
    uint32_t interrupts;
    int32_t cpu; /* -1 before the first reading */
};

struct open_mark {
    struct site *site;
    uint64_t start;
    struct counters before;
};

/* The last call from one place, so that a repeat need not be looked up again. */
struct recent_call {
    alignas(64) const void *from;
    uint64_t size, datatype;
    uint32_t function;
    uint32_t routes_version;
    struct site *site;
    uint64_t communicator;
    struct call_sequence *collectives; /* of that communicator */
};

enum { RECENT_CALLS = 256, MARK_DEPTH = 8 };

struct caller {
    struct call_log *log;
    int32_t segment; /* the log's id as shared memory */
    struct own_memory memory, log_memory;
    struct caller *next_spare;
    uint64_t last_return; /* where the present gap began */
    uint64_t posted_size; /* of the last non-blocking call, which stands for the size of a wait */
    uint32_t follow;      /* calls for which arrivals are still logged */
    uint16_t expected_flag;
    uint16_t armed_flag; /* 0 where the interrupt flag does not work */
    uint64_t outlier_serial;
    uint64_t polls_seen;
    struct counters now;
    struct counters before; /* at the last look between or after MPI calls */

    uint64_t microsecond; /* in ticks */
    uint64_t credit;      /* ticks that reading counters may still cost */
    uint64_t credit_time;
    uint64_t usual_cost;
    unsigned histograms_used, site_histograms_used;
    unsigned mark_depth;
    uint64_t last_mark;
    struct open_mark marks[MARK_DEPTH];
    struct recent_call recent[RECENT_CALLS];
    struct pattern_set patterns[PATTERN_SETS];
};

struct thread_state {
    struct caller *caller;
    const void *fortran_site;
    bool inside;          /* only the outermost call counts */
    bool refused;         /* it has no log and will get none */
    bool met_unconfirmed; /* the call in progress uses a communicator that may be invalid */
};

extern _Thread_local struct thread_state this_thread;

/* This thread's caller, made on first use. NULL if it cannot have one. */
struct caller *caller_create(void);

/* The thread makes no more use of its caller. */
void caller_thread_ended(void);

void caller_after_fork(void);

static inline struct caller *caller_get(void)
{
    return UNLIKELY(!this_thread.caller) ? caller_create() : this_thread.caller;
}

/* On x86-64, returning from an interrupt or fault zeroes a segment register that holds a null
 * selector, and user code ignores ES. So ES, set to 1, is a flag that takes a cycle to read. */
static inline uint16_t read_interrupt_flag(void)
{
    uint16_t flag = 0;
#if defined(__x86_64__)
    __asm__ volatile("mov %%es, %0" : "=r"(flag));
#endif
    return flag;
}

static inline void set_interrupt_flag(uint16_t flag)
{
#if defined(__x86_64__)
    __asm__ volatile("mov %0, %%es" : : "r"(flag));
#endif
    (void)flag;
}

struct site *caller_add_site(struct caller *caller, unsigned home, uint64_t address, uint64_t shape,
                             unsigned function);

/* Never NULL. Site 0 takes what finds no room, and is never judged. */
static inline struct site *caller_site(struct caller *caller, uint64_t address, uint64_t shape,
                                       unsigned function)
{
    unsigned home = (unsigned)((address + shape * 31) * 0x9e3779b97f4a7c15U >> 40) % SITES;
    struct site *site = &caller->log->sites[home];
    if (UNLIKELY(site->address != address || site->shape != shape))
        return caller_add_site(caller, home, address, shape, function);
    return site;
}

/* The number of a function's histogram, which is assigned on first use. */
unsigned caller_histogram_of(struct caller *caller, struct call_totals *totals);

/* Add a duration to a function's totals, but not to its count. `histogram` is its site's, or 0. */
static inline void caller_tally(struct caller *caller, struct call_totals *totals,
                                unsigned histogram, uint64_t ticks)
{
    if (UNLIKELY(!histogram))
        histogram = caller_histogram_of(caller, totals);
    totals->ticks += ticks;
    if (UNLIKELY(ticks > totals->longest))
        totals->longest = ticks;
    caller->log->histograms[histogram][bucket_of(ticks)]++;
}

/* Count an interrupt if the flag shows one, and set the flag again. */
void caller_note_interrupt(struct caller *caller);

/* Bring `caller->now` up to date. */
void caller_read_counters(struct caller *caller);
