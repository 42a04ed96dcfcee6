/* Threads or processes take turns on a lock, or on Python's GIL. */
#include "analysis/code/locks.h"

#include "analysis/code/samples.h"
#include "analysis/time/wait_kind.h"
#include "base/units.h"

#define CONTENDED_SHARE 0.2

/* A thread that has run for less of its life is parked on the lock, and has no work to do. */
#define PARKED_SHARE 0.002

/* perf shows an ordinary user no sample from within the kernel, only some from the edges of calls.
 * A thread may have too few of those for the account to go by, so a process's are taken together.
 */
enum { FEWEST_EDGE_SAMPLES = 2 };

/* Ample for a minor fault with the clearing of its page. */
#define AMPLE_FAULT_SECONDS 2e-6

/* A lock's own functions lie within this many frames of the wait. */
enum { LOCK_FRAMES = 6 };

/* Lists for listed(). An OpenMP lock is all waiting; the others also run where nobody competes. */
#define OPENMP_LOCKS                                                                               \
    "GOMP_critical* GOMP_atomic_* __kmpc_critical* __kmpc_end_critical* omp_set_lock* "            \
    "omp_set_nest_lock* omp_unset_lock*"
#define MUTEXES                                                                                    \
    "pthread_mutex_* __pthread_mutex_* pthread_rwlock_* __lll_lock_w* __lll_unlock_wake* "         \
    "pthread_spin_lock mtx_lock mtx_unlock"

static bool calls_futex(const struct sample *sample)
{
    return sample->stack && sample->stack->calls_futex;
}

static bool is_parked(const struct thread *thread)
{
    const struct thread_row *row = thread->row;
    return row->end_ns >= 0 &&
           (double)thread->run_ns < PARKED_SHARE * (double)(row->end_ns - row->start_ns);
}

const char *contended_lock(const struct timed_sample *timed)
{
    const struct sample *sample = timed->sample;
    if (sample->stack && sample->stack->is_in_mpi)
        return NULL;
    if (sample->activity == ACTIVITY_FILE_LOCK)
        return wait_kind_of(sample).phrase;
    if (activity_is_wait(sample->activity)) {
        struct wait_kind kind = wait_kind_of(sample);
        return sample->activity == ACTIVITY_FUTEX && kind.is_held_up && !is_parked(timed->thread)
                   ? kind.phrase
                   : NULL;
    }
    if (timed->thread->process->threads.count < 2)
        return NULL;
    if (stack_find(sample->stack, OPENMP_LOCKS, LOCK_FRAMES))
        return "an OpenMP lock";
    bool is_waiting = sample->activity != ACTIVITY_RUNNING || calls_futex(sample);
    return is_waiting && stack_find(sample->stack, MUTEXES, LOCK_FRAMES) &&
                   !stack_find(sample->stack, "pthread_cond_* __pthread_cond_*", LOCK_FRAMES)
               ? "a mutex"
               : NULL;
}

static const char *lock_key(const struct rule_input *input, const struct timed_sample *sample)
{
    (void)input;
    return contended_lock(sample);
}

/* The function of the C library that takes a lock for its caller, such as rand; or NULL. */
static const char *locking_library_function(const struct call_node *stack)
{
    const char *function = NULL;
    for (; stack && stack->frame->owner == CODE_SYSTEM; stack = stack->caller)
        function = stack->frame->function;
    return stack && !listed(function, MUTEXES " syscall pthread_* __pthread_*") ? function : NULL;
}

static bool is_at_edge_of_call(const struct timed_sample *timed)
{
    enum use use = sample_use(timed->thread, timed->sample);
    return use == USE_KERNEL || (use == USE_COMPUTING && calls_futex(timed->sample));
}

struct lock_time {
    double running, asleep;
};

/* The system time and the brief sleeps that a process had in a lock's calls, beyond those that its
 * samples stand for. */
static struct lock_time unsampled_lock_time(const struct rule_input *input,
                                            const struct process *process, const char *lock)
{
    const struct node_data *node = input->node;
    const struct process_time *time = node_time_of_process(input->time, process);
    size_t edges = 0;
    size_t lock_edges = 0;
    double edge_seconds = 0;
    double counted_seconds = 0;
    vec_each (timed, &time->samples) {
        if (!is_at_edge_of_call(timed))
            continue;
        edges++;
        if (!same(contended_lock(timed), lock))
            continue;
        lock_edges++;
        edge_seconds += sample_seconds_within(timed->sample, node_span(node));
        counted_seconds += timed->seconds;
    }
    if (lock_edges < FEWEST_EDGE_SAMPLES)
        return (struct lock_time){0};
    double faults = (double)MAX(0, node_rise(node, process->series, PROCESS_MINOR_FAULTS));
    double in_all_calls = time->account.seconds[USE_KERNEL] - faults * AMPLE_FAULT_SECONDS;
    double left_over = in_all_calls * (double)lock_edges / (double)edges - counted_seconds;
    /* Sleeps of microseconds are seldom sampled. They last about as long as their calls. */
    double brief_sleeps = time->account.seconds[USE_UNKNOWN];
    double asleep = brief_sleeps + time->account.seconds[USE_BLOCKED];
    double most = edge_seconds + most_futex_seconds(edge_seconds, asleep) - counted_seconds;
    double more = node->facts.stacks_omit_kernel ? MAX(0, MIN(left_over, most)) : 0;
    return (struct lock_time){more, MIN(brief_sleeps, counted_seconds + more)};
}

