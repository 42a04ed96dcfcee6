#include "analysis/fix/layout.h"
#include "analysis/placement/contention.h"

static struct fix make_fix(const struct rule_input *input, const struct contention *contention,
                           const struct finding *finding)
{
    const struct process *process = contention->worst->telling->thread->process;
    hwloc_const_bitmap_t mask = contention->worst->telling->binding->cpus;
    const struct node_data *node = input->node;
    struct relaunch relaunch = relaunch_of(input, process);
    int ranks = local_ranks(node, process);
    bool fits = (int)contention->worst->activities.count <= cpus_count(mask);
    if (finding->processes.count == 1 && fits && is_one_openmp_team(node, process)) {
        relaunch_openmp_places(&relaunch, (int)contention->worst->activities.count <=
                                                  machine_core_count(&node->machine, mask)
                                              ? "cores"
                                              : "threads");
    } else if (process->rank >= 0 && largest_team(node, process) == 1 &&
               ranks <= cpus_count(mask) &&
               (!relaunch.launcher->lists_cores ||
                ranks <= machine_core_count(&node->machine, mask))) {
        if (relaunch_layout(&relaunch, LAYOUT_LISTED, 1, mask))
            relaunch_unwrap(&relaunch);
    }
    return relaunch_finish(&relaunch, "Bind each thread to one isolated CPU of its own.");
}

static void judge(const struct rule_input *input, const struct contention *contention,
                  const struct setter *setter, struct finding *finding)
{
    struct pool *pool = input->pool;
    (void)setter;
    finding->severity = SEVERITY_CRITICAL;
    finding->cause = NULL;
    finding->summary = pool_printf(
        pool, "%s of %s stay together on isolated %s", threads_phrase(input, contention),
        subjects_phrase(input, finding), cpus_phrase(pool, "CPU", contention->cpus));
    explain_waiting(input, contention, finding);
    finding_add_evidence(
        input, finding,
        "They may use %s, but the kernel does not move threads between isolated CPUs (%s).",
        cpus_phrase(pool, "CPU", contention->worst->telling->binding->cpus),
        cpus_list(pool, input->node->machine.isolated));
    finding->fix = make_fix(input, contention, finding);
}

static void find(const struct rule_input *input)
{
    each_contention(input, CONTENTION_ISOLATED, judge);
}

const struct rule rule_stacked_on_isolated = {
    .id = "stacked-on-isolated",
    .title = "Threads pile up on one isolated CPU",
    .explanation = "The kernel does not balance load on CPUs that isolcpus has set aside. Threads "
                   "that may use several of them all stay on the one where they began, although "
                   "their bindings look right.",
    .advice = "Bind each thread to a single CPU, for OpenMP with OMP_PLACES=threads and "
              "OMP_PROC_BIND=close.",
    .judge_node = find,
};
