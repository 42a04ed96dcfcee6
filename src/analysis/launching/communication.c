/* Even the rank with the most work spends much of its time in MPI. */
#include <string.h>

#include "analysis/code/samples.h"
#include "analysis/resources/resources.h"
#include "analysis/summary/summary.h"
#include "base/units.h"

/* Many healthy programs spend a fifth of their time in MPI, and POP accepts that. From a half on,
 * fewer ranks would do the same work in about the same time. */
#define NOTED_SHARE 0.25
#define WARNED_SHARE 0.5

/* No network takes this long over a small message, so such a call waits for another rank. */
#define WAITING_CALL_SECONDS 1e-3
#define SMALL_ELEMENTS 1024

/* A function is named if it has this share of the time in MPI. */
#define NAMED_SHARE 0.1
enum { MOST_NAMED = 3 };

/* For listed(): the calls whose count is the size of a message on every rank. */
#define SIZED_CALLS                                                                                \
    "MPI_Send* MPI_Isend* MPI_Ssend* MPI_Issend* MPI_Bsend* MPI_Rsend* MPI_Bcast* MPI_Ibcast* "    \
    "MPI_Allreduce* MPI_Iallreduce* MPI_Reduce MPI_Reduce_c MPI_Ireduce MPI_Put* MPI_Get "         \
    "MPI_Get_c"

struct step_calls {
    VEC(const struct function_totals *) functions; /* the longest first */
    double seconds;
    double messages, elements; /* of those that have a size */
};

static bool has_size(const struct function_totals *function)
{
    return function->elements > 0 && listed(function->name, SIZED_CALLS);
}

static int by_seconds(const void *left, const void *right)
{
    const struct function_totals *a = *(const struct function_totals *const *)left;
    const struct function_totals *b = *(const struct function_totals *const *)right;
    return a->seconds != b->seconds ? ORDER(b->seconds, a->seconds) : strcmp(a->name, b->name);
}

static struct step_calls calls_of(const struct rule_input *input, int64_t step)
{
    struct step_calls calls = {0};
    vec_each (function, &input->job->mpi.functions) {
        if (function->step != step)
            continue;
        *pool_add(input->pool, &calls.functions) = function;
        calls.seconds += function->seconds;
        calls.messages += has_size(function) ? function->count : 0;
        calls.elements += has_size(function) ? function->elements : 0;
    }
    vec_sort(&calls.functions, by_seconds);
    return calls;
}

/* The outermost frame of MPI's in a stack that is within MPI. */
static const struct call_node *entry_of(const struct call_node *node)
{
    while (node->caller && node->caller->is_in_mpi)
        node = node->caller;
    return node;
}

/* Whether a stack is within this function, by its C, profiling or Fortran name. */
static bool is_within(const struct call_node *node, const char *name)
{
    for (; node && node->is_in_mpi; node = node->caller) {
        const char *found = node->frame->function ? strcasestr(node->frame->function, name) : NULL;
        if (found && (!found[strlen(name)] || listed(found + strlen(name), "_ _f _f08_ _f08ts_")))
            return true;
    }
    return false;
}

/* The user's line from which the most time was spent in a function, or NULL. */
static const char *main_site_of(const struct rule_input *input, const char *name)
{
    struct hottest hottest = {0};
    vec_each (node, &input->job->time.tree->nodes) {
        double own = (*node)->cpu_seconds + (*node)->blocked_seconds;
        const struct code_frame *site =
            own > 0 && is_within(*node, name) ? call_site_of(entry_of(*node)->caller) : NULL;
        if (site && site->kind != FRAME_MARK)
            hottest_add_seconds(input->pool, &hottest, site, site->key, own);
    }
    return hottest.frame ? frame_phrase(input->pool, hottest.frame) : NULL;
}

static const char *elements_phrase(struct pool *pool, double elements)
{
    return pool_printf(pool, "%s element%s", format_count(elements).text,
                       elements < 1.5 ? "" : "s");
}

static void explain_calls(const struct rule_input *input, const struct step_calls *calls,
                          struct finding *finding)
{
    struct pool *pool = input->pool;
    bool has_said_size = false;
    for (size_t i = 0; i < MIN(calls->functions.count, MOST_NAMED); i++) {
        const struct function_totals *function = calls->functions.at[i];
        if (i && function->seconds < NAMED_SHARE * calls->seconds)
            break;
        const char *site = main_site_of(input, function->name);
        has_said_size |= has_size(function);
        finding_add_evidence(
            input, finding, "%s has %s of that: %s calls of %s%s%s on average%s%s.", function->name,
            format_share(function->seconds / calls->seconds).text,
            format_count(function->count).text,
            format_duration(function->seconds / function->count).text,
            has_size(function) ? " and " : "",
            has_size(function) ? elements_phrase(pool, function->elements / function->count) : "",
            site ? ", mostly from " : "", site ? site : "");
    }
    if (!has_said_size && calls->messages > 0)
        finding_add_evidence(input, finding, "A message has %s on average.",
                             elements_phrase(pool, calls->elements / calls->messages));
}

