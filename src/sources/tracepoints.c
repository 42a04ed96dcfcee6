#include "sources/tracepoints.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/sysroot.h"
#include "sources/history.h"
#include "sources/perf_ring.h"
#include "sources/task.h"
#include "sources/trace_format.h"

enum { RING_PAGES = 128 };

enum point {
    SWITCH,
    TIMER,
    IRQ_ENTRY,
    IRQ_EXIT,
    SOFTIRQ_ENTRY,
    SOFTIRQ_EXIT,
    CALL_ONE,
    CALL_MANY,
    POINTS
};

/* irq_vectors exists only on x86; on Arm the timer is an ordinary interrupt. */
static const struct {
    const char *path, *number_field, *name_field;
} points[POINTS] = {
    [SWITCH] = {"sched/sched_switch", "prev_pid", "prev_comm"},
    [TIMER] = {"irq_vectors/local_timer_entry", NULL, NULL},
    [IRQ_ENTRY] = {"irq/irq_handler_entry", "irq", "name"},
    [IRQ_EXIT] = {"irq/irq_handler_exit", NULL, NULL},
    [SOFTIRQ_ENTRY] = {"irq/softirq_entry", "vec", NULL},
    [SOFTIRQ_EXIT] = {"irq/softirq_exit", NULL, NULL},
    [CALL_ONE] = {"irq_vectors/call_function_single_entry", NULL, NULL},
    [CALL_MANY] = {"irq_vectors/call_function_entry", NULL, NULL},
};

static const char *const softirq_names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                            "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};

enum episode_kind { RAN_TASK, RAN_TICK, RAN_INTERRUPT, RAN_SOFTIRQ };

struct watched_cpu {
    const struct trace_format *formats;
    struct perf_ring ring;
    int fds[POINTS];
    int smi_fd;
    uint64_t smi_count;
    int64_t polled_ns;
    struct history history;
    struct history smis;
    int64_t switched_ns;
    struct episode open[2]; /* the interrupt and the softirq in progress */
};

struct tracepoints {
    struct trace_format formats[POINTS];
    struct map cpus;
};

static struct trace_format read_format(enum point point)
{
    char *text =
        sysroot_read(&live_system, "/sys/kernel/tracing/events/%s/format", points[point].path);
    if (!text && errno == ENOENT)
        text = sysroot_read(&live_system, "/sys/kernel/debug/tracing/events/%s/format",
                            points[point].path);
    struct trace_format format =
        trace_format_parse(text, points[point].number_field, points[point].name_field);
    free(text);
    return format;
}

static struct perf_event_attr attributes_for(const struct trace_format *format)
{
    return (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                    .config = (uint64_t)format->id,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW};
}

struct tracepoints *tracepoints_open(struct error *why_not)
{
    /* A software event asks for the same permission, and is quick to close. */
    int fd = perf_open(
        &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, -1,
        0);
    if (fd < 0) {
        error_set(why_not, "perf refuses per-CPU events (%s)", strerror(-fd));
        return NULL;
    }
    close(fd);
    struct tracepoints *tracepoints = xcalloc(1, sizeof(*tracepoints));
    for (enum point point = 0; point < POINTS; point++)
        tracepoints->formats[point] = read_format(point);
    if (tracepoints->formats[SWITCH].id >= 0)
        return tracepoints;
    error_set(why_not, "tracefs is not mounted at /sys/kernel/tracing, or may not be read");
    free(tracepoints);
    return NULL;
}

void tracepoints_close(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    map_each (slot, &tracepoints->cpus) {
        struct watched_cpu *cpu = slot->value;
        for (enum point point = SWITCH + 1; point < POINTS; point++)
            if (cpu->fds[point] > 0)
                close(cpu->fds[point]);
        if (cpu->smi_fd > 0)
            close(cpu->smi_fd);
        perf_ring_close(&cpu->ring);
        free(cpu->history.episodes.at);
        free(cpu->smis.episodes.at);
        free(cpu);
    }
    map_clear(&tracepoints->cpus);
    free(tracepoints);
}

/* The kernel offers this event only on the Intel models that count SMIs. */
static int open_smi_counter(int cpu)
{
    char *event = sysroot_read(&live_system, "/sys/bus/event_source/devices/msr/events/smi");
    int64_t type = sysroot_read_int(&live_system, -1, "/sys/bus/event_source/devices/msr/type");
    int fd = -1;
    if (starts_with(event, "event=") && type >= 0)
        fd = perf_open(
            &(struct perf_event_attr){.type = (uint32_t)type,
                                      .config = strtoull(event + strlen("event="), NULL, 0)},
            -1, cpu);
    free(event);
    return fd;
}

void tracepoints_watch(struct tracepoints *tracepoints, int number)
{
    if (!tracepoints || map_get(&tracepoints->cpus, number) || !task_files_give_way(POINTS + 1))
        return;
    struct watched_cpu *cpu = xcalloc(1, sizeof(*cpu));
    map_put(&tracepoints->cpus, number, cpu);
    cpu->formats = tracepoints->formats;
    struct perf_event_attr attributes = attributes_for(&cpu->formats[SWITCH]);
    if (perf_ring_open(&cpu->ring, &attributes, -1, number, RING_PAGES) < 0)
        return;
    for (enum point point = SWITCH + 1; point < POINTS; point++) {
        attributes = attributes_for(&cpu->formats[point]);
        cpu->fds[point] = cpu->formats[point].id < 0 ? -1 : perf_open(&attributes, -1, number);
        if (cpu->fds[point] >= 0)
            ioctl(cpu->fds[point], PERF_EVENT_IOC_SET_OUTPUT, cpu->ring.fd);
    }
    cpu->smi_fd = open_smi_counter(number);
    cpu->history.complete_from_ns = cpu->switched_ns = cpu->polled_ns = monotonic_ns();
}

