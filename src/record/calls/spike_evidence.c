#include "record/calls/spike_evidence.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "protocol/job_settings.h"
#include "record/calls/shootdowns.h"
#include "sources/history.h"
#include "sources/tracepoints.h"

/* A hypervisor's own tick stops the guest without its kernel knowing. Every usual rate has its
 * ticks on this grid. */
#define HOST_TICK_NS MILLISECOND

/* Only events this short say where in a period a tick falls, and this close counts as on it. */
#define SHORT_NS (100 * MICROSECOND)
#define PHASE_SLACK_NS (20 * MICROSECOND)

/* Random phases give a mean vector of about 0.1 at this rate of forgetting. */
#define PHASE_WEIGHT (1.0 / 32)
#define PHASE_LOCKED 0.35

/* From being woken to running, on a CPU that is free. */
#define USUAL_WAKING_NS (20 * MICROSECOND)

/* A shorter sleep has no room for another task's turn. */
#define SHORTEST_LATE_WAKING_NS (150 * MICROSECOND)

/* A stop that is so many times as long as the usual tick is not one, though it falls on the grid.
 */
enum { LONGEST_TICK_FACTOR = 4 };

enum { WORK_KEPT = 64 };

struct spike_evidence {
    const struct timebase *timebase;
    uint64_t options;
    bool virtual_machine, tracepoints_tried;
    int64_t tick_ns;
    struct tracepoints *tracepoints;
    struct shootdowns shootdowns;
    struct work {
        struct episode when; /* its number is the CPU */
        int64_t cpu_ns;
    } work[WORK_KEPT];
    unsigned work_count;
};

struct spike_evidence *spike_evidence_create(const struct timebase *timebase, uint64_t job_options,
                                             bool virtual_machine)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    struct spike_evidence *sources = xcalloc(1, sizeof(*sources));
    sources->timebase = timebase;
    sources->options = job_options;
    sources->virtual_machine = virtual_machine;
    sources->tick_ns = MAX(resolution.tv_nsec, MILLISECOND);
    return sources;
}

void spike_evidence_destroy(struct spike_evidence *sources)
{
    tracepoints_close(sources->tracepoints);
    shootdowns_clear(&sources->shootdowns);
    free(sources);
}

