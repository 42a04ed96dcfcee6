/* Things that programs do and that a preloaded library or a supervisor could break. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));

#ifdef OWN_ASAN_OPTIONS
const char *own_options(void) __asm__("__asan_default_options");
const char *own_options(void)
{
    return "detect_leaks=0";
}
#endif

static volatile sig_atomic_t interrupts;

static void count(int number)
{
    interrupts += number == SIGINT;
}

static int answer(void *argument)
{
    return *(int *)argument;
}

static void close_everything(void)
{
    for (int fd = 3; fd < 4096; fd++)
        close(fd);
    int fd = open("/dev/null", O_RDONLY);
    thrd_t thread;
    int wanted = -42;
    int got = 0;
    thrd_create(&thread, answer, &wanted);
    thrd_join(thread, &got);
    printf("descriptor %d, thread gave %d\n", fd, got);
}

static void count_interrupts(void)
{
    signal(SIGINT, count);
    puts("ready");
    fflush(stdout);
    while (!interrupts)
        usleep(10000);
    usleep(300000);
    usleep(100000);
    printf("%d interrupt\n", interrupts);
}

static void spawn_children(void)
{
    int status = 0;
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        _exit(5);
    waitpid(child, &status, 0);
    printf("vfork %d\n", WEXITSTATUS(status));
    posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", "exit 6", NULL}, environ);
    waitpid(child, &status, 0);
    printf("spawn %d, others %d\n", WEXITSTATUS(status), wait(NULL) < 0 && errno == ECHILD ? 0 : 1);
}

static int start_thread_in_callback(struct dl_phdr_info *object, size_t size, void *wanted)
{
    (void)object, (void)size;
    thrd_t thread;
    int got = 0;
    thrd_create(&thread, answer, wanted);
    thrd_join(thread, &got);
    return got;
}

/* A serial stand-in for MPI, as MUMPS ships, is loaded before a plugin that uses a real one. */
static void load_two_mpis(char **libraries)
{
    void *stub = dlopen(libraries[0], RTLD_LAZY | RTLD_LOCAL);
    int (*entry)(void) = dlsym(dlopen(libraries[1], RTLD_LAZY | RTLD_LOCAL), "plugin_entry");
    printf("stub %d, plugin %d\n", stub != NULL, entry ? entry() : -1);
}

int main(int argc, char **argv)
{
    const char *quirk = argc > 1 ? argv[1] : "";
    printf("errno %d\n", errno);
    if (strcmp(quirk, "close") == 0)
        close_everything();
    if (strcmp(quirk, "interrupts") == 0)
        count_interrupts();
    if (strcmp(quirk, "spawn") == 0)
        spawn_children();
    if (strcmp(quirk, "locked") == 0)
        printf("thread gave %d\n", dl_iterate_phdr(start_thread_in_callback, &argc));
    if (strcmp(quirk, "plugins") == 0)
        load_two_mpis(argv + 2);
    if (strcmp(quirk, "mpi") == 0)
        printf("weak %d, dlsym %d\n", MPI_Init != NULL,
               dlsym(RTLD_DEFAULT, "MPI_Init") || dlsym(RTLD_DEFAULT, "PMPI_Send"));
    if (strcmp(quirk, "overflow") == 0) {
        volatile char *block = malloc(8);
        block[argc + 6] = 1;
        free((void *)block);
    }
    return 0;
}
