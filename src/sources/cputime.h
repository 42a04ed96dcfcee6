/* How each CPU spent its time, from /proc/stat. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpu_time {
    int cpu;
    int64_t user_ms, system_ms, idle_ms, steal_ms;
};

/* Read the next CPU's line and move `*cursor`, which starts as the file's text, past it. Offline
 * CPUs have no line. */
bool cpu_time_next(const char **cursor, struct cpu_time *time);
