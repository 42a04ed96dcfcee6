/* CPU time that went to the kernel, and the calls or faults that caused it. */
#include <string.h>

#include "analysis/code/samples.h"
#include "analysis/metrics/tally.h"
#include "analysis/metrics/usage.h"
#include "base/units.h"

/* Computing codes stay under 5 %. */
#define HIGH_SYSTEM_SHARE 0.3

/* Calls or faults are named as the cause from this share of the system time. */
#define NAMED_SHARE 0.4
enum { MOST_NAMED_CALLS = 3 };

/* The least that the kernel takes for a system call, for a program's start and end, and for a minor
 * fault with the clearing of its page. */
#define CALL_SECONDS 0.1e-6
#define PROGRAM_SECONDS 300e-6
#define FAULT_SECONDS 0.5e-6

/* Without a cause to name, a shorter time in the kernel is just a program's start. */
#define SHORTEST_UNNAMED_SECONDS 1.5

/* Calls whose work is what the job asked for: starting programs, and moving data. For listed(). */
#define WORKING_CALLS                                                                              \
    "fork _Fork vfork clone* execv* posix_spawn* wait* _exit sendfile* splice copy_file_range"

/* glibc's wrappers have inner names, such as __close and __libc_read. */
static const char *call_name(const struct timed_sample *sample)
{
    const struct code_frame *frame = running_frame(sample);
    if (!frame || sample_use(sample->thread, sample->sample) != USE_KERNEL)
        return NULL;
    const struct call_node *node = sample->sample->stack;
    while (node->caller && node->caller->frame->owner == CODE_SYSTEM &&
           (!node->frame->function ||
            listed(node->frame->function, "__syscall_cancel* __internal_syscall*")))
        node = node->caller;
    const char *name = node->frame->function;
    static const char *const prefixes[] = {"__GI_", "__libc_", "__"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        name += starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    return name;
}

static int by_seconds(const void *a, const void *b)
{
    const struct sample_group *left = a;
    const struct sample_group *right = b;
    return left->seconds != right->seconds ? ORDER(right->seconds, left->seconds)
                                           : strcmp(left->key, right->key);
}

static sample_groups calls_of(const struct rule_input *input, const struct finding *finding)
{
    sample_groups calls = {0};
    struct map *numbers = pool_map(input->pool);
    vec_each (process, &finding->processes) {
        const struct process_time *time = node_time_of_process(input->time, *process);
        vec_each (sample, &time->samples) {
            const char *name = call_name(sample);
            if (name)
                sample_group_add(input->pool, group_with_key(input->pool, &calls, numbers, name),
                                 sample);
        }
    }
    vec_sort(&calls, by_seconds);
    return calls;
}

/* Returns the call that has the most time, if calls explain the system time; otherwise NULL. */
static const char *explain_calls(const struct rule_input *input, struct finding *finding,
                                 double system_seconds)
{
    sample_groups calls = calls_of(input, finding);
    double seconds = 0;
    for (size_t i = 0; i < MIN(calls.count, MOST_NAMED_CALLS); i++)
        seconds += calls.at[i].seconds;
    if (seconds < NAMED_SHARE * system_seconds)
        return NULL;
    for (size_t i = 0;
         i < MIN(calls.count, MOST_NAMED_CALLS) && calls.at[i].seconds >= seconds / 10; i++)
        finding_add_evidence(input, finding, "About %s went to %s%s.",
                             format_duration(MIN(calls.at[i].seconds, system_seconds)).text,
                             calls.at[i].key, site_phrase(input->pool, &calls.at[i].site));
    return calls.count ? calls.at[0].key : NULL;
}

static const char *advice_on(struct pool *pool, const char *call)
{
    if (listed(call, "close close_nocancel fcntl*"))
        return "If it closes every descriptor up to the limit, lower `ulimit -n`, or use "
               "`close_range`.";
    if (listed(call, "read* write* pread* pwrite* send* recv* lseek*"))
        return "Move the data in fewer, larger calls: buffer it, and do not flush each record.";
    if (listed(call, "lll_* futex* pthread_* sem_*"))
        return "Its threads wake each other often. Give each its own data, or more work at a time.";
    return pool_printf(pool, "Call %s less often.", call);
}

/* What brief processes did shows in no sample, so counts have to tell. */
struct counts {
    double faults, vain_closes;
    size_t processes;
};

/* Returns whether it is a cause that the program could do without. */
static bool explain_counts(const struct rule_input *input, struct finding *finding,
                           const struct counts *counts, double seconds)
{
    struct quantity time = format_duration(seconds);
    double close_seconds = MAX(CALL_SECONDS, (double)input->node->facts.vain_close_ns / SECOND);
    if (counts->vain_closes * close_seconds >= NAMED_SHARE * seconds) {
        finding_add_evidence(input, finding,
                             "It called close %s times on descriptors that were not open.",
                             format_count(counts->vain_closes).text);
        finding->fix.text = advice_on(input->pool, "close");
        return true;
    }
    if ((double)counts->processes * PROGRAM_SECONDS >= NAMED_SHARE * seconds) {
        finding_add_evidence(input, finding,
                             "Starting and ending so many processes took %s of system time.",
                             time.text);
        finding->fix.text = "Start fewer programs, and let each do more.";
    } else if (counts->faults * FAULT_SECONDS >= NAMED_SHARE * seconds / 2) {
        finding_add_evidence(input, finding, "It had %s page faults, in %s of system time.",
                             format_count(counts->faults).text, time.text);
        finding->fix.text = "Memory faults when it is first touched. Huge pages make that cheaper: "
                            "with glibc 2.35 or later, set GLIBC_TUNABLES=glibc.malloc.hugetlb=1.";
    } else {
        finding_add_evidence(
            input, finding, "That is %s of system time, in calls that no sample shows.", time.text);
        finding->fix.text = "`strace -c -f` counts its system calls.";
    }
    return false;
}

static void judge_processes(const struct rule_input *input, struct finding *finding,
                            const struct usage *usage, const struct counts *counts)
{
    struct pool *pool = input->pool;
    struct account account = finding_account(input, finding);
    double share =
        usage->system_ticks_seconds / (usage->user_ticks_seconds + usage->system_ticks_seconds);
    /* The rest is in MPI or spinning. */
    double seconds =
        MIN(account.seconds[USE_KERNEL] + account.seconds[USE_FILES], usage->system_ticks_seconds);
    if (seconds < NAMED_SHARE * usage->system_ticks_seconds || seconds <= 0 ||
        !finding_set_loss(input, finding, seconds / account_total(&account)))
        return;
    finding->weight = share;
    finding->summary = pool_printf(pool, "The kernel takes %s of the CPU time of %s",
                                   format_share(share).text, subjects_phrase(input, finding));
    const char *call = explain_calls(input, finding, seconds);
    bool is_avoidable =
        call ? !listed(call, WORKING_CALLS) && !is_standard_tool(finding->processes.at[0])
             : explain_counts(input, finding, counts, seconds);
    if (call)
        finding->fix.text = advice_on(pool, call);
    if (!is_avoidable)
        finding->severity =
            call || seconds >= SHORTEST_UNNAMED_SECONDS ? SEVERITY_INFO : SEVERITY_NONE;
    finding_raise(input, finding);
}

static bool is_high(const struct usage *usage)
{
    return usage->system_ticks_seconds > 0 &&
           usage->system_ticks_seconds >=
               HIGH_SYSTEM_SHARE * (usage->user_ticks_seconds + usage->system_ticks_seconds);
}

/* Workers are judged one by one, and processes too brief for that together. */
static void judge_kind(const struct rule_input *input, bool are_brief)
{
    const struct node_data *node = input->node;
    struct finding finding = {0};
    struct usage sum = {0};
    struct metric closes = tally_get(input->tally, "vain_closes", REDUCE_TOTAL);
    struct counts counts = {.vain_closes = closes.unavailable ? 0 : closes.value};
    vec_each (process, &node->processes) {
        double life = node_overlap_seconds(node, process->row->start_ns, process->row->end_ns);
        bool is_brief = life < SHORTEST_JUDGED_SECONDS || process_tasks(process) > 1;
        if (process->is_launcher || is_brief != are_brief || suffers_shootdowns(node, process))
            continue;
        struct usage own = usage_of_process(node, process);
        if (!are_brief && !(process->is_worker && is_high(&own)))
            continue;
        *pool_add(input->pool, &finding.processes) = process;
        usage_add(&sum, &own, true);
        counts.processes += process_tasks(process);
        counts.faults += (double)MAX(0, node_rise(node, process->series, PROCESS_MINOR_FAULTS));
    }
    if (is_high(&sum))
        judge_processes(input, &finding, &sum, &counts);
}

static void find_system_time(const struct rule_input *input)
{
    judge_kind(input, false);
    judge_kind(input, true);
}

const struct rule rule_high_system_time = {
    .id = "high-system-time",
    .title = "The job spends much of its CPU time in the kernel",
    .explanation = "At least 30 % of a working process's CPU time was system time, and no other "
                   "finding explains it. It names the system calls that the stacks show, or else "
                   "the page faults. It is a warning if calls explain it, unless they start "
                   "programs or are made by a tool such as cp or find; otherwise a note.",
    .advice = "Make fewer system calls: buffer small reads and writes.",
    .judge_node = find_system_time,
    .suppressions = {{"io-bound swapping no-progress memory-near-limit", SAME_NODE, SEVERITY_INFO,
                      DROP, ANY_CAUSE},
                     {"threads-share-cpus ranks-share-cpus pools-multiply metadata-storm",
                      SAME_NODE, SEVERITY_WARNING, DROP, ANY_CAUSE},
                     {"allocator-churn lock-contention threading-overhead gil-bound", SAME_PROCESS,
                      SEVERITY_INFO, DROP, ANY_CAUSE},
                     {"mpi-over-tcp", SAME_JOB, SEVERITY_INFO, DROP, ANY_CAUSE}},
};