static struct lock_time lock_time_of(const struct rule_input *input,
                                     const struct sample_group *group)
{
    struct lock_time time = {group->seconds - group->asleep_seconds, group->asleep_seconds};
    vec_each (process, &group->processes) {
        struct lock_time more = unsampled_lock_time(input, *process, group->key);
        time.running += more.running;
        time.asleep += more.asleep;
    }
    return time;
}

static void judge_lock(const struct rule_input *input, const struct sample_group *group)
{
    struct pool *pool = input->pool;
    struct finding finding = finding_of_group(input, group);
    struct account account = finding_account(input, &finding);
    const struct sample *typical = group->site.sample ? group->site.sample->sample : NULL;
    bool is_file = same(group->key, "a file lock");
    struct lock_time time = lock_time_of(input, group);
    double seconds = time.running + time.asleep;
    double share = seconds / account_total(&account);
    double lost = is_file ? share : share_lost_to_waits(input, &finding, time.running, time.asleep);
    if (lost < CONTENDED_SHARE || !finding_set_loss(input, &finding, lost))
        return;
    finding.summary = pool_printf(pool, "Waiting for %s takes %s of the time of %s", group->key,
                                  format_share(share).text, subjects_phrase(input, &finding));
    struct text spent = {0};
    if (time.asleep > seconds / 100)
        text_printf(&spent, "slept for %s", format_duration(time.asleep).text);
    if (time.running > seconds / 100)
        text_printf(&spent, "%sran for %s", spent.length ? " and " : "",
                    format_duration(time.running).text);
    finding_add_evidence(
        input, &finding, "Threads %s to get %s%s.", (char *)pool_take(pool, text_take(&spent)),
        typical && typical->path ? pool_printf(pool, "the lock on %s", typical->path) : "it",
        same(group->key, "a Java monitor") ? "; jstack shows where"
                                           : site_phrase(pool, &group->site));
    const char *function = typical && !is_file ? locking_library_function(typical->stack) : NULL;
    if (function)
        finding_add_evidence(input, &finding, "The lock is within the C library's %s.", function);
    finding.fix.text =
        is_file
            ? "Give each process a file of its own, or hold the lock only while the file changes."
        : same(group->key, "an OpenMP lock")
            ? "Use a reduction, or let each thread gather its own results and merge them once. "
              "More threads or CPUs will not help."
            : "Give each thread its own data and merge once, or do less while the lock is held. "
              "More threads or CPUs will not help.";
    finding_raise(input, &finding);
}

static void find_contention(const struct rule_input *input)
{
    sample_groups locks = group_samples(input, lock_key);
    vec_each (lock, &locks)
        judge_lock(input, lock);
}

const struct rule rule_lock_contention = {
    .id = "lock-contention",
    .title = "Threads or processes take turns on a lock",
    .explanation = "A fifth or more of their time went to sleeping or spinning on a mutex, an "
                   "OpenMP critical section, a Java monitor or a file lock. Sleep on a lock in "
                   "memory counts only while CPUs were free. An idle pool, which waits on a "
                   "condition variable or a semaphore, does not count.",
    .advice = "Share less, or hold the lock for less time.",
    .judge_node = find_contention,
    .suppressions = {{"no-progress", SAME_JOB, SEVERITY_WARNING, DROP, ANY_CAUSE},
                     {SHORTAGES_OF_CPUS, SAME_PROCESS, SEVERITY_WARNING, DEMOTE, ANY_CAUSE}},
};

static void judge_gil(const struct rule_input *input, const struct process *process)
{
    struct pool *pool = input->pool;
    const struct process_time *time = node_time_of_process(input->time, process);
    struct sample_group waits = {0};
    struct sample_group holds = {0};
    vec_each (sample, &time->samples) {
        if (sample->sample->activity == ACTIVITY_GIL)
            sample_group_add(pool, &waits, sample);
        else if (sample->sample->holds_gil && running_frame(sample))
            sample_group_add(pool, &holds, sample);
    }
    struct finding finding = finding_of_group(input, &waits);
    double lost = share_lost_to_waits(input, &finding, 0, waits.seconds);
    if (lost < CONTENDED_SHARE || !finding_set_loss(input, &finding, lost))
        return;
    finding.summary = pool_printf(pool, "The Python threads of %s take turns on the GIL",
                                  subjects_phrase(input, &finding));
    finding_add_evidence(input, &finding,
                         "They waited for it %s of the time, while CPUs were free. Only one thread "
                         "at a time can run Python code.",
                         format_share(waits.seconds / account_total(&time->account)).text);
    if (holds.site.frame)
        finding_add_evidence(input, &finding, "It was held for %s%s.",
                             format_duration(holds.seconds).text, site_phrase(pool, &holds.site));
    finding.fix.text =
        "Use processes in place of threads (`ProcessPoolExecutor`, `multiprocessing`), "
        "or move that code into numpy or Numba, which release the GIL.";
    finding_raise(input, &finding);
}

static void find_gil_bound(const struct rule_input *input)
{
    vec_each (process, &input->node->processes)
        judge_gil(input, process);
}

const struct rule rule_gil_bound = {
    .id = "gil-bound",
    .title = "Python threads take turns on the GIL",
    .explanation = "Threads waited for CPython's global interpreter lock while CPUs were free, and "
                   "lost a fifth or more of the time that they could have run. Threads that are in "
                   "numpy or wait for I/O do not hold it.",
    .advice = "Use processes in place of threads.",
    .judge_node = find_gil_bound,
    .suppressions = {{"no-progress", SAME_JOB, SEVERITY_WARNING, DROP, ANY_CAUSE}},
};
