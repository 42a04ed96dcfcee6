#include "analysis/fix/launcher.h"

#include <string.h>

#include "analysis/fix/relaunch.h"
#include "launchers/slurm/commands.h"
#include "launchers/slurm/job.h"

bool lacks_launcher(const struct launches *launches, const struct process *process)
{
    /* A script that does launch may well prepare its input with one rank. */
    if (process->row->world_size != 1 || process->row->launcher || launches->lines.count ||
        launches->steps.count)
        return false;
    struct slurm_request request = slurm_request_of(&process->row->variables);
    return MAX(request.tasks, request.nodes) > 1;
}

static const char *mpi_version_of(const struct node_data *node, const struct process *process)
{
    vec_each (row, &node->software)
        if (same(row->kind, "mpi") && same(row->program, process->row->executable))
            return row->version;
    return NULL;
}

struct fix fix_add_launcher(const struct node_data *node, const struct launches *launches,
                            const struct process *process)
{
    struct pool *pool = node->pool;
    struct words *launcher = pool_words(pool);
    slurm_add_mpi_launcher(launcher, &process->row->variables, mpi_version_of(node, process));
    struct rule_input input = {.pool = pool, .launches = launches, .node = node};
    struct relaunch relaunch = relaunch_of(&input, process);
    const struct words *program = relaunch.line->program;
    const char *front = words_quote_in(pool, launcher);
    /* In front of a script, the launcher would also multiply the script's other commands. */
    if (!relaunch_is_runnable(&relaunch) ||
        !same(words_quote_in(pool, program), words_quote_in(pool, &process->row->command)))
        return (struct fix){.text = pool_printf(pool, "Put `%s` in front of %s in your script.",
                                                front, process->name)};
    words_add_all(launcher, relaunch.original->at);
    return (struct fix){.text = pool_printf(pool, "Start it with `%s`.", front),
                        .command = launcher,
                        .changes_ranks = true};
}
