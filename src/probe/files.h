/* Counting file operations by file system. All of it is lock-free, so that a signal handler or the
 * child of a fork can come in at any point. `start` is read_ticks() from before the operation. */
#pragma once

#include "probe/probe.h"
#include "protocol/ticks.h"

/* False until files_start(), and once the process has forbidden itself what counting needs. */
extern bool files_counting;

static inline bool files_on(void)
{
    return files_counting && probe.channel;
}

/* file_slots.c */

/* A file system as this process knows it: a number from VOLUME_FIRST on. */
enum { VOLUME_UNKNOWN, VOLUME_NONE, VOLUME_FIRST };

/* `mount` may be 0. */
unsigned volume_of_device(uint32_t device, uint32_t mount);

/* True once for a volume whose mount is not known. */
bool volume_wants_mount(unsigned volume);

/* The counts to add to, or NULL for what is no file system. */
_Atomic uint64_t *volume_counts(unsigned volume);

static inline void count_add(_Atomic uint64_t *counts, enum file_count which, uint64_t amount)
{
    atomic_fetch_add_explicit(&counts[which], amount, memory_order_relaxed);
}

/* file_lookup.c: which file system is behind a descriptor or a path. */

unsigned volume_of_status(uint32_t mode, uint32_t major, uint32_t minor, uint32_t mount);
unsigned volume_of_descriptor(int fd);
unsigned volume_of_path(int directory, const char *path);

/* Where looking `path` up ended, for a call that has just failed and set errno. */
unsigned volume_of_failure(int directory, const char *path);

/* `fd` has come to mean another file. Returns its volume. */
unsigned descriptor_opened(int fd);

/* The same for a copy of a descriptor, which is looked at only when it is used. */
void descriptor_copied(int fd);

/* `fd` is about to be closed. Returns its volume if that is known. */
unsigned descriptor_closing(int fd);

void descriptors_closing(unsigned first, unsigned last);
void directory_changed(void);

/* file_calls.c */

void files_start(char *const *envp);

/* Count no more, and have the figures marked as incomplete. */
void files_stop(void);

/* A system call is about to be made through syscall(). */
void files_see_syscall(long number, long first, long second);

/* `requests` is FILE_READS or FILE_WRITES, and `result` the bytes or -1. */
void files_count_transfer(enum file_count requests, int fd, long result, uint64_t ticks);

/* `fd` is negative if opening `path` failed; `path` may be NULL. */
void files_count_open(int fd, int directory, const char *path, uint64_t start);

void files_count_metadata(enum file_count requests, unsigned volume, uint64_t ticks, bool failed);

/* file_streams.c: have stdio's reads, writes and closes counted from now on. */
void streams_hook(void);

static inline uint64_t ticks_since(uint64_t start)
{
    uint64_t now = read_ticks();
    return now > start ? now - start : 0; /* The thread may have moved to a CPU that lags. */
}

/* Arguments and results are passed on as machine words, which on both ABIs serves variadic
 * functions too. */
typedef long file_function(long, long, long, long, long, long);

/* Define the exported function `name`. In `body`, `call` leads to the one that it stands in front
 * of, or to `fallback` where this libc has none. */
#define FILE_WRAPPER_OR(name, fallback, body)                                                      \
    file_function probe_##name EXPORT_AS(name);                                                    \
    long probe_##name(long a, long b, long c, long d, long e, long f)                              \
    {                                                                                              \
        static void *next;                                                                         \
        file_function *real = __atomic_load_n(&next, __ATOMIC_RELAXED);                            \
        if (!real)                                                                                 \
            real = files_find_real(&next, #name, fallback);                                        \
        if (!files_on())                                                                           \
            return real(a, b, c, d, e, f);                                                         \
        const struct file_call call = {real, {a, b, c, d, e, f}};                                  \
        return body;                                                                               \
    }

#define FILE_WRAPPER(name, body) FILE_WRAPPER_OR(name, NULL, body)

struct file_call {
    file_function *real;
    long word[6];
};

static inline long call_real(const struct file_call *call)
{
    const long *word = call->word;
    return call->real(word[0], word[1], word[2], word[3], word[4], word[5]);
}

/* Never NULL: with no `fallback`, a missing function fails with ENOSYS. */
file_function *files_find_real(void **cache, const char *name, file_function *fallback);
