#include "analysis/document/report.h"

#include <signal.h>
#include <string.h>

#include "analysis/document/node.h"
#include "analysis/document/notes.h"
#include "analysis/document/section.h"
#include "analysis/metrics/catalogue.h"
#include "analysis/metrics/usage.h"
#include "analysis/placement/contention.h"
#include "base/hostlist.h"
#include "base/units.h"

enum { SCHEMA = 1, NODES_IN_DETAIL = 64 };

struct file {
    const char *path, *host;
    int64_t start_ns;
    bool is_head; /* it has the launcher, which the others' fixes need to know of */
};

/* What each scene adds to the job's own section. */
struct outline {
    const char *name;
    double name_seconds;
    int team;
    int64_t exit_status, signal;
    bool has_root, exit_unknown, closed, mpi_timed, judged;
    double first_second, last_second, outer_seconds;
    struct window seen; /* what the nodes have of the span that was asked for */
    struct usage usage;
};

struct reporting {
    struct pool *pool;
    VEC(struct file) files;
    struct words *hosts, *wanted;
    struct launches launches;
    struct verdict *verdict;
    struct latency *latency;
    struct notes *notes;
    struct outline outline;
    struct window window;
    struct tally *tally;
    struct sections *sections;
    int64_t last_id;
    json_t *nodes, *calls;
};

static int by_host_and_start(const void *left, const void *right)
{
    const struct file *a = left;
    const struct file *b = right;
    if (a->is_head != b->is_head)
        return a->is_head ? -1 : 1;
    return same(a->host, b->host) ? ORDER(a->start_ns, b->start_ns) : strverscmp(a->host, b->host);
}

/* The other files are of nodes that the outer form reached through the launcher. */
static bool is_supervised(const struct store_reader *reader)
{
    return !same(store_get_fact(reader, "form"), "joined");
}

static int find_files(struct reporting *reporting, const char *directory, struct error *error)
{
    struct words *paths = pool_words(reporting->pool);
    const char *head = NULL;
    if (store_list(directory, paths, error) < 0)
        return -1;
    words_each (path, paths) {
        struct pool *pool = pool_create();
        struct store_reader *reader = store_open(pool, *path, error);
        if (reader) {
            struct file *file = pool_add(reporting->pool, &reporting->files);
            *file = (struct file){
                *path, pool_copy(reporting->pool, store_get_fact(reader, "host")),
                store_get_fact_int(reader, "monotonic_start_ns") % (INT64_MAX / 16), false};
            if (is_supervised(reader) && (!head || store_get_fact(reader, "launcher_command")))
                head = file->host;
        } else {
            notes_add(reporting->notes, "unreadable", "Left out: %s.", error->text);
            reporting->outline.closed = false;
        }
        pool_destroy(pool);
    }
    vec_each (file, &reporting->files)
        file->is_head = same(file->host, head);
    vec_sort(&reporting->files, by_host_and_start);
    vec_each (file, &reporting->files)
        if (file == reporting->files.at || !same(file->host, file[-1].host))
            words_add(reporting->hosts, file->host);
    return reporting->files.count ? 0 : -1;
}

static void learn_ending(struct outline *outline, const struct scene *scene,
                         const struct process *root)
{
    const struct process_row *row = root->row;
    if (same(store_get_fact(scene->reader, "form"), "outer"))
        outline->outer_seconds =
            to_seconds((row->end_ns >= 0 ? row->end_ns : scene->end_ns) - row->start_ns);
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
    }
}

static void judge_scene(struct reporting *reporting, const struct scene *scene,
                        const struct map *pids)
{
    struct inquiry inquiry = {.pool = scene->pool,
                              .launches = &reporting->launches,
                              .scene = scene,
                              .pids_on_node = pids,
                              .tally = tally_of_scene(scene->pool, scene, 0, INT64_MAX),
                              .contentions = find_contentions(scene),
                              .verdict = reporting->verdict};
    for (const struct rule *const *rule = rules; (inquiry.rule = *rule); rule++)
        if ((*rule)->judge_node)
            (*rule)->judge_node(&inquiry);
}

