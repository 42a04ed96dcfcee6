#include "launch/relay.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "sources/task.h"

/* A batch system signals the processes of a step one after another, so a sender that is still at
 * work gets this much CPU time to finish. On a full node, it may first have to wait for a CPU. */
#define BUSY_SENDER_NS (10 * MILLISECOND)
#define PREEMPTED_SENDER_NS (500 * MILLISECOND)
#define NAP_NS (MILLISECOND / 4)

/* A script that runs /bin/kill for each process of a tree is slower. Its signal to the job's parent
 * must not go on to our caller, so that one is held back, to see whether a witness gets it too. */
#define KILL_LOOP_NS (50 * MILLISECOND)
#define KILL_LOOP_MEMORY_NS SECOND

/* Under a stream of signals, the job's end must still be noticed. */
enum { MOST_ARRIVALS = 256, MOST_PASSES = 16 };

/* Who got a signal: a witness, by its place, or the supervisor. */
enum { SUPERVISOR = WITNESS_PLACES, RECEIVERS };

struct arrival {
    siginfo_t info;
    int receiver;
    int64_t sender_cpu_ns; /* when we learnt of it */
};

/* The signals that have come at about the same time. */
struct batch {
    struct relay *relay;
    int receiver; /* who is being asked */
    size_t count, seen;
    bool got[RECEIVERS][NSIG];
    struct arrival arrivals[MOST_ARRIVALS];
};

static pid_t sender_of(const siginfo_t *info)
{
    return info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL
               ? info->si_pid
               : 0;
}

static void add_arrival(const siginfo_t *info, void *data)
{
    struct batch *batch = data;
    struct relay *relay = batch->relay;
    if (info->si_signo == SIGCHLD && info->si_code == CLD_STOPPED && batch->receiver == AS_PARENT)
        relay->stop_signal = info->si_status;
    /* The kernel announces our caller's death as a SIGCHLD from it. */
    if (info->si_signo == SIGCHLD && (info->si_code > 0 || info->si_pid == relay->first_caller))
        return;
    batch->seen++;
    pid_t sender = sender_of(info);
    if (family_has_helper(relay->family, sender))
        return;
    batch->got[batch->receiver][info->si_signo] = true;
    if (batch->receiver == IN_OUR_GROUP)
        relay->last_to_group_ns[info->si_signo] = monotonic_ns();
    else if (batch->count < MOST_ARRIVALS)
        batch->arrivals[batch->count++] =
            (struct arrival){*info, batch->receiver, sender ? process_cpu_ns(sender) : 0};
}

static void take_own_signals(struct batch *batch)
{
    siginfo_t info;
    batch->receiver = SUPERVISOR;
    for (size_t i = batch->count; i < MOST_ARRIVALS && take_pending_signal(&info); i++) {
        batch->relay->observe(&info, batch->relay->data);
        add_arrival(&info, batch);
    }
}

static void ask_witnesses(struct batch *batch, bool job_is_stopped)
{
    struct family *family = batch->relay->family;
    for (batch->receiver = 0; batch->receiver < WITNESS_PLACES; batch->receiver++)
        witness_ask(&family->witnesses[batch->receiver],
                    (struct stop_order){family->job, job_is_stopped}, add_arrival, batch);
}

/* Until nobody has news, so that a signal that several have got is in one batch. */
static void collect(struct batch *batch)
{
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        size_t before = batch->seen;
        take_own_signals(batch);
        if (pass > 0 && batch->seen == before)
            return;
        ask_witnesses(batch, false);
    }
}

static bool sender_may_go_on(const struct batch *batch, const struct arrival *arrival,
                             int64_t waited_ns)
{
    struct task_stat stat;
    pid_t sender = sender_of(&arrival->info);
    if (!sender)
        return false;
    if (!task_stat_read(sender, &stat) || stat.state == 'Z')
        return arrival->receiver == AS_PARENT &&
               !batch->got[IN_OUR_GROUP][arrival->info.si_signo] && waited_ns < KILL_LOOP_NS;
    /* One of its threads may be handing the work to another. */
    if (stat.threads > 1 && waited_ns < BUSY_SENDER_NS)
        return true;
    return waited_ns < PREEMPTED_SENDER_NS &&
           process_cpu_ns(sender) - arrival->sender_cpu_ns < BUSY_SENDER_NS &&
           process_is_runnable(sender);
}

static void await_senders(const struct batch *batch)
{
    int64_t start_ns = monotonic_ns();
    for (size_t i = 0; i < batch->count; i++)
        while (sender_may_go_on(batch, &batch->arrivals[i], monotonic_ns() - start_ns))
            sleep_ns(NAP_NS);
}

static void send_again(pid_t target, const siginfo_t *info)
{
    if (target > 0 && info->si_code == SI_QUEUE)
        sigqueue(target, info->si_signo, info->si_value);
    else if (target)
        kill(target, info->si_signo);
}

