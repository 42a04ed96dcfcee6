#include "store/reading_vfs.h"

#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>

static sqlite3_vfs *lockless;
static sqlite3_vfs reading;

/* An empty temporary file stands in for a log that is not there. */
static int open_without_creating(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                                 int *granted)
{
    (void)vfs;
    if (!(flags & SQLITE_OPEN_WAL))
        return lockless->xOpen(lockless, name, file, flags, granted);
    int code = lockless->xOpen(lockless, name, file, flags & ~SQLITE_OPEN_CREATE, granted);
    if (code == SQLITE_OK || errno != ENOENT)
        return code;
    return lockless->xOpen(lockless, NULL, file,
                           SQLITE_OPEN_TEMP_JOURNAL | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
                               SQLITE_OPEN_EXCLUSIVE | SQLITE_OPEN_DELETEONCLOSE,
                           granted);
}

static int delete_nothing(sqlite3_vfs *vfs, const char *name, int sync_directory)
{
    (void)vfs, (void)name, (void)sync_directory;
    return SQLITE_OK;
}

static void register_vfs(void)
{
    lockless = sqlite3_vfs_find("unix-none");
    reading = *lockless;
    reading.zName = "jobvet-reading";
    reading.xOpen = open_without_creating;
    reading.xDelete = delete_nothing;
    sqlite3_vfs_register(&reading, 0);
}

const char *reading_vfs_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return reading.zName;
}
