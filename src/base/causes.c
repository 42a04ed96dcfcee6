#include "base/causes.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

const char *const cause_names[CAUSES] = {
    "preempted", "timer-tick", "interrupt", "tlb-shootdown", "page-fault",   "blocked",
    "signal",    "migrated",   "throttled", "steal",         "below-kernel", "first-call",
    "periodic",  "compute",    "jobvet",    "unexplained",
};

enum cause cause_named(const char *name)
{
    enum cause cause = 0;
    while (cause < CAUSE_UNEXPLAINED && !same(cause_names[cause], name))
        cause++;
    return cause;
}

/* The most that one event is taken to cost where only its count is known. These suit a VM, where
 * entering and leaving the guest costs more than the handler does. */
#define FAULT_COST (10 * MICROSECOND)
#define TICK_COST (50 * MICROSECOND)
#define INTERRUPT_COST (30 * MICROSECOND)
#define STACK_SAMPLE_COST (50 * MICROSECOND)
#define SWITCH_COST (30 * MICROSECOND)
#define MIGRATION_COST (100 * MICROSECOND)
#define HOST_TICK_COST (100 * MICROSECOND)

/* A guest's first touch of a page faults in the hypervisor too. One such fault is allowed for. */
#define HOST_FAULT_COST (40 * MICROSECOND)

/* Where system time bears it out: each fault may clear a huge page, or fault in the hypervisor. */
#define SLOW_FAULT_COST (200 * MICROSECOND)

/* A slow disk's answer. */
#define MAJOR_FAULT_COST (20 * MILLISECOND)

/* Two clocks are subtracted to get time off the CPU; less than this is their jitter. */
#define LEAST_STEAL (20 * MICROSECOND)

/* Less than this beside an interrupt may be its after-effects, as on the caches. */
#define LEAST_COMPUTE (60 * MICROSECOND)

/* A quota pauses a group until its next period; a shorter wait was some other task. */
#define LEAST_THROTTLE (500 * MICROSECOND)

#define LONGEST_YIELD (100 * MICROSECOND)
enum { FEWEST_YIELDS = 8 };

enum certainty { INFERRED, MEASURED };

/* Give up to `ns` of what is still unexplained to a cause. */
static void assign(struct breakdown *breakdown, enum cause cause, int64_t ns,
                   enum certainty certainty)
{
    ns = MAX(0, MIN(ns, breakdown->ns[CAUSE_UNEXPLAINED]));
    breakdown->ns[CAUSE_UNEXPLAINED] -= ns;
    breakdown->ns[cause] += ns;
    breakdown->measured_ns[cause] += certainty == MEASURED ? ns : 0;
}

static int64_t times(int64_t count, int64_t cost)
{
    return MAX(0, MIN(count, INT32_MAX)) * cost;
}

/* An MPI that waits by calling sched_yield() shows as a run of brief preemptions, far more frequent
 * than the scheduler's own. Those are the effect of a wait and not its cause. */
static bool yields(const struct evidence *evidence)
{
    return evidence->flags & EVIDENCE_IN_CALL && evidence->preemptions >= FEWEST_YIELDS &&
           evidence->off_cpu_ns / evidence->preemptions < LONGEST_YIELD;
}

/* Time spent runnable but not running. */
static int64_t waiting_for_cpu(const struct evidence *evidence)
{
    if (evidence->sleeps > 0 && evidence->run_queue_ns >= 0) /* includes the wait after waking */
        return MAX(evidence->switched_out_ns, MIN(evidence->run_queue_ns, evidence->off_cpu_ns));
    if (evidence->switched_out_ns >= 0)
        return evidence->switched_out_ns;
    if (evidence->preemptions <= 0 || evidence->sleeps > 0)
        return 0;
    return evidence->run_queue_ns >= 0 ? MIN(evidence->run_queue_ns, evidence->off_cpu_ns)
                                       : evidence->off_cpu_ns;
}

