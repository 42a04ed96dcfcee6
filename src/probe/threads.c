/* Who starts each thread, and what it had used when it ended. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <threads.h>

#include "probe/caller.h"
#include "probe/objects.h"
#include "probe/probe.h"

/* The stride is a prime, since a script takes its pids in a pattern. */
enum { BRIEF_NS = 2000000, ASKING_STRIDE = 17 };

typedef void *thread_routine(void *);

/* What a new thread needs from its creator. It holds the slot only until it first runs; if all are
 * taken, a thread starts unwrapped and the recorder finds it from outside. */
struct birth {
    atomic_flag taken;
    int creator;
    uint64_t creator_mask_hash;
    const char *routine_library;
    const char *creator_library;
    thread_routine *routine;
    void *argument;
};

static struct birth births[1024] BULKY;
static pthread_key_t end_key;
static atomic_int end_key_state;
enum { KEY_ABSENT, KEY_BUSY, KEY_READY };

bool read_schedstat(long directory, const char *path, int64_t *run_ns, int64_t *wait_ns)
{
    char text[80] = {0};
    long fd = raw(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    raw(SYS_read, fd, text, sizeof(text) - 1);
    raw(SYS_close, fd);
    const char *cursor = text;
    *run_ns = raw_number(&cursor);
    *wait_ns = raw_number(&cursor);
    return raw_number(&cursor) > 0; /* A kernel that keeps no such statistics prints zeroes. */
}

/* The thread's CPU clock, which unlike schedstat does not lag until the next tick. */
static int64_t run_ns_of(int tid)
{
    return raw_clock_ns((int)(~(unsigned)tid << 3 | 6));
}

/* Without a `path` its waiting is unknown. Returns whether it has waited for longer than it ran. */
static bool report_times(long directory, const char *path, int tid, bool ended)
{
    struct letter letter = {
        .head = {.type = MESSAGE_THREAD_TIMES, .tid = tid, .times.ended = ended}};
    if (!path ||
        !read_schedstat(directory, path, &letter.head.times.run_ns, &letter.head.times.wait_ns))
        letter.head.times.wait_ns = -1;
    letter.head.times.run_ns = run_ns_of(tid);
    probe_send(&letter);
    return letter.head.times.wait_ns > letter.head.times.run_ns;
}

/* A look into /proc is a third of what a brief program pays. So of those that a job runs again and
 * again, only some ask how long they waited, unless the last to ask had mostly waited. */
static void report_lone_thread(bool is_repeated)
{
    int tid = (int)raw(SYS_gettid);
    const char *path = tid == probe.pid ? "/proc/self/schedstat" : "/proc/thread-self/schedstat";
    bool is_brief = is_repeated && run_ns_of(tid) < BRIEF_NS;
    bool asks = !is_brief || tid % ASKING_STRIDE == 0 || probe.channel->brief_ones_wait;
    bool waited = report_times(AT_FDCWD, asks ? path : NULL, tid, false);
    if (is_brief && asks)
        probe.channel->brief_ones_wait = waited;
}

static atomic_bool has_threads;

void threads_report_all(bool is_repeated)
{
    if (!has_threads) {
        report_lone_thread(is_repeated);
        return;
    }
    long directory =
        raw(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    alignas(8) char entries[1024] = {0};
    for (long size; (size = raw(SYS_getdents64, directory, entries, sizeof(entries))) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            offset += entry->d_reclen;
            const char *name = entry->d_name;
            int tid = (int)raw_number(&name);
            char path[32];
            if (tid > 0) {
                *raw_put(raw_put(path, entry->d_name), "/schedstat") = '\0';
                report_times(directory, path, tid, false);
            }
        }
    }
    raw(SYS_close, directory);
}

static void thread_ended(void *unused)
{
    (void)unused;
    caller_thread_ended();
    if (probe_active())
        report_times(AT_FDCWD, "/proc/thread-self/schedstat", (int)raw(SYS_gettid), true);
}

void threads_watch_end(void)
{
    static void *next_create;
    static void *next_set;
    /* Looked up, because before glibc 2.34 they are not in libc. */
    int (*create)(pthread_key_t *, void (*)(void *)) =
        objects_next(&next_create, "pthread_key_create");
    int (*set)(pthread_key_t, const void *) = objects_next(&next_set, "pthread_setspecific");
    int absent = KEY_ABSENT;
    if (create && set && atomic_compare_exchange_strong(&end_key_state, &absent, KEY_BUSY) &&
        create(&end_key, thread_ended) == 0)
        end_key_state = KEY_READY;
    if (set && end_key_state == KEY_READY && raw(SYS_gettid) != probe.pid)
        set(end_key, &end_key);
}

static uint64_t own_mask(struct letter *letter, unsigned long *mask)
{
    describe_mask(letter, mask, 0);
    uint64_t hash = 0;
    for (size_t i = 0; i < letter->head.size[PART_MASK] / sizeof(long); i++)
        hash = hash * 0x9e3779b97f4a7c15U + mask[i] + (hash >> 32);
    return hash;
}

__attribute__((noinline)) static void announce(struct birth *birth)
{
    int saved_errno = errno;
    unsigned long mask[MASK_BYTES / sizeof(long)];
    struct letter letter = {.head = {.type = MESSAGE_THREAD, .thread.creator = birth->creator}};
    letter.head.thread.bound_by_attribute = own_mask(&letter, mask) != birth->creator_mask_hash;
    probe_attach(&letter, PART_NAME, birth->routine_library);
    probe_attach(&letter, PART_CREATOR, birth->creator_library);
    atomic_flag_clear(&birth->taken);
    probe_send(&letter);
    threads_watch_end();
    errno = saved_errno;
}

/* Ends in a tail call, so the program's backtraces have no frame of ours. */
static void *begin_thread(void *slot)
{
    struct birth *birth = slot;
    thread_routine *routine = birth->routine;
    void *argument = birth->argument;
    announce(birth);
    return routine(argument);
}

static struct birth *prepare_birth(thread_routine *routine, void *argument, const void *caller)
{
    if (!probe_active())
        return NULL;
    has_threads = true;
    threads_watch_end(); /* Creates the key before two new threads can race for it. */
    for (struct birth *birth = births; birth < births + sizeof(births) / sizeof(births[0]);
         birth++) {
        if (atomic_flag_test_and_set(&birth->taken))
            continue;
        unsigned long mask[MASK_BYTES / sizeof(long)];
        struct letter unsent = {0};
        birth->creator = (int)raw(SYS_gettid);
        birth->creator_mask_hash = own_mask(&unsent, mask);
        /* Here, since the new thread must not wait for a loader's lock that its creator holds. */
        birth->routine_library = objects_name_at((const void *)routine);
        birth->creator_library = objects_name_at(caller);
        birth->routine = routine;
        birth->argument = argument;
        return birth;
    }
    return NULL;
}

typedef int pthread_create_function(pthread_t *, const pthread_attr_t *, thread_routine *, void *);

pthread_create_function probe_pthread_create EXPORT_AS(pthread_create);
int probe_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                         thread_routine *routine, void *argument)
{
    static void *next;
    pthread_create_function *real = objects_next(&next, "pthread_create");
    if (!real)
        return ENOSYS;
    struct birth *birth = prepare_birth(routine, argument, __builtin_return_address(0));
    if (!birth)
        return real(thread, attributes, routine, argument);
    int result = real(thread, attributes, begin_thread, birth);
    if (result != 0)
        atomic_flag_clear(&birth->taken);
    return result;
}

/* A C11 routine returns an int, in the register in which begin_thread() passes on a pointer. */
typedef int thrd_create_function(thrd_t *, thread_routine *, void *);

thrd_create_function probe_thrd_create EXPORT_AS(thrd_create);
int probe_thrd_create(thrd_t *thread, thread_routine *routine, void *argument)
{
    static void *next;
    thrd_create_function *real = objects_next(&next, "thrd_create");
    if (!real)
        return thrd_error;
    struct birth *birth = prepare_birth(routine, argument, __builtin_return_address(0));
    if (!birth)
        return real(thread, routine, argument);
    int result = real(thread, begin_thread, birth);
    if (result != thrd_success)
        atomic_flag_clear(&birth->taken);
    return result;
}
