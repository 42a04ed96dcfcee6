#include "analysis/summary/overview.h"

#include "analysis/request/suggestion.h"

/* Wall clocks may differ between nodes, so they are used only for steps on different nodes. */
static double wall_seconds_of(const struct job_totals *totals, const struct launches *launches)
{
    if (launches->outer)
        return totals->outer_seconds;
    vec_each (step, &launches->steps)
        if (step->hosts < launches->host_count)
            return totals->last_second - totals->first_second;
    return totals->longest_node_seconds;
}

static struct ending ending_of(const struct job_totals *totals)
{
    if (is_failure(totals->failure))
        return totals->failure;
    return (struct ending){totals->has_command && !totals->ending_unknown ? 0 : UNKNOWN, UNKNOWN};
}

/* An audit and a job that was attached to have no launch and no exit status to go by. */
static bool is_complete(const struct overview *overview, const struct summary *job,
                        const struct launches *launches)
{
    if (job->totals.unfinished || job->gaps.unreadable.count)
        return false;
    if (overview->audit_only)
        return true;
    bool has_ended = overview->ending.exit_status >= 0 || overview->ending.signal > 0;
    return !overview->missing_hosts->count &&
           (overview->attached || (has_ended && launches_rank_coverage(launches) >= 1));
}

struct overview overview_of(struct pool *pool, const struct summary *job,
                            const struct file_index *index)
{
    const struct job_totals *totals = &job->totals;
    const struct launches *launches = &index->launches;
    struct overview overview = {
        .title = job_title_of(pool, &job->workload),
        .command = launches->command,
        .ending = ending_of(totals),
        .judged = totals->judged,
        .attached = totals->attached,
        .audit_only = !totals->has_job,
        .unix_start_ns = index->unix_start_ns,
        .wall_seconds = MAX(0, wall_seconds_of(totals, launches)),
        .is_cut = window_is_cut(index->window),
        .window = totals->seen,
        .steps = launches->steps.count,
        .ranks = launches_most_ranks(launches),
        .threads_per_rank = MAX(1, totals->team),
        .processes = MAX(1, job->workload.processes),
        .processes_at_once = MAX(1, job->workload.at_once),
        .threads_per_process = MAX(1, job->workload.threads),
        .granted_cpus = job->usage.cpus,
        .hosts = index->names,
        .missing_hosts = launches_missing_hosts(pool, launches, index->names),
    };
    if (!totals->has_job || !overview.title.name)
        overview.title.name = overview.title.text = totals->has_job ? "job" : "audit";
    overview.complete = is_complete(&overview, job, launches);
    overview.slurm = slurm_job_of(pool, launches, &job->slurm, overview.ending,
                                  suggestion_of(pool, job, launches).resources);
    struct text_set seen = {0};
    vec_each (line, &launches->lines)
        if (text_set_add(pool, &seen, words_quote_in(pool, line->command)))
            *pool_add(pool, &overview.launch_lines) = line->command;
    return overview;
}
