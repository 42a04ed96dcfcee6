#include "analysis/metrics/usage.h"

#include "base/clock.h"

static const struct metric_kind cpu_seconds = {"cpu_seconds", "s", "the kernel's CPU clocks",
                                               "sum"};
static const struct metric_kind wait_seconds = {"wait_seconds", "s", "schedstat", "sum"};
static const struct metric_kind cpu_load = {"cpu_load", "threads", "schedstat", "mean"};
static const struct metric_kind cpus_busy = {"cpus_busy", "CPUs", "the kernel's CPU clocks",
                                             "mean"};
static const struct metric_kind memory_peak = {"memory_peak_bytes", "B", "statm and getrusage",
                                               "max"};
static const struct metric_kind recorder_seconds = {"jobvet_cpu_seconds", "s",
                                                    "the recorder's CPU clock", "sum"};

static double last_seconds(const struct series *series, size_t column)
{
    return to_seconds(MAX(0, series_at(series, column, INT64_MAX)));
}

struct usage usage_of_thread(const struct thread *thread)
{
    return (struct usage){.cpu_seconds = to_seconds(MAX(0, thread->run_ns)),
                          .cpu_known = thread->run_ns >= 0,
                          .wait_seconds = to_seconds(MAX(0, thread->wait_ns)),
                          .wait_known = thread->wait_ns >= 0};
}

struct usage usage_of_process(const struct process *process)
{
    struct usage usage = {0};
    vec_each (thread, &process->threads) {
        struct usage part = usage_of_thread(*thread);
        usage_add(&usage, &part, true);
    }
    const struct series *series = process->series;
    usage.cpu_known |= series != NULL;
    if (series) /* The process's clock also counts threads that were never seen. */
        usage.cpu_seconds = last_seconds(series, PROCESS_CPU_NS);
    for (size_t i = 0; series && i < series->count; i++) {
        const int64_t *values = series->points.at + i * (series->width + 1) + 1;
        usage.memory_peak_bytes =
            MAX(usage.memory_peak_bytes,
                (double)values[PROCESS_PRIVATE_BYTES] + (double)values[PROCESS_SHARED_BYTES]);
    }
    /* The kernel's high-water mark is exact, but takes in the children that were reaped. */
    if (last_seconds(series, PROCESS_CHILDREN_NS) == 0 &&
        to_seconds(process->row->reaped_cpu_ns) < usage.cpu_seconds * 1.05 + 0.001)
        usage.memory_peak_bytes = MAX(usage.memory_peak_bytes, (double)process->row->peak_bytes);
    else
        usage.memory_estimated = true;
    usage.memory_known = usage.memory_peak_bytes > 0;
    return usage;
}

static bool was_reaped_by(const struct process *child, const struct process *parent)
{
    const struct process_row *row = child->row;
    return parent && parent < child && row->reaped_cpu_ns < 0 && row->end_ns >= 0 &&
           (parent->row->end_ns < 0 || row->start_ns <= parent->row->end_ns);
}

/* A reaped child's time moves into its parent's count of children, so adding both would count it
 * twice; yet that count is all there is of a child that was never seen. Each is a lower bound on
 * the same thing, so at each process the larger stands. */
static double cpu_of_all_trees(const struct scene *scene)
{
    double *reaped = pool_array(scene->pool, scene->processes.count, sizeof(double));
    double total = 0;
    for (size_t i = scene->processes.count; i-- > 0;) {
        const struct process *process = &scene->processes.at[i];
        double tree = last_seconds(process->series, PROCESS_CPU_NS) +
                      MAX(reaped[i], last_seconds(process->series, PROCESS_CHILDREN_NS));
        tree = MAX(tree, to_seconds(process->row->reaped_cpu_ns));
        const struct process *reaper = map_get(&scene->processes_by_id, process->row->reaper);
        if (was_reaped_by(process, reaper))
            reaped[reaper - scene->processes.at] += tree;
        else
            total += tree;
    }
    return total;
}

struct usage usage_of_scene(const struct scene *scene)
{
    struct usage usage = {0};
    double largest = 0;
    vec_each (process, &scene->processes) {
        struct usage part = usage_of_process(process);
        usage_add(&usage, &part, false);
        largest = MAX(largest, (double)process->row->peak_bytes);
    }
    /* Where other nodes' processes are our children, the counts of children hold their time too. */
    if (store_get_fact_int(scene->reader, "shares_process_table") <= 0) {
        usage.unseen_seconds = MAX(0, cpu_of_all_trees(scene) - usage.cpu_seconds);
        usage.cpu_seconds += usage.unseen_seconds;
        usage.memory_peak_bytes = MAX(usage.memory_peak_bytes, largest);
    }
    const struct series *job = map_get(store_series(scene->reader, "job", JOB_VALUES), 0);
    usage.memory_peak_bytes =
        MAX(usage.memory_peak_bytes, (double)series_at(job, JOB_MEMORY_PEAK_BYTES, INT64_MAX));
    usage.memory_known = usage.memory_peak_bytes > 0;
    usage.memory_estimated |= scene->processes.count > 1;
    usage.recorder_seconds = last_seconds(job, JOB_RECORDER_NS);
    return usage;
}

void usage_add(struct usage *total, const struct usage *part, bool side_by_side)
{
    total->cpu_seconds += part->cpu_seconds;
    total->unseen_seconds += part->unseen_seconds;
    total->wait_seconds += part->wait_seconds;
    total->recorder_seconds += part->recorder_seconds;
    total->memory_peak_bytes = side_by_side
                                   ? total->memory_peak_bytes + part->memory_peak_bytes
                                   : MAX(total->memory_peak_bytes, part->memory_peak_bytes);
    total->memory_estimated |=
        part->memory_estimated || (total->memory_known && part->memory_known);
    total->cpu_known |= part->cpu_known;
    total->wait_known |= part->wait_known;
    total->memory_known |= part->memory_known;
}

json_t *usage_metrics(const struct usage *usage, const char *scope, double wall_seconds,
                      double coverage)
{
    const char *no_cpu = usage->cpu_known ? NULL : "it ended before it was sampled";
    const char *no_wait =
        usage->wait_known
            ? NULL
            : "schedstat was not read: it ended too soon, or the kernel lacks CONFIG_SCHED_INFO";
    const char *no_memory = usage->memory_known ? NULL : "it ended before it was sampled";
    json_t *metrics = json_object();
    metric_put(metrics, &cpu_seconds, scope,
               (struct metric){usage->cpu_seconds, no_cpu, false, coverage});
    metric_put(metrics, &wait_seconds, scope,
               (struct metric){usage->wait_seconds, no_wait, false, coverage});
    metric_put(metrics, &cpu_load, scope,
               (struct metric){(usage->cpu_seconds + usage->wait_seconds) / wall_seconds, no_wait,
                               false, coverage});
    if (same(scope, "thread"))
        return metrics;
    metric_put(
        metrics, &memory_peak, scope,
        (struct metric){usage->memory_peak_bytes, no_memory, usage->memory_estimated, coverage});
    if (same(scope, "process"))
        return metrics;
    metric_put(metrics, &cpus_busy, scope,
               (struct metric){usage->cpu_seconds / wall_seconds, no_cpu, false, coverage});
    metric_put(metrics, &recorder_seconds, scope, measured(usage->recorder_seconds));
    return metrics;
}
