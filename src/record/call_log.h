/* Reading one thread's call log, which the job may change or spoil at any moment. */
#pragma once

#include "protocol/calls.h"
#include "record/timebase.h"
#include "store/rows.h"

/* Map a log that belongs to this user, and unlink it. NULL if there is none. */
struct call_log *log_map(uint64_t key, uint64_t serial);
void log_unmap(struct call_log *log);

/* An MPI function's name, or a region's, which is copied into `name`. */
const char *log_function_name(const struct call_log *log, unsigned function,
                              char name[MARK_NAME_BYTES]);

/* A function's row, without its ids, from a copy of its totals. The caller clears it. */
struct call_row log_call_row(const struct call_log *log, unsigned function,
                             const struct call_totals *totals, const struct timebase *timebase);

/* Fill in which MPI function the thread is in, and for whom it waits. */
void log_describe_call(const struct call_log *log, unsigned function, struct caller_row *row);

/* Add the count and the time of all its MPI calls to a reading. */
void log_add_up(const struct call_log *log, const struct timebase *timebase,
                int64_t values[MPI_VALUES]);
