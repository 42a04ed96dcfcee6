#include "analysis/fix/layout.h"

#include <string.h>

#include "analysis/model/roles.h"
#include "launchers/slurm/job.h"

static const char *const openmp_binding_variables[] = {
    "OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"};

bool has_openmp_binding(const struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(openmp_binding_variables); i++) {
        const char *value = process_variable(process, openmp_binding_variables[i]);
        if (value && !listed(value, "false FALSE disabled none"))
            return true;
    }
    return false;
}

bool is_one_openmp_team(const struct node_data *node, const struct process *process)
{
    if (same(process->row->watched, "probe") && process->row->libraries.count &&
        !process_library(process, OPENMP_LIBRARIES))
        return false;
    vec_each (thread, &node->threads) {
        bool related = thread->process->leader == process->leader ||
                       (thread->process->parent == process && process->rank < 0);
        bool in_team =
            thread->process == process &&
            (thread->role == ROLE_MAIN || same(pool_variable(thread), "OMP_NUM_THREADS"));
        if (thread->active && related && !in_team)
            return false;
    }
    return true;
}

void relaunch_openmp_places(struct relaunch *relaunch, const char *places)
{
    relaunch_set(relaunch, "OMP_PLACES", places);
    relaunch_set(relaunch, "OMP_PROC_BIND", places ? "close" : NULL);
    for (size_t i = 2; i < COUNT_OF(openmp_binding_variables); i++)
        relaunch_set(relaunch, openmp_binding_variables[i], NULL);
}

bool relaunch_size_pools(struct relaunch *relaunch, int threads)
{
    const struct process *process = relaunch->process;
    const char *count = pool_printf(relaunch->pool, "%d", threads);
    struct words *variables = pool_words(relaunch->pool);
    bool all_pooled = true;
    vec_each (thread, &relaunch->node->threads) {
        if (thread->process->leader != process->leader || !thread->active ||
            thread->role == ROLE_MAIN || is_helper(thread->role))
            continue;
        const char *variable = pool_variable(thread);
        all_pooled &= variable != NULL;
        if (variable)
            words_add_once(variables, variable);
    }
    if (!variables->count && all_pooled && process_library(process, POOL_LIBRARIES))
        words_add(variables, process_library(process, OPENMP_LIBRARIES) ? "OMP_NUM_THREADS"
                                                                        : "OPENBLAS_NUM_THREADS");
    /* Two pools that work at once, or one within the other: the outer one gets the cores. */
    words_each (variable, variables)
        relaunch_set(relaunch, *variable,
                     variables->count > 1 && !same(*variable, "OMP_NUM_THREADS") ? "1" : count);
    /* GROMACS takes its count from an option, and refuses a variable that disagrees. */
    for (size_t i = 1; i + 1 < relaunch->line->program->count; i++) {
        if (same(relaunch->line->program->at[i], "-ntomp")) {
            words_remove(relaunch->line->program, i + 1, 1);
            words_insert(relaunch->line->program, i + 1, count);
        }
    }
    return variables->count && all_pooled;
}

static const char *comma_list(struct pool *pool, hwloc_const_bitmap_t set)
{
    struct text list = {0};
    cpus_each (member, set)
        text_printf(&list, "%s%d", list.length ? "," : "", member);
    return pool_take(pool, text_take(&list));
}

/* Open MPI counts cores in order, among those that the cgroup allows. */
static hwloc_bitmap_t logical_cores(const struct node_data *node, hwloc_const_bitmap_t cpus)
{
    hwloc_const_bitmap_t allowed = machine_cores(&node->machine, node->allowed);
    hwloc_const_bitmap_t wanted = machine_cores(&node->machine, cpus);
    hwloc_bitmap_t logical = cpus_empty(node->pool);
    int position = 0;
    cpus_each (core, allowed) {
        if (cpus_have(wanted, core))
            cpus_set(logical, position);
        position++;
    }
    return logical;
}

static int socket_count(const struct node_data *node)
{
    hwloc_bitmap_t sockets = cpus_empty(node->pool);
    vec_each (cpu, &node->machine.cpus)
        if (cpus_have(node->usable, cpu->cpu))
            cpus_set(sockets, cpu->package);
    return cpus_count(sockets);
}

bool relaunch_layout(struct relaunch *relaunch, enum layout_kind kind, int cores,
                     hwloc_const_bitmap_t cpus)
{
    const struct node_data *node = relaunch->node;
    const struct process_row *row = relaunch->process->row;
    int node_cores = MAX(1, machine_core_count(&node->machine, node->usable));
    struct layout layout = {
        .kind = kind,
        .cores = cores,
        .cpus_per_core = MAX(1, cpus_count(node->usable) / node_cores),
        .ranks = (int)MAX(0, MIN(row->size, INT32_MAX)),
        .node_cores = node_cores,
        .sockets = MAX(1, socket_count(node)),
        .numa_nodes = MAX(1, cpus_count(machine_numa_nodes(&node->machine, node->usable))),
    };
    if (cpus) {
        layout.cpus = comma_list(relaunch->pool, cpus);
        layout.logical_cores = comma_list(relaunch->pool, logical_cores(node, cpus));
    }
    return command_set_layout(relaunch->line, layout);
}

