/* The job as a whole: its name, its length and how it ended, gathered scene by scene. */
#pragma once

#include "analysis/document/roster.h"
#include "analysis/metrics/usage.h"
#include "analysis/model/launches.h"

struct outline {
    const char *name;
    double name_seconds;
    int team;
    int64_t exit_status, signal;
    bool has_root, exit_unknown, closed, mpi_timed, judged;
    double first_second, last_second; /* by the nodes' wall clocks */
    double outer_seconds, longest_node_seconds;
    bool is_cut;        /* a span was asked for */
    struct window seen; /* what the nodes have of the span that was asked for */
    struct usage usage;
};

struct outline outline_begin(struct window window);

/* What it keeps of the scene belongs to `pool`. */
void outline_learn(struct outline *outline, struct pool *pool, const struct scene *scene);

double outline_wall_seconds(const struct outline *outline, const struct launches *launches,
                            const struct roster *roster);

/* The report's `job`. `missing` has the hosts that were not recorded. */
json_t *outline_document(const struct outline *outline, const struct launches *launches,
                         const struct roster *roster, const struct words *missing);
