/* Reading one thread's call log, which the job may change or spoil at any moment. */
#pragma once

#include "protocol/calls.h"
#include "record/calls/timebase.h"
#include "store/rows.h"

/* Attach the log that process `pid` has made. NULL if it has gone, or is no such log. */
struct call_log *log_map(int segment, int pid);
void log_unmap(struct call_log *log);

/* An MPI function's name, or a region's, which is copied into `name`. */
const char *log_function_name(const struct call_log *log, unsigned function,
                              char name[MARK_NAME_BYTES]);

/* The MPI call that a thread has not returned from, which counts like any other. */
struct open_call {
    unsigned function; /* or NO_FUNCTION */
    uint64_t ticks;
    uint64_t earlier_calls; /* of that function; once it has more, this one has returned */
};

/* `until_ns` is on CLOCK_MONOTONIC: now, or when the process ended. */
struct open_call log_open_call(const struct call_log *log, const struct timebase *timebase,
                               int64_t until_ns);

/* A function's row, without its ids. The caller clears it. */
struct call_row log_call_row(const struct call_log *log, unsigned function, struct open_call open,
                             const struct timebase *timebase);

/* Fill in which MPI function the thread is in, and for whom it waits. */
void log_describe_call(const struct call_log *log, unsigned function, struct caller_row *row);

/* Add the count and the time of all its MPI calls to a reading. */
void log_add_up(const struct call_log *log, struct open_call open, const struct timebase *timebase,
                int64_t values[MPI_VALUES]);

/* The histogram of a site that has one, as in struct call_row, for the caller to free. */
char *log_site_histogram(const struct call_log *log, unsigned index);
