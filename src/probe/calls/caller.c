/* A thread's log: making it, passing it on, and its tables. */
#include "probe/calls/caller.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "probe/core/moments.h"
#include "probe/core/thread_end.h"
#include "protocol/shared_memory.h"

/* On one node: half of the segments that Linux allows by default, since MPI may want some too. */
enum { MOST_LOGS = 2048 };

enum { SITE_SEARCH = 16 };

_Thread_local struct thread_state this_thread;

/* Logs of threads that have ended, so that a program that keeps starting threads stays bounded. */
static struct caller *spares;
static atomic_flag spares_busy = ATOMIC_FLAG_INIT;

/* Add a caller to the spares, or for NULL take one. */
static struct caller *trade_spare(struct caller *given)
{
    probe_lock(&spares_busy);
    struct caller *first = spares;
    if (given)
        given->next_spare = first;
    spares = given ? given : first ? first->next_spare : NULL;
    probe_unlock(&spares_busy);
    return first;
}

/* The first thread to call MPI does most of it, and should meet no page fault of the probe's. The
 * logs of other threads take only the pages that they use. */
static void touch_pages_of_first(struct call_log *log)
{
    static atomic_flag is_done = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_done))
        for (size_t offset = 0; offset < sizeof(*log); offset += 4096)
            ((volatile char *)log)[offset] = 0;
}

/* `*segment` becomes the log's id, or -errno. */
static struct caller *new_caller(int32_t *segment)
{
    void *log = NULL;
    long own = raw(SYS_mmap, 0, sizeof(struct caller), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    bool has_room = probe.channel->call_logs++ < MOST_LOGS;
    *segment = (int32_t)(raw_failed(own) ? own
                         : has_room      ? shared_memory_create(sizeof(struct call_log), &log)
                                         : -ENOSPC);
    if (*segment < 0) {
        probe.channel->call_logs--;
        if (!raw_failed(own))
            raw(SYS_munmap, own, sizeof(struct caller));
        return NULL;
    }
    struct caller *caller = (struct caller *)own;
    own_memory_add(&caller->memory, caller, sizeof(*caller));
    own_memory_add(&caller->log_memory, log, sizeof(*caller->log));
    touch_pages_of_first(log);
    caller->log = log;
    caller->log->function = NO_FUNCTION;
    caller->log->sites[0] = (struct site){.call.limit = UINT64_MAX, .gap.limit = UINT64_MAX};
    caller->microsecond = probe.channel->ticks_per_ms / 1000 + 1;
    caller->segment = *segment;
    return caller;
}

static bool under_valgrind(void)
{
    for (char **entry = current_environment(); entry && *entry; entry++)
        for (const char *rest = raw_after(*entry, "LD_PRELOAD="); rest && *rest; rest++)
            if (raw_after(rest, "vgpreload"))
                return true;
    return false;
}

/* The flag must survive a system call and be cleared by a page fault. CPUs with FRED fail the
 * second test, and valgrind cannot execute the instruction at all. */
static bool interrupt_flag_works(void)
{
    long page = raw(SYS_mmap, 0, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_failed(page))
        return false;
    bool survives = false;
    bool cleared = false;
    if (!under_valgrind() && read_interrupt_flag() <= 1) {
        for (int attempt = 0; attempt < 8 && !survives; attempt++) {
            set_interrupt_flag(1);
            raw(SYS_gettid);
            survives = read_interrupt_flag() == 1;
        }
        *(volatile char *)page = 1;
        cleared = read_interrupt_flag() == 0;
        set_interrupt_flag(0);
    }
    raw(SYS_munmap, page, 1);
    return survives && cleared;
}

void caller_note_interrupt(struct caller *caller)
{
    if (caller->armed_flag && read_interrupt_flag() != caller->armed_flag) {
        caller->now.interrupts++;
        caller->expected_flag = UINT16_MAX; /* so that the MPI span around a mark looks too */
        set_interrupt_flag(caller->armed_flag);
    }
}

void caller_read_counters(struct caller *caller)
{
    struct counters *now = &caller->now;
    struct rusage usage = {0};
    unsigned cpu = 0;
    caller_note_interrupt(caller);
    if (probe.has_withdrawn)
        return;
    /* The raw clock, because NTP does not slew the CPU clock either. */
    int64_t off_cpu_ns = raw_clock_ns(CLOCK_MONOTONIC_RAW) - raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    raw(SYS_getrusage, RUSAGE_THREAD, &usage);
    raw(SYS_getcpu, &cpu);
    if (now->cpu >= 0) {
        uint32_t sleeps = (uint32_t)usage.ru_nvcsw - now->sleeps;
        caller->log->sleeps += sleeps;
        if (!sleeps && (uint32_t)usage.ru_nivcsw != now->preemptions)
            caller->log->preempted_ns += off_cpu_ns - now->off_cpu_ns;
    }
    now->off_cpu_ns = off_cpu_ns;
    now->sleeps = (uint32_t)usage.ru_nvcsw;
    now->preemptions = (uint32_t)usage.ru_nivcsw;
    now->minor_faults = (uint32_t)usage.ru_minflt;
    now->major_faults = (uint32_t)usage.ru_majflt;
    now->system_us = (uint32_t)(usage.ru_stime.tv_sec * 1000000 + usage.ru_stime.tv_usec);
    now->cpu = (int32_t)cpu;
}

struct caller *caller_create(void)
{
    if (this_thread.refused)
        return NULL;
    this_thread.refused = probe.has_callers = true;
    if (!probe_active() || !channel_recorder_lives(probe.channel))
        return NULL;
    struct message message = {.head.type = MESSAGE_CALL_LOG};
    struct caller *caller = trade_spare(NULL);
    if (caller) {
        message.head.log.segment = caller->segment;
    } else {
        own_memory_begin_change();
        caller = new_caller(&message.head.log.segment);
        own_memory_end_change();
    }
    probe_send(&message);
    probe.must_be_read = probe.channel->head; /* The log goes with the last who has attached it. */
    channel_ring(probe.channel);
    if (!caller)
        return NULL;

