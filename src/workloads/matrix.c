#include "workloads/matrix.h"

#include "base/clock.h"
#include "base/units.h"

/* Memory that is bound to a full node is made room for by killing a process. */
#define MOST_OF_AVAILABLE 0.8

int survey_buffer(const struct survey *survey, const struct site *site, struct buffer *buffer,
                  struct error *error)
{
    if (site->available_bytes >= 0 &&
        (double)survey->bytes > MOST_OF_AVAILABLE * (double)site->available_bytes)
        return error_set(error, "NUMA node %d has %s free, too little for a --size of %s",
                         site->node, format_bytes((double)site->available_bytes).text,
                         format_bytes((double)survey->bytes).text);
    /* With one node there is nothing to choose, and a container may forbid asking. */
    return buffer_create(buffer, survey->bytes, survey->sites.count > 1 ? site->node : -1, error);
}

static double bandwidth_of(const struct survey *survey, const struct buffer *buffer,
                           const struct site *from, struct error *error)
{
    struct readers *readers = readers_start(buffer, from->cpus, 0, error);
    if (!readers)
        return -1;
    sleep_ns(survey->duration_ns / 10); /* until the caches hold no more of what was written */
    int64_t start_ns = monotonic_ns();
    int64_t before = readers_bytes(readers);
    sleep_ns(survey->duration_ns);
    while (readers_bytes(readers) == before)
        sleep_ns(MILLISECOND);
    double bytes = (double)(readers_bytes(readers) - before);
    double seconds = to_seconds(monotonic_ns() - start_ns);
    readers_stop(readers);
    return bytes / seconds;
}

/* `buffer` is NULL if there is none, and `error` then says why. */
static json_t *measure_cell(const struct survey *survey, const struct site *from,
                            const struct site *to, const struct buffer *buffer, struct error *error)
{
    double rate = buffer ? bandwidth_of(survey, buffer, from, error) : -1;
    double ns = rate < 0 ? -1
                         : chase_latency_ns(buffer, hwloc_bitmap_first(from->cpus),
                                            survey->duration_ns, error);
    return json_pack("{s:i, s:i, s:i, s:o, s:o, s:o}", "cpu_node", from->node, "memory_node",
                     to->node, "threads", cpus_count(from->cpus), "bytes_per_second",
                     rate < 0 ? json_null() : json_real(rate), "latency_ns",
                     ns < 0 ? json_null() : json_real(ns), "unavailable",
                     json_text(ns < 0 ? error->text : NULL));
}

static int by_cpu_node(const json_t *a, const json_t *b)
{
    return ORDER(json_get_int(a, "cpu_node"), json_get_int(b, "cpu_node"));
}

json_t *survey_measure(const struct survey *survey, struct error *error)
{
    int total = 0;
    vec_each (to, &survey->sites)
        vec_each (from, &survey->sites)
            total += to->has_memory && cpus_count(from->cpus);
    error_set(error, "this process may use no NUMA node's CPUs or memory");
    json_t *cells = json_array();
    bool any = false;
    vec_each (to, &survey->sites) {
        if (!to->has_memory)
            continue;
        struct buffer buffer;
        bool has_buffer = survey_buffer(survey, to, &buffer, error) == 0;
        vec_each (from, &survey->sites) {
            if (!cpus_count(from->cpus))
                continue;
            if (survey->progress && has_buffer)
                survey->progress((int)json_array_size(cells), total, from->node, to->node);
            json_t *cell = measure_cell(survey, from, to, has_buffer ? &buffer : NULL, error);
            any |= json_has(cell, "bytes_per_second");
            json_array_append_new(cells, cell);
        }
        if (has_buffer)
            buffer_destroy(&buffer);
    }
    if (survey->progress)
        survey->progress(total, total, -1, -1);
    json_sort(cells, by_cpu_node);
    if (any)
        return cells;
    json_decref(cells);
    return NULL;
}
