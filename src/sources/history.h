/* The recent past of one CPU or thread, as spans of time. Old ones are forgotten. */
#pragma once

#include "base/alloc.h"

#include <stdint.h>

struct episode {
    int64_t start_ns, end_ns;
    int kind;
    int number;
    char name[24];
};

/* All zeroes is the empty history; free `episodes.at` when done. */
struct history {
    VEC(struct episode) episodes; /* in the order of their ends */
    int64_t complete_from_ns;     /* episodes before this may be missing */
};

struct episode *history_add(struct history *history, int64_t start_ns, int64_t end_ns);

/* The episodes that end within a span, as an array to loop over with vec_each(). */
struct episodes {
    const struct episode *at;
    size_t count;
};

struct episodes history_within(const struct history *history, int64_t start_ns, int64_t end_ns);

static inline int64_t episode_overlap(const struct episode *episode, int64_t start_ns,
                                      int64_t end_ns)
{
    return MAX(0, MIN(episode->end_ns, end_ns) - MAX(episode->start_ns, start_ns));
}
