/* Two threads write one variable: under a lock, or with any argument without. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int done;
static volatile int total;

static void *add(void *unlocked)
{
    if (!unlocked)
        pthread_mutex_lock(&lock);
    total++;
    if (!unlocked)
        pthread_mutex_unlock(&lock);
    atomic_store_explicit(&done, 1, memory_order_relaxed);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    char *unlocked = argc > 1 ? argv[1] : NULL;
    pthread_create(&thread, NULL, add, unlocked);
    /* A relaxed flag puts the writes in order for the CPU, but not for ThreadSanitizer. */
    while (!atomic_load_explicit(&done, memory_order_relaxed))
        usleep(1000);
    add(unlocked);
    pthread_join(thread, NULL);
    printf("total %d\n", total);
    return 0;
}
