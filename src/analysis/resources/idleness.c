/* The job could have used its CPUs, and did not. */
#include "analysis/metrics/usage.h"
#include "analysis/resources/resources.h"
#include "base/units.h"

/* Below this share of the CPUs that it holds or has threads for, a job is mostly idle. */
#define IDLE_SHARE 0.25

static void find_idle(const struct inquiry *inquiry)
{
    const struct scene *scene = inquiry->scene;
    struct finding finding = {.severity = severity_by_length(scene_seconds(scene))};
    /* A batch script's recorder sees its steps only as an srun that sleeps. */
    bool launches = false;
    vec_each (process, &scene->processes)
        launches |= same(process->name, "srun") && process->is_launcher;
    if (!finding.severity || !concern_workers(inquiry, &finding) || works_on_gpu(inquiry) ||
        verdict_mentions(inquiry->verdict, KNOWN_REASONS " mostly-serial") ||
        (launches && finding.processes.at[0]->rank < 0))
        return;
    struct usage usage = usage_of_scene(scene);
    double load = (usage.cpu_seconds + usage.wait_seconds) / scene_seconds(scene);
    int ranks = local_ranks(scene, finding.processes.at[0]);
    /* Without a cgroup that says otherwise, a node's other cores may be another job's. */
    bool allocated =
        scene->scheduled && cpus_count(scene->allowed) < cpus_count(scene->machine.online);
    int cores = allocated ? machine_core_count(&scene->machine, scene->granted) : MAX(1, ranks);
    if (!usage.cpu_known || load >= IDLE_SHARE * cores)
        return;
    bool sleeps = load < IDLE_SHARE * MAX(1, ranks);
    if (!scene->scheduled) /* It then holds nothing that others are waiting for. */
        finding.severity = SEVERITY_INFO;
    finding.weight = 1 - load / cores;
    finding.cause = sleeps ? "sleeps" : "few";
    finding.summary =
        pool_printf(inquiry->pool, "The job is mostly idle: it kept %.2f %s busy",
                    usage.cpu_seconds / scene_seconds(scene),
                    cores > 1 ? pool_printf(inquiry->pool, "of %d cores", cores) : "CPUs");
    finding_says(inquiry, &finding,
                 sleeps ? "Its threads slept for most of %s, waiting for input, a timer, a lock or "
                          "another process."
                        : "It had too few threads at work to fill its allocation for %s.",
                 format_duration(scene_seconds(scene)).text);
    finding.fix.text =
        sleeps ? "Find what it waits for: strace -f -T shows the calls that it sleeps in."
               : "Ask for fewer CPUs, or start more ranks or threads.";
    finding_raise(inquiry, &finding);
}

const struct rule rule_mostly_idle = {
    .id = "mostly-idle",
    .title = "The job hardly uses its CPUs",
    .explanation =
        "Its load was under a quarter of its allocation, or of a core for each rank, and "
        "neither files, a GPU, a quota nor its binding explain that. It is a note, and a "
        "warning for a batch job of 30 s or more.",
    .advice = "Ask for fewer CPUs, or find what the program sleeps on.",
    .judge_node = find_idle,
};
