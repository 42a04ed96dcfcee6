/* What the spikes add up to, by root cause. Time is counted where it was lost, not where it was
 * waited for, so a delay that a hundred ranks sit out counts once. */
#include <math.h>

#include "analysis/latency/remedies.h"
#include "analysis/summary/summary.h"
#include "base/units.h"

/* Below this share of the job's time, a cause is mentioned only if it made one of the worst spikes,
 * and then only to a user who marked regions or whose spikes have a period. */
#define MENTIONED_SHARE 0.01
/* In a run too short to be judged, a start-up hiccup of less than this is a large share. */
#define NOTICEABLE_SECONDS 0.02
#define NOTABLE_NS (100 * MICROSECOND)
enum { NOTABLE_FACTOR = 20, WORST_SPIKES = 3 };

/* Fewer events than this show no period; fewer of the program's own are phases, not noise. */
enum { FEWEST_PERIODIC = 5, FEWEST_OWN = 20 };

/* A task farm's manager is in MPI for this share of its time, and gets this share of the workers'
 * messages. There is at most one in so many ranks. */
#define MANAGER_MPI_SHARE 0.9
#define MANAGER_MESSAGE_SHARE 0.9
enum { RANKS_PER_MANAGER = 4 };

/* Some imbalance is in nearly every program, so it is a note up to this share. */
#define IMBALANCE_WARNING_SHARE 0.25

/* The cause of a finding on preemption that answers a question of latency. foreign-load tells how
 * much time was lost, but neither its rhythm nor which region lost it. */
#define PREEMPTED_IN_DETAIL "preempted-in-detail"

#define PLACEMENT_CAUSES                                                                           \
    "threads-share-cpus ranks-share-cpus pools-multiply busy-helper stacked-on-isolated "          \
    "inherited-narrow-mask"

/* The period in seconds with which a cause recurs on a process, or 0. If `task` is given, the
 * delays by other tasks are left out. */
static double delay_period(struct pool *pool, const struct latency *latency,
                           const struct timed_process *process, enum cause cause, const char *task)
{
    VEC(const struct event *) events = {0};
    VEC(int64_t) sizes = {0};
    VEC(int64_t) starts = {0};
    VEC(int64_t) gaps = {0};
    vec_each (event, &latency->events) {
        if (event->process != process || main_cause(&event->breakdown) != cause ||
            (task && !same(event->task, task)))
            continue;
        *pool_add(pool, &events) = event;
        *pool_add(pool, &sizes) = event->breakdown.excess_ns;
    }
    if (sizes.count < FEWEST_PERIODIC)
        return 0;
    /* Small events of the same cause, from elsewhere, would hide the rhythm of the large ones. */
    vec_sort(&sizes, by_int64);
    vec_each (event, &events)
        if ((*event)->breakdown.excess_ns >= sizes.at[sizes.count - FEWEST_PERIODIC] / 3)
            *pool_add(pool, &starts) = (*event)->end_ns - (*event)->breakdown.excess_ns;
    vec_sort(&starts, by_int64);
    for (size_t i = 1; i < starts.count; i++)
        *pool_add(pool, &gaps) = starts.at[i] - starts.at[i - 1];
    if (gaps.count < FEWEST_PERIODIC - 1)
        return 0;
    vec_sort(&gaps, by_int64);
    /* Only the largest were kept, so most gaps are some multiple of the period. */
    for (size_t i = 0; i <= gaps.count / 2; i += 1 + gaps.count / 32) {
        double period = (double)gaps.at[i];
        double sum = 0;
        double periods = 0;
        size_t fitting = 0;
        size_t single = 0;
        vec_each (gap, &gaps) {
            double multiple = period > 0 ? round((double)*gap / period) : 0;
            if (multiple < 1 || fabs((double)*gap - multiple * period) > period / 10)
                continue;
            fitting++;
            single += multiple == 1;
            sum += (double)*gap;
            periods += multiple;
        }
        if (fitting * 10 >= gaps.count * 7 && single * 6 >= gaps.count)
            return sum / periods / 1e9;
    }
    return 0;
}

