#include "analysis/request/idle_cpus.h"

#include "analysis/fix/relaunch.h"
#include "analysis/request/queue.h"
#include "base/secrets.h"
#include "base/units.h"
#include "launchers/slurm/commands.h"
#include "launchers/slurm/job.h"

/* A job that keeps this share of its CPUs busy does so with threads or with several programs. */
#define BUSY_SHARE 0.7

bool find_missing_launcher(const struct rule_input *input)
{
    const struct node_data *node = input->node;
    struct finding finding = {.cause = "no-launcher"};
    double seconds = 0;
    vec_each (process, &node->processes) {
        if (!lacks_launcher(input->launches, process))
            continue;
        finding_add_process(input, &finding, process);
        seconds += node_overlap_seconds(node, process->row->start_ns, process->row->end_ns);
    }
    if (!finding.processes.count || seconds < SHORTEST_JUDGED_SECONDS)
        return false;
    const struct process *process = finding.processes.at[0];
    struct slurm_request request = slurm_request_of(&process->row->variables);
    double tasks = MAX(request.tasks, request.nodes);
    double cores = tasks * MAX(1, request.cpus_per_task);
    struct usage usage = usage_of_file(node);
    double load = (usage.cpu_seconds + usage.wait_seconds) / node_seconds(node);
    double used = MAX(load, process->team);
    if (used >= BUSY_SHARE * cores)
        return false;
    finding.lost_share = MIN(1 - used / cores, 1 - 1 / tasks);
    /* The script's other commands may be what it has its CPUs for. */
    finding.severity = node->facts.slurm.other_commands > 0 ? SEVERITY_INFO
                                                            : severity_by_share(finding.lost_share);
    finding.summary =
        pool_printf(input->pool, "%s ran as one MPI rank, in a job that has CPUs for %.0f",
                    process->name, tasks);
    finding_add_evidence(input, &finding,
                         "No launcher started it, so MPI_COMM_WORLD had one member. Asking Slurm "
                         "for tasks only reserves their CPUs.");
    finding.fix = fix_add_launcher(node, input->launches, process);
    finding_raise(input, &finding);
    return true;
}

static bool can_repeat(const struct launches *launches)
{
    words_each (word, launches->command)
        if (is_masked(*word) && !launches->has_secrets_at_hand)
            return false;
    /* The variables are meant for the steps, and not for a command that makes the job. */
    return launches->outer && !launches->command_cut && slurm_job_id(launches->variables);
}

static struct fix fix_queue(const struct rule_input *input, const struct step_queue *queue)
{
    struct words *options = pool_words(input->pool);
    struct words *env = pool_words(input->pool);
    slurm_add_step_share(options, env, queue->step_bytes, queue->takes_all_cpus);
    struct fix fix = {
        .text = pool_printf(input->pool, "Give each step only its share: add `%s` to each %s line.",
                            words_quote_in(input->pool, options), launcher_srun.example),
        .options = options};
    if (can_repeat(input->launches)) {
        fix.text = pool_printf(input->pool, "%s Or set the same for all of them.", fix.text);
        fix.command = input->launches->command;
        fix.env = env;
    }
    return fix;
}

void find_queued_steps(const struct rule_input *input)
{
    struct pool *pool = input->pool;
    struct step_queue queue = step_queue_of(pool, input->job, input->launches);
    if (queue.lost_share <= 0)
        return;
    struct finding finding = {.severity = severity_by_share(queue.lost_share),
                              .cause = "queued-steps",
                              .lost_share = queue.lost_share,
                              .fix = fix_queue(input, &queue)};
    finding.summary = pool_printf(
        pool, "The job's steps queued behind each other: %d ran at a time, with CPUs for %d",
        queue.running, queue.room);
    finding_add_evidence(input, &finding, "Steps waited to start for %s.",
                         format_duration(queue.seconds).text);
    if (queue.step_bytes > 0)
        finding_add_evidence(input, &finding,
                             "A step that does not ask for memory holds all that the job has on "
                             "its node. None used more than %s.",
                             format_bytes(input->job->needs.node_bytes).text);
    if (queue.takes_all_cpus)
        finding_add_evidence(input, &finding,
                             "A step that does not ask for an exact number of CPUs holds all that "
                             "the job has on its node.");
    vec_each (host, &input->job->needs.hosts)
        *pool_add(pool, &finding.subjects) = (struct subject){UNKNOWN, UNKNOWN, *host};
    finding_raise(input, &finding);
}
