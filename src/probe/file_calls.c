/* libc's functions on descriptors: reading, writing, opening, copying and closing. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "probe/files.h"
#include "probe/objects.h"

/* The same on every architecture, and newer than some headers. */
enum { CLOSE_RANGE = 436 };

bool files_counting;

void files_start(char *const *envp)
{
    files_counting = true;
    /* Hooking stdio takes system calls. A program that opens no stream needs it only if it may have
     * inherited a file as a standard stream. Launchers redirect those of ranks unseen. */
    _Atomic uint32_t *flags = &probe.channel->file_flags;
    if (!(*flags & FILES_STREAMS_CHECKED)) {
        for (int fd = 0; fd <= 2; fd++)
            descriptor_opened(fd);
        *flags |= FILES_STREAMS_CHECKED;
    }
    if (*flags & FILES_STREAMS_REDIRECTED || has_rank_variable(envp))
        streams_hook();
}

static long missing(long a, long b, long c, long d, long e, long f)
{
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    errno = ENOSYS;
    return -1;
}

file_function *files_find_real(void **cache, const char *name, file_function *fallback)
{
    file_function *found = objects_find_next(name);
    file_function *real = found ? found : fallback ? fallback : missing;
    __atomic_store_n(cache, (void *)real, __ATOMIC_RELAXED);
    return real;
}

void files_count_transfer(enum file_count requests, int fd, long result, uint64_t ticks)
{
    _Atomic uint64_t *counts = volume_counts(volume_of_descriptor(fd));
    if (!counts)
        return;
    bool reads = requests == FILE_READS;
    count_add(counts, requests, 1);
    count_add(counts, reads ? FILE_READ_TICKS : FILE_WRITE_TICKS, ticks);
    if (result > 0)
        count_add(counts, reads ? FILE_READ_BYTES : FILE_WRITE_BYTES, (uint64_t)result);
}

void files_count_metadata(enum file_count requests, unsigned volume, uint64_t ticks, bool failed)
{
    _Atomic uint64_t *counts = volume_counts(volume);
    if (!counts)
        return;
    count_add(counts, requests, 1);
    count_add(counts, FILE_METADATA_TICKS, ticks);
    if (failed)
        count_add(counts, FILE_FAILURES, 1);
}

void files_count_open(int fd, int directory, const char *path, uint64_t start)
{
    uint64_t ticks = ticks_since(start);
    files_count_metadata(FILE_OPENS,
                         fd < 0 ? volume_of_failure(directory, path) : descriptor_opened(fd), ticks,
                         fd < 0);
}

static inline __attribute__((always_inline)) long transfer(const struct file_call *call,
                                                           enum file_count requests)
{
    int fd = (int)call->word[0];
    if (volume_of_descriptor(fd) < VOLUME_FIRST)
        return call_real(call);
    uint64_t start = read_ticks();
    long result = call_real(call);
    files_count_transfer(requests, fd, result, ticks_since(start));
    return result;
}

__attribute__((noinline)) static long reading(const struct file_call *call)
{
    return transfer(call, FILE_READS);
}

__attribute__((noinline)) static long writing(const struct file_call *call)
{
    return transfer(call, FILE_WRITES);
}

FILE_WRAPPER(read, reading(&call))
FILE_WRAPPER(readv, reading(&call))
FILE_WRAPPER(pread, reading(&call))
FILE_WRAPPER(pread64, reading(&call))
FILE_WRAPPER(preadv, reading(&call))
FILE_WRAPPER(preadv64, reading(&call))
FILE_WRAPPER(preadv2, reading(&call))
FILE_WRAPPER(preadv64v2, reading(&call))
FILE_WRAPPER(__read_chk, reading(&call))
FILE_WRAPPER(__pread_chk, reading(&call))
FILE_WRAPPER(__pread64_chk, reading(&call))
FILE_WRAPPER(write, writing(&call))
FILE_WRAPPER(writev, writing(&call))
FILE_WRAPPER(pwrite, writing(&call))
FILE_WRAPPER(pwrite64, writing(&call))
FILE_WRAPPER(pwritev, writing(&call))
FILE_WRAPPER(pwritev64, writing(&call))
FILE_WRAPPER(pwritev2, writing(&call))
FILE_WRAPPER(pwritev64v2, writing(&call))

/* The time is the write's if a file is written. With a pipe or a socket at one end it may be spent
 * waiting for another process, and is left out. */
static long copying(const struct file_call *call, long from, long to)
{
    uint64_t start = read_ticks();
    long result = call_real(call);
    uint64_t ticks = ticks_since(start);
    if (result >= 0) {
        bool between_files = volume_of_descriptor((int)from) >= VOLUME_FIRST;
        files_count_transfer(FILE_READS, (int)from, result, 0);
        files_count_transfer(FILE_WRITES, (int)to, result, between_files ? ticks : 0);
    }
    return result;
}

