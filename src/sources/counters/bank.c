#include "sources/counters/bank.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "sources/perf_ring.h"

/* The fastest count is energy's, at 4,300 in a nanosecond for 1 kW, and it moves in steps of 1 ms.
 * Absent memory channels have answered with nearly 2^64. */
enum { MOST_PER_NS = 16384, SLACK_NS = 1000000 };

/* As read() gives it. */
struct group_reading {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[GROUP_EVENTS];
};

struct open_group {
    size_t count;
    int fds[GROUP_EVENTS];
    const struct planned_event *events[GROUP_EVENTS];
    struct group_reading before, now;
};

struct bank {
    const struct bank_plan *plan;
    bool baseless; /* the last reading failed, so the next can only start afresh */
    struct open_group groups[];
};

static int open_group(struct open_group *group, const struct planned_group *planned, int tid,
                      int cpu)
{
    int fd = 0;
    for (const struct planned_event *event = planned->events;
         event < planned->events + planned->count; event++) {
        struct perf_event_attr attributes = {
            .type = planned->type,
            .config = event->encoding.config[0],
            .config1 = event->encoding.config[1],
            .config2 = event->encoding.config[2],
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            /* A socket's units refuse to leave anything out. */
            .exclude_kernel = tid >= 0,
            .exclude_hv = tid >= 0,
        };
        fd = perf_open_in_group(&attributes, tid, cpu, group->count ? group->fds[0] : -1);
        if (fd < 0 && !event->event->optional)
            return fd;
        if (fd >= 0) {
            group->events[group->count] = event;
            group->fds[group->count++] = fd;
        }
    }
    return group->count ? 0 : fd;
}

static bool read_groups(struct bank *bank)
{
    for (size_t i = 0; i < bank->plan->groups.count; i++) {
        struct open_group *group = &bank->groups[i];
        size_t size = offsetof(struct group_reading, values) + group->count * sizeof(uint64_t);
        if (read(group->fds[0], &group->now, size) != (ssize_t)size)
            return false;
    }
    return true;
}

static void start_afresh(struct bank *bank)
{
    for (size_t i = 0; i < bank->plan->groups.count; i++)
        bank->groups[i].before = bank->groups[i].now;
}

void bank_restart(struct bank *bank)
{
    bank->baseless = !read_groups(bank);
    start_afresh(bank);
}

struct bank *bank_open(const struct bank_plan *plan, int tid)
{
    struct bank *bank = xcalloc(1, sizeof(*bank) + plan->groups.count * sizeof(*bank->groups));
    bank->plan = plan;
    for (size_t i = 0; i < plan->groups.count; i++) {
        int result = open_group(&bank->groups[i], &plan->groups.at[i], tid, plan->cpu);
        if (result < 0) {
            bank_close(bank);
            errno = -result;
            return NULL;
        }
    }
    /* A group's first event has been counting for longer than its last. */
    bank_restart(bank);
    return bank;
}

void bank_close(struct bank *bank)
{
    for (size_t i = 0; bank && i < bank->plan->groups.count; i++)
        for (size_t j = bank->groups[i].count; j-- > 0;)
            close(bank->groups[i].fds[j]);
    free(bank);
}

bool bank_has(const struct bank *bank, enum count count)
{
    for (size_t i = 0; i < bank->plan->groups.count; i++)
        for (size_t j = 0; j < bank->groups[i].count; j++)
            for (size_t k = 0; k < MOST_YIELDS; k++)
                if (bank->groups[i].events[j]->event->yields[k].count == count)
                    return true;
    return false;
}

static double rise(uint64_t before, uint64_t now)
{
    return now >= before ? (double)(now - before) : -1;
}

static bool add_group(const struct open_group *group, double factor, struct counted *counted)
{
    double running_ns = rise(group->before.running_ns, group->now.running_ns);
    for (size_t i = 0; i < group->count; i++) {
        const struct planned_event *event = group->events[i];
        double risen = rise(group->before.values[i], group->now.values[i]);
        if (risen < 0 || risen > MOST_PER_NS * (running_ns + SLACK_NS))
            return false;
        const struct yield *yields = event->event->yields;
        for (size_t j = 0; j < MOST_YIELDS && yields[j].count; j++)
            counted->value[yields[j].count] +=
                risen * event->encoding.scale * yields[j].weight * factor;
    }
    return true;
}

static enum bank_result scale(const struct bank *bank, struct counted *counted)
{
    const struct bank_plan *plan = bank->plan;
    const struct open_group *end = bank->groups + plan->groups.count;
    for (const struct open_group *group = bank->groups; group < end; group++) {
        double enabled_ns = rise(group->before.enabled_ns, group->now.enabled_ns);
        double running_ns = rise(group->before.running_ns, group->now.running_ns);
        if (enabled_ns < 0 || running_ns < 0)
            return BANK_LOST;
        counted->enabled_ns = MAX(counted->enabled_ns, enabled_ns);
        if (running_ns == 0 && !plan->by_core)
            return BANK_WAITING;
        counted->running_ns += plan->by_core ? running_ns : running_ns / (double)plan->groups.count;
    }
    if (counted->running_ns == 0)
        return BANK_WAITING;
    counted->enabled_ns = MAX(counted->enabled_ns, counted->running_ns);
    for (const struct open_group *group = bank->groups; group < end; group++) {
        double running_ns = plan->by_core ? counted->running_ns
                                          : rise(group->before.running_ns, group->now.running_ns);
        if (!add_group(group, counted->enabled_ns / running_ns, counted))
            return BANK_LOST;
    }
    return BANK_COUNTED;
}

enum bank_result bank_read(struct bank *bank, struct counted *counted)
{
    *counted = (struct counted){0};
    bool readable = read_groups(bank);
    enum bank_result result = readable && !bank->baseless ? scale(bank, counted) : BANK_LOST;
    if (result != BANK_WAITING)
        start_afresh(bank);
    bank->baseless = !readable;
    return result;
}