/* Undo what narrowed the binding from outside the launcher. Returns advice if a command cannot. */
static const char *undo_setter(struct relaunch *relaunch, const struct setter *setter)
{
    const char *who = setter_phrase(relaunch->node, setter);
    bool unwrapped = relaunch_unwrap(relaunch);
    switch (setter->kind) {
    case SET_BY_WRAPPER:
        return unwrapped
                   ? NULL
                   : pool_printf(relaunch->pool, "Take %s out of the %s that runs it.", who,
                                 relaunch_is_runnable(relaunch) ? "script" : "command or script");
    case SET_BY_CALLER:
        if (!hwloc_bitmap_isequal(relaunch->node->usable, relaunch->node->granted) &&
            (!relaunch->line->start.head->count || relaunch->launcher->never_binds))
            relaunch_confine(relaunch, relaunch->node->usable);
        return NULL;
    case SET_BY_MPI:
        return relaunch->launcher->binds_through_library
                   ? NULL
                   : "Switch off the MPI library's own binding.";
    case SET_BY_LIBRARY:
    case SET_BY_PROGRAM:
        return pool_printf(
            relaunch->pool,
            "Switch off the pinning by %s, or make it keep within the binding that it inherits.",
            who);
    case SET_BY_UNKNOWN:
        return unwrapped ? NULL : "If the program pins its own threads, switch that off.";
    default:
        return NULL;
    }
}

static bool is_only_worker(const struct node_data *node, const struct process *process)
{
    vec_each (other, &node->processes)
        if (other->is_worker && other != process)
            return false;
    return true;
}

static struct fix lay_out(const struct rule_input *input, const struct process *process, int wanted,
                          const struct setter *setter, bool size_pools)
{
    const struct node_data *node = input->node;
    struct pool *pool = input->pool;
    struct relaunch relaunch = relaunch_of(input, process);
    int ranks = local_ranks(node, process);
    int cpus = cpus_count(node->usable);
    int cores = machine_core_count(&node->machine, node->usable);
    if (ranks > cpus)
        return (struct fix){
            .text = pool_printf(pool, "Run at most %d rank%s on this node, or ask for %d CPUs.",
                                cpus, plural(cpus), ranks)};

    /* Slurm may have granted the job more than this step can see. */
    int granted = slurm_cpus_per_task(&process->row->variables) / MAX(1, cpus / MAX(1, cores));
    bool is_lone = relaunch.launcher == &launcher_none;
    int fitting = MAX(1, is_lone ? (wanted <= cpus ? cpus : cores) : cores / ranks);
    int threads = MIN(wanted, relaunch.launcher->allocates ? MAX(fitting, granted) : fitting);
    const char *obstacle = undo_setter(&relaunch, setter);
    if ((threads < wanted || size_pools) && !relaunch_size_pools(&relaunch, threads) &&
        threads < wanted && !obstacle)
        obstacle = pool_printf(
            pool, "Have the program start at most %d thread%s or process%s that work at once.",
            threads, plural(threads), threads == 1 ? "" : "es");

    enum layout_kind layout = ranks > cores ? LAYOUT_THREAD
                              : threads > 1 ? LAYOUT_CORES
                                            : LAYOUT_CORE;
    if (!relaunch_layout(&relaunch, layout, threads, NULL))
        relaunch.known = false;
    /* Launchers hand out isolated CPUs too, and there threads stay where they start. */
    bool may_be_isolated =
        !is_lone && threads > 1 && hwloc_bitmap_intersects(node->allowed, node->machine.isolated);
    bool set_within = process->row->later_variables.count &&
                      !same(process_variable(process, "OMP_PROC_BIND"),
                            words_lookup(&process->row->variables, "OMP_PROC_BIND"));
    /* With no launcher, nothing else would bind the team. */
    bool is_lone_team = is_lone && threads > 1 && is_only_worker(node, process);
    if (has_openmp_binding(process) ? !set_within : may_be_isolated || is_lone_team)
        relaunch_openmp_places(&relaunch, !is_one_openmp_team(node, process) ? NULL
                                          : threads > cores                  ? "threads"
                                                                             : "cores");

    const char *text =
        threads < wanted
            ? pool_printf(
                  pool,
                  "Use %d thread%s%s, as %d rank%s of %d would need more than the %d core%s here.",
                  threads, plural(threads), is_lone ? "" : " per rank", ranks, plural(ranks),
                  wanted, cores, plural(cores))
        : is_lone     ? "Give each thread a core of its own."
        : threads > 1 ? pool_printf(pool, "Give each rank %d cores.", threads)
                      : pool_printf(pool, "Give each rank a %s of its own.",
                                    layout == LAYOUT_CORE ? "core" : "hardware thread");
    if (is_lone && threads < wanted)
        text =
            pool_printf(pool, "Use %d thread%s, one for each core here.", threads, plural(threads));
    if (obstacle) {
        relaunch.known = false;
        text = pool_printf(pool, "%s %s", obstacle, text);
    }
    return relaunch_finish(&relaunch, text);
}

struct fix fix_cores_per_rank(const struct rule_input *input, const struct process *process,
                              int threads, const struct setter *setter)
{
    return lay_out(input, process, MAX(threads, 1), setter, false);
}

struct fix fix_grow_pools(const struct rule_input *input, const struct process *process,
                          int threads, const struct setter *setter)
{
    return lay_out(input, process, MAX(threads, 1), setter, true);
}
