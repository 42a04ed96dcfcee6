#include "probe/stacks/sample.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "probe/core/own_memory.h"
#include "probe/core/probe.h"
#include "protocol/samples.h"
#include "protocol/shared_memory.h"

static struct sample_area *_Atomic shared_area;
static atomic_bool has_sampled;

/* Most processes end before their first sample, and never need it. */
static struct sample_area *attach_area(void)
{
    static struct own_memory entry;
    int creator = probe.channel->recorder;
    int segment = probe.channel->sample_segment;
    if (shared_area || segment < 0)
        return shared_area;
    own_memory_begin_change();
    struct sample_area *area = shared_memory_attach(segment, sizeof(*area), &creator);
    struct sample_area *none = NULL;
    if (area && atomic_compare_exchange_strong(&shared_area, &none, area))
        own_memory_add(&entry, area, sizeof(*area));
    else if (area)
        raw(SYS_munmap, area, sizeof(*area));
    own_memory_end_change();
    return shared_area;
}

static void copy_registers(const mcontext_t *machine, struct registers *registers)
{
#ifdef __aarch64__
    for (int i = 0; i < REGISTER_STACK; i++)
        registers->values[i] = machine->regs[i];
    registers->values[REGISTER_STACK] = machine->sp;
    registers->pc = machine->pc;
#else
    static const unsigned char in_context[REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (int i = 0; i < REGISTERS; i++)
        registers->values[i] = (uint64_t)machine->gregs[in_context[i]];
    registers->pc = (uint64_t)machine->gregs[REG_RIP];
#endif
}

/* Nothing says where a coroutine's stack ends. The kernel's copy stops there, where ours would
 * fault. */
static void copy_stack(struct sample_slot *slot)
{
    struct iovec to = {slot->stack, sizeof(slot->stack)};
    struct iovec from = {(void *)slot->registers.values[REGISTER_STACK], sizeof(slot->stack)};
    long bytes = raw(SYS_process_vm_readv, slot->tid, &to, 1, &from, 1, 0);
    slot->stack_bytes = bytes > 0 ? (uint32_t)bytes : 0;
}

static int claim_slot(struct sample_area *area)
{
    for (int i = 0; i < SAMPLE_SLOTS; i++) {
        uint32_t unused = SLOT_FREE;
        if (area->states[i] == SLOT_FREE &&
            atomic_compare_exchange_strong(&area->states[i], &unused, SLOT_WRITING))
            return i;
    }
    return -1;
}

bool sample_take(const ucontext_t *context, int64_t period_ns)
{
    struct sample_area *area = attach_area();
    if (!area)
        return true;
    unsigned cpu = 0;
    raw(SYS_getcpu, &cpu);
    if (area->isolated_cpus[cpu / 8 % MASK_BYTES] >> cpu % 8 & 1)
        return false;
    int index = claim_slot(area);
    if (index < 0)
        return true;
    struct sample_slot *slot = &area->slots[index];
    slot->tid = (int32_t)raw(SYS_gettid);
    slot->time_ns = raw_clock_ns(CLOCK_MONOTONIC);
    slot->period_ns = period_ns;
    copy_registers(&context->uc_mcontext, &slot->registers);
    copy_stack(slot);
    area->states[index] = SLOT_FULL;
    /* After the first, the recorder reads the process's mappings while there is still time. */
    if (!atomic_exchange(&has_sampled, true) || index >= CROWDED_SLOT ||
        area->waking_pids[probe.pid % WAKING_PIDS] == probe.pid)
        channel_ring(probe.channel);
    return true;
}

void sample_after_fork(void)
{
    has_sampled = false;
}
