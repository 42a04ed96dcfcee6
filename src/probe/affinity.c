/* Who changes a binding. Runtimes use all three routes: libomp goes through syscall(). */
#include <errno.h>
#include <pthread.h>

#include "probe/files.h"
#include "probe/objects.h"
#include "probe/probe.h"

static void report(int tid, const void *caller)
{
    unsigned long mask[MASK_BYTES / sizeof(long)];
    struct letter letter = {.head = {.type = MESSAGE_BIND, .tid = tid}};
    letter.head.bind.in_mpi_init = probe.in_mpi_init;
    describe_mask(&letter, mask, tid); /* what the kernel made of the request */
    probe_attach(&letter, PART_NAME, objects_name_at(caller));
    probe_send(&letter);
}

typedef int sched_function(int, size_t, const void *);

sched_function probe_sched_setaffinity EXPORT_AS(sched_setaffinity);
int probe_sched_setaffinity(int tid, size_t size, const void *mask)
{
    static void *next;
    sched_function *real = objects_next(&next, "sched_setaffinity");
    bool active = probe_active();
    int result = real(tid, size, mask);
    if (active && result == 0)
        report(tid, __builtin_return_address(0));
    return result;
}

typedef int pthread_function(pthread_t, size_t, const void *);

pthread_function probe_pthread_setaffinity EXPORT_AS(pthread_setaffinity_np);
int probe_pthread_setaffinity(pthread_t thread, size_t size, const void *mask)
{
    static void *next;
    static void *next_clock;
    pthread_function *real = objects_next(&next, "pthread_setaffinity_np");
    int (*clock_of)(pthread_t, clockid_t *) = objects_next(&next_clock, "pthread_getcpuclockid");
    if (!real)
        return ENOSYS;
    /* The id of a thread's CPU clock is the only public way from a pthread_t to a tid. */
    clockid_t clock = 0;
    bool active = probe_active() && clock_of && clock_of(thread, &clock) == 0;
    int result = real(thread, size, mask);
    if (active && result == 0)
        report((int)(~(unsigned)clock >> 3), __builtin_return_address(0));
    return result;
}

typedef long syscall_function(long, long, long, long, long, long, long);

__attribute__((noinline)) static long set_by_syscall(syscall_function *real, long tid, long size,
                                                     long mask, const void *caller)
{
    bool active = probe_active();
    long result = real(SYS_sched_setaffinity, tid, size, mask, 0, 0, 0);
    if (active && result == 0)
        report((int)tid, caller);
    return result;
}

syscall_function probe_syscall EXPORT_AS(syscall);
long probe_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    static void *next;
    syscall_function *real = objects_next(&next, "syscall");
    if (number == SYS_sched_setaffinity)
        return set_by_syscall(real, a, b, c, __builtin_return_address(0));
    sandbox_see_syscall(number, a, b, c);
    files_see_syscall(number, a, b);
    return real(number, a, b, c, d, e, f);
}