static double share_lost(const struct timed_process *process, enum cause cause)
{
    return process->seconds > 0 ? MIN(1, process->delays[cause].seconds / process->seconds) : 0;
}

/* The share of the job's time that a launch of this length takes. The other ranks wait for one that
 * is delayed, so what it loses of its own time, the launch loses of its. */
static double share_of_job(const struct summary *job, double seconds)
{
    double whole = to_seconds(job->totals.seen.to_ns - job->totals.seen.from_ns);
    return whole > seconds ? seconds / whole : 1;
}

/* Who marks regions, as jobvet noise does too, wants to know of single delays. */
static bool has_marks(const struct latency *latency, const struct timed_process *process)
{
    vec_each (event, &latency->events)
        if (event->process == process && event->place == AT_REGION)
            return true;
    return !process->in_mpi && process->mpi_seconds < 0;
}

static const struct spike *largest_spike(const struct latency *latency, enum cause cause,
                                         bool *notable)
{
    size_t place = 0;
    vec_each (spike, &latency->spikes) {
        const struct evidence *evidence = &spike->event->evidence;
        if (cause != CAUSE_JOBVET && spike_is_incidental(spike))
            continue;
        if (spike_cause(spike) == cause) {
            *notable = cause != CAUSE_JOBVET && place < WORST_SPIKES &&
                       evidence->duration_ns >= NOTABLE_NS &&
                       evidence->duration_ns / NOTABLE_FACTOR >= evidence->usual_ns;
            return spike;
        }
        place++;
    }
    return NULL;
}

static enum severity severity_of(const struct timed_process *worst, enum cause cause, bool periodic)
{
    const struct delay *delay = &worst->delays[cause];
    enum severity severity = worst->seconds < SHORTEST_JUDGED_SECONDS
                                 ? SEVERITY_NONE
                                 : severity_by_share(share_lost(worst, cause));
    /* Faults and sleeps are the program's own doing, and mostly belong to its set-up and output. */
    bool own_doing = cause == CAUSE_PAGE_FAULT || cause == CAUSE_BLOCKED;
    if (own_doing && (delay->count < FEWEST_OWN || !periodic))
        return SEVERITY_INFO;
    return MAX(severity, SEVERITY_INFO);
}

