/* The job's own threads compete: within a rank, between ranks, or everywhere. */
#include "analysis/fix/layout.h"
#include "analysis/model/roles.h"
#include "analysis/placement/contention.h"

static void judge_threads(const struct inquiry *inquiry, const struct contention *contention,
                          const struct setter *setter, struct finding *finding)
{
    const struct process *process = contention->telling->thread->process;
    finding->summary = pool_printf(
        inquiry->pool, "%s of %s share %s", threads_phrase(inquiry, contention),
        subjects_phrase(inquiry, finding), cpus_phrase(inquiry->pool, "CPU", contention->cpus));
    say_waiting(inquiry, contention, finding);
    say_setter(inquiry, process, setter, finding);
    finding->fix = fix_cores_per_rank(
        inquiry, process,
        MAX(largest_team(inquiry->scene, process), (int)contention->at_worst.count), setter);
}

static void find_threads(const struct inquiry *inquiry)
{
    each_contention(inquiry, CONTENTION_THREADS, judge_threads);
}

const struct rule rule_threads_share_cpus = {
    .id = "threads-share-cpus",
    .title = "The threads of one rank or process share too few CPUs",
    .explanation =
        "The threads of one rank wanted more CPU time than their binding has, and waited for each "
        "other. Open MPI causes this by default, since it binds each of up to two ranks to one "
        "core. Threads that spin while they wait lose far more than the waiting alone suggests.",
    .advice = "Give each rank as many cores as it has threads, or start fewer threads.",
    .judge_node = find_threads,
};

static bool is_oversubscribed_on_purpose(const struct inquiry *inquiry,
                                         const struct process *process)
{
    struct relaunch launch = relaunch_of(inquiry, process);
    const char *mapping = relaunch_option(&launch, "--map-by");
    return local_ranks(inquiry->scene, process) > cpus_count(inquiry->scene->room) &&
           (relaunch_option(&launch, "--oversubscribe -oversubscribe -O --overcommit") ||
            ends_with(mapping, ":OVERSUBSCRIBE") || ends_with(mapping, ":oversubscribe") ||
            listed(process_variable(process, "OMPI_MCA_rmaps_base_oversubscribe"), "1 true yes") ||
            process_variable(process, "SLURM_OVERCOMMIT"));
}

static void judge_ranks(const struct inquiry *inquiry, const struct contention *contention,
                        const struct setter *setter, struct finding *finding)
{
    const struct process *process = contention->telling->thread->process;
    finding->summary = pool_printf(inquiry->pool, "%s share %s", subjects_phrase(inquiry, finding),
                                   cpus_phrase(inquiry->pool, "CPU", contention->cpus));
    say_waiting(inquiry, contention, finding);
    say_setter(inquiry, process, setter, finding);
    if (setter->kind == SET_BY_OPENMP)
        finding_says(inquiry, finding,
                     "Each runtime counts from the first CPU that it may use, and knows nothing of "
                     "the others.");
    if (is_oversubscribed_on_purpose(inquiry, process)) {
        finding->severity--;
        finding_says(inquiry, finding, "The launch asked for more ranks than CPUs.");
    }
    if (process->rank >= 0 || setter->kind != SET_BY_OPENMP) {
        finding->fix =
            fix_cores_per_rank(inquiry, process, largest_team(inquiry->scene, process), setter);
    } else {
        struct relaunch relaunch = relaunch_of(inquiry, process);
        relaunch_openmp_places(&relaunch, NULL);
        finding->fix = relaunch_finish(
            &relaunch, "Switch OpenMP binding off, or start each process on CPUs of its own.");
    }
}

static void find_ranks(const struct inquiry *inquiry)
{
    each_contention(inquiry, CONTENTION_RANKS, judge_ranks);
}

const struct rule rule_ranks_share_cpus = {
    .id = "ranks-share-cpus",
    .title = "Several ranks or processes share too few CPUs",
    .explanation = "Ranks that worked at the same time were confined to the same CPUs, and waited "
                   "for each other. A common cause is OpenMP binding under a launcher that does "
                   "not bind: every rank then takes the first CPU. If the launch asked for more "
                   "ranks than CPUs, the severity is one lower.",
    .advice = "Have the launcher give each rank cores of its own, and let nothing else pin.",
    .judge_node = find_ranks,
};

static void say_pools(const struct inquiry *inquiry, const struct contention *contention,
                      struct finding *finding)
{
    struct words *libraries = pool_words(inquiry->pool);
    vec_each (activity, &contention->at_worst) {
        const struct thread *thread = (*activity)->thread;
        const char *library = thread->row->start_library && *thread->row->start_library
                                  ? thread->row->start_library
                                  : "the program";
        if (thread->role == ROLE_MAIN || words_have(libraries, library))
            continue;
        words_add(libraries, library);
        int count = 0;
        vec_each (other, &contention->at_worst)
            count += (*other)->thread->role != ROLE_MAIN &&
                     same((*other)->thread->row->start_library, thread->row->start_library);
        finding_says(inquiry, finding, "%s started %d of them, beside the main threads.",
                     sentence_case(inquiry->pool, library), count);
    }
}

static void judge_pools(const struct inquiry *inquiry, const struct contention *contention,
                        const struct setter *setter, struct finding *finding)
{
    const struct process *process = contention->telling->thread->process;
    size_t mains = 0;
    vec_each (activity, &contention->at_worst) {
        mains += (*activity)->thread->role == ROLE_MAIN;
        if ((*activity)->thread->role != ROLE_MAIN)
            process = (*activity)->thread->process;
    }
    int cpus = cpus_count(contention->cpus);
    finding->summary = pool_printf(inquiry->pool, "%s of %s compete for the job's %d CPU%s",
                                   threads_phrase(inquiry, contention),
                                   subjects_phrase(inquiry, finding), cpus, plural(cpus));
    say_waiting(inquiry, contention, finding);
    say_pools(inquiry, contention, finding);
    if (process->rank >= 0) {
        finding->fix =
            fix_cores_per_rank(inquiry, process, largest_team(inquiry->scene, process), setter);
        return;
    }
    struct relaunch relaunch = relaunch_of(inquiry, process);
    int each = cpus / (int)MAX(mains, 1);
    bool threaded = mains < contention->at_worst.count;
    if (!threaded) /* Independent processes, as under make -j, lose little by taking turns. */
        finding->severity = SEVERITY_INFO;
    relaunch.known &= threaded && relaunch_size_pools(&relaunch, MAX(each, 1)) && each;
    finding->fix = relaunch_finish(
        &relaunch,
        each && threaded
            ? pool_printf(inquiry->pool, "Limit each process to %d thread%s.", each, plural(each))
            : pool_printf(inquiry->pool, "Run at most %d process%s at once, with one thread each.",
                          cpus, cpus == 1 ? "" : "es"));
}

static void find_pools(const struct inquiry *inquiry)
{
    each_contention(inquiry, CONTENTION_POOLS, judge_pools);
}

const struct rule rule_pools_multiply = {
    .id = "pools-multiply",
    .title = "Thread pools multiply to more than all CPUs",
    .explanation =
        "Each rank, and each threaded library in it, sizes its pool as if it had the node to "
        "itself, so together they want more CPUs than the job has. Single-threaded processes that "
        "outnumber the CPUs, as under make -j, are only noted.",
    .advice = "Set each library's *_NUM_THREADS to the CPUs divided by the ranks on the node.",
    .judge_node = find_pools,
};