/* The job's orphans are ours too. A sender that has gone is not known to be an outsider. */
static bool is_outsider(pid_t pid)
{
    struct task_stat stat;
    while (pid > 0 && pid != getpid()) {
        if (!task_stat_read(pid, &stat))
            return false;
        pid = stat.parent;
    }
    return pid != getpid();
}

static void relay_from_supervisor(const struct batch *batch, const siginfo_t *info)
{
    const struct family *family = batch->relay->family;
    int number = info->si_signo;
    if (number == SIGCONT)
        family_pass_terminal(family);
    /* Without that witness, the kernel's own signals are taken for a terminal's. */
    bool to_group = family->witnesses[IN_OUR_GROUP].pid ? batch->got[IN_OUR_GROUP][number]
                                                        : info->si_code == SI_KERNEL;
    /* A witness outside our group gets only what is sent to every process. */
    bool to_all =
        batch->got[family->witnesses[IN_JOB_GROUP].pid ? IN_JOB_GROUP : AS_PARENT][number];
    if (!to_group)
        send_again(family->job, info);
    else if (family->leads_group && !to_all)
        send_again(-family->job, info);
}

static void relay_from_job_group(const struct batch *batch, const siginfo_t *info)
{
    const struct family *family = batch->relay->family;
    int number = info->si_signo;
    /* `fg` tells a job that is running nothing, so this is how we learn of it. */
    if ((number == SIGTTIN || number == SIGTTOU) && family_pass_terminal(family))
        kill(-family->job, SIGCONT);
    else if (!batch->got[IN_OUR_GROUP][number])
        kill(0, number); /* for the rest of a pipeline */
}

static void relay_from_parent(const struct batch *batch, const siginfo_t *info)
{
    const struct relay *relay = batch->relay;
    int64_t group_ns = relay->last_to_group_ns[info->si_signo];
    pid_t sender = sender_of(info);
    bool is_alone =
        !batch->got[IN_OUR_GROUP][info->si_signo] &&
        (relay->family->witnesses[IN_OUR_GROUP].pid || !batch->got[SUPERVISOR][info->si_signo]);
    bool may_be_loop =
        kill(sender, 0) != 0 && group_ns && monotonic_ns() - group_ns < KILL_LOOP_MEMORY_NS;
    if (is_alone && !may_be_loop && !is_outsider(sender))
        send_again(relay->family->caller, info);
}

void raise_by_default(int signal_number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal_number);
    signal(signal_number, SIG_DFL);
    kill(getpid(), signal_number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static void pass_on(const struct batch *batch)
{
    for (const struct arrival *each = batch->arrivals; each < batch->arrivals + batch->count;
         each++) {
        if (each->receiver == SUPERVISOR)
            relay_from_supervisor(batch, &each->info);
        else if (each->receiver == IN_JOB_GROUP)
            relay_from_job_group(batch, &each->info);
        else
            relay_from_parent(batch, &each->info);
    }
}

static void complete_and_pass_on(struct batch *batch)
{
    collect(batch);
    if (!batch->count)
        return;
    await_senders(batch);
    collect(batch);
    pass_on(batch);
}

/* Returns the signal that the job has stopped of and still is, or 0. */
static int take_stop(struct relay *relay)
{
    pid_t job = relay->family->job;
    siginfo_t info;
    struct task_stat stat;
    /* It is our own child once its parent has gone. */
    int number = job && child_has_stopped(job, &info) ? info.si_status : relay->stop_signal;
    relay->stop_signal = 0;
    return !number || !job || (task_stat_read(job, &stat) && stat.state != 'T') ? 0 : number;
}

/* A shell learns that a job has stopped from its own child, which is us. */
static void stop_like_job(const struct family *family, int signal_number)
{
    raise_by_default(signal_number);
    /* The kernel ignores SIGTSTP where no shell could continue the group, as under ssh -t. It would
     * have done so for the job. */
    sigset_t pending;
    sigpending(&pending);
    if (signal_number == SIGTSTP && !sigismember(&pending, SIGCONT))
        kill(getpgid(family->job) == family->job ? -family->job : family->job, SIGCONT);
}

void relay_signals(struct relay *relay)
{
    static struct batch batch;
    for (int stop = 0;;) {
        batch = (struct batch){.relay = relay};
        if (stop) {
            ask_witnesses(&batch, true);
            /* Stopping ourselves would discard a SIGCONT that the job has yet to get. */
            take_own_signals(&batch);
        }
        if (stop && !batch.count && relay->family->job)
            stop_like_job(relay->family, stop);
        else if (stop)
            relay->stop_signal = stop;
        complete_and_pass_on(&batch);
        if (!(stop = take_stop(relay)))
            return;
    }
}

void relay_wait(const struct relay *relay, int signals)
{
    struct pollfd inputs[RECEIVERS] = {[SUPERVISOR] = {signals, POLLIN, 0}};
    for (int place = 0; place < WITNESS_PLACES; place++)
        inputs[place] = (struct pollfd){relay->family->witnesses[place].socket, POLLIN, 0};
    poll(inputs, RECEIVERS, -1);
}
