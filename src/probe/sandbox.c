/* A process that filters its own system calls, or traps the clock, could die of the probe's. */
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "probe/files.h"

/* A filter passes to children and outlasts exec, so their probes must find no ticket. The recorder
 * then watches them all from outside. */
static void withdraw(void)
{
    files_stop();
    probe.has_withdrawn = true;
    *probe.ticket_text = '-';
}

void sandbox_see_syscall(long number, long first, long second, long third)
{
    if (!probe.channel || (number != SYS_prctl && number != SYS_seccomp))
        return;
    /* Libraries find out what the kernel has with calls that must fail: those without a filter. */
    bool filters = number == SYS_prctl
                       ? (int)first == PR_SET_SECCOMP && (second == SECCOMP_MODE_STRICT || third)
                   : (int)first == SECCOMP_SET_MODE_STRICT
                       ? !(int)second
                       : (int)first == SECCOMP_SET_MODE_FILTER && third;
    if (filters)
        withdraw();
    else if (number == SYS_prctl && (int)first == PR_SET_TSC)
        files_stop();
}

file_function probe_prctl EXPORT_AS(prctl);
long probe_prctl(long a, long b, long c, long d, long e, long f)
{
    static void *next;
    file_function *real = next ? (file_function *)next : files_find_real(&next, "prctl", NULL);
    sandbox_see_syscall(SYS_prctl, a, b, c);
    return real(a, b, c, d, e, f);
}
