/* crowd THREADS sleeping|waking|busy - keep that many threads until stdin ends. Those that are
 * waking do so twice a second; busy ones have the lowest priority, so that samplers get a CPU.
 *
 * crowd read PID - the floor under any sampler: once a second, read the stat and schedstat
 * of each of that process's threads through open descriptors. It prints a line for each sample. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void *live(void *mode)
{
    if (strcmp(mode, "busy") == 0)
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    while (strcmp(mode, "sleeping") == 0)
        pause();
    while (strcmp(mode, "waking") == 0)
        usleep(500000);
    for (;;)
        sched_yield();
    return NULL;
}

static int read_for_ever(const char *pid)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    char text[1024];
    glob_t paths;
    snprintf(text, sizeof(text), "/proc/%s/task/*/{stat,schedstat}", pid);
    if (glob(text, GLOB_BRACE, NULL, &paths) != 0)
        return 1;
    int *files = calloc(paths.gl_pathc, sizeof(*files));
    for (size_t i = 0; i < paths.gl_pathc; i++)
        files[i] = open(paths.gl_pathv[i], O_RDONLY);
    for (int ok = 1; ok; sleep(1)) {
        for (size_t i = 0; i < paths.gl_pathc; i++)
            ok &= pread(files[i], text, sizeof(text), 0) > 0;
        ok &= write(STDOUT_FILENO, "sample\n", 7) > 0;
    }
    free(files);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (strcmp(argv[1], "read") == 0)
        return read_for_ever(argv[2]);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (long i = strtol(argv[1], NULL, 10); i > 1; i--) {
        pthread_t thread;
        if (pthread_create(&thread, &small, live, argv[2]) != 0)
            return 1;
    }
    printf("%d\n", (int)getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
