/* When one thread lost and regained its CPU, from perf's switch records. An ordinary user may have
 * these for their own threads where kernel.perf_event_paranoid is at most 2. */
#pragma once

#include <stdint.h>

struct switches;

/* NULL, with errno set, if perf refuses. */
struct switches *switches_open(int tid);
void switches_close(struct switches *switches);

/* Take in new records. A thread that switches faster than they can be read is left alone from then
 * on, since each record costs it 2 µs. Both functions accept NULL. */
void switches_poll(struct switches *switches);

/* How long the thread was preempted within a span, or -1 if that is not known. */
int64_t switches_preempted_ns(const struct switches *switches, int64_t start_ns, int64_t end_ns);