static enum cause assign_waiting(struct breakdown *breakdown, const struct evidence *evidence,
                                 int64_t waiting)
{
    /* The kernel shows a quota's pause as a preemption, and another task may well run meanwhile. */
    if (waiting >= LEAST_THROTTLE && evidence->throttled_ns >= waiting / 2) {
        assign(breakdown, CAUSE_THROTTLED, waiting, INFERRED);
        return CAUSE_THROTTLED;
    }
    int64_t ours = MAX(0, MIN(waiting, evidence->recorder_ns));
    bool moved = evidence->flags & EVIDENCE_MIGRATED && waiting - ours < MIGRATION_COST;
    bool is_share = evidence->flags & EVIDENCE_WAIT_SHARED && waiting > evidence->switched_out_ns;
    enum cause cause = moved ? CAUSE_MIGRATED : CAUSE_PREEMPTED;
    assign(breakdown, CAUSE_JOBVET, ours, MEASURED);
    assign(breakdown, cause, waiting - ours, moved || is_share ? INFERRED : MEASURED);
    return ours > waiting / 2 ? CAUSE_JOBVET : cause;
}

/* Returns the cause that the cost of the context switches belongs to. */
static enum cause assign_time_off_cpu(struct breakdown *breakdown, const struct evidence *evidence,
                                      int64_t waiting)
{
    enum cause switcher = assign_waiting(breakdown, evidence, waiting);
    int64_t rest = evidence->off_cpu_ns - waiting;
    if (evidence->sleeps > 0) {
        int64_t ours = MAX(0, MIN(rest, evidence->walk_ns));
        assign(breakdown, CAUSE_JOBVET, ours, INFERRED);
        /* With more sleeps than major faults, some sleep was for another reason. */
        bool only_faults = evidence->major_faults >= evidence->sleeps;
        int64_t faulting = only_faults
                               ? rest - ours
                               : MIN(rest - ours, times(evidence->major_faults, MAJOR_FAULT_COST));
        assign(breakdown, CAUSE_PAGE_FAULT, faulting, only_faults ? MEASURED : INFERRED);
        assign(breakdown, CAUSE_BLOCKED, rest - ours - faulting, MEASURED);
        enum cause cause = ours > rest / 2                ? CAUSE_JOBVET
                           : faulting > (rest - ours) / 2 ? CAUSE_PAGE_FAULT
                                                          : CAUSE_BLOCKED;
        return rest > waiting ? cause : switcher;
    }
    /* The thread's CPU clock stood still although it kept its CPU. */
    if (rest >= LEAST_STEAL && evidence->flags & EVIDENCE_VIRTUAL)
        assign(breakdown, CAUSE_STEAL, rest, rest <= evidence->duration_ns ? MEASURED : INFERRED);
    else if (rest >= LEAST_STEAL && !(evidence->flags & EVIDENCE_UNDISTURBED))
        assign(breakdown, CAUSE_INTERRUPT, rest, INFERRED);
    return switcher;
}

/* A long span holds regular events in its usual time too; only those in the excess explain it. */
static int64_t count_in_excess(const struct breakdown *breakdown, const struct evidence *evidence,
                               int64_t count)
{
    double share = (double)breakdown->ns[CAUSE_UNEXPLAINED] / (double)MAX(evidence->duration_ns, 1);
    return count > 0 ? 1 + (int64_t)((double)(count - 1) * share) : 0;
}

static void assign_interrupts(struct breakdown *breakdown, const struct evidence *evidence,
                              bool switched)
{
    if (evidence->flags & (EVIDENCE_UNDISTURBED | EVIDENCE_FIRST))
        return;
    int64_t samples = count_in_excess(breakdown, evidence, evidence->stack_samples);
    int64_t ticks = count_in_excess(breakdown, evidence, evidence->timer_ticks);
    assign(breakdown, CAUSE_JOBVET, times(samples, STACK_SAMPLE_COST), INFERRED);
    enum cause other =
        evidence->flags & EVIDENCE_SHOOTDOWNS ? CAUSE_TLB_SHOOTDOWN : CAUSE_INTERRUPT;
    assign(breakdown, other, evidence->interrupt_ns, MEASURED);
    assign(breakdown, CAUSE_TIMER_TICK, times(ticks, TICK_COST), INFERRED);
    bool unaccounted = evidence->flags & EVIDENCE_INTERRUPTED && !ticks && !samples && !switched &&
                       evidence->minor_faults <= 0 && evidence->signal_ns <= 0;
    assign(breakdown, other, times(MAX(evidence->interrupts, unaccounted), INTERRUPT_COST),
           INFERRED);
}

