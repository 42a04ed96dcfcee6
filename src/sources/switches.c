#include "sources/switches.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "sources/history.h"
#include "sources/perf_ring.h"

enum { RING_PAGES = 16 };

struct switches {
    struct perf_ring ring;
    struct history history;
    int64_t preempted_at_ns; /* 0 while it runs or sleeps */
    int64_t last_record_ns;
};

struct switches *switches_open(int tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .context_switch = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    struct switches *switches = xcalloc(1, sizeof(*switches));
    int result = perf_ring_open(&switches->ring, &attributes, tid, -1, RING_PAGES);
    if (result < 0) {
        free(switches);
        errno = -result;
        return NULL;
    }
    switches->history.complete_from_ns = monotonic_ns();
    return switches;
}

void switches_close(struct switches *switches)
{
    if (!switches)
        return;
    perf_ring_close(&switches->ring);
    free(switches->history.episodes.at);
    free(switches);
}

static void take_record(const struct perf_event_header *record, void *data)
{
    struct switches *switches = data;
    if (record->type != PERF_RECORD_SWITCH)
        return;
    int64_t time_ns = switches->last_record_ns = perf_time_ns(*(const int64_t *)(record + 1));
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT) && switches->preempted_at_ns)
        history_add(&switches->history, switches->preempted_at_ns, time_ns);
    switches->preempted_at_ns = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? time_ns : 0;
}

void switches_poll(struct switches *switches)
{
    if (switches && switches->ring.page && !perf_ring_drain(&switches->ring, take_record, switches))
        perf_ring_close(&switches->ring);
}

int64_t switches_preempted_ns(const struct switches *switches, int64_t start_ns, int64_t end_ns)
{
    if (!switches || start_ns < switches->history.complete_from_ns ||
        (!switches->ring.page && end_ns > switches->last_record_ns))
        return -1;
    int64_t total = 0;
    struct episodes episodes = history_within(&switches->history, start_ns, end_ns);
    vec_each (episode, &episodes)
        total += episode_overlap(episode, start_ns, end_ns);
    return total;
}
