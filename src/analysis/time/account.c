#include "analysis/time/account.h"

#include "analysis/load/on_demand.h"
#include "analysis/model/roles.h"
#include "base/clock.h"

/* Where perf may not sample the kernel, a sample that is due as a system call returns lands just
 * behind it. From so many of those on, the thread's system time is taken to be in those calls. */
#define TELLING_SYSTEM_CALLS 0.03
enum { FEWEST_SYSTEM_CALLS = 3 };

/* A futex call that wakes nobody and does not sleep takes a few times as long as its edges. The
 * others take up to twice as long as the sleeps, which are too brief to be sampled. System time
 * beyond that is in other calls, which are too few and too long to be sampled. */
#define QUICK_FUTEX_PER_EDGE 3.0
#define SLOW_FUTEX_PER_EDGE 100.0
#define FUTEX_PER_SLEEP 2.0

/* Time that a hypervisor steals looks like sleep. So sampled waits explain only so many times their
 * own length, and what may have fallen between two samples. */
#define MOST_STRETCH 2.0
#define UNSEEN_SLEEP_SECONDS 0.25

const char *const use_names[USES] = {"computing", "kernel",  "spinning",        "mpi",
                                     "files",     "blocked", "waiting_for_cpu", "unknown"};

/* Seconds of one thread within a span. `kernel` is a part of `run`. */
struct thread_times {
    double run, kernel, wait, asleep;
    double unread; /* after its last reading */
    bool knows_kernel;
};

/* The seconds of a thread's samples within a span. */
struct sample_sums {
    struct account plain, futex_calls, other_calls, waits;
    int system_call_count;
};

double account_total(const struct account *account)
{
    double total = 0;
    for (enum use use = 0; use < USES; use++)
        total += account->seconds[use];
    return total;
}

static void add_scaled(struct account *sum, const struct account *more, double factor)
{
    for (enum use use = 0; use < USES; use++)
        sum->seconds[use] += more->seconds[use] * factor;
}

void account_add(struct account *sum, const struct account *more)
{
    add_scaled(sum, more, 1);
}

/* Returns what could not be moved. */
static double move(struct account *account, enum use from, enum use to, double seconds)
{
    double moved = MAX(0, MIN(seconds, account->seconds[from]));
    account->seconds[from] -= moved;
    account->seconds[to] += moved;
    return seconds - moved;
}

static double rise(const struct series *series, size_t column, struct window span)
{
    return to_seconds(series_rise(series, column, span.from_ns ? span.from_ns : -1, span.to_ns));
}

/* Negative if no tick has fallen into the span. */
static double kernel_share(const struct series *series, size_t user, size_t system,
                           struct window span)
{
    double ticked = rise(series, user, span) + rise(series, system, span);
    return ticked > 0 ? rise(series, system, span) / ticked : -1;
}

/* A thread that is killed leaves no last reading, so its life counts up to the sample before. */
static int64_t end_of_readings(const struct node_data *node, const struct thread *thread)
{
    const struct series *series = thread->series;
    int64_t end_ns = thread->row->end_ns;
    if (end_ns < 0 || !series || series_count_until(series, end_ns) < series->count)
        return end_ns < 0 ? INT64_MAX : end_ns;
    size_t after = 0;
    for (size_t end = node->sample_times.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (node->sample_times.at[middle] < end_ns)
            after = middle + 1;
        else
            end = middle;
    }
    return after ? node->sample_times.at[after - 1] : end_ns;
}

static struct thread_times times_of(const struct node_data *node, const struct thread *thread,
                                    struct window span)
{
    const struct thread_row *row = thread->row;
    int64_t end_ns = end_of_readings(node, thread);
    double life = to_seconds(MAX(0, MIN(end_ns, span.to_ns) - MAX(row->start_ns, span.from_ns)));
    double share = kernel_share(thread->series, THREAD_USER_NS, THREAD_SYSTEM_NS, span);
    if (share < 0)
        share = kernel_share(thread->series, THREAD_USER_NS, THREAD_SYSTEM_NS, node_span(node));
    if (share < 0)
        share = kernel_share(thread->process->series, PROCESS_USER_NS, PROCESS_SYSTEM_NS, span);
    struct thread_times times = {.run = rise(thread->series, THREAD_RUN_NS, span),
                                 .wait = rise(thread->series, THREAD_WAIT_NS, span),
                                 .knows_kernel = share >= 0};
    times.kernel = times.run * MAX(0, share);
    times.asleep = MAX(0, life - times.run - times.wait);
    times.unread = to_seconds(MAX(0, MIN(row->end_ns, span.to_ns) - MAX(end_ns, span.from_ns)));
    return times;
}

