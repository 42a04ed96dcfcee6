#include "analysis/document/report.h"

#include <signal.h>
#include <string.h>

#include "analysis/cluster/cluster.h"
#include "analysis/document/node.h"
#include "analysis/document/roster.h"
#include "analysis/document/section.h"
#include "analysis/metrics/catalogue.h"
#include "analysis/metrics/usage.h"
#include "analysis/placement/contention.h"
#include "base/hostlist.h"
#include "base/units.h"

enum { SCHEMA = 1, NODES_IN_DETAIL = 64 };

/* What each scene adds to the job's own section. */
struct outline {
    const char *name;
    double name_seconds;
    int team;
    int64_t exit_status, signal;
    bool has_root, exit_unknown, closed, mpi_timed, judged;
    double first_second, last_second; /* by the nodes' wall clocks */
    double outer_seconds, longest_node_seconds;
    struct window seen; /* what the nodes have of the span that was asked for */
    struct usage usage;
};

struct reporting {
    struct pool *pool;
    const struct report_options *options;
    struct roster roster;
    struct words *wanted;
    struct cluster *cluster;
    struct launches launches;
    struct verdict *verdict;
    struct latency *latency;
    struct notes *notes;
    struct outline outline;
    struct window window;
    struct tally *tally;
    struct sections *sections;
    VEC(int64_t) node_numbers; /* the host number of each of `nodes` */
    json_t *nodes, *calls;
};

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

