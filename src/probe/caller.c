/* A thread's log: making it, passing it on, and its tables. */
#include "probe/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe/objects.h"

enum { SITE_SEARCH = 16 };

_Thread_local struct thread_state this_thread;

/* Logs of threads that have ended, so that a program that keeps starting threads stays bounded. */
static struct caller *spares;
static atomic_flag spares_busy = ATOMIC_FLAG_INIT;

/* Add a caller to the spares, or for NULL take one. */
static struct caller *trade_spare(struct caller *given)
{
    while (atomic_flag_test_and_set(&spares_busy))
        raw(SYS_sched_yield);
    struct caller *first = spares;
    if (given)
        given->next_spare = first;
    spares = given ? given : first ? first->next_spare : NULL;
    atomic_flag_clear(&spares_busy);
    return first;
}

/* Returns the address or -errno. */
static long map_log(uint64_t serial)
{
    /* Growing a file past this limit would kill the job with SIGXFSZ. */
    struct rlimit limit = {0};
    raw(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (limit.rlim_cur < sizeof(struct call_log))
        return -EFBIG;
    char path[CHANNEL_PATH_BYTES];
    call_log_path(path, probe.ticket.key, serial);
    long fd = raw(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fd;
    /* Allocated now, because a page that a full file system cannot supply later is a SIGBUS. */
    long result = raw(SYS_fallocate, fd, 0, 0, sizeof(struct call_log));
    if (result == 0)
        result = raw(SYS_mmap, 0, sizeof(struct call_log), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_POPULATE, fd, 0);
    raw(SYS_close, fd);
    if (raw_failed(result))
        raw(SYS_unlinkat, AT_FDCWD, path, 0);
    return result;
}

static struct caller *new_caller(struct letter *letter)
{
    long own = raw(SYS_mmap, 0, sizeof(struct caller), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    letter->head.log.serial =
        (uint64_t)raw(SYS_gettid) << 40 ^ (uint64_t)raw_clock_ns(CLOCK_MONOTONIC);
    long log = raw_failed(own) ? own : map_log(letter->head.log.serial);
    if (raw_failed(log)) {
        if (!raw_failed(own))
            raw(SYS_munmap, own, sizeof(struct caller));
        letter->head.log.error = (int32_t)-log;
        return NULL;
    }
    struct caller *caller = (struct caller *)own;
    caller->log = (struct call_log *)log;
    caller->log->function = NO_FUNCTION;
    caller->log->sites[0] = (struct site){.call.limit = UINT64_MAX, .gap.limit = UINT64_MAX};
    caller->microsecond = probe.channel->ticks_per_ms / 1000 + 1;
    caller->serial = letter->head.log.serial;
    return caller;
}

static bool under_valgrind(void)
{
    for (char **entry = __environ; entry && *entry; entry++)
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

struct caller *caller_create(void)
{
    if (this_thread.refused)
        return NULL;
    this_thread.refused = true;
    if (!probe_active() || !channel_recorder_lives(probe.channel))
        return NULL;
    struct letter letter = {.head.type = MESSAGE_CALL_LOG};
    struct caller *caller = trade_spare(NULL);
    if (caller)
        letter.head.log.serial = caller->serial;
    else
        caller = new_caller(&letter);
    probe_send(&letter);
    channel_ring(probe.channel);
    if (!caller)
        return NULL;

    threads_watch_end();
    caller->mark_depth = 0;
    caller->armed_flag = caller->expected_flag = interrupt_flag_works();
    caller->now = (struct counters){.sleeps = UINT32_MAX, .own_ticks = caller->log->own_ticks};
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
    atomic_flag_clear(&spares_busy);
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

void caller_assign_histogram(struct caller *caller, struct call_totals *totals)
{
    totals->histogram =
        caller->histograms_used < HISTOGRAMS ? ++caller->histograms_used : HISTOGRAMS + 1;
}
