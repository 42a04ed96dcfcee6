#include "launch/supervisor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "launch/orphan_guard.h"
#include "launch/relay.h"
#include "protocol/describe.h"
#include "record/descriptors.h"
#include "record/termination.h"
#include "sources/process_io.h"
#include "sources/task.h"

struct supervisor_state {
    const struct supervision *supervision;
    pid_t pid;
    sigset_t inherited_mask;
    struct sigaction inherited_action; /* for SIGCHLD */
    struct family family;
    pid_t job; /* stays when it has ended */
    int64_t job_start_ticks;
    struct batch_script script;
};

void announce_root(struct channel *channel, char *const *command, int supervisor, bool owns_job)
{
    static struct description room;
    struct message message = {.head.type = MESSAGE_ROOT};
    describe_process(&message, &room, command, environ, true);
    message.head.start.supervisor = supervisor;
    message.head.start.owns_job = owns_job;
    channel_send(channel, &message);
}

static int64_t ns_of(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static struct io_counts own_io(void)
{
    struct io_counts counts;
    char *text = sysroot_read(&live_system, "/proc/self/io");
    io_counts_parse(text, &counts);
    free(text);
    return counts;
}

/* A zombie's /proc/PID/io is closed to an ordinary user, but reaping adds it to our own. */
static struct io_counts reap_and_count(pid_t pid)
{
    struct io_counts before = own_io();
    waitpid(pid, NULL, __WALL);
    struct io_counts counts = own_io();
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        counts.call_bytes[direction] -= before.call_bytes[direction];
        counts.calls[direction] -= before.calls[direction];
        counts.storage_bytes[direction] -= before.storage_bytes[direction];
    }
    return counts;
}

static void reap_and_report(const struct supervisor_state *supervisor, pid_t pid, int status,
                            const struct rusage *usage)
{
    struct channel *channel = supervisor->supervision->channel;
    struct task_stat stat = {0};
    task_stat_read(pid, &stat);
    struct message message = {.head = {.type = MESSAGE_REAPED, .pid = pid, .tid = pid}};
    message.head.end.status = status;
    message.head.end.cpu_ns = process_cpu_ns(pid);
    message.head.end.children_cpu_ns = ns_of(usage->ru_utime) + ns_of(usage->ru_stime);
    message.head.end.peak_bytes = usage->ru_maxrss * 1024;
    message_attach(&message, PART_NAME, stat.name, strlen(stat.name));
    if (pid == supervisor->job) {
        message.head.end.io = reap_and_count(pid);
        /* The recorder waits for this one, so a full channel is given time to empty. */
        for (int attempt = 0; !channel_send(channel, &message) && attempt < 3; attempt++)
            channel_settle(channel, SECOND / 4);
        return;
    }
    /* An orphan is reported while it is a zombie, so that the recorder cannot have forgotten it. */
    message.head.end.io.storage_bytes[IO_READ] = usage->ru_inblock * 512;
    message.head.end.io.storage_bytes[IO_WRITE] = usage->ru_oublock * 512;
    /* An older process is a helper of ours, or a child that we inherited by exec. */
    if (stat.start_ticks > supervisor->job_start_ticks ||
        (stat.start_ticks == supervisor->job_start_ticks && pid > supervisor->job))
        channel_send(channel, &message);
    waitpid(pid, NULL, __WALL);
}

/* Returns the job's status once it has ended, and -1 until then. */
static int reap(struct supervisor_state *supervisor)
{
    for (int job_status = -1;;) {
        siginfo_t info = {0};
        struct rusage usage = {0};
        /* Only the system call, not libc's waitid(), gives the usage without reaping. */
        syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL, &usage);
        if (!info.si_pid)
            return job_status;
        int status = info.si_code == CLD_EXITED ? info.si_status << 8 : info.si_status;
        reap_and_report(supervisor, info.si_pid, status, &usage);
        if (info.si_pid == supervisor->job)
            job_status = status;
        family_note_end(&supervisor->family, info.si_pid, status);
    }
}

static void restore_signals(const struct supervisor_state *supervisor)
{
    sigaction(SIGCHLD, &supervisor->inherited_action, NULL);
    sigprocmask(SIG_SETMASK, &supervisor->inherited_mask, NULL);
}

static void exec_job(const void *data)
{
    const struct supervisor_state *supervisor = data;
    const struct supervision *supervision = supervisor->supervision;
    announce_root(supervision->channel, supervision->command, supervisor->pid,
                  supervision->owns_job);
    /* It lasts over exec, also into a program that the probe cannot enter. */
    if (supervision->channel->needs_ptracer)
        prctl(PR_SET_PTRACER, (long)supervision->channel->recorder);
    restore_signals(supervisor);
    execvp(supervision->command[0], supervision->command);
    _exit(supervision->cannot_run(supervision->command[0], errno));
}

static void observe_signal(const siginfo_t *info, void *data)
{
    struct supervisor_state *supervisor = data;
    termination_relay(&supervisor->script, supervisor->supervision->channel, info);
}

static int await_job(struct supervisor_state *supervisor, int signals)
{
    struct family *family = &supervisor->family;
    struct relay relay = {.family = family,
                          .first_caller = family->caller,
                          .observe = observe_signal,
                          .data = supervisor};
    for (;;) {
        relay_signals(&relay);
        int status = reap(supervisor);
        if (status >= 0) {
            relay_signals(&relay); /* what the job sent just before its end */
            return status;
        }
        family_update(family);
        relay_wait(&relay, signals);
    }
}

int supervise(const struct supervision *supervision, pid_t *job)
{
    int signals = open_pending_signals();
    if (signals < 0)
        return -errno;
    struct supervisor_state supervisor = {.supervision = supervision, .pid = getpid()};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &supervisor.inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &supervisor.inherited_action);
    int result = family_start(&supervisor.family,
                              &(struct family_request){.arguments = supervision->command,
                                                       .is_task = !supervision->owns_job,
                                                       .stop_watch_ns = supervision->stop_watch_ns,
                                                       .exec_job = exec_job,
                                                       .data = &supervisor});
    if (result < 0) {
        restore_signals(&supervisor);
    } else {
        struct task_stat stat = {0};
        *job = supervisor.job = supervisor.family.job;
        task_stat_read(supervisor.job, &stat);
        supervisor.job_start_ticks = stat.start_ticks;
        supervisor.script = termination_watch_script();
        if (!supervision->keeps_descriptors)
            close_inherited_descriptors();
        result = await_job(&supervisor, signals);
        family_end(&supervisor.family);
    }
    close(signals);
    return result;
}

void end_like(pid_t job, int status)
{
    orphan_guard_start(job);
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0); /* Our core file would replace the job's. */
        raise_by_default(WTERMSIG(status));
    }
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
