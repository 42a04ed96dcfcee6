#include "sources/history.h"

#include <string.h>

#include "base/clock.h"

/* Spans are explained within a second of their end; this bounds memory where much happens. */
#define KEPT_NS (2 * SECOND)
enum { MOST_EPISODES = 16384 };

/* The slack for turning the probe's ticks into the kernel's time. */
#define CLOCK_SLACK_NS (2 * MICROSECOND)

static size_t first_ending_after(const struct history *history, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = history->episodes.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (history->episodes.at[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct episode *history_add(struct history *history, int64_t start_ns, int64_t end_ns)
{
    size_t count = history->episodes.count;
    size_t half = count / 2;
    if (count >= 256 && count == history->episodes.room &&
        (count >= MOST_EPISODES || history->episodes.at[half].end_ns < end_ns - KEPT_NS)) {
        history->complete_from_ns =
            MAX(history->complete_from_ns, history->episodes.at[half - 1].end_ns);
        memmove(history->episodes.at, history->episodes.at + half,
                (count - half) * sizeof(struct episode));
        history->episodes.count -= half;
    }
    struct episode *episode = vec_add(&history->episodes);
    episode->start_ns = start_ns;
    episode->end_ns = end_ns;
    return episode;
}

struct episodes history_within(const struct history *history, int64_t start_ns, int64_t end_ns)
{
    size_t first = first_ending_after(history, start_ns - CLOCK_SLACK_NS);
    size_t end = first_ending_after(history, end_ns + CLOCK_SLACK_NS);
    return end > first ? (struct episodes){history->episodes.at + first, end - first}
                       : (struct episodes){0};
}