    call_at_thread_end(caller_thread_ended);
    caller->mark_depth = 0;
    caller->armed_flag = caller->expected_flag = interrupt_flag_works();
    caller->now = (struct counters){.cpu = -1, .own_ticks = caller->log->own_ticks};
    caller_read_counters(caller);
    caller->before = caller->now;
    caller->last_return = caller->credit_time = read_ticks();
    this_thread.caller = caller;
    return caller;
}

void caller_thread_ended(void)
{
    struct caller *caller = this_thread.caller;
    this_thread = (struct thread_state){.refused = true};
    if (!caller)
        return;
    caller->log->function = NO_FUNCTION; /* It may have been cancelled in a call. */
    trade_spare(caller);
}

void caller_after_fork(void)
{
    this_thread = (struct thread_state){0};
    spares = NULL;
    probe_unlock(&spares_busy);
}

struct site *caller_add_site(struct caller *caller, unsigned home, uint64_t address, uint64_t shape,
                             unsigned function)
{
    for (unsigned distance = 0; distance < SITE_SEARCH; distance++) {
        unsigned index = (home + distance) % SITES;
        struct site *site = &caller->log->sites[index];
        if (index && !site->address)
            *site =
                (struct site){.address = address, .shape = shape, .function = (uint16_t)function};
        if (site->address == address && site->shape == shape)
            return site;
    }
    caller->log->unjudged++;
    return &caller->log->sites[0];
}

unsigned caller_histogram_of(struct caller *caller, struct call_totals *totals)
{
    if (!totals->histogram)
        totals->histogram =
            caller->histograms_used < HISTOGRAMS ? ++caller->histograms_used : HISTOGRAMS + 1;
    return totals->histogram;
}
