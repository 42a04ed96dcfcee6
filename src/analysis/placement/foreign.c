#include "analysis/fix/layout.h"
#include "analysis/placement/contention.h"
#include "base/units.h"

enum { NAMED_STRANGERS = 3 };

struct stranger {
    const struct stranger_row *row;
    double seconds;
};

struct strangers {
    VEC(struct stranger) others;
    double own_seconds; /* of the job's own processes, which other recorders of this node follow */
};

static int by_seconds(const void *a, const void *b)
{
    return ORDER(((const struct stranger *)b)->seconds, ((const struct stranger *)a)->seconds);
}

static struct strangers strangers_on(const struct inquiry *inquiry, hwloc_const_bitmap_t cpus)
{
    size_t count;
    struct strangers found = {0};
    const struct map *series = store_series(inquiry->scene->reader, "stranger", STRANGER_VALUES);
    const struct stranger_row *rows = store_rows(inquiry->scene->reader, TABLE_STRANGERS, &count);
    for (size_t i = 0; i < count; i++) {
        const struct series *own = map_get(series, rows[i].id);
        int64_t ns = 0;
        for (size_t point = 0, before = 0; own && point < own->count; point++) {
            const int64_t *values = own->points.at + point * (own->width + 1) + 1;
            if (values[STRANGER_CPU] < 0 || cpus_have(cpus, values[STRANGER_CPU]))
                ns += MAX(0, values[STRANGER_CPU_NS] - (int64_t)before);
            before = (size_t)MAX((int64_t)before, values[STRANGER_CPU_NS]);
        }
        if (rows[i].is_sibling > 0 || map_get(inquiry->pids_on_node, rows[i].pid))
            found.own_seconds += to_seconds(ns);
        else if (ns > 0)
            *pool_add(inquiry->pool, &found.others) = (struct stranger){&rows[i], to_seconds(ns)};
    }
    vec_sort(&found.others, by_seconds);
    return found;
}

static struct fix make_fix(const struct inquiry *inquiry, const struct contention *contention,
                           const struct setter *setter)
{
    const struct scene *scene = inquiry->scene;
    const struct process *process = contention->telling->thread->process;
    if (scene->scheduled)
        return (struct fix){
            .text = "Ask for whole nodes (Slurm: --exclusive), start steps that run side by side "
                    "with srun --exact, or tell the administrators about these processes."};
    /* Free: idle, or used by nobody but this job. */
    hwloc_bitmap_t usable = idle_among(scene, scene->room, 0, scene->end_ns);
    vec_each (activity, &contention->worst->active)
        if (activity->wait < 0.1 * activity->run)
            cpus_set(usable, activity->cpu);
    usable = machine_one_per_core(
        &scene->machine, cpus_without(inquiry->pool, usable,
                                      machine_whole_cores(&scene->machine, contention->cpus)));
    int ranks = local_ranks(scene, process);
    int team = largest_team(scene, process);
    struct relaunch relaunch = relaunch_of(inquiry, process);
    if (cpus_count(usable) < ranks * team || setter->kind > SET_BY_WRAPPER || relaunch.many_hosts ||
        (process->rank >= 0 && team > 1))
        return (struct fix){.text = "Stop those processes, or move them or the job to other CPUs."};
    relaunch_unwrap(&relaunch);
    if (process->rank < 0)
        relaunch_confine(&relaunch, usable);
    else
        relaunch.known &= relaunch_layout(&relaunch, LAYOUT_LISTED, 1, usable);
    return relaunch_finish(&relaunch, pool_printf(inquiry->pool,
                                                  "Stop those processes, or move the job to %s.",
                                                  cpus_phrase(inquiry->pool, "CPU", usable)));
}

static void judge(const struct inquiry *inquiry, const struct contention *contention,
                  const struct setter *setter, struct finding *finding)
{
    struct strangers strangers = strangers_on(inquiry, contention->cpus);
    double others_seconds = 0;
    vec_each (stranger, &strangers.others)
        others_seconds += stranger->seconds;
    /* With nobody to name, the load may be the job's own short-lived children. */
    bool unnamed = others_seconds < contention->wait_seconds / 10;
    if (strangers.own_seconds > others_seconds ||
        (unnamed && inquiry->scene->processes.count > 2 * contention->threads.count + 8))
        finding->severity = SEVERITY_NONE;
    finding->cause = NULL;
    finding->summary = pool_printf(inquiry->pool, "Other processes take %s from %s",
                                   cpus_phrase(inquiry->pool, "CPU", contention->cpus),
                                   subjects_phrase(inquiry, finding));
    finding_says(
        inquiry, finding,
        "The job's threads there waited %s of the time, which its own demand does not explain.",
        format_share(contention->share).text);
    for (size_t i = 0; i < MIN(strangers.others.count, NAMED_STRANGERS) &&
                       strangers.others.at[i].seconds >= others_seconds / 10;
         i++) {
        const struct stranger *stranger = &strangers.others.at[i];
        finding_says(inquiry, finding, "%s (pid %lld) used %s of CPU time meanwhile.",
                     stranger->row->name ? stranger->row->name : "?", (long long)stranger->row->pid,
                     format_duration(stranger->seconds).text);
    }
    if (unnamed)
        finding_says(inquiry, finding,
                     "Those processes were short-lived, or are hidden from this user.");
    finding->fix = make_fix(inquiry, contention, setter);
}

static void find(const struct inquiry *inquiry)
{
    each_contention(inquiry, CONTENTION_FOREIGN, judge);
}

const struct rule rule_foreign_load = {
    .id = "foreign-load",
    .title = "Processes outside the job compete for its CPUs",
    .explanation = "The job's threads waited for CPUs more than its own threads, a quota or "
                   "isolation explain, and something else ran on those CPUs. Other ranks and steps "
                   "of the same recording do not count as foreign.",
    .advice = "Stop or move the other processes, move the job, or ask for whole nodes.",
    .judge_node = find,
};
