/* storm THREADS FORKS - start that many brief threads, and meanwhile fork that many brief children
 * from other threads. It prints sums that depend on every one of them. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STARTERS = 2, FORKERS = 2 };

static long threads, forks;
static atomic_long thread_sum, status_sum;

static void *brief(void *number)
{
    thread_sum += *(long *)number;
    return NULL;
}

static void *start_threads(void *unused)
{
    for (long i = 0; i < threads / STARTERS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, brief, &i) != 0 || pthread_join(thread, NULL) != 0)
            abort();
    }
    return unused;
}

static void *fork_children(void *unused)
{
    for (long i = 0; i < forks / FORKERS; i++) {
        int status;
        pid_t child = fork();
        if (child == 0 && i % 10 == 9)
            execlp("true", "true", NULL);
        if (child == 0)
            _exit((int)(i % 10));
        if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
            abort();
        status_sum += WEXITSTATUS(status);
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    threads = strtol(argv[1], NULL, 10);
    forks = strtol(argv[2], NULL, 10);
    pthread_t workers[STARTERS + FORKERS];
    for (int i = 0; i < STARTERS + FORKERS; i++)
        pthread_create(&workers[i], NULL, i < STARTERS ? start_threads : fork_children, NULL);
    for (int i = 0; i < STARTERS + FORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("threads %ld, statuses %ld\n", (long)thread_sum, (long)status_sum);
    return 0;
}