static void finish(struct watched_cpu *cpu, struct episode *episode, int64_t time_ns)
{
    episode->end_ns = time_ns;
    if (episode->start_ns)
        *history_add(&cpu->history, episode->start_ns, time_ns) = *episode;
    episode->start_ns = 0;
}

static void take_point(struct watched_cpu *cpu, enum point point, int64_t time_ns,
                       struct payload payload)
{
    struct episode episode = {.start_ns = time_ns, .kind = RAN_INTERRUPT};
    trace_format_decode(&cpu->formats[point], payload, &episode);
    switch (point) {
    case SWITCH:
        episode.kind = RAN_TASK;
        episode.start_ns = cpu->switched_ns;
        cpu->switched_ns = time_ns;
        finish(cpu, &episode, time_ns);
        break;
    case IRQ_ENTRY:
        episode.kind = same(episode.name, "arch_timer") ? RAN_TICK : RAN_INTERRUPT;
        cpu->open[0] = episode;
        break;
    case SOFTIRQ_ENTRY:
        episode.kind = RAN_SOFTIRQ;
        if ((size_t)episode.number < COUNT_OF(softirq_names))
            snprintf(episode.name, sizeof(episode.name), "%s softirq",
                     softirq_names[episode.number]);
        cpu->open[1] = episode;
        break;
    case IRQ_EXIT:
    case SOFTIRQ_EXIT:
        finish(cpu, &cpu->open[point == SOFTIRQ_EXIT], time_ns);
        break;
    default:
        episode.kind = point == TIMER ? RAN_TICK : RAN_INTERRUPT;
        snprintf(episode.name, sizeof(episode.name), "call from another CPU");
        finish(cpu, &episode, time_ns);
    }
}

static void take_record(const struct perf_event_header *record, void *data)
{
    struct watched_cpu *cpu = data;
    const struct __attribute__((packed)) {
        struct perf_event_header header;
        int64_t time_ns;
        uint32_t size;
        uint16_t id; /* begins the payload */
    } *sample = (const void *)record;
    if (record->type != PERF_RECORD_SAMPLE || record->size < sizeof(*sample))
        return;
    struct payload payload = {(const char *)(sample + 1) - sizeof(sample->id),
                              MIN(sample->size, record->size - (int64_t)sizeof(*sample))};
    for (enum point point = 0; point < POINTS; point++)
        if (cpu->formats[point].id == sample->id)
            take_point(cpu, point, perf_time_ns(sample->time_ns), payload);
}

void tracepoints_poll(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    int64_t now = monotonic_ns();
    map_each (slot, &tracepoints->cpus) {
        struct watched_cpu *cpu = slot->value;
        if (cpu->ring.page && !perf_ring_drain(&cpu->ring, take_record, cpu))
            cpu->history.complete_from_ns = cpu->switched_ns = now;
        /* Reading that counter interrupts the CPU, so it is done seldom. */
        uint64_t smis;
        if (cpu->smi_fd <= 0 || now - cpu->polled_ns < SECOND / 5 ||
            read(cpu->smi_fd, &smis, sizeof(smis)) != sizeof(smis))
            continue;
        if (smis != cpu->smi_count)
            history_add(&cpu->smis, cpu->polled_ns, now);
        cpu->smi_count = smis;
        cpu->polled_ns = now;
    }
}

int64_t tracepoints_smi_count(const struct tracepoints *tracepoints)
{
    int64_t most = -1;
    if (!tracepoints)
        return most;
    map_each (slot, &tracepoints->cpus) {
        const struct watched_cpu *cpu = slot->value;
        if (cpu->smi_fd > 0)
            most = MAX(most, (int64_t)cpu->smi_count);
    }
    return most;
}

bool tracepoints_query(const struct tracepoints *tracepoints, int number, int tid, int64_t start_ns,
                       int64_t end_ns, struct intrusions *found)
{
    const struct watched_cpu *cpu = tracepoints ? map_get(&tracepoints->cpus, number) : NULL;
    if (!cpu || !cpu->ring.page || start_ns < cpu->history.complete_from_ns)
        return false;
    *found = (struct intrusions){0};
    int recorder = getpid();
    int64_t longest_task = 0;
    int64_t longest_interrupt = -1;
    struct episodes episodes = history_within(&cpu->history, start_ns, end_ns);
    vec_each (episode, &episodes) {
        int64_t ns = episode_overlap(episode, start_ns, end_ns);
        if (episode->kind == RAN_TICK) {
            found->timer_ticks++;
        } else if (episode->kind != RAN_TASK) {
            found->interrupts += episode->kind == RAN_INTERRUPT;
            found->interrupt_ns += ns;
            if (ns > longest_interrupt)
                memcpy(found->interrupt, episode->name, sizeof(found->interrupt));
            longest_interrupt = MAX(longest_interrupt, ns);
        } else if (episode->number == recorder) {
            found->recorder_ns += ns;
        } else if (episode->number != tid && episode->number != 0 && ns > longest_task) {
            longest_task = ns;
            memcpy(found->task, episode->name, sizeof(found->task));
        }
    }
    vec_each (smi, &cpu->smis.episodes)
        found->smi |= episode_overlap(smi, start_ns, end_ns) > 0;
    return true;
}