static void judge_cause(const struct rule_input *input, enum cause cause)
{
    const struct latency *latency = &input->job->latency;
    struct pool *pool = input->pool;
    if (!latency->processes.count)
        return;
    const struct timed_process *worst = latency->processes.at[0];
    vec_each (process, &latency->processes)
        if ((*process)->delays[cause].seconds > worst->delays[cause].seconds)
            worst = *process;
    if (worst->delays[cause].count < 1)
        return;
    bool notable = false;
    const struct spike *spike = largest_spike(latency, cause, &notable);
    const struct delay *delay = &worst->delays[cause];
    const char *task = delay->task_seconds >= delay->seconds / 2 ? delay->task : NULL;
    bool is_named = task && cause != CAUSE_TLB_SHOOTDOWN;
    double period = delay_period(pool, latency, worst, cause, is_named ? task : NULL);
    double lost_share = share_lost(worst, cause) * share_of_job(input->job, worst->seconds);
    bool is_wanted = period > 0 || has_marks(latency, worst);
    bool is_costly =
        lost_share >= MENTIONED_SHARE && (worst->seconds >= SHORTEST_JUDGED_SECONDS ||
                                          (notable && delay->seconds >= NOTICEABLE_SECONDS));
    bool stands_out = notable && is_wanted &&
                      (period > 0 || (cause != CAUSE_STEAL && delay->max_ns >= MILLISECOND));
    bool is_steady = cause == CAUSE_TLB_SHOOTDOWN && delay->count >= FEWEST_SHOOTDOWNS;
    if (!is_costly && !stands_out && !is_steady)
        return;
    struct finding finding = {.severity = severity_of(worst, cause, period > 0),
                              .cause = cause == CAUSE_PREEMPTED && is_wanted ? PREEMPTED_IN_DETAIL
                                                                             : cause_names[cause],
                              .lost_share = lost_share,
                              .fix.text = cause_remedies[cause].advice};
    finding.summary = pool_printf(
        pool, "%s%s%s cost %s a total of %s, %s of its time", cause_remedies[cause].noun,
        is_named ? (cause == CAUSE_PREEMPTED ? " by " : " from ") : "", is_named ? task : "",
        timed_process_phrase(pool, worst), format_duration(delay->seconds).text,
        format_share(share_lost(worst, cause)).text);
    finding_add_evidence(
        input, &finding, "That was %s delay%s of up to %s%s%s.", format_count(delay->count).text,
        delay->count == 1 ? "" : "s", format_duration(to_seconds(delay->max_ns)).text,
        period > 0 ? ", with a period of " : "", period > 0 ? format_duration(period).text : "");
    if (spike)
        finding_add_evidence(input, &finding, "For example, %s.", spike_sentence(pool, spike));
    if (cause == CAUSE_PREEMPTED && !task && !same(latency->tier, "tracepoints"))
        finding_add_evidence(input, &finding,
                             "Naming the task needs tracepoints: see jobvet doctor.");
    if (cause == CAUSE_TLB_SHOOTDOWN && delay->task)
        finding_add_evidence(input, &finding, "The one that unmaps memory is %s.", delay->task);
    finding.details.delay =
        (struct delay_details){cause_names[cause], task, delay->seconds, period};
    *pool_add(pool, &finding.named) = timed_process_subject(worst);
    vec_each (process, &latency->processes)
        if ((*process)->delays[cause].seconds >= delay->seconds / 2)
            *pool_add(pool, &finding.subjects) = timed_process_subject(*process);
    finding_raise(input, &finding);
}

static void find_noise(const struct rule_input *input)
{
    for (enum cause cause = 0; cause < CAUSES; cause++)
        if (cause_remedies[cause].noun)
            judge_cause(input, cause);
}

const struct rule rule_latency_noise = {
    .id = "latency-noise",
    .title = "The system delays a rank, and the others wait for it",
    .explanation =
        "Calls, the work between them or marked regions took longer than is usual at their site, "
        "for one cause such as preemption or page faults. The time is counted on the rank that "
        "lost it. Under 5 % of the job's time it is a note. Under 1 % it is left out, unless its "
        "spikes have a period, stopped a program with marks for a millisecond, or were hundreds of "
        "TLB shootdowns. Page faults and sleeps are the program's own doing, and are a warning "
        "only if they recur with a period.",
    .advice = "It depends on the cause, and the finding says how. jobvet noise measures a node "
              "without the program.",
    .judge_job = find_noise,
    .suppressions = {{PLACEMENT_CAUSES, SAME_NODE, SEVERITY_WARNING, DROP,
                      "preempted migrated " PREEMPTED_IN_DETAIL},
                     {"foreign-load", SAME_NODE, SEVERITY_WARNING, DROP, "preempted migrated"},
                     {"quota-throttled", SAME_NODE, SEVERITY_WARNING, DEMOTE, "throttled"}},
};

static bool is_rank_of(const struct timed_process *process, int64_t step)
{
    return process->step == step && process->mpi_seconds >= 0 && process->rank >= 0;
}

static bool only_serves(const struct timed_process *process)
{
    return process->mpi_seconds >= MANAGER_MPI_SHARE * process->seconds &&
           process->traffic.serving_seconds >= process->traffic.seconds / 2;
}

/* Whether the ranks that only serve are the managers of a task farm: they are few, and receive
 * nearly all that the others send. Waiting is their work. */
