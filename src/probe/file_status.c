/* libc's functions that ask about a file or a file system. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "probe/files.h"

struct answer {
    uint32_t mode, major, minor;
};

static struct answer read_stat(long address)
{
    const struct stat *status = (const struct stat *)address;
    return (struct answer){status->st_mode, major(status->st_dev), minor(status->st_dev)};
}

static struct answer read_statx(long address)
{
    const struct statx *status = (const struct statx *)address;
    return (struct answer){status->stx_mask & STATX_TYPE ? status->stx_mode : S_IFLNK,
                           status->stx_dev_major, status->stx_dev_minor};
}

/* The answer names the device. Only its mount takes another call, once; and not for a link, which
 * the program may have had its reasons not to follow. */
static unsigned volume_of_answer(struct answer answer, int directory, const char *path)
{
    unsigned volume = volume_of_status(answer.mode, answer.major, answer.minor, 0);
    if (!S_ISLNK(answer.mode) && volume_wants_mount(volume))
        volume_of_path(directory, path);
    return volume;
}

static long asking(const struct file_call *call, long directory, long path, long answer,
                   struct answer (*read_answer)(long))
{
    uint64_t start = read_ticks();
    int result = (int)call_real(call);
    uint64_t ticks = ticks_since(start);
    unsigned volume =
        result == 0 ? volume_of_answer(read_answer(answer), (int)directory, (const char *)path)
                    : volume_of_failure((int)directory, (const char *)path);
    files_count_metadata(FILE_STATS, volume, ticks, result != 0);
    return result;
}

static long stat_by_kernel(long directory, long path, long answer, long flags)
{
    long result = raw(SYS_newfstatat, directory, path, answer, flags);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

/* glibc has had stat() since 2.33, and before that __xstat(), with a version as its first argument.
 * Whoever finds the other kind in the probe is served by the kernel. */
#define STAT_WRAPPERS(name, directory, path, answer, flags)                                        \
    static long name##_fallback(long a, long b, long c, long d, long e, long f)                    \
    {                                                                                              \
        (void)c, (void)d, (void)e, (void)f;                                                        \
        return stat_by_kernel(directory, (long)(path), answer, flags);                             \
    }                                                                                              \
    FILE_WRAPPER_OR(name, name##_fallback,                                                         \
                    asking(&call, directory, (long)(path), answer, read_stat))                     \
    FILE_WRAPPER_OR(name##64, name##_fallback,                                                     \
                    asking(&call, directory, (long)(path), answer, read_stat))

/* A negative descriptor must not be taken for AT_FDCWD. */
#define DESCRIPTOR(word) ((int)(word) < 0 ? -1 : (int)(word))

STAT_WRAPPERS(stat, AT_FDCWD, a, b, 0)
STAT_WRAPPERS(lstat, AT_FDCWD, a, b, AT_SYMLINK_NOFOLLOW)
STAT_WRAPPERS(fstat, DESCRIPTOR(a), "", b, AT_EMPTY_PATH)
STAT_WRAPPERS(fstatat, a, b, c, d)

#define VERSIONED_STAT_WRAPPERS(name, plain, directory, path, answer)                              \
    static long name##_fallback(long a, long b, long c, long d, long e, long f)                    \
    {                                                                                              \
        return plain##_fallback(b, c, d, e, f, a);                                                 \
    }                                                                                              \
    FILE_WRAPPER_OR(name, name##_fallback, asking(&call, directory, path, answer, read_stat))      \
    FILE_WRAPPER_OR(name##64, name##_fallback, asking(&call, directory, path, answer, read_stat))

VERSIONED_STAT_WRAPPERS(__xstat, stat, AT_FDCWD, b, c)
VERSIONED_STAT_WRAPPERS(__lxstat, lstat, AT_FDCWD, b, c)
VERSIONED_STAT_WRAPPERS(__fxstat, fstat, b, 0, c)
VERSIONED_STAT_WRAPPERS(__fxstatat, fstatat, b, c, d)

FILE_WRAPPER(statx, asking(&call, a, b, e, read_statx))

static long asking_file_system(const struct file_call *call, bool by_path)
{
    uint64_t start = read_ticks();
    int result = (int)call_real(call);
    uint64_t ticks = ticks_since(start);
    if (result == 0)
        files_count_metadata(FILE_STATFS,
                             by_path ? volume_of_path(AT_FDCWD, (const char *)call->word[0])
                                     : volume_of_descriptor((int)call->word[0]),
                             ticks, false);
    return result;
}

FILE_WRAPPER(statfs, asking_file_system(&call, true))
FILE_WRAPPER(statfs64, asking_file_system(&call, true))
FILE_WRAPPER(statvfs, asking_file_system(&call, true))
FILE_WRAPPER(statvfs64, asking_file_system(&call, true))
FILE_WRAPPER(fstatfs, asking_file_system(&call, false))
FILE_WRAPPER(fstatfs64, asking_file_system(&call, false))
FILE_WRAPPER(fstatvfs, asking_file_system(&call, false))
FILE_WRAPPER(fstatvfs64, asking_file_system(&call, false))
