/* The recorder's side of protocol/samples.h. The probe starts the timers by itself. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "protocol/samples.h"
#include "protocol/shared_memory.h"
#include "record/stacks/sampler.h"

/* A slot that has been written to for this long belongs to a thread that was killed. */
#define ABANDONED_NS (5 * SECOND)

/* A new process may be found, and have run this long, before its probe's first message is read. */
#define ANNOUNCING_NS (100 * MILLISECOND)

struct timer_sampler {
    struct channel *channel;
    hwloc_const_bitmap_t isolated;
    struct sample_area *area;
    int64_t writing_since_ns[SAMPLE_SLOTS];
};

static void *create(const struct collector_setup *setup, hwloc_const_bitmap_t isolated,
                    struct error *why_not)
{
    void *memory;
    long segment = shared_memory_create(sizeof(struct sample_area), &memory);
    if (segment < 0) {
        error_set(why_not, "there is no shared memory for them: %s", strerror((int)-segment));
        return NULL;
    }
    struct timer_sampler *sampler = xcalloc(1, sizeof(*sampler));
    *sampler =
        (struct timer_sampler){.channel = setup->channel, .isolated = isolated, .area = memory};
    cpus_each (cpu, isolated)
        sampler->area->isolated_cpus[cpu / 8 % MASK_BYTES] |= 1U << cpu % 8;
    setup->channel->sample_segment = (int32_t)segment;
    return sampler;
}

static void destroy(void *state)
{
    struct timer_sampler *sampler = state;
    munmap(sampler->area, sizeof(*sampler->area));
    free(sampler);
}

static void set_period(void *state, int64_t period_ns)
{
    ((struct timer_sampler *)state)->channel->sample_period_ns = period_ns;
}

static const char *want(void *state, const struct tracked_thread *thread, bool wakes)
{
    struct timer_sampler *sampler = state;
    const struct process_row *process = &thread->process->row;
    _Atomic int32_t *waking = &sampler->area->waking_pids[process->pid % WAKING_PIDS];
    if (wakes || *waking == process->pid)
        *waking = wakes ? (int32_t)process->pid : 0;
    if (cpus_have(sampler->isolated, thread->values[THREAD_CPU]))
        return "it runs on isolated CPUs";
    bool may_yet_announce =
        same(process->watched, "outside") && thread->values[THREAD_RUN_NS] < ANNOUNCING_NS;
    return same(process->watched, "probe") || !process->executable || may_yet_announce
               ? NULL
               : "without perf that takes the probe";
}

static void take_slot(const struct sample_slot *slot, sample_visitor *visit, void *data)
{
    uint32_t bytes = *(const volatile uint32_t *)&slot->stack_bytes;
    int64_t period_ns = *(const volatile int64_t *)&slot->period_ns;
    struct stack_sample sample = {.tid = slot->tid,
                                  .time_ns = slot->time_ns,
                                  .period_ns = MAX(0, MIN(period_ns, 60 * SECOND)),
                                  .registers = slot->registers,
                                  .stack = slot->stack,
                                  .stack_bytes = MIN(bytes, sizeof(slot->stack))};
    visit(&sample, data);
}

static void drain(void *state, sample_visitor *visit, void *data)
{
    struct timer_sampler *sampler = state;
    int64_t now = monotonic_ns();
    for (int i = 0; i < SAMPLE_SLOTS; i++) {
        uint32_t slot_state = sampler->area->states[i];
        int64_t *since_ns = &sampler->writing_since_ns[i];
        if (slot_state == SLOT_FREE || slot_state == SLOT_FULL || !*since_ns)
            *since_ns = slot_state == SLOT_FREE || slot_state == SLOT_FULL ? 0 : now;
        if (slot_state == SLOT_FULL)
            take_slot(&sampler->area->slots[i], visit, data);
        if (slot_state == SLOT_FULL || (*since_ns && now - *since_ns > ABANDONED_NS))
            sampler->area->states[i] = SLOT_FREE;
    }
}

const struct sampler sampler_timer = {
    .name = "timer",
    .create = create,
    .destroy = destroy,
    .set_period = set_period,
    .want = want,
    .drain = drain,
};
