/* What `jobvet noise` runs: on each CPU, a process that does nothing but mark the time. */
#pragma once

#include "base/cpus.h"

/* Returns 0 once all have ended well, or -1. */
int spin_on_each(hwloc_const_bitmap_t cpus, int64_t duration_ns);
