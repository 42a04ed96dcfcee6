#include "analysis/fix/layout.h"
#include "analysis/placement/contention.h"

static struct fix make_fix(const struct inquiry *inquiry, const struct contention *contention,
                           const struct finding *finding)
{
    const struct process *process = contention->telling->thread->process;
    hwloc_const_bitmap_t mask = contention->telling->binding->cpus;
    const struct scene *scene = inquiry->scene;
    struct relaunch relaunch = relaunch_of(inquiry, process);
    int ranks = local_ranks(scene, process);
    bool fits = (int)contention->at_worst.count <= cpus_count(mask);
    if (finding->processes.count == 1 && fits && is_one_openmp_team(scene, process)) {
        relaunch_openmp_places(&relaunch, (int)contention->at_worst.count <=
                                                  machine_core_count(&scene->machine, mask)
                                              ? "cores"
                                              : "threads");
    } else if (process->rank >= 0 && largest_team(scene, process) == 1 &&
               ranks <= cpus_count(mask) &&
               (!starts_with(relaunch.dialect->name, "openmpi") ||
                ranks <= machine_core_count(&scene->machine, mask))) {
        relaunch_unwrap(&relaunch);
        relaunch.known &= relaunch_layout(&relaunch, LAYOUT_LISTED, 1, mask);
    }
    return relaunch_finish(&relaunch, "Bind each thread to one isolated CPU of its own.");
}

static void judge(const struct inquiry *inquiry, const struct contention *contention,
                  const struct setter *setter, struct finding *finding)
{
    struct pool *pool = inquiry->pool;
    (void)setter;
    finding->severity = SEVERITY_CRITICAL;
    finding->cause = NULL;
    finding->summary = pool_printf(
        pool, "%s of %s stay together on isolated %s", threads_phrase(inquiry, contention),
        subjects_phrase(inquiry, finding), cpus_phrase(pool, "CPU", contention->cpus));
    say_waiting(inquiry, contention, finding);
    finding_says(
        inquiry, finding,
        "They may use %s, but the kernel does not move threads between isolated CPUs (%s).",
        cpus_phrase(pool, "CPU", contention->telling->binding->cpus),
        cpus_list(pool, inquiry->scene->machine.isolated));
    finding->fix = make_fix(inquiry, contention, finding);
}

static void find(const struct inquiry *inquiry)
{
    each_contention(inquiry, CONTENTION_ISOLATED, judge);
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
