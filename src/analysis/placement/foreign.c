#include "analysis/fix/layout.h"
#include "analysis/load/on_demand.h"
#include "analysis/metrics/usage.h"
#include "analysis/placement/contention.h"
#include "base/units.h"

enum { PROCESSES_NAMED = 3 };

/* A CPU's busy time is sampled at timer ticks, which measure brief processes only this well. */
#define BRIEF_MARGIN 1.25

/* A process outside the job that ran on its CPUs. */
struct rival {
    const struct foreign_row *row;
    double seconds;
};

struct rivals {
    VEC(struct rival) others;
    double own_seconds; /* of the job's own processes, which other recorders of this node follow */
    double softirq_seconds; /* the kernel's deferred work, which is mostly for the job itself */
};

static int by_seconds(const void *a, const void *b)
{
    return ORDER(((const struct rival *)b)->seconds, ((const struct rival *)a)->seconds);
}

static struct rivals rivals_on(const struct rule_input *input, hwloc_const_bitmap_t cpus)
{
    struct rivals found = {0};
    const struct map *series = node_series(input->node, "stranger", FOREIGN_VALUES);
    vec_each (row, &input->node->foreign_processes) {
        const struct series *own = map_get(series, row->id);
        int64_t ns = 0;
        for (size_t point = 0, before = 0; own && point < own->count; point++) {
            const int64_t *values = own->points.at + point * (own->width + 1) + 1;
            if (values[FOREIGN_CPU] < 0 || cpus_have(cpus, values[FOREIGN_CPU]))
                ns += MAX(0, values[FOREIGN_CPU_NS] - (int64_t)before);
            before = (size_t)MAX((int64_t)before, values[FOREIGN_CPU_NS]);
        }
        if (row->is_sibling > 0 || map_get(input->pids_on_node, row->pid))
            found.own_seconds += to_seconds(ns);
        else if (starts_with(row->name, "ksoftirqd/"))
            found.softirq_seconds += to_seconds(ns);
        else if (ns > 0)
            *pool_add(input->pool, &found.others) = (struct rival){row, to_seconds(ns)};
    }
    vec_sort(&found.others, by_seconds);
    return found;
}

static struct fix make_fix(const struct rule_input *input, const struct contention *contention,
                           const struct setter *setter)
{
    const struct node_data *node = input->node;
    const struct process *process = contention->worst->telling->thread->process;
    if (node->scheduled)
        return (struct fix){
            .text = "Ask for whole nodes (Slurm: --exclusive), start steps that run side by side "
                    "with srun --exact, or tell the administrators about these processes."};
    /* Free: idle, or used by nobody but this job. */
    hwloc_bitmap_t usable = idle_among(node, node->usable, 0, node->end_ns);
    vec_each (activity, &contention->worst->interval->active)
        if (activity->wait < 0.1 * activity->run)
            cpus_set(usable, activity->cpu);
    usable = machine_one_per_core(
        &node->machine,
        cpus_without(input->pool, usable, machine_whole_cores(&node->machine, contention->cpus)));
    int ranks = local_ranks(node, process);
    int team = largest_team(node, process);
    struct relaunch relaunch = relaunch_of(input, process);
    if (cpus_count(usable) < ranks * team || setter->kind > SET_BY_WRAPPER || relaunch.many_hosts ||
        (process->rank >= 0 && team > 1))
        return (struct fix){.text = "Stop those processes, or move them or the job to other CPUs."};
    relaunch_unwrap(&relaunch);
    if (process->rank < 0)
        relaunch_confine(&relaunch, usable);
    else
        relaunch.known &= relaunch_layout(&relaunch, LAYOUT_LISTED, 1, usable);
    return relaunch_finish(&relaunch,
                           pool_printf(input->pool, "Stop those processes, or move the job to %s.",
                                       cpus_phrase(input->pool, "CPU", usable)));
}

/* The CPU time of the job and its recorder that no active thread accounts for: mostly that of
 * children too brief to be sampled. On its CPUs it looks like foreign load. */
static double brief_seconds(const struct node_data *node, const struct usage *usage)
{
    double seconds = usage->cpu_seconds + usage->recorder_seconds;
    vec_each (interval, &node->intervals)
        vec_each (activity, &interval->active)
            seconds -= activity->run * to_seconds(interval->end_ns - interval->start_ns);
    return MAX(0, seconds);
}

/* The share of the job's demand that was lost to processes which are certainly not its own. */
static double share_lost(const struct node_data *node, const struct contention *contention,
                         double named_seconds)
{
    struct usage usage = usage_of_file(node);
    double brief = brief_seconds(node, &usage);
    /* A job that discards its children's times has an unknown part in the load. */
    double unnamed_seconds =
        usage.cpu_lower_bound ? 0 : contention->foreign_seconds - BRIEF_MARGIN * brief;
    double load = MAX(named_seconds, unnamed_seconds);
    /* What exceeds that load may have been a wait for the recorder. */
    double lost = MIN(MIN(contention->wait_seconds, WAIT_PER_FOREIGN_LOAD * load),
                      MAX(load, contention->wait_seconds - usage.recorder_seconds));
    /* Threads that mostly sleep can wait for much of their demand, and for little of the run. */
    return MIN(contention->share,
               lost / MAX(contention->demand_seconds + brief, node_seconds(node)));
}

static void judge(const struct rule_input *input, const struct contention *contention,
                  const struct setter *setter, struct finding *finding)
{
    struct rivals rivals = rivals_on(input, contention->cpus);
    double others_seconds = 0;
    vec_each (rival, &rivals.others)
        others_seconds += rival->seconds;
    bool unnamed = others_seconds < contention->wait_seconds / 10;
    finding->weight = share_lost(input->node, contention, others_seconds);
    finding->lost_share = finding->weight;
    finding->severity = rivals.own_seconds + rivals.softirq_seconds > others_seconds
                            ? SEVERITY_NONE
                            : severity_by_share(finding->weight);
    finding->cause = NULL;
    finding->summary = pool_printf(input->pool, "Other processes take %s from %s",
                                   cpus_phrase(input->pool, "CPU", contention->cpus),
                                   subjects_phrase(input, finding));
    finding_add_evidence(
        input, finding,
        "The job's threads there waited %s of the time, which its own demand does not explain.",
        format_share(finding->weight).text);
    for (size_t i = 0; i < MIN(rivals.others.count, PROCESSES_NAMED) &&
                       rivals.others.at[i].seconds >= others_seconds / 10;
         i++) {
        const struct rival *rival = &rivals.others.at[i];
        finding_add_evidence(input, finding, "%s (pid %lld) used %s of CPU time meanwhile.",
                             rival->row->name ? rival->row->name : "?", (long long)rival->row->pid,
                             format_duration(rival->seconds).text);
    }
    if (unnamed)
        finding_add_evidence(input, finding,
                             "Those processes were short-lived, or are hidden from this user.");
    finding->fix = make_fix(input, contention, setter);
}

static void find(const struct rule_input *input)
{
    each_contention(input, CONTENTION_FOREIGN, judge);
}

const struct rule rule_foreign_load = {
    .id = "foreign-load",
    .title = "Processes outside the job compete for its CPUs",
    .explanation = "The job's threads waited for CPUs more than its own threads, a quota or "
                   "isolation explain, and something else ran on those CPUs. Other ranks and steps "
                   "of the same recording, the job's short-lived children and jobvet itself do not "
                   "count as foreign.",
    .advice = "Stop or move the other processes, move the job, or ask for whole nodes.",
    .judge_node = find,
};
