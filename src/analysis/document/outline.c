#include "analysis/document/outline.h"

#include <signal.h>

#include "analysis/findings/finding.h"
#include "base/clock.h"

struct outline outline_begin(struct window window)
{
    return (struct outline){.closed = true,
                            .exit_status = UNKNOWN,
                            .signal = UNKNOWN,
                            .is_cut = window.from_ns != 0 || window.to_ns < INT64_MAX};
}

static void learn_ending(struct outline *outline, const struct scene *scene,
                         const struct process *root)
{
    const struct process_row *row = root->row;
    if (same(store_get_fact(scene->reader, "form"), "outer"))
        outline->outer_seconds =
            MAX(outline->outer_seconds,
                to_seconds((row->end_ns >= 0 ? row->end_ns : scene->end_ns) - row->start_ns));
    outline->has_root = true;
    outline->exit_unknown |= row->exit_status < 0 && row->signal < 0;
    /* When one rank fails, the launcher kills the rest; that one tells more. */
    bool is_collateral = outline->signal == SIGTERM || outline->signal == SIGKILL;
    if ((row->exit_status > 0 || row->signal > 0) &&
        ((outline->exit_status <= 0 && outline->signal <= 0) || is_collateral)) {
        outline->exit_status = row->exit_status;
        outline->signal = row->signal;
    }
}

void outline_learn(struct outline *outline, struct pool *pool, const struct scene *scene)
{
    double start = to_seconds(store_get_fact_int(scene->reader, "unix_start_ns"));
    outline->first_second = outline->last_second > 0 ? MIN(outline->first_second, start) : start;
    outline->last_second = MAX(outline->last_second, start + to_seconds(scene->end_ns));
    outline->longest_node_seconds =
        MAX(outline->longest_node_seconds, to_seconds(scene->offset_ns + scene->end_ns));
    outline->closed &= store_get_fact(scene->reader, "closed") && !store_damage(scene->reader);
    outline->mpi_timed |= store_get_fact_int(scene->reader, "mpi_timed") > 0 &&
                          store_get_fact_int(scene->reader, "preloaded") > 0;
    if (scene->end_ns > scene->start_ns) {
        int64_t from_ns = scene->offset_ns + scene->start_ns;
        outline->seen.from_ns = outline->seen.to_ns ? MIN(outline->seen.from_ns, from_ns) : from_ns;
        outline->seen.to_ns = MAX(outline->seen.to_ns, scene->offset_ns + scene->end_ns);
    }
    outline->judged |= scene_seconds(scene) >= SHORTEST_JUDGED_SECONDS;
    vec_each (process, &scene->processes) {
        double seconds = to_seconds(series_at(process->series, PROCESS_CPU_NS, INT64_MAX));
        if (process->is_worker && (!outline->name || seconds > outline->name_seconds)) {
            outline->name = pool_copy(pool, process->name);
            outline->name_seconds = seconds;
        }
        outline->team = MAX(outline->team, process->team);
        if (process->row->is_root > 0 && is_supervised(scene->reader))
            learn_ending(outline, scene, process);
        else if (process->row->is_root > 0) /* A job outlasts the sbatch that submitted it. */
            outline->outer_seconds =
                MAX(outline->outer_seconds, to_seconds(scene->offset_ns + process->row->end_ns));
    }
}

/* Wall clocks may differ between nodes, and are needed only to string steps together. */
double outline_wall_seconds(const struct outline *outline, const struct launches *launches,
                            const struct roster *roster)
{
    if (launches->outer)
        return outline->outer_seconds;
    vec_each (step, &launches->steps)
        if ((size_t)step->hosts < roster->hosts.count)
            return outline->last_second - outline->first_second;
    return outline->longest_node_seconds;
}

json_t *outline_document(const struct outline *outline, const struct launches *launches,
                         const struct roster *roster, const struct words *missing)
{
    double wall_seconds = MAX(0, outline_wall_seconds(outline, launches, roster));
    bool exit_unknown = outline->exit_unknown || !outline->has_root;
    bool failed = outline->exit_status > 0 || outline->signal > 0;
    bool complete = outline->closed && roster->is_whole && !missing->count &&
                    rank_coverage(launches) >= 1 && (failed || !exit_unknown);
    json_t *lines = json_array();
    vec_each (line, &launches->lines)
        json_add_once(lines, json_words(line->command));
    int ranks = 0;
    vec_each (step, &launches->steps)
        ranks = (int)MAX(ranks, MAX(step->size, cpus_count(step->ranks)));
    json_t *job = json_pack(
        "{s:o, s:o, s:o, s:b, s:f, s:o}", "command", json_words(launches->command), "exit_status",
        json_count(failed         ? outline->exit_status
                   : exit_unknown ? UNKNOWN
                                  : 0),
        "signal", json_count(failed ? outline->signal : UNKNOWN), "complete", complete,
        "wall_seconds", wall_seconds, "name", json_text(outline->name ? outline->name : "job"));
    json_put(job, "judged", json_boolean(outline->judged));
    json_put(job, "window",
             outline->is_cut
                 ? json_pack("{s:o, s:o}", "from_seconds", json_seconds(outline->seen.from_ns),
                             "to_seconds", json_seconds(outline->seen.to_ns))
                 : json_null());
    json_put(job, "unix_start_seconds", json_seconds(roster->unix_start_ns));
    json_put(job, "launch_lines", lines);
    json_put(job, "steps", json_integer((json_int_t)launches->steps.count));
    json_put(job, "ranks", json_integer(ranks));
    json_put(job, "threads_per_rank", json_integer(MAX(1, outline->team)));
    json_put(job, "granted_cpus", json_integer(outline->usage.cpus));
    json_put(job, "hosts", json_words(roster->names));
    json_put(job, "missing_hosts", json_words(missing));
    return job;
}
