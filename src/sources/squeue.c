#include "sources/squeue.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

void squeue_ask(struct squeue *question, const struct words *variables)
{
    const char *job = words_lookup(variables, "SLURM_JOB_ID");
    int ends[2];
    squeue_abandon(question);
    if (parse_int(job, 0) <= 0 || pipe2(ends, O_CLOEXEC) != 0)
        return;
    struct words env = {0};
    words_each (entry, variables)
        if (listed(*entry, "PATH=* LD_LIBRARY_PATH=* SLURM_CONF=* SLURM_CONF_SERVER=*"))
            words_add(&env, *entry);
    int pid = fork();
    if (pid == 0) {
        /* Slurm signals all of a job's processes, more than once, just when the answer matters. */
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        environ = env.at;
        execlp("squeue", "squeue", "--noheader", "--states=all", "--jobs", job,
               "--format=%T|%r|%l|%M", NULL);
        _exit(127);
    }
    words_clear(&env);
    close(ends[1]);
    if (pid > 0)
        *question = (struct squeue){pid, ends[0]};
    else
        close(ends[0]);
}

bool squeue_answer(struct squeue *question, int64_t timeout_ns, struct words *fields)
{
    struct pollfd answer = {.fd = question->pipe, .events = POLLIN};
    if (!question->pid || poll(&answer, 1, (int)(timeout_ns / MILLISECOND)) <= 0)
        return false;
    char line[512] = {0};
    if (read(question->pipe, line, sizeof(line) - 1) > 0)
        words_add_split(fields, line, "|\n");
    squeue_abandon(question);
    return fields->count >= SQUEUE_FIELDS;
}

void squeue_abandon(struct squeue *question)
{
    if (!question->pid)
        return;
    kill(question->pid, SIGKILL);
    waitpid(question->pid, NULL, 0);
    close(question->pipe);
    *question = (struct squeue){0};
}