static const char *advice_for(const struct step_calls *calls)
{
    const struct function_totals *longest = calls->functions.at[0];
    bool are_large = calls->messages > 0 && calls->elements / calls->messages > SMALL_ELEMENTS;
    if (are_large)
        return "Use fewer ranks or a larger problem; or send less, and overlap that with work.";
    return longest->seconds / longest->count >= WAITING_CALL_SECONDS
               ? "The ranks wait for each other in turn. Balance each phase of the work, or let "
                 "them go on without waiting."
               : "Use fewer ranks or a larger problem; or send fewer, larger messages.";
}

/* All ranks may have waited for a delay on any one. */
static double noise_seconds(const struct timed_process *process)
{
    double seconds = 0;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        if (listed(cause_names[cause], "preempted throttled steal"))
            seconds += process->delays[cause].seconds;
    return seconds;
}

static void judge_step(const struct rule_input *input, int64_t step)
{
    struct finding finding = {.cause = pool_printf(input->pool, "%lld", (long long)step)};
    double longest = 0;
    double most_useful = 0;
    double seconds = 0;
    double noise = 0;
    vec_each (each, &input->job->latency.processes) {
        const struct timed_process *process = *each;
        if (process->step != step || process->rank < 0 || !process->in_mpi)
            continue;
        /* One thread may wait in MPI while the others work. */
        if (process->traffic.threads > 1)
            return;
        longest = MAX(longest, process->seconds);
        most_useful = MAX(most_useful, process->seconds - MAX(0, process->mpi_seconds) +
                                           process->traffic.file_seconds);
        seconds += process->seconds;
        noise = MAX(noise, noise_seconds(process));
        *pool_add(input->pool, &finding.subjects) = timed_process_subject(process);
    }
    struct step_calls calls = calls_of(input, step);
    /* A rank that was not recorded may be the one that all others wait for. */
    if (finding.subjects.count < (size_t)MAX(2, input->launches->steps.at[step].size) ||
        longest < SHORTEST_JUDGED_SECONDS || !calls.functions.count || calls.seconds <= 0)
        return;
    double efficiency = MIN(1, most_useful / longest);
    double share = 1 - efficiency - noise / longest;
    if (share < NOTED_SHARE)
        return;
    finding.severity = share >= WARNED_SHARE ? SEVERITY_WARNING : SEVERITY_INFO;
    finding.lost_share = share * seconds / MAX(seconds, account_total(&input->job->time.account));
    finding.summary = pool_printf(input->pool, "Even the busiest rank spends %s of its time in MPI",
                                  format_share(1 - efficiency).text);
    explain_calls(input, &calls, &finding);
    finding.fix.text = advice_for(&calls);
    finding_raise(input, &finding);
}

static void find_communication_bound(const struct rule_input *input)
{
    for (size_t step = 0; step < input->launches->steps.count && !works_on_gpu(input); step++)
        judge_step(input, (int64_t)step);
}

const struct rule rule_communication_bound = {
    .id = "communication-bound",
    .title = "The ranks communicate more than they compute",
    .explanation = "POP's communication efficiency is the time outside MPI of the rank that has "
                   "the most, over the run time, so imbalance does not lower it. Here MPI's file "
                   "calls and preemption do not either. Under 75 % it is a note, and under 50 % a "
                   "warning. Ranks that call MPI from several threads, or keep a GPU busy, are not "
                   "judged.",
    .advice = "Use fewer ranks, or send fewer and larger messages.",
    .judge_job = find_communication_bound,
    .suppressions = {{"mpi-over-tcp no-progress process-crashed oom-killed swapping "
                      "threads-share-cpus ranks-share-cpus pools-multiply busy-helper "
                      "stacked-on-isolated inherited-narrow-mask quota-throttled",
                      SAME_JOB, SEVERITY_WARNING, DROP, ANY_CAUSE},
                     {"foreign-load", SAME_JOB, SEVERITY_WARNING, DEMOTE, ANY_CAUSE}},
};
