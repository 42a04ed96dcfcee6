#include "record/calls/call_log.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "protocol/shared_memory.h"
#include "store/lists.h"

#define NO_OPEN_CALL ((struct open_call){.function = NO_FUNCTION})

static const struct {
    const char *name;
    enum call_kind kind;
} mpi_functions[MPI_FUNCTIONS] = {
#define CALL(name, lower, arguments, kind, ...) {"MPI_" #name, KIND_##kind},
#include "protocol/functions.def"
};

static const char *const kind_names[] = {
    [KIND_INIT] = "start-or-end",
    [KIND_FINALIZE] = "start-or-end",
    [KIND_SEND] = "message",
    [KIND_RECEIVE] = "message",
    [KIND_EXCHANGE] = "message",
    [KIND_PROBE] = "message",
    [KIND_SEND_INIT] = "message",
    [KIND_RECEIVE_INIT] = "message",
    [KIND_START] = "message",
    [KIND_WAIT] = "wait",
    [KIND_POLL] = "poll",
    [KIND_BARRIER] = "collective",
    [KIND_COLLECTIVE] = "collective",
    [KIND_FREE] = "collective",
    [KIND_OTHER] = "other",
    [KIND_FILE] = "file",
};

struct call_log *log_map(int segment, int pid)
{
    return shared_memory_attach(segment, sizeof(struct call_log), &pid);
}

void log_unmap(struct call_log *log)
{
    munmap(log, sizeof(*log));
}

const char *log_function_name(const struct call_log *log, unsigned function,
                              char name[MARK_NAME_BYTES])
{
    if (function < MPI_FUNCTIONS)
        return mpi_functions[function].name;
    memcpy(name, log->mark_names[function - MPI_FUNCTIONS], MARK_NAME_BYTES);
    name[MARK_NAME_BYTES - 1] = '\0';
    return name;
}

static const char *function_kind(unsigned function)
{
    return function < MPI_FUNCTIONS ? kind_names[mpi_functions[function].kind] : "region";
}

static uint64_t timed_count(const struct call_totals *totals, unsigned function)
{
    bool sampled = function < MPI_FUNCTIONS && mpi_functions[function].kind == KIND_POLL;
    return sampled ? (totals->count + POLL_STRIDE - 1) / POLL_STRIDE : totals->count;
}

static int64_t total_ns(const struct timebase *timebase, const struct call_totals *totals,
                        unsigned function)
{
    double ticks = (double)totals->ticks * (double)totals->count /
                   (double)MAX(1, timed_count(totals, function));
    return timebase_duration_ns(timebase, (uint64_t)MIN(ticks, 1e18));
}

struct open_call log_open_call(const struct call_log *log, const struct timebase *timebase,
                               int64_t until_ns)
{
    unsigned function = log->function;
    int64_t age_ns = until_ns - timebase_monotonic_ns(timebase, log->entered);
    if (function >= MPI_FUNCTIONS || mpi_functions[function].kind <= KIND_FINALIZE || age_ns <= 0)
        return NO_OPEN_CALL;
    struct open_call open = {function, (uint64_t)MIN((double)age_ns / timebase->ns_per_tick, 1e18),
                             log->totals[function].count};
    /* It may have returned, and been counted, in the meantime. */
    atomic_thread_fence(memory_order_acquire);
    return log->function == function ? open : NO_OPEN_CALL;
}

static bool is_still_open(struct open_call open, unsigned function,
                          const struct call_totals *totals)
{
    return function == open.function && totals->count == open.earlier_calls;
}

static struct call_totals totals_of(const struct call_log *log, unsigned function,
                                    struct open_call open)
{
    struct call_totals totals = log->totals[function];
    if (is_still_open(open, function, &totals)) {
        totals.count++;
        totals.ticks += open.ticks;
        totals.longest = MAX(totals.longest, open.ticks);
    }
    return totals;
}

static char *format_counts(const uint64_t counts[BUCKETS])
{
    struct text list = {0};
    for (unsigned bucket = 0; bucket < BUCKETS; bucket++)
        if (counts[bucket])
            list_add_row(&list, (int64_t)bucket_floor(bucket),
                         (int64_t[]){(int64_t)bucket_floor(bucket + 1), (int64_t)counts[bucket]},
                         2);
    return list_take(&list);
}

char *log_site_histogram(const struct call_log *log, unsigned index)
{
    return format_counts(log->histograms[FIRST_SITE_HISTOGRAM + index]);
}

/* NULL for a function that found no histogram free. */
static char *format_histogram(const struct call_log *log, unsigned function, struct open_call open)
{
    unsigned histogram = log->totals[function].histogram;
    uint64_t counts[BUCKETS] = {0};
    if (histogram > HISTOGRAMS)
        return NULL;
    if (histogram)
        memcpy(counts, log->histograms[histogram], sizeof(counts));
    for (unsigned index = 0; index < SITE_HISTOGRAMS && log->histogram_sites[index]; index++)
        if (log->sites[log->histogram_sites[index] % SITES].function == function)
            for (unsigned bucket = 0; bucket < BUCKETS; bucket++)
                counts[bucket] += log->histograms[FIRST_SITE_HISTOGRAM + index][bucket];
    counts[bucket_of(open.ticks)] += is_still_open(open, function, &log->totals[function]);
    return format_counts(counts);
}

struct call_row log_call_row(const struct call_log *log, unsigned function, struct open_call open,
                             const struct timebase *timebase)
{
    char name[MARK_NAME_BYTES];
    struct call_totals totals = totals_of(log, function, open);
    return (struct call_row){
        .name = xstrdup(log_function_name(log, function, name)),
        .kind = xstrdup(function_kind(function)),
        .count = (int64_t)totals.count,
        .timed = (int64_t)timed_count(&totals, function),
        .total_ns = total_ns(timebase, &totals, function),
        .max_ns = timebase_duration_ns(timebase, totals.longest),
        .elements = (int64_t)(totals.elements & INT64_MAX),
        .histogram = format_histogram(log, function, open),
    };
}

/* The step that says most about what the call in progress waits for. */
static struct step awaited_step(const struct call_log *log)
{
    struct step step = {.peer = PEER_NONE};
    if (log->step_count)
        return log->steps[0];
    for (unsigned i = 0; i < MIN(log->handle_count, STEPS_AWAITED); i++) {
        const struct request *request =
            &log->requests[request_slot(log->requests, log->handles[i])];
        if (request->handle == log->handles[i] && request->step.peer != PEER_NONE &&
            (step.peer == PEER_NONE || step.sending))
            step = request->step;
    }
    return step;
}

void log_describe_call(const struct call_log *log, unsigned function, struct caller_row *row)
{
    struct step step = awaited_step(log);
    row->call = (char *)mpi_functions[function].name;
    row->kind = (char *)function_kind(function);
    if (step.peer != PEER_NONE) {
        row->peer = step.peer < 0 ? ANY_PEER : step.peer;
        row->tag = MAX(UNKNOWN, step.tag);
        row->sending = step.sending != 0;
    }
}

void log_add_up(const struct call_log *log, struct open_call open, const struct timebase *timebase,
                int64_t values[MPI_VALUES])
{
    for (unsigned function = 0; function < MPI_FUNCTIONS; function++) {
        struct call_totals totals = totals_of(log, function, open);
        if (totals.count) {
            values[MPI_CALLS] += (int64_t)(totals.count & UINT64_MAX >> 12);
            values[MPI_NS] += total_ns(timebase, &totals, function);
        }
    }
}
