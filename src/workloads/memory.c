#include "workloads/memory.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

/* Read between two looks at the clock. */
enum { CHUNK_BYTES = 256 << 10 };

/* Two cache lines, because Intel's CPUs fetch them in pairs. */
enum { HOP_BYTES = 128, HOPS_PER_CLOCK = 4096 };

enum { MASK_WORDS = 1024 / 64, UNROLLED = 8 };

/* A reader that was held up catches up on this much at most, so that the rate stays steady. */
#define SLACK_NS (50 * MILLISECOND)

int buffer_create(struct buffer *buffer, size_t bytes, int node, struct error *error)
{
    char *at = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (at == MAP_FAILED)
        return error_set(error, "cannot allocate %s: %s. Choose a smaller --size",
                         format_bytes((double)bytes).text, strerror(errno));
    *buffer = (struct buffer){at, bytes};
    unsigned long mask[MASK_WORDS] = {0};
    if (node >= 0)
        mask[node / 64] = 1UL << node % 64;
    if (node >= 0 && syscall(SYS_mbind, at, bytes, MPOL_BIND, mask, MASK_WORDS * 64 + 1, 0) != 0) {
        error_set(error, "cannot put memory on NUMA node %d: %s%s", node, strerror(errno),
                  errno == EPERM ? ". A container needs CAP_SYS_NICE for that" : "");
        buffer_destroy(buffer);
        return -1;
    }
    madvise(at, bytes, MADV_HUGEPAGE);
    /* Not zeroes, which some CPUs and hypervisors handle without memory. */
    memset(at, 0x5a, bytes);
    return 0;
}

void buffer_destroy(struct buffer *buffer)
{
    munmap(buffer->at, buffer->bytes);
}

#define READ_LOOP(name, width, ...)                                                                \
    __attribute__((no_sanitize("address", "undefined"), __VA_ARGS__)) static void name(            \
        const char *chunk)                                                                         \
    {                                                                                              \
        typedef double vector __attribute__((vector_size(width)));                                 \
        const volatile vector *at = (const void *)chunk;                                           \
        for (const volatile vector *end = at + CHUNK_BYTES / (width); at < end; at += UNROLLED)    \
            (void)at[0], (void)at[1], (void)at[2], (void)at[3], (void)at[4], (void)at[5],          \
                (void)at[6], (void)at[7];                                                          \
    }

READ_LOOP(read_128, 16, noinline)
#if defined(__x86_64__)
READ_LOOP(read_256, 32, target("avx"))
READ_LOOP(read_512, 64, target("avx512f"))
#endif

struct read_loop {
    const char *name;
    void (*read)(const char *chunk);
};

static struct read_loop widest_loop(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f"))
        return (struct read_loop){"AVX-512", read_512};
    if (__builtin_cpu_supports("avx"))
        return (struct read_loop){"AVX", read_256};
    return (struct read_loop){"SSE2", read_128};
#else
    return (struct read_loop){"NEON", read_128};
#endif
}

const char *readers_vectors(void)
{
    return widest_loop().name;
}

/* Signals stay with the thread that started it. Returns 0 or -1. */
static int start_on(pthread_t *thread, int cpu, void *(*run)(void *), void *data,
                    struct error *error)
{
    cpu_set_t *mask = CPU_ALLOC(cpu + 1);
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(size, mask);
    CPU_SET_S((size_t)cpu, size, mask);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, size, mask);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int number = pthread_create(thread, &attributes, run, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    CPU_FREE(mask);
    return number ? error_set(error, "cannot start a thread on CPU %d: %s", cpu, strerror(number))
                  : 0;
}

struct reader {
    pthread_t thread;
    const char *part;
    size_t chunks;
    double chunk_ns; /* the pace, or 0 */
    atomic_bool stops;
    _Atomic int64_t bytes;
    char apart[HOP_BYTES]; /* from the next one's counter */
};

struct readers {
    struct reader *at;
    size_t count;
};