static bool has_managers(const struct latency *latency, int64_t step)
{
    int ranks = 0;
    int serving = 0;
    double sent = 0;
    double received = 0;
    vec_each (each, &latency->processes) {
        const struct timed_process *process = *each;
        if (!is_rank_of(process, step))
            continue;
        ranks++;
        if (only_serves(process)) {
            serving++;
            received += process->traffic.receives;
        } else {
            sent += process->traffic.sends;
        }
    }
    return serving <= MAX(1, ranks / RANKS_PER_MANAGER) && sent > 0 &&
           received >= MANAGER_MESSAGE_SHARE * sent;
}

static void judge_imbalance(const struct rule_input *input, int64_t step)
{
    bool is_farm = has_managers(&input->job->latency, step);
    const struct timed_process *slowest = NULL;
    double mpi_seconds = 0;
    double seconds = 0;
    int ranks = 0;
    vec_each (each, &input->job->latency.processes) {
        const struct timed_process *process = *each;
        if (!is_rank_of(process, step) || (is_farm && only_serves(process)))
            continue;
        if (!slowest || process->mpi_seconds < slowest->mpi_seconds)
            slowest = process;
        mpi_seconds += MIN(process->mpi_seconds, process->seconds);
        seconds += process->seconds;
        ranks++;
    }
    if (ranks < 2 || seconds / ranks < SHORTEST_JUDGED_SECONDS)
        return;
    /* The others also wait for whatever noise held that rank up. */
    double noise = 0;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        noise += cause_remedies[cause].noun && cause != CAUSE_PAGE_FAULT && cause != CAUSE_BLOCKED
                     ? slowest->delays[cause].seconds
                     : 0;
    double others_mean = (mpi_seconds - slowest->mpi_seconds) / (ranks - 1);
    double share = (others_mean - slowest->mpi_seconds - noise) * (ranks - 1) / seconds;
    enum severity severity = severity_by_share(share);
    struct finding finding = {
        .severity = share < IMBALANCE_WARNING_SHARE ? MIN(severity, SEVERITY_INFO) : severity,
        .lost_share = share * share_of_job(input->job, seconds / ranks),
        .cause = pool_printf(input->pool, "%lld", (long long)step)};
    const char *who = timed_process_phrase(input->pool, slowest);
    finding.summary =
        pool_printf(input->pool, "Waiting for %s to finish its work takes %s of the ranks' time",
                    who, format_share(share).text);
    finding_add_evidence(
        input, &finding,
        "It spent %s in MPI, and the others %s on average. This is imbalance, not noise.",
        format_duration(slowest->mpi_seconds).text, format_duration(others_mean).text);
    finding.fix.text = "Spread the work more evenly, or shorten what one rank does alone.";
    *pool_add(input->pool, &finding.subjects) = timed_process_subject(slowest);
    finding.named = finding.subjects;
    finding_raise(input, &finding);
}

static void find_imbalance(const struct rule_input *input)
{
    for (size_t step = 0; step < input->launches->steps.count; step++)
        judge_imbalance(input, (int64_t)step);
}

const struct rule rule_mpi_imbalance = {
    .id = "mpi-imbalance",
    .title = "Ranks wait in MPI for one that has more work",
    .explanation =
        "The rank that spends least time in MPI is the one that the others wait for. "
        "What they spend beyond it, less the noise on that rank, is imbalance. It is a "
        "note from 5 % of all ranks' time, a warning from 25 % and critical from 40 %. A task "
        "farm's manager is left "
        "out: a rank that does little but receive, and gets nearly all of the others' messages.",
    .advice = "Spread the work more evenly, or shorten serial phases.",
    .judge_job = find_imbalance,
    .suppressions = {{PLACEMENT_CAUSES " no-progress rank-count-mismatch", SAME_JOB,
                      SEVERITY_WARNING, DROP, ANY_CAUSE}},
};
