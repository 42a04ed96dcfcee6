/* Loops of a known number of instructions, for the hardware counters.
 *
 *   counted MILLIONS [fork] [thread] [brief] [rivals] [gate]
 *
 * The main thread runs that many million instructions, and so does a child with `fork`, and a
 * second thread with `thread`. `brief` spreads as many again over 40 children in turn. `rivals`
 * first takes more counters than any CPU has, as a site's monitoring might, so that the kernel must
 * multiplex. With `gate` it waits for a file named `open` to appear before it starts. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RIVALS = 14, BRIEF_CHILDREN = 40 };

static unsigned long instructions;

static void *loop(void *unused)
{
    unsigned long passes = instructions / 100;
    unsigned long sum = 0;
#if defined(__aarch64__)
    __asm__ volatile("1: .rept 98; add %1, %1, %0; .endr; subs %0, %0, 1; b.ne 1b"
                     : "+r"(passes), "+r"(sum)
                     :
                     : "cc");
#else
    __asm__ volatile("1: .rept 98; add %0, %1; .endr; dec %0; jnz 1b"
                     : "+r"(passes), "+r"(sum)
                     :
                     : "cc");
#endif
    return unused;
}

static void take_counters(void)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_HARDWARE,
                                         .size = sizeof(attributes),
                                         .config = PERF_COUNT_HW_INSTRUCTIONS,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    for (int i = 0; i < RIVALS; i++)
        if (syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) < 0)
            exit(3);
}

static void start_child(unsigned long divisor)
{
    if (fork() == 0) {
        instructions /= divisor;
        loop(NULL);
        exit(0);
    }
}

static bool asked(char **argv, const char *word)
{
    while (*argv && strcmp(*argv, word) != 0)
        argv++;
    return *argv;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    instructions = strtoul(argv[1], NULL, 10) * 1000000;
    while (asked(argv, "gate") && access("open", F_OK) != 0)
        usleep(20000);
    if (asked(argv, "rivals"))
        take_counters();
    for (int i = 0; asked(argv, "brief") && i < BRIEF_CHILDREN; i++) {
        start_child(BRIEF_CHILDREN);
        wait(NULL);
    }
    if (asked(argv, "fork"))
        start_child(1);
    pthread_t thread;
    bool threaded = asked(argv, "thread") && pthread_create(&thread, NULL, loop, NULL) == 0;
    loop(NULL);
    if (threaded)
        pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
