/* Which of a thread's outliers are stored: the largest in each window of time, with the steps that
 * tie them to other ranks. All of them count in its totals by cause. */
#pragma once

#include "protocol/calls.h"
#include "record/sites.h"
#include "record/timebase.h"

/* What all keepers of a node share. */
struct archive {
    struct store_writer *store;
    size_t threads;
    int64_t window_ns;
    int64_t outlier_ids, delay_ids, outliers_held;
};

enum { MOST_OUTLIERS = 20000 };

void archive_init(struct archive *archive, struct store_writer *store);

/* Widen the windows, and thin what is stored, until at most MOST_OUTLIERS are left. */
void archive_bound(struct archive *archive, int64_t now_ns);

struct keeper;

struct keeper *keeper_create(struct archive *archive, struct sites *sites, int64_t process,
                             int64_t thread);
void keeper_destroy(struct keeper *keeper);

/* `row` lacks its id, site, shelf, excess and steps. It is copied if it is kept. */
void keeper_offer(struct keeper *keeper, struct outlier_row *row, const struct outlier *outlier);

/* A step that the last outlier awaited, or else an arrival that follows the recent ones. */
void keeper_add_step(struct keeper *keeper, bool awaited, const struct step *step, int64_t time_ns);

/* Store the outliers whose steps are complete by `now_ns`, which may be INT64_MAX. */
void keeper_store(struct keeper *keeper, int64_t now_ns, const struct call_log *log,
                  const struct timebase *timebase, bool with_totals);
