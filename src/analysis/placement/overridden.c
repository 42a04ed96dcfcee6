#include "analysis/fix/layout.h"
#include "analysis/placement/contention.h"

static struct fix make_fix(const struct inquiry *inquiry, const struct process *process,
                           const struct setter *setter)
{
    struct relaunch relaunch = relaunch_of(inquiry, process);
    const char *who = setter_phrase(inquiry->scene, setter);
    if (is_contended(inquiry->contentions, process))
        return fix_cores_per_rank(inquiry, process, largest_team(inquiry->scene, process), setter);
    if (setter->kind == SET_BY_OPENMP) {
        relaunch_openmp_places(&relaunch,
                               is_one_openmp_team(inquiry->scene, process) ? "cores" : NULL);
        relaunch.known &= largest_team(inquiry->scene, process) <= cpus_count(setter->before);
    } else if (setter->kind == SET_BY_LAUNCHER && !has_openmp_binding(process)) {
        relaunch.known &=
            relaunch_layout(&relaunch, LAYOUT_UNBOUND, 1, NULL) &&
            local_ranks(inquiry->scene, process) * largest_team(inquiry->scene, process) <=
                cpus_count(setter->before);
    } else if (setter->kind == SET_BY_WRAPPER) {
        relaunch_unwrap(&relaunch);
        relaunch.known &= largest_team(inquiry->scene, process) <= cpus_count(setter->before) &&
                          !hwloc_bitmap_intersects(process->threads.at[0]->steady->cpus,
                                                   inquiry->scene->machine.isolated);
    }
    return relaunch_finish(
        &relaunch,
        pool_printf(
            inquiry->pool,
            "If this is not on purpose, let only one of the two bind: %s ignores what it inherits.",
            who));
}

static bool judge(const struct inquiry *inquiry, const struct thread *thread)
{
    struct pool *pool = inquiry->pool;
    struct setter setter = setter_of(inquiry->scene, thread, thread->steady);
    hwloc_const_bitmap_t cpus = thread->steady->cpus;
    /* Moving to isolated CPUs from an unbound start is the only way to use them. */
    hwloc_const_bitmap_t ordinary =
        cpus_without(pool, inquiry->scene->allowed, inquiry->scene->machine.isolated);
    if (!setter.before || hwloc_bitmap_isincluded(cpus, setter.before) ||
        (hwloc_bitmap_isincluded(ordinary, setter.before) && setter.kind != SET_BY_LAUNCHER))
        return false;
    bool contended = is_contended(inquiry->contentions, thread->process);
    struct finding finding = {.severity = contended ? SEVERITY_WARNING : SEVERITY_INFO,
                              .cause = setter_kind_names[setter.kind],
                              .cpus = cpus};
    finding_concerns(inquiry, &finding, thread->process);
    finding.summary =
        pool_printf(pool, "%s moved %s from %s to %s", setter_phrase(inquiry->scene, &setter),
                    subjects_phrase(inquiry, &finding), cpus_phrase(pool, "CPU", setter.before),
                    cpus_phrase(pool, "CPU", cpus));
    finding_says(inquiry, &finding, "The new binding leaves the one that was inherited%s.",
                 contended ? ", and the threads there wait for each other" : "");
    finding.fix = make_fix(inquiry, thread->process, &setter);
    finding_raise(inquiry, &finding);
    return true;
}

static void find(const struct inquiry *inquiry)
{
    vec_each (process, &inquiry->scene->processes) {
        if (!process->is_worker || !process->threads.count || !process->threads.at[0]->steady)
            continue;
        vec_each (thread, &process->threads)
            if (((*thread)->active || thread == process->threads.at) && (*thread)->steady &&
                judge(inquiry, *thread))
                break;
    }
}

const struct rule rule_binding_overridden = {
    .id = "binding-overridden",
    .title = "A later binding leaves the one that was inherited",
    .explanation =
        "Two parties bind the same threads, and the second ignores the first: a runtime that pins "
        "by its own numbering, taskset inside a launcher, or a launcher inside taskset. Tools that "
        "report the launcher's binding then show the wrong CPUs. It is a warning if the threads "
        "then wait for each other. Masks that last under 40 ms are ignored.",
    .advice = "Let only one of them bind.",
    .judge_node = find,
};