static void assign_remainder(struct breakdown *breakdown, const struct evidence *evidence)
{
    int64_t flags = evidence->flags;
    int64_t rest = breakdown->ns[CAUSE_UNEXPLAINED];
    bool hidden = flags & EVIDENCE_UNDISTURBED && flags & (EVIDENCE_SMI | EVIDENCE_FIXED_WORK);
    if (flags & EVIDENCE_FIRST && flags & EVIDENCE_IN_CALL)
        assign(breakdown, CAUSE_FIRST_CALL, rest, INFERRED);
    else if (flags & EVIDENCE_PERIODIC)
        assign(breakdown, CAUSE_PERIODIC, rest, INFERRED);
    else if (hidden || (flags & EVIDENCE_ON_GRID && rest <= HOST_TICK_COST))
        assign(breakdown, CAUSE_BELOW_KERNEL, rest, INFERRED);
    else if (!(flags & (EVIDENCE_IN_CALL | EVIDENCE_POLLED | EVIDENCE_FIXED_WORK)) &&
             (flags & EVIDENCE_UNDISTURBED || (evidence->off_cpu_ns >= 0 && rest >= LEAST_COMPUTE)))
        assign(breakdown, CAUSE_COMPUTE, rest, INFERRED);
}

static int64_t cost_of_minor_faults(const struct evidence *evidence)
{
    if (evidence->flags & EVIDENCE_IN_KERNEL)
        return times(evidence->minor_faults, SLOW_FAULT_COST);
    bool involves_host = evidence->flags & EVIDENCE_VIRTUAL && evidence->minor_faults > 0;
    return times(evidence->minor_faults, FAULT_COST) + (involves_host ? HOST_FAULT_COST : 0);
}

struct breakdown explain_span(const struct evidence *evidence)
{
    int64_t waiting = MAX(0, MIN(waiting_for_cpu(evidence), evidence->duration_ns));
    int64_t excess = 0;
    if (evidence->flags & (EVIDENCE_OVERDUE | EVIDENCE_FIRST))
        excess = MAX(0, evidence->duration_ns - MAX(0, evidence->usual_ns));
    if (!(evidence->flags & EVIDENCE_IN_CALL))
        excess = MAX(excess, waiting);
    struct breakdown breakdown = {.excess_ns = excess, .ns[CAUSE_UNEXPLAINED] = excess};

    if (yields(evidence))
        return breakdown;

    /* What was timed comes first, then what was only counted. */
    int64_t switches = MAX(0, evidence->sleeps) + MAX(waiting > 0, evidence->preemptions);
    enum cause switcher = assign_time_off_cpu(&breakdown, evidence, waiting);
    assign(&breakdown, CAUSE_SIGNAL, evidence->signal_ns, MEASURED);
    assign(&breakdown, CAUSE_JOBVET, evidence->probe_ns, MEASURED);
    assign(&breakdown, CAUSE_PAGE_FAULT, cost_of_minor_faults(evidence), INFERRED);
    assign(&breakdown, switcher, times(switches, SWITCH_COST), INFERRED);
    assign(&breakdown, CAUSE_SIGNAL, evidence->signal_ns > 0 ? INTERRUPT_COST : 0, INFERRED);
    assign_interrupts(&breakdown, evidence, switches > 0);
    assign_remainder(&breakdown, evidence);
    return breakdown;
}

enum cause main_cause(const struct breakdown *breakdown)
{
    enum cause largest = CAUSE_UNEXPLAINED;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        if (breakdown->ns[cause] > breakdown->ns[largest])
            largest = cause;
    return largest;
}
