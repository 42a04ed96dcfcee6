/* A planned bank of perf events, opened, and read as counts that are scaled for multiplexing. */
#pragma once

#include "sources/counters/plan.h"

struct bank;

/* What was counted between two readings. */
struct counted {
    double value[COUNTS];
    double enabled_ns; /* the time that the values stand for: of a thread, its time on a CPU */
    double running_ns; /* the part of it in which they were really counted */
};

enum bank_result {
    BANK_COUNTED,
    BANK_WAITING, /* Some group has had no turn since. The next reading covers this time too. */
    BANK_LOST,    /* It was unreadable, fell, or rose by more than hardware can count. */
};

/* Start counting for one thread, in user mode, or with a `tid` of -1 for the plan's box. Events
 * are not inherited. NULL with errno set on failure. The plan must outlive the bank. */
struct bank *bank_open(const struct bank_plan *plan, int tid);
void bank_close(struct bank *bank);

/* Drop what has been counted so far. */
void bank_restart(struct bank *bank);

bool bank_has(const struct bank *bank, enum count count);

/* A thread's bank can still be read once the thread has ended. */
enum bank_result bank_read(struct bank *bank, struct counted *counted);
