#include "analysis/fix/layout.h"
#include "analysis/placement/contention.h"

static struct fix make_fix(const struct rule_input *input, const struct process *process,
                           const struct setter *setter)
{
    struct relaunch relaunch = relaunch_of(input, process);
    const char *who = setter_phrase(input->node, setter);
    if (is_contended(input->contentions, process))
        return fix_cores_per_rank(input, process, largest_team(input->node, process), setter);
    int team = largest_team(input->node, process);
    int inherited = cpus_count(setter->before);
    if (setter->kind == SET_BY_OPENMP) {
        if (team <= inherited)
            relaunch_openmp_places(&relaunch,
                                   is_one_openmp_team(input->node, process) ? "cores" : NULL);
    } else if (setter->kind == SET_BY_LAUNCHER && !has_openmp_binding(process)) {
        if (local_ranks(input->node, process) * team <= inherited)
            relaunch_layout(&relaunch, LAYOUT_UNBOUND, 1, NULL);
    } else if (setter->kind == SET_BY_WRAPPER) {
        if (team <= inherited && !hwloc_bitmap_intersects(process->threads.at[0]->steady->cpus,
                                                          input->node->machine.isolated))
            relaunch_unwrap(&relaunch);
    }
    return relaunch_finish(
        &relaunch,
        pool_printf(
            input->pool,
            "If this is not on purpose, let only one of the two bind: %s ignores what it inherits.",
            who));
}

static bool judge(const struct rule_input *input, const struct thread *thread)
{
    struct pool *pool = input->pool;
    struct setter setter = setter_of(input->node, thread, thread->steady);
    hwloc_const_bitmap_t cpus = thread->steady->cpus;
    /* Moving to isolated CPUs from an unbound start is the only way to use them. */
    hwloc_const_bitmap_t ordinary =
        cpus_without(pool, input->node->allowed, input->node->machine.isolated);
    if (!setter_leaves_inherited(&setter, cpus) ||
        (hwloc_bitmap_isincluded(ordinary, setter.before) && setter.kind != SET_BY_LAUNCHER))
        return false;
    bool contended = is_contended(input->contentions, thread->process);
    struct finding finding = {.severity = contended ? SEVERITY_WARNING : SEVERITY_INFO,
                              .cause = setter_kind_names[setter.kind],
                              .cpus = cpus};
    finding_add_process(input, &finding, thread->process);
    finding.summary =
        pool_printf(pool, "%s moved %s from %s to %s", setter_phrase(input->node, &setter),
                    subjects_phrase(input, &finding), cpus_phrase(pool, "CPU", setter.before),
                    cpus_phrase(pool, "CPU", cpus));
    finding_add_evidence(input, &finding, "The new binding leaves the one that was inherited%s%s.",
                         binding_variables_clause(pool, &setter),
                         contended ? ", and the threads there wait for each other" : "");
    finding.fix = make_fix(input, thread->process, &setter);
    finding_raise(input, &finding);
    return true;
}

static void find(const struct rule_input *input)
{
    vec_each (process, &input->node->processes) {
        if (!process->is_worker || !process->threads.count || !process->threads.at[0]->steady)
            continue;
        vec_each (thread, &process->threads)
            if (((*thread)->active || thread == process->threads.at) && (*thread)->steady &&
                judge(input, *thread))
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
    /* These name the same variable, and have the same fix. */
    .suppressions = {{"threads-share-cpus ranks-share-cpus inherited-narrow-mask", SAME_PROCESS,
                      SEVERITY_INFO, DROP, "openmp"}},
};