static void *read_on(void *data)
{
    struct reader *reader = data;
    void (*read_chunk)(const char *) = widest_loop().read;
    double due_ns = (double)monotonic_ns();
    for (size_t done = 0; !reader->stops;) {
        if (reader->chunk_ns > 0) {
            int64_t now = monotonic_ns();
            if (due_ns > (double)now) {
                sleep_ns((int64_t)MIN(due_ns - (double)now, (double)SLACK_NS));
                continue;
            }
            due_ns = MAX(due_ns, (double)(now - SLACK_NS)) + reader->chunk_ns;
        }
        read_chunk(reader->part + done++ % reader->chunks * CHUNK_BYTES);
        atomic_store_explicit(&reader->bytes, (int64_t)done * CHUNK_BYTES, memory_order_relaxed);
    }
    return NULL;
}

struct readers *readers_start(const struct buffer *buffer, hwloc_const_bitmap_t cpus,
                              double bytes_per_second, struct error *error)
{
    size_t count = (size_t)cpus_count(cpus);
    size_t chunks = buffer->bytes / CHUNK_BYTES / count;
    if (!chunks) {
        error_set(error, "%zu threads need a --size of at least %s", count,
                  format_bytes((double)count * CHUNK_BYTES).text);
        return NULL;
    }
    struct readers *readers = xcalloc(1, sizeof(*readers));
    readers->at = xcalloc(count, sizeof(struct reader));
    cpus_each (cpu, cpus) {
        struct reader *reader = &readers->at[readers->count];
        reader->part = buffer->at + readers->count * chunks * CHUNK_BYTES;
        reader->chunks = chunks;
        if (bytes_per_second > 0)
            reader->chunk_ns = 1e9 * CHUNK_BYTES * (double)count / bytes_per_second;
        if (start_on(&reader->thread, cpu, read_on, reader, error) < 0) {
            readers_stop(readers);
            return NULL;
        }
        readers->count++;
    }
    vec_each (reader, readers)
        while (!reader->bytes)
            sleep_ns(MILLISECOND);
    return readers;
}

int64_t readers_bytes(const struct readers *readers)
{
    int64_t bytes = 0;
    vec_each (reader, readers)
        bytes += reader->bytes;
    return bytes;
}

void readers_stop(struct readers *readers)
{
    vec_each (reader, readers)
        reader->stops = true;
    vec_each (reader, readers)
        pthread_join(reader->thread, NULL);
    free(readers->at);
    free(readers);
}

struct chase {
    const struct buffer *buffer;
    int64_t duration_ns;
    double latency_ns;
};

/* Sattolo's shuffle gives one cycle through all places, which no prefetcher can follow. */
static void link_at_random(const struct buffer *buffer)
{
    size_t places = buffer->bytes / HOP_BYTES;
    for (size_t i = 0; i < places; i++)
        *(void **)(buffer->at + i * HOP_BYTES) = buffer->at + i * HOP_BYTES;
    uint64_t state = 1;
    for (size_t i = places; i-- > 1;) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        void **a = (void **)(buffer->at + i * HOP_BYTES);
        void **b = (void **)(buffer->at + (state >> 24) % i * HOP_BYTES);
        void *next = *a;
        *a = *b;
        *b = next;
    }
}

__attribute__((no_sanitize("address", "undefined"))) static void *chase_on(void *data)
{
    struct chase *chase = data;
    link_at_random(chase->buffer);
    void *volatile *place = (void **)chase->buffer->at;
    int64_t hops = 0;
    /* By the thread's own clock, so that time off the CPU is not taken for latency. */
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t end_ns = monotonic_ns() + chase->duration_ns;
    do {
        for (int i = 0; i < HOPS_PER_CLOCK; i++)
            place = *place;
        hops += HOPS_PER_CLOCK;
    } while (monotonic_ns() < end_ns);
    chase->latency_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)hops;
    return NULL;
}

double chase_latency_ns(const struct buffer *buffer, int cpu, int64_t duration_ns,
                        struct error *error)
{
    struct chase chase = {buffer, duration_ns, -1};
    pthread_t thread;
    if (start_on(&thread, cpu, chase_on, &chase, error) == 0)
        pthread_join(thread, NULL);
    return chase.latency_ns;
}