enum use sample_use(const struct thread *thread, const struct sample *sample)
{
    const struct process *process = thread->process;
    const struct call_node *stack = sample->stack;
    if (stack && stack->is_in_mpi && (process->rank >= 0 || process->row->world_size > 0))
        return USE_MPI;
    if (activity_is_wait(sample->activity))
        return sample->activity == ACTIVITY_FILE ? USE_FILES : USE_BLOCKED;
    if (sample->activity == ACTIVITY_PAUSE || (stack && stack->is_spinning))
        return USE_SPINNING;
    return sample->activity == ACTIVITY_SYSTEM_CALL ? USE_KERNEL : USE_COMPUTING;
}

double most_futex_seconds(double edge_seconds, double asleep_seconds)
{
    return MIN(QUICK_FUTEX_PER_EDGE * edge_seconds + FUTEX_PER_SLEEP * asleep_seconds,
               SLOW_FUTEX_PER_EDGE * edge_seconds);
}

static bool is_futex_call(const struct sample *sample)
{
    return sample->activity == ACTIVITY_SYSTEM_CALL && sample->stack && sample->stack->calls_futex;
}

static double calls_seconds(const struct sample_sums *sums)
{
    return account_total(&sums->futex_calls) + account_total(&sums->other_calls);
}

static struct sample_sums sum_samples(const struct node_data *node, const struct thread *thread,
                                      struct window span)
{
    struct sample_sums sums = {0};
    const struct thread_samples *samples = node_samples(node, thread);
    vec_each (sample, &samples->all) {
        double seconds = sample_seconds_within(sample, span);
        bool is_call = sample->activity == ACTIVITY_SYSTEM_CALL;
        struct account *sum = activity_is_wait(sample->activity) ? &sums.waits
                              : is_futex_call(sample)            ? &sums.futex_calls
                              : is_call                          ? &sums.other_calls
                                                                 : &sums.plain;
        sum->seconds[sample_use(thread, sample)] += seconds;
        sums.system_call_count += is_call && seconds > 0;
    }
    return sums;
}

static struct sample_scale scale_of(const struct node_data *node, const struct thread_times *times,
                                    const struct sample_sums *sums)
{
    double calls = calls_seconds(sums);
    double futex = account_total(&sums->futex_calls);
    double running = account_total(&sums->plain) + calls;
    double waiting = account_total(&sums->waits);
    double omitted = node->facts.stacks_omit_kernel ? times->kernel : 0;
    bool calls_tell =
        sums->system_call_count >= FEWEST_SYSTEM_CALLS && calls >= TELLING_SYSTEM_CALLS * running;
    struct sample_scale scale = {.running = running > 0 ? (times->run - omitted) / running : 0,
                                 .unsampled_kernel_seconds = calls_tell ? 0 : omitted};
    scale.system_call = scale.running + (calls_tell ? omitted / calls : 0);
    scale.futex_call = scale.system_call;
    double excess =
        calls_tell ? omitted * futex / calls - most_futex_seconds(futex, times->asleep) : 0;
    if (excess > 0) {
        scale.futex_call -= excess / futex;
        scale.unsampled_kernel_seconds += excess;
    }
    if (waiting > 0)
        scale.waiting = MIN(times->asleep, MOST_STRETCH * waiting + UNSEEN_SLEEP_SECONDS) / waiting;
    return scale;
}

struct sample_scale sample_scale_of(const struct node_data *node, const struct thread *thread)
{
    struct thread_times times = times_of(node, thread, node_span(node));
    struct sample_sums sums = sum_samples(node, thread, node_span(node));
    return scale_of(node, &times, &sums);
}

double sample_scaled_seconds(const struct node_data *node, const struct sample_scale *scale,
                             const struct sample *sample)
{
    return sample_seconds_within(sample, node_span(node)) *
           (activity_is_wait(sample->activity)         ? scale->waiting
            : is_futex_call(sample)                    ? scale->futex_call
            : sample->activity == ACTIVITY_SYSTEM_CALL ? scale->system_call
                                                       : scale->running);
}

