/* Reads and writes of processes that the probe is not in. The kernel counts pipes, sockets and
 * terminals with files, and what a process does after its last sample is lost: it is an estimate.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "record/meter.h"

#define SOURCE "/proc/PID/io, with pipes and sockets"

/* A child of vfork() is without a probe until its program has loaded. */
#define LOADING_NS SECOND

static const struct {
    const char *gauge, *key;
    enum file_count probed;
} counters[] = {{"fs_read_bytes", "rchar", FILE_READ_BYTES},
                {"fs_write_bytes", "wchar", FILE_WRITE_BYTES},
                {"fs_reads", "syscr", FILE_READS},
                {"fs_writes", "syscw", FILE_WRITES}};
enum { COUNTERS = COUNT_OF(counters) };

/* The process's own file takes in the children that it has reaped; those of its threads do not. */
struct thread_counts {
    int64_t counts[COUNTERS];
};

struct follower {
    struct gauge *gauges[COUNTERS], *requests;
    struct map threads; /* by id */
    bool has_baseline;
};

struct unprobed {
    const struct meter_setup *setup;
    struct map followers; /* by process id */
};

static bool is_unprobed(const struct unprobed *unprobed, const struct tracked_process *process)
{
    const struct process_row *row = &process->row;
    if (same(row->watched, "probe") || row->end_ns != UNKNOWN || process->elsewhere)
        return false;
    return !unprobed->setup->preloaded || !same(row->watched, "outside") ||
           (row->executable && gauges_time(unprobed->setup->gauges) - row->start_ns > LOADING_NS);
}

static struct follower *follow(struct unprobed *unprobed, const struct tracked_process *process)
{
    struct follower *follower = xcalloc(1, sizeof(*follower));
    struct gauge_spec spec = {
        .name = "fs_ns", .source = SOURCE, .process = process->row.id, .flags = GAUGE_ESTIMATE};
    follower->requests = gauge_create(unprobed->setup->gauges, &spec);
    for (size_t i = 0; i < COUNTERS; i++) {
        spec.name = counters[i].gauge;
        follower->gauges[i] = gauge_create(unprobed->setup->gauges, &spec);
    }
    map_put(&unprobed->followers, process->row.id, follower);
    return follower;
}

static bool read_thread(struct follower *follower, const struct tracked_thread *thread,
                        int64_t *rises)
{
    struct thread_counts *known = map_get(&follower->threads, thread->row.id);
    if (known && !thread->values_changed)
        return true;
    char *text = sysroot_read(&live_system, "/proc/%d/task/%d/io", (int)thread->process->row.pid,
                              (int)thread->row.tid);
    if (text && !known)
        map_put(&follower->threads, thread->row.id, known = xcalloc(1, sizeof(*known)));
    for (size_t i = 0; text && i < COUNTERS; i++) {
        int64_t count = MAX(known->counts[i], keyed_number(text, counters[i].key));
        rises[i] += count - known->counts[i];
        known->counts[i] = count;
    }
    free(text);
    return known != NULL;
}

static void read_process(struct unprobed *unprobed, const struct tracked_process *process)
{
    struct follower *follower = map_get(&unprobed->followers, process->row.id);
    follower = follower ? follower : follow(unprobed, process);
    int64_t rises[COUNTERS] = {0};
    bool readable = false;
    vec_each (thread, &process->threads)
        readable |= !(*thread)->gone && read_thread(follower, *thread, rises);
    /* What it did before the recording began is not the job's. */
    bool counts = follower->has_baseline || !process->predates;
    /* The kernel's counts outlast exec, and so take in what a probe has counted before it. */
    for (size_t i = 0; i < COUNTERS && !follower->has_baseline; i++)
        rises[i] -= (int64_t)MIN(process->file_counts[counters[i].probed], (uint64_t)rises[i]);
    follower->has_baseline |= readable;
    for (size_t i = 0; i < COUNTERS; i++) {
        if (readable)
            gauge_add(follower->gauges[i], counts ? rises[i] : 0, 1);
        else
            gauge_miss(follower->gauges[i], "there is no probe, and /proc/PID/io cannot be read");
    }
    gauge_miss(follower->requests, "only the probe can count it, and it is not in the process");
}

static void free_follower(struct follower *follower)
{
    map_free_values(&follower->threads);
    free(follower);
}

static void process_ends(void *state, struct tracked_process *process)
{
    struct unprobed *unprobed = state;
    struct follower *follower = map_get(&unprobed->followers, process->row.id);
    if (!follower)
        return;
    for (size_t i = 0; i < COUNTERS; i++)
        gauge_end(follower->gauges[i]);
    gauge_end(follower->requests);
    map_remove(&unprobed->followers, process->row.id);
    free_follower(follower);
}

static void sample(void *state)
{
    struct unprobed *unprobed = state;
    map_each (slot, &unprobed->setup->job->processes)
        if (is_unprobed(unprobed, slot->value))
            read_process(unprobed, slot->value);
}

static void *create(const struct meter_setup *setup)
{
    struct unprobed *unprobed = xcalloc(1, sizeof(*unprobed));
    unprobed->setup = setup;
    return unprobed;
}

static void destroy(void *state)
{
    struct unprobed *unprobed = state;
    map_each (slot, &unprobed->followers)
        free_follower(slot->value);
    map_clear(&unprobed->followers);
    free(unprobed);
}

static bool attempt(struct pool *pool, const struct sysroot *root, struct error *detail)
{
    (void)root;
    const char *text = pool_take(pool, sysroot_read(&live_system, "/proc/thread-self/io"));
    bool works = text && keyed_number(text, counters[0].key) >= 0;
    error_set(detail, works ? "estimated from /proc/PID/io" : "/proc/PID/io is absent");
    return works;
}

const struct meter meter_unprobed_io = {
    .create = create,
    .sample = sample,
    .destroy = destroy,
    .process_ends = process_ends,
    .abilities =
        (const struct ability[]){
            {"Reads and writes without the probe", attempt,
             "It needs a kernel that was built with CONFIG_TASK_IO_ACCOUNTING=y."},
            {0},
        },
};
