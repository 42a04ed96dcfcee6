#include "sources/cputime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, FIELDS };

bool cpu_time_next(const char **cursor, struct cpu_time *time)
{
    const char *line = *cursor ? strchr(*cursor, '\n') : NULL; /* The first line is the sum. */
    if (!line || strncmp(line, "\ncpu", 4) != 0)
        return false;
    char *end;
    time->cpu = (int)strtol(line + 4, &end, 10);
    int64_t ms[FIELDS] = {0};
    for (int field = 0; field < FIELDS && *end == ' '; field++)
        ms[field] = strtoll(end, &end, 10) * 1000 / sysconf(_SC_CLK_TCK);
    time->user_ms = ms[USER] + ms[NICE];
    time->system_ms = ms[SYSTEM] + ms[IRQ] + ms[SOFTIRQ];
    time->idle_ms = ms[IDLE] + ms[IOWAIT];
    time->steal_ms = ms[STEAL];
    *cursor = end;
    return true;
}
