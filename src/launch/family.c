#include "launch/family.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct birth {
    const struct family_request *request;
    int gate[2];        /* the job waits here until the groups are arranged */
    pid_t shared_group; /* or 0: the job goes back to this one */
    bool gets_group;
    int death_signal;
};

/* In the witness that is to be its parent. */
static pid_t start_job(const void *data)
{
    const struct birth *birth = data;
    pid_t job = fork();
    if (job > 0 && birth->gets_group)
        setpgid(job, job);
    if (job != 0)
        return job;
    char byte;
    close(birth->gate[1]);
    if (read(birth->gate[0], &byte, 1) != 1)
        _exit(1);
    if (birth->shared_group)
        setpgid(0, birth->shared_group);
    prctl(PR_SET_PDEATHSIG, birth->death_signal);
    birth->request->exec_job(birth->request->data);
    _exit(1);
}

static bool is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* Only one group can have the terminal. In `jobvet run ./app | less` the job and less both need it,
 * so there the job stays in the shell's group, and only a witness is in the group of its name. */
static bool shares_terminal(const struct family *family, const struct family_request *request)
{
    return family->terminal >= 0 && !request->is_task && getsid(0) != getpid() &&
           (is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO));
}

/* The job's parent comes last, so that all helpers are older than the job. */
static bool start_witnesses(struct family *family, struct birth *birth)
{
    const struct family_request *request = birth->request;
    struct witness *witnesses = family->witnesses;
    struct stop_watch stop_watch = {.supervisor = getpid(), .shortest_ns = request->stop_watch_ns};
    witnesses[IN_OUR_GROUP] = witness_start(
        &(struct witness_duties){.arguments = request->arguments,
                                 .shared_switch = &family->group_switch,
                                 .stop_watch = family->leads_group ? NULL : &stop_watch});
    stop_watch.group_member = witnesses[IN_OUR_GROUP].pid;
    if (family->leads_group)
        witnesses[IN_JOB_GROUP] = witness_start(
            &(struct witness_duties){.arguments = request->arguments, .stop_watch = &stop_watch});
    if (!witnesses[IN_OUR_GROUP].pid || (family->leads_group && !witnesses[IN_JOB_GROUP].pid) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, birth->gate) != 0)
        return false;
    witnesses[AS_PARENT] = witness_start(&(struct witness_duties){
        .arguments = request->arguments, .start_job = start_job, .data = birth});
    return witnesses[AS_PARENT].pid != 0;
}

int family_start(struct family *family, const struct family_request *request)
{
    *family = (struct family){.caller = getppid(),
                              .witnesses = {NO_WITNESS, NO_WITNESS, NO_WITNESS},
                              .leads_group = getpgrp() == getpid(),
                              .terminal = -1};
    if (family->leads_group)
        family->terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct birth birth = {.request = request, .gate = {-1, -1}, .gets_group = family->leads_group};
    if (shares_terminal(family, request)) {
        birth.shared_group = getpid();
        close(family->terminal);
        family->terminal = -1;
    }
    prctl(PR_GET_PDEATHSIG, &birth.death_signal);
    family->job_switch = kill_switch_create();
    family->group_switch = kill_switch_create();
    int result = family->group_switch.ends[0] >= 0 && start_witnesses(family, &birth) ? 0 : -errno;
    if (result == 0 && (family->job = witness_job(&family->witnesses[AS_PARENT])) < 0)
        result = -EAGAIN;
    if (result == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_PDEATHSIG, SIGCHLD);
        kill_switch_arm(&family->job_switch, family->job);
        if (family->leads_group) {
            setpgid(family->witnesses[IN_JOB_GROUP].pid, family->job);
            kill_switch_arm(&family->group_switch, -family->job);
            family_pass_terminal(family);
        }
        /* Now, because we may be stopped as soon as the job shows itself. */
        witness_tell(&family->witnesses[family->leads_group ? IN_JOB_GROUP : IN_OUR_GROUP],
                     (struct stop_order){.job = family->job});
        send(birth.gate[1], "", 1, MSG_NOSIGNAL);
    } else {
        family_end(family);
    }
    close(birth.gate[0]);
    close(birth.gate[1]);
    return result;
}

void family_end(struct family *family)
{
    /* When a session's leader exits, the group that has the terminal then is hung up. */
    pid_t job_group =
        family->witnesses[IN_JOB_GROUP].pid ? getpgid(family->witnesses[IN_JOB_GROUP].pid) : -1;
    if (job_group > 0 && tcgetpgrp(family->terminal) == job_group && getsid(0) != getpid())
        tcsetpgrp(family->terminal, getpid());
    close(family->terminal);
    kill_switch_destroy(&family->job_switch);
    kill_switch_destroy(&family->group_switch);
    for (int place = 0; place < WITNESS_PLACES; place++)
        witness_stop(&family->witnesses[place]);
}

void family_update(struct family *family)
{
    /* The job is to lose its parent too: it may have asked for a signal then, or watch getppid().
     */
    if (family->caller && getppid() != family->caller) {
        family->caller = 0;
        if (family->witnesses[AS_PARENT].pid)
            kill(family->witnesses[AS_PARENT].pid, SIGKILL);
    }
    /* After setsid or timeout, the caller expects a group of our pid, and the old one spares us. */
    if (!family->leads_group && getpgid(family->job) == family->job) {
        family->leads_group = true;
        /* If a child of ours stayed behind, its exit could orphan the old group. The kernel would
         * then hang that up, if one of its processes is stopped. */
        pid_t parent = family->witnesses[AS_PARENT].pid;
        if (parent)
            setpgid(parent, parent);
        setpgid(0, 0);
        if (family->witnesses[IN_OUR_GROUP].pid)
            setpgid(family->witnesses[IN_OUR_GROUP].pid, getpid());
        kill_switch_arm(&family->group_switch, -family->job);
    }
    for (int place = 0; place < WITNESS_PLACES; place++)
        witness_wake(&family->witnesses[place]);
}

void family_note_end(struct family *family, pid_t pid, int status)
{
    /* `kill -KILL -- -$$` from a job that has stayed in our group. */
    if (pid == family->witnesses[IN_JOB_GROUP].pid && status == SIGKILL && family->job &&
        getpgid(family->job) == getpid())
        kill(0, SIGKILL);
    for (int place = 0; place < WITNESS_PLACES; place++)
        if (pid == family->witnesses[place].pid)
            family->witnesses[place].pid = 0;
    if (pid == family->job)
        family->job = 0;
}

bool family_pass_terminal(const struct family *family)
{
    return family->job && tcgetpgrp(family->terminal) == getpid() &&
           tcsetpgrp(family->terminal, family->job) == 0;
}

bool family_has_helper(const struct family *family, pid_t pid)
{
    for (int place = 0; pid && place < WITNESS_PLACES; place++)
        if (pid == family->witnesses[place].pid)
            return true;
    return pid == getpid();
}
