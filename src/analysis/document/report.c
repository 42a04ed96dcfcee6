#include "analysis/document/report.h"

#include <string.h>

#include "analysis/cluster/cluster.h"
#include "analysis/document/node.h"
#include "analysis/document/outline.h"
#include "analysis/document/section.h"
#include "analysis/metrics/catalogue.h"
#include "analysis/placement/contention.h"
#include "base/hostlist.h"
#include "base/units.h"

enum { SCHEMA = 1, NODES_IN_DETAIL = 64 };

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

static bool only_launches(const struct reporting *reporting, const scene_list *scenes)
{
    vec_each (scene, scenes)
        vec_each (process, &(*scene)->processes)
            if (process->is_worker && !process->is_launcher &&
                (process->rank >= 0 || process->team))
                return false;
    return reporting->roster.hosts.count > 1;
}

static struct visit visit_of(const struct reporting *reporting, struct pool *pool,
                             const scene_list *scenes)
{
    return (struct visit){.pool = pool,
                          .scenes = scenes,
                          .tally = tally_of_node(pool, scenes, 0, INT64_MAX),
                          .only_launches = only_launches(reporting, scenes)};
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
        outline_learn(&reporting->outline, reporting->pool, *scene);
    }
    if (scenes.count) {
        struct visit visit = visit_of(reporting, pool, &scenes);
        struct usage usage = visit_node(reporting, reporting->sections, &visit, number, detailed);
        tally_add(reporting->tally, visit.tally, visit.only_launches);
        cluster_learn(reporting->cluster, (int64_t)number, &scenes, visit.tally);
        if (visit.only_launches)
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
        struct visit visit = visit_of(reporting, pool, &scenes);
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

static json_t *conclude(struct reporting *reporting)
{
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
    double wall_seconds = outline_wall_seconds(outline, &reporting->launches, &reporting->roster);
    double coverage = rank_coverage(&reporting->launches);
    double seconds =
        outline->is_cut ? to_seconds(outline->seen.to_ns - outline->seen.from_ns) : wall_seconds;
    json_t *metrics = usage_metrics(&outline->usage, "job", seconds, coverage);
    latency_metrics(reporting->latency, outline->mpi_timed, metrics);
    catalogue_put(metrics, reporting->tally, "job", coverage);
    if (outline->is_cut && reporting->latency->processes.count)
        notes_add(reporting->notes, "window",
                  "The statistics of calls are those of the whole run. Delays in the span count "
                  "only the spikes that were kept.");
    json_t *job = outline_document(outline, &reporting->launches, &reporting->roster, missing);
    json_put(job, "variables", nodes_extract_common_variables(reporting->nodes));
    json_t *report = json_pack("{s:i, s:o, s:o, s:o}", "schema", SCHEMA, "job", job, "findings",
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
    struct window window = {options->from_ns, options->to_ns ? options->to_ns : INT64_MAX};
    struct reporting reporting = {
        .pool = pool,
        .options = options,
        .cluster = cluster_create(pool),
        .wanted = pool_words(pool),
        .verdict = verdict_create(pool),
        .notes = notes_create(pool),
        .outline = outline_begin(window),
        .window = window,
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
