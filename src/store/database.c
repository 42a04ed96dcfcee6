#include "store/database.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/sysroot.h"
#include "base/units.h"
#include "store/reader.h"
#include "store/reading_vfs.h"
#include "store/tables.h"

enum { SNAPSHOT_ATTEMPTS = 50 };

void store_initialise(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* which takes a lock for each allocation */
}

int store_list(const char *directory, struct words *paths, struct error *error)
{
    struct words names = {0};
    int result = sysroot_list(&live_system, &names, "%s", directory);
    if (result < 0)
        return error_set(error, "cannot read the recording %s: %s", directory, strerror(-result));
    words_each (name, &names) {
        if (!ends_with(*name, ".db") || **name == '.')
            continue;
        char *path = xasprintf("%s/%s", directory, *name);
        words_add(paths, path);
        free(path);
    }
    words_clear(&names);
    if (paths->count > MOST_NODE_FILES)
        return error_set(error,
                         "%s has %s files, and a recording may have %s: move some steps' files to "
                         "a directory of their own",
                         directory, format_count((double)paths->count).text,
                         format_count(MOST_NODE_FILES).text);
    if (!paths->count)
        return error_set(
            error,
            "%s is not a recording: it has no .db file. Name the directory that jobvet run made",
            directory);
    return 0;
}

/* The log's header changes each time the writer starts it afresh. */
struct log_identity {
    char header[32];
    int64_t exists;
};

static struct log_identity identify_log(const char *path)
{
    struct log_identity identity = {0};
    char *name = xasprintf("%s-wal", path);
    int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(name);
    if (fd >= 0) {
        identity.exists = read(fd, identity.header, sizeof(identity.header)) >= 0;
        close(fd);
    }
    return identity;
}

bool store_is_open(const char *path)
{
    return identify_log(path).exists;
}

static int open_in_place(const char *path, sqlite3 **db)
{
    int code =
        sqlite3_open_v2(path, db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, reading_vfs_name());
    if (code != SQLITE_OK)
        return code;
    /* Otherwise, with no locks to tell it of the writer, closing would delete a live log. */
    sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return sqlite3_exec(*db,
                        "PRAGMA locking_mode=EXCLUSIVE; BEGIN; SELECT count(*) FROM sqlite_master",
                        NULL, NULL, NULL);
}

/* A live file changes under its reader. Pages that the writer copies from the log into the file can
 * be newer than the log that we read, but it then starts the log afresh or has changed the file's
 * time; so a copy that is made while neither happens is consistent. */
static int open_snapshot(const char *path, sqlite3 **db)
{
    int code = SQLITE_BUSY;
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS && code == SQLITE_BUSY; attempt++) {
        struct stat before = {0};
        struct stat after = {0};
        struct log_identity log = identify_log(path);
        stat(path, &before);
        sqlite3 *source = NULL;
        sqlite3_close(*db);
        sqlite3_open(":memory:", db);
        code = open_in_place(path, &source);
        if (code == SQLITE_OK) {
            sqlite3_backup *backup = sqlite3_backup_init(*db, "main", source, "main");
            code = backup ? sqlite3_backup_step(backup, -1) : SQLITE_NOMEM;
            sqlite3_backup_finish(backup);
        }
        sqlite3_close(source);
        struct log_identity later = identify_log(path);
        stat(path, &after);
        if (memcmp(&log, &later, sizeof(log)) != 0 || before.st_size != after.st_size ||
            before.st_mtim.tv_sec != after.st_mtim.tv_sec ||
            before.st_mtim.tv_nsec != after.st_mtim.tv_nsec) {
            code = SQLITE_BUSY;
            sleep_ns(5 * MILLISECOND);
        }
    }
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

int64_t database_number(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    int64_t value =
        sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : UNKNOWN;
    sqlite3_finalize(statement);
    return value;
}

static void close_database(void *db)
{
    sqlite3_close(db);
}

static int check_format(sqlite3 *db, const char *path, struct error *error)
{
    int64_t version = database_number(db, "PRAGMA user_version");
    bool empty = database_number(db, "SELECT count(*) FROM sqlite_master") == 0;
    if (!empty && database_number(db, "PRAGMA application_id") != APPLICATION_ID)
        return error_set(error, "%s is an SQLite file, but not one of jobvet's", path);
    if (version > FORMAT_VERSION)
        return error_set(error,
                         "%s has format %lld, and this jobvet reads up to %d: use a newer one",
                         path, (long long)version, FORMAT_VERSION);
    if (empty)
        return error_set(
            error,
            "%s holds nothing: its job has only just begun, or it was copied without its -wal file",
            path);
    return 0;
}

/* SQLite would open whatever has a side file's name, and wait for ever on a pipe. */
static int check_files(struct pool *pool, const char *path, struct error *error)
{
    static const char *const suffixes[] = {"", "-wal", "-journal"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name = pool_printf(pool, "%s%s", path, suffixes[i]);
        struct stat status;
        bool exists = stat(name, &status) == 0;
        if (exists ? !S_ISREG(status.st_mode) || (!i && access(name, R_OK) != 0) : !i)
            return error_set(error, "%s is not a file that you may read", name);
        /* The writer stops only once it is past the limit. */
        if (exists && status.st_size > 2 * LARGEST_FILE_BYTES)
            return error_set(error, "%s has %s, and jobvet stops writing a file at %s", name,
                             format_bytes((double)status.st_size).text,
                             format_bytes(LARGEST_FILE_BYTES).text);
    }
    return 0;
}

sqlite3 *database_open(struct pool *pool, const char *path, struct error *error)
{
    /* A node's files are all open at once, and a loop of srun leaves one for each step. */
    raise_descriptor_limit();
    if (check_files(pool, path, error) < 0)
        return NULL;
    /* SQLite may take a name that starts with "file:" for a URI. */
    const char *plain = path[0] == '/' ? path : pool_printf(pool, "./%s", path);
    sqlite3 *db = NULL;
    int code = store_is_open(path) ? open_snapshot(plain, &db) : open_in_place(plain, &db);
    pool_own(pool, db, close_database);
    if (code == SQLITE_NOMEM)
        out_of_memory();
    if (code != SQLITE_OK) {
        error_set(error, "cannot read %s: %s", path, sqlite3_errstr(code));
        return NULL;
    }
    return check_format(db, path, error) < 0 ? NULL : db;
}

bool database_is_cut(sqlite3 *db, const char *path)
{
    struct stat status;
    int64_t page_bytes = database_number(db, "PRAGMA page_size");
    return page_bytes > 0 && !store_is_open(path) && stat(path, &status) == 0 &&
           status.st_size % page_bytes;
}
