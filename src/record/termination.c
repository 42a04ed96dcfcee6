#include "record/termination.h"

#include <signal.h>

#include "base/clock.h"

static struct channel *watched;
static volatile sig_atomic_t seen, sender;

static void on_signal(int signal_number, siginfo_t *info, void *context)
{
    (void)signal_number;
    (void)context;
    if (!seen)
        sender = info->si_pid;
    seen = true;
    watched->doorbell++; /* in case the recorder is just about to sleep */
}

void termination_watch(struct channel *channel)
{
    watched = channel;
    sigaction(SIGTERM,
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
}

bool termination_seen(void)
{
    return seen;
}

bool termination_store(struct job *job)
{
    static bool stored;
    if (!seen || stored)
        return false;
    struct task_stat stat;
    store_fact(job->store, "terminated_by", task_stat_read(sender, &stat) ? stat.name : "");
    store_fact_int(job->store, "terminated_ns", job_time(job, monotonic_ns()));
    return stored = true;
}
