/* Energy, power, temperature and the uncore's clock, where the kernel gives them as files. */
#pragma once

#include "base/sysroot.h"

enum sensed {
    SENSED_PACKAGE, /* these four in joules */
    SENSED_CORES,
    SENSED_DRAM,
    SENSED_NODE,
    SENSED_CELSIUS,
    SENSED_UNCORE_HERTZ,
    SENSED_KINDS,
};

enum { WHOLE_NODE = -1 };

struct sensor {
    enum sensed kind;
    int socket; /* or WHOLE_NODE */
    const char *source;
    const char *path;
    double scale;
    bool is_power; /* it gives watts, where the others of its kind count joules */
    int64_t range; /* at which its count starts again, or 0 */
    int64_t last;  /* -1: none */
};

struct sensors {
    VEC(struct sensor) list;
    bool forbidden; /* powercap is there, but not for this user */
};

/* The readable ones; for each kind, those of the best source only. They belong to the pool. */
struct sensors sensors_find(struct pool *pool, const struct sysroot *root);

/* The joules in the `seconds` since the last call, or the watts or other level now. Negative if
 * unknown, as at the first reading of a count, after a reset, or if it could have wrapped more than
 * once. */
double sensor_read(struct sensor *sensor, const struct sysroot *root, double seconds);