static void report_host(struct reporting *reporting, const struct file *files, size_t count,
                        int64_t host_number)
{
    struct pool *pool = pool_create();
    struct map *pids = pool_map(pool);
    scene_list scenes = {0};
    for (size_t i = 0; i < count; i++) {
        struct error error;
        struct store_reader *reader = store_open(pool, files[i].path, &error);
        if (!reader) {
            notes_add(reporting->notes, "unreadable", "Left out: %s.", error.text);
            reporting->outline.closed = false;
            continue;
        }
        int64_t offset_ns = MAX(0, files[i].start_ns - files->start_ns);
        if (offset_ns >= reporting->window.to_ns)
            continue;
        struct scene *scene = *pool_add(pool, &scenes) =
            scene_load(pool, reader, &reporting->last_id, offset_ns, reporting->window);
        launches_learn(&reporting->launches, scene);
        vec_each (process, &scene->processes)
            map_put(pids, process->row->pid, pids);
    }
    bool detailed = reporting->wanted->count ? words_have(reporting->wanted, files->host)
                                             : host_number < NODES_IN_DETAIL;
    json_t *node = detailed && scenes.count ? node_document(scenes.at[0]) : NULL;
    struct usage usage = {0};
    hwloc_bitmap_t granted = cpus_empty(pool);
    int64_t end_ns = 0;
    vec_each (each, &scenes) {
        const struct scene *scene = *each;
        int64_t offset_ns = scene->offset_ns;
        struct usage part = usage_of_scene(scene);
        usage_add(&usage, &part, offset_ns < end_ns);
        end_ns = MAX(end_ns, offset_ns + scene->end_ns);
        cpus_add(granted, scene->granted);
        judge_scene(reporting, scene, pids);
        latency_gather(reporting->latency, scene, host_number, offset_ns);
        if (node) {
            node_add_scene(node, scene, offset_ns);
            calls_document(scene, reporting->calls);
        }
        notes_learn(reporting->notes, scene);
        learn_outline(reporting, scene);
    }
    usage.cpus = cpus_count(granted);
    if (node) {
        int64_t from_ns = scenes.at[0]->start_ns;
        json_put(node, "metrics", usage_metrics(&usage, "node", to_seconds(end_ns - from_ns), 1));
        json_array_append_new(reporting->nodes, node);
    }
    if (scenes.count) {
        struct visit visit = {pool, &scenes, tally_of_node(pool, &scenes, 0, INT64_MAX), node,
                              NULL};
        sections_add_node(reporting->sections, &visit);
        tally_add(reporting->tally, visit.tally);
    }
    usage_add(&reporting->outline.usage, &usage, true);
    pool_destroy(pool);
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
    bool complete = outline->closed && !missing->count && rank_coverage(launches) >= 1 &&
                    (failed || !outline->exit_unknown);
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
    json_put(job, "launch_lines", lines);
    json_put(job, "steps", json_integer((json_int_t)launches->steps.count));
    json_put(job, "ranks", json_integer(ranks));
    json_put(job, "threads_per_rank", json_integer(MAX(1, outline->team)));
    json_put(job, "granted_cpus", json_integer(outline->usage.cpus));
    json_put(job, "hosts", json_words(reporting->hosts));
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
                              .tally = reporting->tally,
                              .verdict = reporting->verdict};
    for (const struct rule *const *rule = rules; (inquiry.rule = *rule); rule++)
        if ((*rule)->judge_job)
            (*rule)->judge_job(&inquiry);
    nodes_add_latency(reporting->nodes, reporting->latency);

    const struct outline *outline = &reporting->outline;
    const struct words *missing =
        missing_hosts(reporting->pool, &reporting->launches, reporting->hosts);
    double wall_seconds = reporting->launches.outer ? outline->outer_seconds
                                                    : outline->last_second - outline->first_second;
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
    json_object_set(report, "nodes", reporting->nodes);
    json_put(
        report, "nodes_omitted",
        json_integer((json_int_t)(reporting->hosts->count - json_array_size(reporting->nodes))));
    json_object_set(report, "calls", reporting->calls);
    json_put(report, "latency", latency_document(reporting->latency));
    json_put(report, "spikes", spikes_document(reporting->latency));
    sections_finish(reporting->sections, report);
    return report;
}

static json_t *read_all(struct reporting *reporting, struct error *error)
{
    words_each (host, reporting->wanted) {
        if (!words_have(reporting->hosts, *host)) {
            error_set(error, "the recording has no host %s; it has %s", *host,
                      (char *)pool_take(reporting->pool, hostlist_fold(reporting->hosts)));
            return NULL;
        }
    }
    reporting->launches.host_count = reporting->hosts->count;
    reporting->latency = latency_create(reporting->pool, reporting->files.count);
    const struct file *files = reporting->files.at;
    for (size_t first = 0, end = 0, number = 0; first < reporting->files.count; first = end) {
        while (end < reporting->files.count && same(files[end].host, files[first].host))
            end++;
        report_host(reporting, files + first, end - first, (int64_t)number++);
    }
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
        .hosts = pool_words(pool),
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
    json_t *report =
        find_files(&reporting, directory, error) == 0 ? read_all(&reporting, error) : NULL;
    json_decref(reporting.nodes);
    json_decref(reporting.calls);
    pool_destroy(pool);
    return report;
}
