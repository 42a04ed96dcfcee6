/* For each call site or region that has a histogram of its own: that, and its slow calls by cause.
 */
#pragma once

#include "base/causes.h"
#include "protocol/calls.h"
#include "record/calls/sites.h"
#include "record/calls/timebase.h"

struct site_total {
    int64_t id;       /* of its row; 0 until that is written */
    int64_t least_ns; /* the shortest of its slow calls */
    int64_t count[CAUSES], ns[CAUSES];
    uint32_t stored_passes;
    bool is_stored; /* with every slow call that has been added */
};

/* Of one thread. All zeroes is the empty one. */
struct site_totals {
    struct site_total *at[SITE_HISTOGRAMS];
};

void site_totals_add(struct site_totals *totals, const struct call_log *log,
                     const struct outlier *outlier, const struct evidence *evidence);

struct site_totals_output {
    struct store_writer *store;
    struct sites *sites;
    const struct timebase *timebase;
    int64_t process, thread;
    int64_t *last_id;
};

/* Write those that have had slow calls, and have changed. */
void site_totals_store(struct site_totals *totals, const struct call_log *log,
                       const struct site_totals_output *output);
void site_totals_clear(struct site_totals *totals);
