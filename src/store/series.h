/* One subject's readings over time. */
#pragma once

#include "store/rows.h"

/* Each point is a time and then `width` values. */
struct series {
    size_t width;
    size_t count;
    VEC(int64_t) points;
};

/* How many points are at or before a time. Accepts NULL. */
size_t series_count_until(const struct series *series, int64_t time_ns);

/* A value as it was last read at or before a time; UNKNOWN before the first reading, or for NULL.
 */
int64_t series_at(const struct series *series, size_t column, int64_t time_ns);

/* How much a counter that starts from zero rose between two times. Never negative. */
int64_t series_rise(const struct series *series, size_t column, int64_t from_ns, int64_t to_ns);
