/* look_alikes KIND: healthy work for 1.5 s, beside something that a finding looks for. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 2, TOUCHED_BYTES = 600 << 20 };

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static struct timespec start;

static bool has_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - start.tv_sec) + (double)(now.tv_nsec - start.tv_nsec) / 1e9 < 1.5;
}

static void compute(void)
{
    while (has_time())
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void *wait_for_work(void *unused)
{
    pthread_mutex_lock(&gate);
    for (;;)
        pthread_cond_wait(&never, &gate);
    return unused;
}

static void *wait_at_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    return unused;
}

static void *lock_own_mutex(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    while (has_time())
        for (int i = 0; i < 10000; i++) {
            pthread_mutex_lock(&own);
            pthread_mutex_unlock(&own);
        }
    return unused;
}

/* A few long calls take the system time, which no sample shows. The mutex is contended now and
 * then. */
static void *draw_and_count(void *unused)
{
    static _Thread_local char numbers[1 << 20];
    static long count;
    while (has_time() && getrandom(numbers, sizeof(numbers), 0) > 0)
        for (int i = 0; i < 5000; i++) {
            for (volatile int step = 0; step < 400; step++)
                continue;
            pthread_mutex_lock(&gate);
            count++;
            pthread_mutex_unlock(&gate);
        }
    return unused;
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    pthread_t thread;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (!strcmp(kind, "idle-pool")) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&thread, NULL, wait_for_work, NULL);
    } else if (!strcmp(kind, "parked")) {
        pthread_mutex_lock(&gate);
        pthread_create(&thread, NULL, wait_at_gate, NULL);
    } else if (!strcmp(kind, "own-mutexes")) {
        pthread_create(&thread, NULL, lock_own_mutex, NULL);
        lock_own_mutex(NULL);
    } else if (!strcmp(kind, "long-calls")) {
        pthread_create(&thread, NULL, draw_and_count, NULL);
        draw_and_count(NULL);
    } else if (!strcmp(kind, "touch-once")) {
        volatile char *memory = malloc(TOUCHED_BYTES);
        for (size_t i = 0; memory && i < TOUCHED_BYTES; i += 4096)
            memory[i] = 1;
        free((char *)memory);
    }
    compute();
    return 0;
}