static double gauges_rise(const gauge_list *gauges, const char *name, struct window span)
{
    double seconds = 0;
    vec_each (gauge, gauges)
        if (same((*gauge)->name, name) && !((*gauge)->flags & GAUGE_APART))
            seconds += rise((*gauge)->series, (*gauge)->column, span);
    return seconds;
}

static bool has_pool(const struct process *process)
{
    vec_each (thread, &process->threads)
        if ((*thread)->role == ROLE_OPENMP || (*thread)->role == ROLE_BLAS)
            return true;
    return false;
}

/* Without samples, computing cannot be told from a pool's spinning. */
static void add_unsampled_run(struct account *account, const struct thread *thread,
                              const struct thread_times *times, bool may_spin, struct window span)
{
    enum use user = may_spin || !times->knows_kernel ? USE_UNKNOWN : USE_COMPUTING;
    account->seconds[user] += times->run - times->kernel;
    account->seconds[USE_KERNEL] += times->kernel;
    double in_mpi = gauges_rise(&thread->gauges, "mpi_ns", span) - account->seconds[USE_MPI];
    if (in_mpi <= 0)
        return;
    double share = MIN(1, in_mpi / MAX(1e-9, times->run + times->wait + times->asleep));
    for (enum use use = 0; use < USES; use++)
        if (use != USE_MPI && use != USE_WAITING_FOR_CPU)
            move(account, use, USE_MPI, account->seconds[use] * share);
}

static void add_sampled_run(struct account *account, const struct node_data *node,
                            const struct thread_times *times, const struct sample_sums *sums)
{
    struct sample_scale scale = scale_of(node, times, sums);
    add_scaled(account, &sums->plain, scale.running);
    add_scaled(account, &sums->futex_calls, scale.futex_call);
    add_scaled(account, &sums->other_calls, scale.system_call);
    account->seconds[USE_KERNEL] += scale.unsampled_kernel_seconds;
    /* A page fault is sampled as the instruction that caused it. */
    if (!node->facts.stacks_omit_kernel)
        move(account, USE_COMPUTING, USE_KERNEL,
             times->kernel - calls_seconds(sums) * scale.system_call);
}

static bool has_running(const struct sample_sums *sums)
{
    return account_total(&sums->plain) + calls_seconds(sums) > 0;
}

static struct account account_of_thread(const struct node_data *node, const struct thread *thread,
                                        bool may_spin, struct window span)
{
    struct thread_times times = times_of(node, thread, span);
    struct account account = {.seconds[USE_WAITING_FOR_CPU] = times.wait};
    /* The whole run's shares are better without it, but a chart would fall to zero there. */
    if (span.from_ns > node->start_ns)
        account.seconds[USE_UNKNOWN] = times.unread;
    if (times.run + times.asleep <= 0)
        return account;
    struct sample_sums sums = sum_samples(node, thread, span);
    double waiting = scale_of(node, &times, &sums).waiting;
    add_scaled(&account, &sums.waits, waiting);
    bool is_sleep = !node_has_samples(node) && thread->wait_ns >= 0;
    account.seconds[is_sleep ? USE_BLOCKED : USE_UNKNOWN] +=
        MAX(0, times.asleep - account_total(&sums.waits) * waiting);
    if (!has_running(&sums) && times.run > 0) /* A short span may have none. */
        sums = sum_samples(node, thread, node_span(node));
    if (has_running(&sums))
        add_sampled_run(&account, node, &times, &sums);
    else
        add_unsampled_run(&account, thread, &times, may_spin, span);
    return account;
}

struct account account_of_process(const struct node_data *node, const bool *working,
                                  const struct process *process, struct window span)
{
    struct account account = {0};
    bool may_spin = has_pool(process);
    vec_each (thread, &process->threads) {
        if (!working[*thread - node->threads.at])
            continue;
        struct account own = account_of_thread(node, *thread, may_spin, span);
        account_add(&account, &own);
    }
    /* The probe has timed the file operations, which the kernel runs or sleeps through. */
    double rest = gauges_rise(&process->gauges, "fs_ns", span) - account.seconds[USE_FILES];
    rest = move(&account, USE_KERNEL, USE_FILES, rest);
    move(&account, node_has_samples(node) ? USE_UNKNOWN : USE_BLOCKED, USE_FILES, rest);
    return account;
}
