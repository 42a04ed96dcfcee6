#include "launch/orphan_guard.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/descriptors.h"

static void await_parents_end(pid_t parent)
{
    sigset_t woken;
    sigemptyset(&woken);
    sigaddset(&woken, SIGUSR1);
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    while (getppid() == parent)
        sigwaitinfo(&woken, NULL);
}

/* Closes `ready` once its own child is in the group. */
__attribute__((noreturn)) static void guard(pid_t supervisor, pid_t group, int ready)
{
    close_descriptors_except(ready);
    pid_t self = getpid();
    pid_t member = fork();
    if (member == 0) {
        close(ready);
        await_parents_end(self);
    } else if (member > 0) {
        setpgid(member, group);
        close(ready);
        await_parents_end(supervisor);
        setpgid(member, member);
        kill(member, SIGKILL);
        waitpid(member, NULL, 0);
    }
    _exit(0);
}

void orphan_guard_start(pid_t group)
{
    pid_t supervisor = getpid();
    int ready[2];
    if (getsid(0) != supervisor || group <= 0 || kill(-group, 0) != 0 ||
        pipe2(ready, O_CLOEXEC) != 0)
        return;
    if (fork() == 0)
        guard(supervisor, group, ready[1]);
    close(ready[1]);
    char byte;
    while (read(ready[0], &byte, 1) > 0)
        continue;
    close(ready[0]);
}