static void learn_outline(struct reporting *reporting, const struct scene *scene)
{
    struct outline *outline = &reporting->outline;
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
            outline->name = pool_copy(reporting->pool, process->name);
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

static void judge_scene(struct reporting *reporting, const struct scene *scene,
                        const scene_list *scenes, const struct map *pids)
{
    struct inquiry inquiry = {.pool = scene->pool,
                              .launches = &reporting->launches,
                              .scene = scene,
                              .scenes = scenes,
                              .pids_on_node = pids,
                              .tally = tally_of_scene(scene->pool, scene, 0, INT64_MAX),
                              .contentions = find_contentions(scene),
                              .verdict = reporting->verdict};
    for (const struct rule *const *rule = rules; (inquiry.rule = *rule); rule++)
        if ((*rule)->judge_node)
            (*rule)->judge_node(&inquiry);
}

/* A login node that only runs srun has granted the job nothing. */
static bool only_launches(const scene_list *scenes)
{
    vec_each (scene, scenes)
        vec_each (process, &(*scene)->processes)
            if (process->is_worker && !process->is_launcher &&
                (process->rank >= 0 || process->team))
                return false;
    return true;
}

static struct usage usage_of_node(struct pool *pool, const scene_list *scenes, double *seconds)
{
    struct usage usage = {0};
    hwloc_bitmap_t granted = cpus_empty(pool);
    int64_t end_ns = 0;
    vec_each (each, scenes) {
        const struct scene *scene = *each;
        struct usage part = usage_of_scene(scene);
        usage_add(&usage, &part, scene->offset_ns < end_ns);
        end_ns = MAX(end_ns, scene->offset_ns + scene->end_ns);
        cpus_add(granted, scene->granted);
    }
    usage.cpus = cpus_count(granted);
    *seconds = to_seconds(end_ns - scenes->at[0]->start_ns);
    return usage;
}

/* Show a node to the sections; with `detailed`, its document too. Returns what it used. */
static struct usage visit_node(struct reporting *reporting, struct sections *sections,
                               struct visit *visit, size_t number, bool detailed)
{
    const struct report_options *options = reporting->options;
    double seconds;
    struct usage usage = usage_of_node(visit->pool, visit->scenes, &seconds);
    if (detailed) {
        visit->node = node_document(visit->scenes->at[0]);
        vec_each (scene, visit->scenes) {
            node_add_scene(visit->node, *scene);
            if (!options->take_node)
                calls_document(*scene, reporting->calls);
        }
        json_put(visit->node, "metrics", usage_metrics(&usage, "node", seconds, 1));
        json_put(visit->node, "offset_seconds",
                 json_seconds(reporting->roster.hosts.at[number].files->unix_start_ns -
                              reporting->roster.unix_start_ns));
    }
    sections_add_node(sections, visit);
    if (detailed && options->take_node) {
        options->take_node(options->taker, visit->node);
        json_decref(visit->node);
    } else if (detailed) {
        json_array_append_new(reporting->nodes, visit->node);
        *pool_add(reporting->pool, &reporting->node_numbers) = (int64_t)number;
    }
    return usage;
}

static void report_host(struct reporting *reporting, size_t number, bool detailed)
{
    struct pool *pool = pool_create();
    struct map *pids = pool_map(pool);
    scene_list scenes = roster_load(&reporting->roster, pool, number, reporting->window);
    vec_each (scene, &scenes) {
        launches_learn(&reporting->launches, *scene);
        vec_each (process, &(*scene)->processes)
            map_put(pids, process->row->pid, pids);
    }
    vec_each (scene, &scenes) {
        judge_scene(reporting, *scene, &scenes, pids);
        latency_gather(reporting->latency, *scene, (int64_t)number);
        notes_learn(reporting->notes, *scene);
        learn_outline(reporting, *scene);
    }
    if (scenes.count) {
        struct visit visit = {pool, &scenes, tally_of_node(pool, &scenes, 0, INT64_MAX), NULL,
                              NULL};
        struct usage usage = visit_node(reporting, reporting->sections, &visit, number, detailed);
        tally_add(reporting->tally, visit.tally);
        cluster_learn(reporting->cluster, (int64_t)number, &scenes, visit.tally);
        if (reporting->roster.hosts.count > 1 && only_launches(&scenes))
            usage.cpus = 0;
        usage_add(&reporting->outline.usage, &usage, true);
    }
    pool_destroy(pool);
}

/* Which nodes stand for the rest is known only once all have been read, so those are read again. */
static void add_in_detail(struct reporting *reporting, size_t number)
{
    struct pool *pool = pool_create();
    scene_list scenes = roster_load(&reporting->roster, pool, number, reporting->window);
    vec_each (scene, &scenes)
        launches_set_steps(&reporting->launches, *scene);
    if (scenes.count) {
        struct visit visit = {pool, &scenes, tally_of_node(pool, &scenes, 0, INT64_MAX), NULL,
                              NULL};
        /* The job's own sections have counted this node already. */
        visit_node(reporting, sections_create(pool, reporting->options), &visit, number, true);
    }
    pool_destroy(pool);
}

static void report_hosts(struct reporting *reporting)
{
    const struct report_options *options = reporting->options;
    const struct roster *roster = &reporting->roster;
    const struct words *wanted = reporting->wanted;
    size_t most = options->most_nodes ? options->most_nodes : NODES_IN_DETAIL;
    bool all = options->take_node || roster->hosts.count <= most;
    for (size_t number = 0, done = 0; number < roster->hosts.count; number++) {
        report_host(reporting, number,
                    wanted->count ? words_have(wanted, roster->names->at[number]) : all);
        done += roster->hosts.at[number].count;
        if (options->progress)
            options->progress(done, roster->files.count);
    }
    cluster_settle(reporting->cluster, reporting->latency);
    hwloc_const_bitmap_t chosen =
        cluster_choose(reporting->cluster, all || wanted->count ? 0 : most);
    cpus_each (number, chosen)
        add_in_detail(reporting, (size_t)number);
    for (size_t i = 0; i < reporting->node_numbers.count; i++)
        cluster_mark_node(reporting->cluster, reporting->node_numbers.at[i], wanted->count,
                          json_array_get(reporting->nodes, i));
}

/* Wall clocks may differ between nodes, and are needed only to string steps together. */
static double wall_seconds_of(const struct reporting *reporting)
{
    const struct outline *outline = &reporting->outline;
    if (reporting->launches.outer)
        return outline->outer_seconds;
    vec_each (step, &reporting->launches.steps)
        if ((size_t)step->hosts < reporting->roster.hosts.count)
            return outline->last_second - outline->first_second;
    return outline->longest_node_seconds;
}

static bool is_cut(const struct reporting *reporting)
{
    return reporting->window.from_ns != 0 || reporting->window.to_ns < INT64_MAX;
}

static json_t *job_document(const struct reporting *reporting, const struct words *missing,
                            double wall_seconds)
{
    const struct outline *outline = &reporting->outline;
    const struct launches *launches = &reporting->launches;
    bool failed = outline->exit_status > 0 || outline->signal > 0;
    bool complete = outline->closed && reporting->roster.is_whole && !missing->count &&
                    rank_coverage(launches) >= 1 && (failed || !outline->exit_unknown);
    json_t *lines = json_array();
    vec_each (line, &launches->lines)
        json_add_once(lines, json_words(line->command));
    int ranks = 0;
    vec_each (step, &launches->steps)
        ranks = (int)MAX(ranks, MAX(step->size, cpus_count(step->ranks)));
    json_t *job = json_pack(
        "{s:o, s:o, s:o, s:b, s:f, s:o}", "command", json_words(launches->command), "exit_status",
        json_count(failed                  ? outline->exit_status
                   : outline->exit_unknown ? UNKNOWN
                                           : 0),
        "signal", json_count(failed ? outline->signal : UNKNOWN), "complete", complete,
        "wall_seconds", wall_seconds, "name", json_text(outline->name ? outline->name : "job"));
    json_put(job, "judged", json_boolean(outline->judged));
    json_put(job, "window",
             is_cut(reporting)
                 ? json_pack("{s:o, s:o}", "from_seconds", json_seconds(outline->seen.from_ns),
                             "to_seconds", json_seconds(outline->seen.to_ns))
                 : json_null());
    json_put(job, "unix_start_seconds", json_seconds(reporting->roster.unix_start_ns));
    json_put(job, "launch_lines", lines);
    json_put(job, "steps", json_integer((json_int_t)launches->steps.count));
    json_put(job, "ranks", json_integer(ranks));
    json_put(job, "threads_per_rank", json_integer(MAX(1, outline->team)));
    json_put(job, "granted_cpus", json_integer(outline->usage.cpus));
    json_put(job, "hosts", json_words(reporting->roster.names));
    json_put(job, "missing_hosts", json_words(missing));
    json_put(job, "variables", nodes_extract_common_variables(reporting->nodes));
    return job;
}

static json_t *conclude(struct reporting *reporting)
{
    reporting->outline.exit_unknown |= !reporting->outline.has_root;
    latency_follow(reporting->latency);
    struct inquiry inquiry = {.pool = reporting->pool,
                              .launches = &reporting->launches,
                              .latency = reporting->latency,
                              .cluster = reporting->cluster,
                              .tally = reporting->tally,
                              .verdict = reporting->verdict};
    for (const struct rule *const *rule = rules; (inquiry.rule = *rule); rule++)
        if ((*rule)->judge_job)
            (*rule)->judge_job(&inquiry);
    nodes_add_latency(reporting->nodes, reporting->latency);

    const struct outline *outline = &reporting->outline;
    const struct words *missing =
        missing_hosts(reporting->pool, &reporting->launches, reporting->roster.names);
    double wall_seconds = wall_seconds_of(reporting);
    double coverage = rank_coverage(&reporting->launches);
    double seconds =
        is_cut(reporting) ? to_seconds(outline->seen.to_ns - outline->seen.from_ns) : wall_seconds;
    json_t *metrics = usage_metrics(&outline->usage, "job", seconds, coverage);
    latency_metrics(reporting->latency, outline->mpi_timed, metrics);
    catalogue_put(metrics, reporting->tally, "job", coverage);
    if (is_cut(reporting) && reporting->latency->processes.count)
        notes_add(reporting->notes, "window",
                  "The statistics of calls are those of the whole run. Delays in the span count "
                  "only the spikes that were kept.");
    json_t *report = json_pack("{s:i, s:o, s:o, s:o}", "schema", SCHEMA, "job",
                               job_document(reporting, missing, MAX(0, wall_seconds)), "findings",
                               verdict_document(reporting->verdict), "metrics", metrics);
    json_put(report, "notes",
             notes_document(reporting->notes, &reporting->launches, reporting->latency, missing));
    json_put(report, "groups", cluster_document(reporting->cluster));
    json_object_set(report, "nodes", reporting->nodes);
    json_put(report, "nodes_omitted",
             json_integer(
                 (json_int_t)(reporting->roster.names->count - json_array_size(reporting->nodes))));
    json_object_set(report, "calls", reporting->calls);
    json_put(report, "latency", latency_document(reporting->latency));
    json_put(report, "spikes", spikes_document(reporting->latency));
    sections_finish(reporting->sections, report);
    return report;
}

static json_t *read_all(struct reporting *reporting, struct error *error)
{
    words_each (host, reporting->wanted) {
        if (!words_have(reporting->roster.names, *host)) {
            error_set(error, "the recording has no host %s; it has %s", *host,
                      (char *)pool_take(reporting->pool, hostlist_fold(reporting->roster.names)));
            return NULL;
        }
    }
    reporting->launches.host_count = reporting->roster.names->count;
    reporting->latency = latency_create(reporting->pool, reporting->roster.files.count);
    report_hosts(reporting);
    if (!reporting->launches.command)
        error_set(error, "the recording was removed while it was being read");
    else if (reporting->window.from_ns > 0 && !reporting->outline.seen.to_ns)
        error_set(
            error, "the recording ends after %s, before the span begins",
            format_duration(reporting->outline.last_second - reporting->outline.first_second).text);
    else
        return conclude(reporting);
    return NULL;
}

json_t *report_create(const char *directory, const struct report_options *options,
                      struct error *error)
{
    struct pool *pool = pool_create();
    struct reporting reporting = {
        .pool = pool,
        .options = options,
        .cluster = cluster_create(pool),
        .wanted = pool_words(pool),
        .verdict = verdict_create(pool),
        .notes = notes_create(pool),
        .outline = {.closed = true, .exit_status = UNKNOWN, .signal = UNKNOWN},
        .window = {options->from_ns, options->to_ns ? options->to_ns : INT64_MAX},
        .tally = tally_create(pool),
        .sections = sections_create(pool, options),
        .nodes = json_array(),
        .calls = json_array(),
    };
    launches_init(&reporting.launches, pool);
    hostlist_expand(reporting.wanted, options->hosts);
    json_t *report = roster_read(&reporting.roster, pool, directory, reporting.notes, error) == 0
                         ? read_all(&reporting, error)
                         : NULL;
    json_decref(reporting.nodes);
    json_decref(reporting.calls);
    pool_destroy(pool);
    return report;
}
