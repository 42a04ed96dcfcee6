/* Time, always in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* -1 if the clock cannot be read, as with the CPU clock of a process that has gone. */
static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) ? -1 : now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){ns / SECOND, ns % SECOND};
}

static inline void sleep_ns(int64_t ns)
{
    struct timespec span = to_timespec(ns);
    nanosleep(&span, NULL);
}

static inline double to_seconds(int64_t ns)
{
    return (double)ns / 1e9;
}
