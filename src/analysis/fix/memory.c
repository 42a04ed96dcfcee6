#include "analysis/fix/memory.h"

#include "analysis/fix/layout.h"
#include "analysis/placement/contention.h"

static struct fix finish_with_numactl(struct relaunch *relaunch, const char *options,
                                      const char *text)
{
    command_use_numactl(relaunch->line, options);
    return relaunch_finish(relaunch, text);
}

struct fix fix_local_policy(const struct rule_input *input, const struct process *process,
                            hwloc_const_bitmap_t nodes)
{
    const char *text = "Let each thread allocate on its own node.";
    struct relaunch relaunch = relaunch_of(input, process);
    const struct launcher *launcher = relaunch.launcher;
    if (options_with_role(&relaunch.line->start.options, OPTION_MEMORY_BINDING) ||
        (launcher->memory_variable && process_variable(process, launcher->memory_variable))) {
        command_replace_options(relaunch.line, OPTION_MEMORY_BINDING,
                                launcher->local_memory_option);
        return relaunch_finish(&relaunch, text);
    }
    struct relaunch trial = relaunch_of(input, process);
    if (command_use_numactl(trial.line, "--localalloc") && relaunch_is_runnable(&trial))
        return relaunch_finish(&trial, text);
    /* Whatever set the policy unseen has probably set the binding too. */
    bool binds = process->rank < 0 && !relaunch.line->wrappers.count;
    return finish_with_numactl(
        &relaunch,
        binds ? pool_printf(input->pool, "--cpunodebind=%s --localalloc",
                            cpus_list(input->pool, nodes))
              : "--localalloc",
        pool_printf(input->pool, "%s If the program or a script sets the policy, change it there.",
                    text));
}

static bool ranks_fit_into_nodes(const struct node_data *node, const struct process *process)
{
    hwloc_const_bitmap_t nodes = machine_numa_nodes(&node->machine, node->usable);
    int per_node = (local_ranks(node, process) + cpus_count(nodes) - 1) / MAX(1, cpus_count(nodes));
    cpus_each (numa_node, nodes)
        if (per_node * largest_team(node, process) >
            machine_core_count(
                &node->machine,
                cpus_and(node->pool, node->usable, machine_numa_cpus(&node->machine, numa_node))))
            return false;
    return !hwloc_bitmap_intersects(node->allowed, node->machine.isolated);
}

/* False if the launcher cannot, or the ranks would not fit. */
static bool bind_ranks_to_nodes(struct relaunch *relaunch)
{
    const struct node_data *node = relaunch->node;
    int team = largest_team(node, relaunch->process);
    if (relaunch->process->rank < 0 || !ranks_fit_into_nodes(node, relaunch->process) ||
        !relaunch_layout(relaunch, LAYOUT_NUMA, team, NULL))
        return false;
    relaunch_unwrap(relaunch);
    /* Ranks that share a node's CPUs would all start their OpenMP places on its first. */
    if (local_ranks(node, relaunch->process) >
        cpus_count(machine_numa_nodes(&node->machine, node->usable)))
        relaunch_openmp_places(relaunch, NULL);
    if (!process_variable(relaunch->process, "OMP_NUM_THREADS"))
        relaunch_size_pools(relaunch, team);
    return true;
}

static bool moves_itself(const struct process *process)
{
    vec_each (thread, &process->threads) {
        const struct binding *steady = (*thread)->steady;
        if ((*thread)->active && steady && same(steady->row->origin, "call") &&
            same(steady->row->library, ""))
            return true;
    }
    return false;
}

struct fix fix_start_on(const struct rule_input *input, const struct process *process,
                        int numa_node)
{
    struct relaunch relaunch = relaunch_of(input, process);
    if (process->rank < 0) {
        relaunch_unwrap(&relaunch);
        return finish_with_numactl(
            &relaunch, pool_printf(input->pool, "--cpunodebind=%d --localalloc", numa_node),
            "Bind it before it starts, so that it allocates where it runs.");
    }
    if (moves_itself(process))
        return (struct fix){.text = "Have the program pin itself before it first writes to its "
                                    "memory, or leave the binding to the launcher."};
    if (bind_ranks_to_nodes(&relaunch))
        return relaunch_finish(&relaunch, "Bind each rank to a NUMA node before it starts.");
    const struct thread *main = process->threads.at[0];
    struct setter setter = setter_of(input->node, main, main->steady);
    return fix_cores_per_rank(input, process, largest_team(input->node, process), &setter);
}

struct fix fix_spread_memory(const struct rule_input *input, const struct process *process,
                             hwloc_const_bitmap_t nodes)
{
    const char *best = "Have each thread be the first to write to the data that it works on, as "
                       "with the same parallel loop.";
    struct relaunch relaunch = relaunch_of(input, process);
    int ranks = local_ranks(input->node, process);
    if (ranks > 1 && !moves_itself(process) && bind_ranks_to_nodes(&relaunch))
        return relaunch_finish(&relaunch, "Keep each rank's threads within one NUMA node.");
    return finish_with_numactl(
        &relaunch,
        pool_printf(input->pool, "--interleave=%s",
                    process->rank >= 0 ? "all" : cpus_list(input->pool, nodes)),
        pool_printf(input->pool, "%s%s Without such a change, interleaving spreads the load.", best,
                    process->rank >= 0 ? " Or run a rank for each NUMA node." : ""));
}

struct fix fix_near_device(const struct rule_input *input, const struct process *process,
                           int numa_node, bool is_gpu)
{
    const struct node_data *node = input->node;
    struct relaunch relaunch = relaunch_of(input, process);
    int ranks = local_ranks(node, process);
    if (is_gpu && relaunch.launcher->nearest_gpu_option) {
        command_replace_options(relaunch.line, OPTION_GPU_BINDING,
                                relaunch.launcher->nearest_gpu_option);
        return relaunch_finish(&relaunch, "Give each rank the GPU that is nearest to its CPUs.");
    }
    const char *options =
        pool_printf(input->pool, "--cpunodebind=%d --preferred=%d", numa_node, numa_node);
    if (is_gpu && ranks > 1)
        return (struct fix){
            .text = pool_printf(input->pool,
                                "Give each rank a GPU of its own NUMA node, or start it from a "
                                "script that picks the GPU's node by local rank: here numactl %s.",
                                options)};
    if (process->rank >= 0 && !relaunch_layout(&relaunch, LAYOUT_UNBOUND, 1, NULL))
        relaunch.known = false;
    if (ranks > 1)
        relaunch_openmp_places(&relaunch, NULL);
    relaunch_unwrap(&relaunch);
    return finish_with_numactl(&relaunch, options, "Run on the device's NUMA node.");
}