void spike_evidence_note_work(struct spike_evidence *sources, bool begins)
{
    struct work *work = &sources->work[sources->work_count % WORK_KEPT];
    if (begins && work->when.end_ns != INT64_MAX) {
        *work = (struct work){
            {.start_ns = monotonic_ns(), .end_ns = INT64_MAX, .number = sched_getcpu()},
            clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
    } else if (!begins) {
        work->when.end_ns = monotonic_ns();
        work->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - work->cpu_ns;
        sources->work_count++;
    }
}

static int64_t own_work_within(const struct spike_evidence *sources, int cpu, int64_t start_ns,
                               int64_t end_ns)
{
    int64_t total = 0;
    for (const struct work *work = sources->work; work < sources->work + WORK_KEPT; work++) {
        int64_t overlap =
            work->when.number == cpu ? episode_overlap(&work->when, start_ns, end_ns) : 0;
        /* We may have spent part of that time waiting for the CPU ourselves. */
        if (overlap)
            total += MIN(overlap, work->when.end_ns == INT64_MAX
                                      ? clock_ns(CLOCK_PROCESS_CPUTIME_ID) - work->cpu_ns
                                      : work->cpu_ns);
    }
    return total;
}

void thread_evidence_open(struct spike_evidence *sources, struct thread_evidence *watched, int tid,
                          const char *cpus)
{
    *watched = (struct thread_evidence){.tid = tid};
    shootdowns_refresh(&sources->shootdowns);
    if (sources->options & JOB_NO_PERF)
        return;
    watched->switches = switches_open(tid);
    if (!sources->tracepoints_tried)
        sources->tracepoints = tracepoints_open(&(struct error){0});
    sources->tracepoints_tried = true;
    struct pool *pool = pool_create();
    hwloc_const_bitmap_t allowed = cpus_parse(pool, cpus);
    cpus_each (cpu, allowed)
        tracepoints_watch(sources->tracepoints, cpu);
    pool_destroy(pool);
}

void thread_evidence_close(struct thread_evidence *watched)
{
    switches_close(watched->switches);
    watched->switches = NULL;
}

const char *thread_evidence_tier(const struct spike_evidence *sources,
                                 const struct thread_evidence *watched)
{
    if (sources->tracepoints)
        return "tracepoints";
    return watched->switches ? "switches" : "counters";
}

int64_t spike_evidence_smi_count(const struct spike_evidence *sources)
{
    return tracepoints_smi_count(sources->tracepoints);
}

void spike_evidence_refresh(struct spike_evidence *sources)
{
    tracepoints_poll(sources->tracepoints);
    shootdowns_refresh(&sources->shootdowns);
}

void thread_evidence_refresh(struct thread_evidence *watched, const struct cgroup *cgroup,
                             int64_t first_throttled_ns)
{
    switches_poll(watched->switches);
    struct throttling throttling;
    if (!cgroup || !cgroup_throttling(&live_system, cgroup, &throttling))
        return;
    int64_t *totals = watched->throttled_ns;
    totals[2] = watched->throttling_known ? totals[1] : first_throttled_ns;
    totals[1] = watched->throttling_known ? totals[0] : throttling.throttled_ns;
    totals[0] = throttling.throttled_ns;
    watched->throttling_known = true;
}

static int64_t plausible(int64_t ns)
{
    return ns < 0 || ns > 1000000 * SECOND ? -1 : ns;
}

void thread_evidence_share_waiting(struct thread_evidence *watched, const struct call_log *log,
                                   uint64_t first, uint64_t end, int64_t wait_ns)
{
    double asleep_ns = 0;
    for (uint64_t i = first; i != end; i++) {
        const struct entry *entry = &log->entries[i % LOG_ENTRIES];
        if (entry->type <= ENTRY_MARK && entry->outlier.sleeps &&
            entry->outlier.off_cpu_ns >= SHORTEST_LATE_WAKING_NS)
            asleep_ns += (double)MAX(0, plausible(entry->outlier.off_cpu_ns));
    }
    int64_t other_wait_ns = wait_ns - MAX(0, plausible(log->preempted_ns));
    uint64_t sleeps = log->sleeps;
    double late_ns = (double)(other_wait_ns - watched->other_wait_ns) -
                     (double)(sleeps - watched->sleeps) * USUAL_WAKING_NS;
    watched->waiting_share =
        wait_ns < 0 || !watched->waiting_known ? -1 : MAX(0, MIN(1, late_ns / MAX(1, asleep_ns)));
    watched->waiting_known = wait_ns >= 0;
    watched->other_wait_ns = other_wait_ns;
    watched->sleeps = sleeps;
}

/* Learn from an event, and give the offset within the period at which such events fall, or -1. */
static int64_t follow_phase(struct phase *phase, int64_t period_ns, int64_t start_ns,
                            int64_t duration_ns)
{
    if (duration_ns < SHORT_NS) {
        double angle =
            2 * M_PI * (double)((start_ns + duration_ns / 2) % period_ns) / (double)period_ns;
        phase->x += (cos(angle) - phase->x) * PHASE_WEIGHT;
        phase->y += (sin(angle) - phase->y) * PHASE_WEIGHT;
    }
    if (hypot(phase->x, phase->y) < PHASE_LOCKED)
        return -1;
    return (int64_t)((atan2(phase->y, phase->x) / (2 * M_PI) + 1) * (double)period_ns) % period_ns;
}

static int64_t grid_points_within(int64_t period_ns, int64_t offset_ns, int64_t start_ns,
                                  int64_t end_ns)
{
    return (end_ns + PHASE_SLACK_NS - offset_ns) / period_ns -
           (start_ns - PHASE_SLACK_NS - offset_ns) / period_ns;
}

/* It also moves the running median towards this one. */
static bool is_like_host_ticks(struct thread_evidence *watched, int64_t excess_ns)
{
    int64_t usual_ns = watched->host_tick_ns ? watched->host_tick_ns : MAX(excess_ns, MICROSECOND);
    watched->host_tick_ns = usual_ns + ORDER(excess_ns, usual_ns) * (usual_ns / 16);
    return excess_ns <= LONGEST_TICK_FACTOR * usual_ns;
}

static void infer_ticks(const struct spike_evidence *sources, struct thread_evidence *watched,
                        struct evidence *evidence, int64_t start_ns)
{
    int64_t end_ns = start_ns + evidence->duration_ns;
    if (evidence->flags & EVIDENCE_UNDISTURBED) {
        int64_t offset = sources->virtual_machine ? follow_phase(&watched->host_tick, HOST_TICK_NS,
                                                                 start_ns, evidence->duration_ns)
                                                  : -1;
        if (offset >= 0 && grid_points_within(HOST_TICK_NS, offset, start_ns, end_ns) &&
            is_like_host_ticks(watched, evidence->duration_ns - MAX(0, evidence->usual_ns)))
            evidence->flags |= EVIDENCE_ON_GRID;
        return;
    }
    if (evidence->flags & EVIDENCE_TRACED)
        return;
    /* Ticks fall on multiples of their period, unless skew_tick or an old kernel shifts them. */
    bool quiet = evidence->minor_faults <= 0 && evidence->preemptions <= 0;
    int64_t offset = follow_phase(&watched->guest_tick, sources->tick_ns, start_ns,
                                  quiet ? evidence->duration_ns : SHORT_NS);
    int64_t on_multiples = grid_points_within(sources->tick_ns, 0, start_ns, end_ns);
    evidence->timer_ticks =
        MAX(on_multiples,
            offset < 0 ? 0 : grid_points_within(sources->tick_ns, offset, start_ns, end_ns));
}

static int64_t translate_flags(const struct spike_evidence *sources, const struct entry *entry)
{
    static const struct {
        int from, to;
    } pairs[] = {
        {OUTLIER_OVERDUE, EVIDENCE_OVERDUE},         {OUTLIER_FIRST, EVIDENCE_FIRST},
        {OUTLIER_INTERRUPTED, EVIDENCE_INTERRUPTED}, {OUTLIER_UNDISTURBED, EVIDENCE_UNDISTURBED},
        {OUTLIER_MIGRATED, EVIDENCE_MIGRATED},       {OUTLIER_POLLED, EVIDENCE_POLLED},
        {OUTLIER_IN_KERNEL, EVIDENCE_IN_KERNEL},
    };
    int64_t flags = (entry->type == ENTRY_CALL ? EVIDENCE_IN_CALL : 0) |
                    (sources->virtual_machine ? EVIDENCE_VIRTUAL : 0) |
                    (sources->options & JOB_FIXED_WORK ? EVIDENCE_FIXED_WORK : 0);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        flags |= entry->outlier.flags & pairs[i].from ? pairs[i].to : 0;
    return flags;
}

static bool is_periodic(struct thread_evidence *watched, const struct entry *entry)
{
    const struct outlier *outlier = &entry->outlier;
    struct call_period *period =
        &watched->call_periods[outlier->site % COUNT_OF(watched->call_periods)];
    return entry->type == ENTRY_CALL && outlier->flags & OUTLIER_OVERDUE &&
           outlier->flags & OUTLIER_UNDISTURBED && !outlier->sleeps &&
           call_period_add(period, outlier->number);
}

struct evidence spike_evidence_gather(struct spike_evidence *sources,
                                      struct thread_evidence *watched, const struct entry *entry,
                                      char task[TASK_NAME_BYTES])
{
    const struct timebase *timebase = sources->timebase;
    const struct outlier *outlier = &entry->outlier;
    bool counted = outlier->flags & OUTLIER_COUNTED;
    int64_t start_ns = MAX(0, timebase_monotonic_ns(timebase, outlier->start));
    int64_t end_ns = start_ns + timebase_duration_ns(timebase, outlier->ticks);
    struct evidence evidence = {
        .flags = translate_flags(sources, entry),
        .duration_ns = end_ns - start_ns,
        .usual_ns =
            outlier->flags & OUTLIER_FIRST ? -1 : timebase_duration_ns(timebase, outlier->usual),
        .off_cpu_ns = counted ? plausible(outlier->off_cpu_ns) : -1,
        .run_queue_ns = -1,
        .sleeps = counted ? (int64_t)outlier->sleeps : -1,
        .preemptions = counted ? (int64_t)outlier->preemptions : -1,
        .minor_faults = counted ? (int64_t)outlier->minor_faults : -1,
        .major_faults = counted ? (int64_t)outlier->major_faults : -1,
        .signal_ns = timebase_duration_ns(timebase, outlier->signal_ticks),
        .probe_ns = timebase_duration_ns(timebase, outlier->own_ticks),
        .switched_out_ns = switches_preempted_ns(watched->switches, start_ns, end_ns),
        .throttled_ns = watched->throttled_ns[0] - watched->throttled_ns[2],
        .timer_ticks = -1,
        .interrupts = -1,
        .interrupt_ns = -1,
    };
    if (evidence.sleeps == 0)
        evidence.run_queue_ns = evidence.preemptions > 0 ? evidence.off_cpu_ns : 0;
    if (evidence.sleeps > 0 && evidence.off_cpu_ns >= SHORTEST_LATE_WAKING_NS &&
        watched->waiting_share >= 0) {
        evidence.run_queue_ns = (int64_t)((double)evidence.off_cpu_ns * watched->waiting_share);
        evidence.flags |= EVIDENCE_WAIT_SHARED;
    }
    bool lost_cpu = evidence.preemptions > 0 || evidence.switched_out_ns > 0;
    struct intrusions found;
    task[0] = '\0';
    if (tracepoints_query(sources->tracepoints, outlier->cpu, watched->tid, start_ns, end_ns,
                          &found)) {
        evidence.flags |= EVIDENCE_TRACED | (found.smi ? EVIDENCE_SMI : 0);
        evidence.timer_ticks = found.timer_ticks;
        evidence.interrupts = found.interrupts;
        evidence.interrupt_ns = found.interrupt_ns;
        evidence.recorder_ns = found.recorder_ns;
        /* After a migration, this CPU's past is not that of the thread's wait. */
        memcpy(task, lost_cpu || evidence.sleeps > 0 ? found.task : found.interrupt,
               TASK_NAME_BYTES);
        if (evidence.flags & EVIDENCE_MIGRATED)
            task[0] = '\0';
    } else if (outlier->cpu >= 0) {
        tracepoints_watch(sources->tracepoints, outlier->cpu);
        evidence.recorder_ns =
            lost_cpu ? own_work_within(sources, outlier->cpu, start_ns, end_ns) : 0;
    }
    if (is_periodic(watched, entry))
        evidence.flags |= EVIDENCE_PERIODIC;
    else
        infer_ticks(sources, watched, &evidence, start_ns);
    bool has_other_interrupt = evidence.flags & EVIDENCE_TRACED
                                   ? evidence.interrupts > 0
                                   : evidence.flags & EVIDENCE_INTERRUPTED &&
                                         evidence.timer_ticks <= 0 && evidence.minor_faults <= 0 &&
                                         !lost_cpu;
    if (has_other_interrupt && shootdowns_prevail(&sources->shootdowns, outlier->cpu))
        evidence.flags |= EVIDENCE_SHOOTDOWNS;
    return evidence;
}