FILE_WRAPPER(copy_file_range, copying(&call, a, c))
FILE_WRAPPER(splice, copying(&call, a, c))
FILE_WRAPPER(sendfile, copying(&call, b, a))
FILE_WRAPPER(sendfile64, copying(&call, b, a))

static long syncing(const struct file_call *call)
{
    uint64_t start = read_ticks();
    long result = call_real(call);
    uint64_t ticks = ticks_since(start);
    _Atomic uint64_t *counts = volume_counts(volume_of_descriptor((int)call->word[0]));
    if (counts)
        count_add(counts, FILE_WRITE_TICKS, ticks);
    return result;
}

FILE_WRAPPER(fsync, syncing(&call))
FILE_WRAPPER(fdatasync, syncing(&call))

static long opening(const struct file_call *call, long directory, long path)
{
    uint64_t start = read_ticks();
    int fd = (int)call_real(call);
    files_count_open(fd, (int)directory, (const char *)path, start);
    return fd;
}

FILE_WRAPPER(open, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(open64, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(__open_2, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(__open64_2, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(openat, opening(&call, a, b))
FILE_WRAPPER(openat64, opening(&call, a, b))
FILE_WRAPPER(__openat_2, opening(&call, a, b))
FILE_WRAPPER(__openat64_2, opening(&call, a, b))
FILE_WRAPPER(creat, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(creat64, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(mkstemp, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(mkstemp64, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(mkstemps, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(mkstemps64, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(mkostemp, opening(&call, AT_FDCWD, a))
FILE_WRAPPER(mkostemp64, opening(&call, AT_FDCWD, a))

static long opening_directory(const struct file_call *call)
{
    uint64_t start = read_ticks();
    DIR *directory = (DIR *)call_real(call);
    files_count_open(directory ? dirfd(directory) : -1, AT_FDCWD, (const char *)call->word[0],
                     start);
    return (long)directory;
}

FILE_WRAPPER(opendir, opening_directory(&call))

static long closing(const struct file_call *call, int fd)
{
    unsigned volume = descriptor_closing(fd);
    uint64_t start = read_ticks();
    long result = call_real(call);
    files_count_metadata(FILE_CLOSES, volume, ticks_since(start), false);
    return result;
}

FILE_WRAPPER(close, closing(&call, (int)a))
FILE_WRAPPER(closedir, closing(&call, a ? dirfd((DIR *)a) : -1))

/* closefrom() for glibc before 2.34. */
static long close_from(long first, long b, long c, long d, long e, long f)
{
    (void)b, (void)c, (void)d, (void)e, (void)f;
    struct rlimit limit = {0};
    if (raw(CLOSE_RANGE, (int)first, ~0U, 0) != 0)
        raw(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    for (rlim_t fd = (unsigned)first; fd < limit.rlim_cur; fd++)
        raw(SYS_close, fd);
    return 0;
}

FILE_WRAPPER(close_range, (descriptors_closing((unsigned)a, (unsigned)b), call_real(&call)))
FILE_WRAPPER_OR(closefrom, close_from, (descriptors_closing((unsigned)a, ~0U), call_real(&call)))

static long duplicating(const struct file_call *call)
{
    int fd = (int)call_real(call);
    if (fd >= 0)
        descriptor_copied(fd);
    return fd;
}

FILE_WRAPPER(dup, duplicating(&call))
FILE_WRAPPER(dup2, duplicating(&call))
FILE_WRAPPER(dup3, duplicating(&call))

/* The child of posix_spawn() runs inside libc, where nothing is seen. */
static long planning_child(const struct file_call *call, long fd, bool may_be_file)
{
    if ((int)fd <= 2 && may_be_file)
        probe.channel->file_flags |= FILES_STREAMS_REDIRECTED;
    return call_real(call);
}

FILE_WRAPPER(posix_spawn_file_actions_addopen, planning_child(&call, b, true))
FILE_WRAPPER(posix_spawn_file_actions_adddup2,
             planning_child(&call, c, volume_of_descriptor((int)b) != VOLUME_NONE))

FILE_WRAPPER(chdir, (directory_changed(), call_real(&call)))
FILE_WRAPPER(fchdir, (directory_changed(), call_real(&call)))

void files_stop(void)
{
    files_counting = false;
    probe.channel->file_flags |= FILES_INCOMPLETE;
}

void files_see_syscall(long number, long first, long second)
{
    if (!files_on())
        return;
    switch (number) {
    case SYS_close:
        files_count_metadata(FILE_CLOSES, descriptor_closing((int)first), 0, false);
        break;
    case CLOSE_RANGE:
        descriptors_closing((unsigned)first, (unsigned)second);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        descriptor_closing((int)second);
        break;
    default:
        break;
    }
}
