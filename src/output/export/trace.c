/* Chrome's trace event format, for Perfetto. Each node and each process is a "process" there, with
 * its metrics as counters; each thread has its bindings as slices. Nodes are lined up by their wall
 * clocks, since their monotonic ones have nothing in common. */
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "output/export/export.h"

/* The trace's pids are the report's process ids, and nodes are numbered from here. Its tids must be
 * unique in the whole trace, so they are simply counted. */
enum { FIRST_NODE_PID = 1 << 30 };

struct trace {
    struct pool *pool;
    FILE *stream;
    int64_t events, nodes, last_tid;
    struct map *offsets;  /* by process id: a double, where its node's times are 0 */
    const json_t *series; /* of the node being written */
    double *offset;       /* likewise */
};

/* Takes the event over. */
static void put(struct trace *trace, const char *phase, int64_t pid, const char *name,
                json_t *event)
{
    json_put(event, "ph", json_string(phase));
    json_put(event, "pid", json_integer(pid));
    json_put(event, "name", json_text(name));
    fputs(trace->events++ ? ",\n" : "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n",
          trace->stream);
    json_dumpf(event, trace->stream, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static double microseconds(double seconds)
{
    return round(seconds * 1e9) / 1e3;
}

static void name_process(struct trace *trace, int64_t pid, const char *name)
{
    put(trace, "M", pid, "process_name", json_pack("{s:{s:o}}", "args", "name", json_text(name)));
}

static int64_t add_track(struct trace *trace, int64_t pid, const char *name)
{
    put(trace, "M", pid, "thread_name",
        json_pack("{s:I, s:{s:o}}", "tid", (json_int_t)++trace->last_tid, "args", "name",
                  json_text(name)));
    return trace->last_tid;
}

static json_t *slice(const char *category, int64_t tid, double from_seconds, double seconds,
                     json_t *arguments)
{
    return json_pack("{s:s, s:I, s:f, s:f, s:o}", "cat", category, "tid", (json_int_t)tid, "ts",
                     microseconds(from_seconds), "dur", microseconds(MAX(0, seconds)), "args",
                     arguments);
}

static void put_bindings(struct trace *trace, struct pool *pool, const json_t *process,
                         const json_t *thread, double end_seconds)
{
    int64_t pid = json_get_int(process, "id");
    int64_t tid = add_track(trace, pid,
                            pool_printf(pool, "%s thread %lld", json_get_text(thread, "role"),
                                        (long long)json_get_int(thread, "tid")));
    const json_t *bindings = json_object_get(thread, "bindings");
    for (size_t i = 0; i < json_array_size(bindings); i++) {
        const json_t *binding = json_array_get(bindings, i);
        const json_t *next = json_array_get(bindings, i + 1);
        double from = json_get_number(binding, "seconds");
        put(trace, "X", pid, pool_printf(pool, "CPUs %s", json_get_text(binding, "cpus")),
            slice("binding", tid, *trace->offset + from,
                  (next ? json_get_number(next, "seconds") : end_seconds) - from,
                  json_pack("{s:O?, s:O?}", "cpus", json_object_get(binding, "cpus"), "by",
                            json_object_get(json_object_get(binding, "by"), "text"))));
    }
}

/* A counter holds its value from a time on, and a series gives it up to a time. */
static void put_line(void *state, const struct export_subject *subject, const json_t *line)
{
    struct trace *trace = state;
    struct text name = {0};
    if (subject->name)
        text_printf(&name, "%s %s ", subject->scope, subject->name);
    text_printf(&name, "%s (%s)", json_get_text(line, "name"), json_get_text(line, "unit"));
    int64_t pid =
        subject->process ? json_get_int(subject->process, "id") : FIRST_NODE_PID + trace->nodes;
    const json_t *seconds = json_object_get(trace->series, "seconds");
    const json_t *values = json_object_get(line, "values");
    double from = json_get_number(trace->series, "start_seconds");
    for (size_t i = 0; i <= json_array_size(values); i++) {
        /* The last value is repeated where it ends. The format cannot show a gap. */
        json_t *value = json_array_get(values, MIN(i, json_array_size(values) - 1));
        if (json_is_number(value))
            put(trace, "C", pid, name.at,
                json_pack("{s:s, s:f, s:{s:O}}", "cat", "metric", "ts",
                          microseconds(*trace->offset + from), "args", "value", value));
        from = json_number_value(json_array_get(seconds, i));
    }
    free(name.at);
}

static void *create(struct pool *pool, FILE *stream)
{
    struct trace *trace = pool_array(pool, 1, sizeof(*trace));
    *trace = (struct trace){.pool = pool, .stream = stream, .offsets = pool_map(pool)};
    return trace;
}

static void add_node(void *state, const json_t *node)
{
    struct trace *trace = state;
    struct pool *pool = pool_create();
    const char *host = json_get_text(node, "host");
    trace->nodes++;
    trace->offset = pool_array(trace->pool, 1, sizeof(double));
    *trace->offset = json_get_number(node, "offset_seconds");
    trace->series = json_object_get(node, "series");
    const json_t *seconds = json_object_get(trace->series, "seconds");
    double last = json_number_value(json_array_get(seconds, json_array_size(seconds) - 1));

    name_process(trace, FIRST_NODE_PID + trace->nodes, host);
    json_each (process, json_object_get(node, "processes")) {
        const char *rank =
            json_has(process, "rank")
                ? pool_printf(pool, "rank %lld, ", (long long)json_get_int(process, "rank"))
                : "";
        map_put(trace->offsets, json_get_int(process, "id"), trace->offset);
        name_process(trace, json_get_int(process, "id"),
                     pool_printf(pool, "%s: %s%s", host, rank, json_get_text(process, "name")));
        json_each (thread, json_object_get(process, "threads")) {
            const json_t *ended = json_has(thread, "end_seconds") ? thread : process;
            put_bindings(trace, pool, process, thread,
                         json_has(ended, "end_seconds") ? json_get_number(ended, "end_seconds")
                                                        : last);
        }
    }
    export_each_line(node, put_line, trace);
    pool_destroy(pool);
}

/* Slices on one track must nest, which those of two threads need not, so these are asynchronous. */
static void put_span(struct trace *trace, const json_t *place, const char *category,
                     json_t *arguments)
{
    int64_t pid = json_get_int(place, "process");
    const double *offset = map_get(trace->offsets, pid);
    char id[24];
    snprintf(id, sizeof(id), "%lld", (long long)trace->events);
    for (int end = 0; offset && end < 2; end++) {
        double ns =
            json_get_number(place, "start_ns") + end * json_get_number(place, "duration_ns");
        put(trace, end ? "e" : "b", pid, json_get_text(place, "name"),
            json_pack("{s:s, s:{s:s}, s:f, s:O*}", "cat", category, "id2", "local", id, "ts",
                      microseconds(*offset + ns / 1e9), "args", end ? NULL : arguments));
    }
    json_decref(arguments);
}

static void finish(void *state, const json_t *report)
{
    struct trace *trace = state;
    struct map *roots = pool_map(trace->pool);
    json_each (spike, json_object_get(report, "spikes")) {
        const json_t *chain = json_object_get(spike, "chain");
        const json_t *root = json_array_get(chain, json_array_size(chain) - 1);
        put_span(trace, spike, "spike",
                 json_pack("{s:O?, s:O?, s:O?, s:O?}", "summary", json_object_get(spike, "summary"),
                           "call", json_object_get(spike, "call"), "usual_ns",
                           json_object_get(spike, "usual_ns"), "root",
                           json_object_get(spike, "root")));
        /* Many ranks wait for one root. */
        int64_t key = json_get_int(root, "start_ns") ^
                      (int64_t)((uint64_t)json_get_int(root, "process") << 44);
        if (!root || map_get(roots, key))
            continue;
        map_put(roots, key, roots);
        put_span(trace, root, "root",
                 json_pack("{s:O?, s:O?}", "place", json_object_get(root, "place"), "root",
                           json_object_get(spike, "root")));
    }
    fprintf(trace->stream, "\n],\"otherData\":{\"unix_origin_seconds\":%.6f}}\n",
            json_get_number(json_object_get(report, "job"), "unix_start_seconds"));
}

const struct export_format export_trace = {.name = "trace",
                                           .needs_series = true,
                                           .create = create,
                                           .add_node = add_node,
                                           .finish = finish};
