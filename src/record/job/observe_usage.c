/* A process's memory and I/O, from /proc and from the last word on it. */
#include <stdlib.h>
#include <unistd.h>

#include "record/job/job.h"
#include "sources/process_io.h"

/* The job can write any number into a message, and sums of these must not overflow. */
#define LARGEST_COUNT (INT64_C(1) << 56)

/* After vfork() or posix_spawn(), until it execs, a child shows its parent's memory as its own. */
static bool borrows_memory(const struct job *job, struct tracked_process *process)
{
    const struct tracked_process *parent = map_get(&job->processes, process->parent_pid);
    if (process->has_own_memory || !parent)
        return false;
    process->has_own_memory = !processes_share_memory((int)process->row.pid, process->parent_pid);
    return !process->has_own_memory;
}

/* It can rise only with a page fault. A process that predates the recording may have reached it
 * before, which shows neither its present size nor a rise. */
static void read_high_water(struct tracked_process *process)
{
    int64_t bytes = process_high_water_bytes((int)process->row.pid);
    int64_t *first = &process->earlier.values[PROCESS_PEAK_BYTES];
    if (bytes <= 0)
        return;
    process->high_water_bytes = bytes;
    if (process->predates && !*first)
        *first = bytes;
    if (bytes > *first || bytes - bytes / 20 <= process_resident_bytes(process))
        raise_value(&process->values[PROCESS_PEAK_BYTES], &process->values_changed, bytes);
}

void process_read_memory(const struct job *job, struct tracked_process *process,
                         const struct task_stat *stat)
{
    char text[256];
    if (borrows_memory(job, process) ||
        task_file_read(&process->statm, (int)process->row.pid, 0, "statm", text, sizeof(text)) < 0)
        return;
    char *end;
    (void)!strtoll(text, &end, 10);
    int64_t resident = strtoll(end, &end, 10) * sysconf(_SC_PAGESIZE);
    int64_t shared = strtoll(end, NULL, 10) * sysconf(_SC_PAGESIZE);
    process->values[PROCESS_PRIVATE_BYTES] = resident - shared;
    process->values[PROCESS_SHARED_BYTES] = shared;
    if (stat->minor_faults + stat->major_faults != process->faults)
        read_high_water(process);
    process->faults = stat->minor_faults + stat->major_faults;
}

static void raise_count(int64_t *count, int64_t reading)
{
    *count = MAX(*count, MIN(reading, LARGEST_COUNT));
}

static void raise_io(struct tracked_process *process, const struct io_counts *reading,
                     bool has_calls)
{
    struct io_counts *counts = &process->io;
    process->has_io |= has_calls;
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        raise_count(&counts->call_bytes[direction], reading->call_bytes[direction]);
        raise_count(&counts->calls[direction], reading->calls[direction]);
        raise_count(&counts->storage_bytes[direction], reading->storage_bytes[direction]);
        if (has_calls)
            raise_count(&process->storage_at_calls[direction], reading->storage_bytes[direction]);
    }
}

void process_read_io(struct tracked_process *process)
{
    char text[512];
    struct io_counts reading;
    if (task_file_read(&process->io_file, (int)process->row.pid, 0, "io", text, sizeof(text)) < 0 ||
        !io_counts_parse(text, &reading))
        return;
    raise_io(process, &reading, true);
}

void process_take_last_usage(struct tracked_process *process, const struct message_head *end)
{
    raise_io(process, &end->end.io, end->end.io.calls[IO_READ] > 0);
    int64_t peak_bytes = MIN(end->end.own_peak_bytes, LARGEST_COUNT);
    if (peak_bytes <= 0)
        return;
    raise_value(&process->values[PROCESS_PEAK_CEILING_BYTES], &process->values_changed, peak_bytes);
    if (peak_bytes > end->end.inherited_peak_bytes)
        raise_value(&process->values[PROCESS_PEAK_BYTES], &process->values_changed, peak_bytes);
}
