#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/units.h"
#include "store/lists.h"
#include "store/masking.h"

extern const char embedded_schema_sql[];

/* Masking the file again takes at most one part in so many of the time. */
enum { MASKING_PART = 200 };

struct pending_kind {
    const char *kind;
    struct text rows;
};

struct store_writer {
    sqlite3 *db;
    char *path;
    int fd;
    bool failed;
    struct error failure;
    sqlite3_stmt *inserts[TABLES];
    sqlite3_stmt *insert_sample;
    VEC(struct pending_kind) pending;
    VEC(int64_t) sample_times;
    size_t sample_bytes;
    struct pool *pool;
    struct secrets *secrets;
    size_t masked_secrets; /* how many of them the whole file has been searched for */
    int64_t may_mask_ns;   /* when that may be done again */
    bool was_masked_late;  /* it has changed a row */
};

static bool check(struct store_writer *writer, int code)
{
    if (!writer->failed && code != SQLITE_OK && code != SQLITE_DONE && code != SQLITE_ROW) {
        int number = (code & 0xff) == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(writer->db);
        /* SQLite keeps no errno for a commit that fails. */
        if (!number && (code & 0xff) == SQLITE_IOERR && (errno == EFBIG || errno == EDQUOT))
            number = errno;
        writer->failed = true;
        error_set(&writer->failure, "cannot write %s: %s", writer->path,
                  number ? strerror(number) : sqlite3_errmsg(writer->db));
    }
    return !writer->failed;
}

static void execute(struct store_writer *writer, const char *sql)
{
    if (!writer->failed)
        check(writer, sqlite3_exec(writer->db, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct store_writer *writer, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!writer->failed)
        check(writer, sqlite3_prepare_v2(writer->db, sql, -1, &statement, NULL));
    return statement;
}

static void run(struct store_writer *writer, sqlite3_stmt *statement)
{
    if (!writer->failed)
        check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void overlay_function(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    char *merged = list_overlay((const char *)sqlite3_value_text(values[0]),
                                (const char *)sqlite3_value_text(values[1]));
    struct store_writer *writer = sqlite3_user_data(context);
    writer->sample_bytes += strlen(merged);
    writer->sample_bytes -=
        (size_t)(sqlite3_value_bytes(values[0]) + sqlite3_value_bytes(values[1]));
    sqlite3_result_text(context, merged, -1, free);
}

/* A stock SQLite that closes a database deletes its log if it can lock out everybody else. Making
 * the file read-only stops its owner from that, and posing as a reader stops root too, on file
 * systems that have locks. */
static void protect_from_readers(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0)
        fchmod(fd, status.st_mode & 0444);
    struct flock shared = {.l_type = F_RDLCK, .l_start = 0x40000002, .l_len = 510};
    fcntl(fd, F_OFD_SETLK, &shared);
}

/* In a private directory the file is private too, so that a copy of it is. */
static mode_t file_mode_in(const char *directory)
{
    struct stat status;
    return stat(directory, &status) == 0 && status.st_mode & 077 ? 0666 : 0600;
}

struct store_writer *store_create(const char *directory, const char *stem, struct error *error)
{
    struct store_writer *writer = xcalloc(1, sizeof(*writer));
    int number = 0;
    do {
        free(writer->path);
        writer->path = xasprintf("%s/%s.%d.db", directory, stem, number++);
        writer->fd =
            open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, file_mode_in(directory));
    } while (writer->fd < 0 && errno == EEXIST);
    if (writer->fd < 0) {
        error_set(error, "cannot create %s: %s", writer->path, strerror(errno));
        free(writer->path);
        free(writer);
        return NULL;
    }
    writer->pool = pool_create();
    writer->secrets = secrets_create(writer->pool);
    secrets_learn_variables(writer->secrets, environ);
    writer->masked_secrets = secrets_count(writer->secrets);
    /* Cluster file systems often lack locks and shared mappings. The order matters: without the
     * exclusive mode first, SQLite silently stays with a rollback journal. The first writes have no
     * journal, because a reader would delete one that lies beside an empty file.
     *
     * The version is set twice in order to start the log before syncing is on. The first commit
     * would otherwise sync the log's header, and a busy disk would hide the job's first seconds. */
    check(writer, sqlite3_open_v2(writer->path, &writer->db, SQLITE_OPEN_READWRITE, "unix-none"));
    char *settings = xasprintf(
        "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; "
        "PRAGMA application_id=%1$d; PRAGMA user_version=%2$d; PRAGMA journal_mode=WAL; "
        "PRAGMA user_version=%2$d; PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=100; "
        "PRAGMA temp_store=MEMORY; PRAGMA cache_size=-512; PRAGMA secure_delete=ON; BEGIN",
        APPLICATION_ID, FORMAT_VERSION);
    execute(writer, settings);
    free(settings);
    execute(writer, embedded_schema_sql);
    protect_from_readers(writer->fd);
    sqlite3_create_function(writer->db, "overlay", 2, SQLITE_UTF8, writer, overlay_function, NULL,
                            NULL);
    writer->insert_sample = prepare(writer, "INSERT INTO raw_samples VALUES (?, ?, ?)");
    store_fact_int(writer, MASKED_FACT, 1);
    if (!writer->failed)
        return writer;
    unlink(writer->path);
    store_close(writer, error);
    return NULL;
}

static sqlite3_stmt *prepare_insert(struct store_writer *writer, const struct table *table)
{
    struct text names = {0};
    struct text marks = {0};
    for (const struct column *column = table->columns; column->name; column++) {
        text_printf(&names, "%s%s", names.length ? "," : "", column->name);
        text_add(&marks, marks.length ? ",?" : "?");
    }
    char *sql =
        xasprintf("INSERT OR REPLACE INTO %s (%s) VALUES (%s)", table->name, names.at, marks.at);
    sqlite3_stmt *statement = prepare(writer, sql);
    free(sql);
    free(names.at);
    free(marks.at);
    return statement;
}

void store_learn_secrets(struct store_writer *writer, const struct words *variables)
{
    secrets_learn_variables(writer->secrets, variables->at);
}

/* For the caller to free. */
static char *masked_field(struct store_writer *writer, enum table_id table,
                          const struct column *column, const void *field)
{
    char *text = NULL;
    if (column->type == COLUMN_WORDS)
        text = list_of_words(field);
    else
        replace_string(&text, *(char *const *)field);
    mask_column(writer->secrets, table, column, &text);
    return text;
}

void store_put(struct store_writer *writer, enum table_id table, const void *row)
{
    if (!writer->inserts[table])
        writer->inserts[table] = prepare_insert(writer, &tables[table]);
    sqlite3_stmt *insert = writer->inserts[table];
    if (writer->failed)
        return;
    int index = 1;
    for (const struct column *column = tables[table].columns; column->name; column++, index++) {
        const void *field = (const char *)row + column->offset;
        if (column->type != COLUMN_NUMBER)
            sqlite3_bind_text(insert, index, masked_field(writer, table, column, field), -1, free);
        else if (*(const int64_t *)field == UNKNOWN)
            sqlite3_bind_null(insert, index);
        else
            sqlite3_bind_int64(insert, index, *(const int64_t *)field);
    }
    run(writer, insert);
}

void store_extend(struct store_writer *writer, enum table_id table, int64_t id, int64_t tasks,
                  int64_t end_ns)
{
    char *sql = xasprintf("UPDATE %s SET tasks = %lld, end_ns = %lld WHERE id = %lld",
                          tables[table].name, (long long)tasks, (long long)end_ns, (long long)id);
    if (tasks > 1)
        execute(writer, sql);
    free(sql);
}

void store_fact(struct store_writer *writer, const char *name, const char *value)
{
    if (value)
        store_put(writer, TABLE_FACTS, &(struct fact_row){(char *)name, (char *)value});
}

void store_fact_int(struct store_writer *writer, const char *name, int64_t value)
{
    struct text text = {0};
    text_add_int(&text, value);
    store_fact(writer, name, text.at);
    free(text.at);
}

void store_fact_words(struct store_writer *writer, const char *name, const struct words *words)
{
    char *list = list_of_words(words);
    store_fact(writer, name, list);
    free(list);
}

void store_reading(struct store_writer *writer, const char *kind, int64_t subject,
                   const int64_t *values, size_t count)
{
    struct pending_kind *found = NULL;
    vec_each (pending, &writer->pending)
        if (same(pending->kind, kind))
            found = pending;
    if (!found) {
        found = vec_add(&writer->pending);
        found->kind = kind;
    }
    list_add_row(&found->rows, subject, values, count);
}

static void thin_one_sample(struct store_writer *writer)
{
    int64_t *times = writer->sample_times.at;
    size_t victim = 1; /* The first sample stays, as the baseline of the node's counters. */
    size_t old = writer->sample_times.count - writer->sample_times.count / RECENT_PART;
    for (size_t i = 2; i < old; i++)
        if (times[i + 1] - times[i - 1] < times[victim + 1] - times[victim - 1])
            victim = i;
    char *sql = xasprintf(
        "INSERT OR REPLACE INTO raw_samples SELECT %2$lld, kind, overlay(data, (SELECT data FROM "
        "raw_samples WHERE time_ns = %2$lld AND kind = old.kind)) FROM raw_samples AS old WHERE "
        "time_ns = %1$lld;DELETE FROM raw_samples WHERE time_ns = %1$lld",
        (long long)times[victim], (long long)times[victim + 1]);
    execute(writer, sql);
    free(sql);
    memmove(times + victim, times + victim + 1,
            (--writer->sample_times.count - victim) * sizeof(*times));
}

static bool has_too_many_samples(const struct store_writer *writer)
{
    return writer->sample_times.count >
           (writer->sample_bytes > MOST_SAMPLE_BYTES ? FEWEST_SAMPLES : MOST_SAMPLES);
}

void store_sample(struct store_writer *writer, int64_t time_ns)
{
    vec_each (pending, &writer->pending) {
        if (!pending->rows.length)
            continue;
        writer->sample_bytes += pending->rows.length + 1;
        char *data = list_take(&pending->rows);
        if (!writer->failed) {
            sqlite3_bind_int64(writer->insert_sample, 1, time_ns);
            sqlite3_bind_text(writer->insert_sample, 2, pending->kind, -1, SQLITE_STATIC);
            sqlite3_bind_text(writer->insert_sample, 3, data, -1, SQLITE_STATIC);
            run(writer, writer->insert_sample);
        }
        free(data);
    }
    *vec_add(&writer->sample_times) = time_ns;
    /* Two at most, so that catching up holds no sample up for long. */
    for (int round = 0; round < 2 && has_too_many_samples(writer); round++)
        thin_one_sample(writer);
}

/* It frees `sql`. Returns how many are left. */
static int64_t delete_outliers(struct store_writer *writer, char *sql)
{
    execute(writer, sql);
    free(sql);
    sqlite3_stmt *count = prepare(writer, "SELECT count(*) FROM raw_outliers");
    int64_t left = count && sqlite3_step(count) == SQLITE_ROW ? sqlite3_column_int64(count, 0) : 0;
    sqlite3_finalize(count);
    return left;
}

int64_t store_thin_outliers(struct store_writer *writer, int64_t window_ns, int64_t keep)
{
    char *sql =
        xasprintf("DELETE FROM raw_outliers WHERE id IN (SELECT id FROM (SELECT id, row_number() "
                  "OVER (PARTITION BY thread, shelf, (start_ns + duration_ns) / %lld ORDER BY "
                  "excess_ns DESC) AS place FROM raw_outliers) WHERE place > %lld)",
                  (long long)window_ns, (long long)keep);
    return delete_outliers(writer, sql);
}

int64_t store_keep_largest_outliers(struct store_writer *writer, int64_t count)
{
    return delete_outliers(writer,
                           xasprintf("DELETE FROM raw_outliers WHERE id NOT IN (SELECT id FROM "
                                     "raw_outliers ORDER BY excess_ns DESC LIMIT %lld)",
                                     (long long)count));
}

static int outcome(const struct store_writer *writer, struct error *error)
{
    return writer->failed ? error_set(error, "%s", writer->failure.text) : 0;
}

/* A word can turn out to be a secret after it was written, as when a script exports its argument.
 * The log then holds the old pages, so it is emptied. */
static void mask_again(struct store_writer *writer)
{
    if (writer->failed || writer->masked_secrets == secrets_count(writer->secrets))
        return;
    int64_t start_ns = monotonic_ns();
    int changes = sqlite3_total_changes(writer->db);
    writer->masked_secrets = secrets_count(writer->secrets);
    check(writer, mask_file(writer->secrets, writer->db));
    writer->was_masked_late |= sqlite3_total_changes(writer->db) != changes;
    writer->may_mask_ns = start_ns + MASKING_PART * (monotonic_ns() - start_ns);
    execute(writer, "COMMIT; PRAGMA wal_checkpoint(TRUNCATE); BEGIN");
}

int store_commit(struct store_writer *writer, struct error *error)
{
    if (monotonic_ns() >= writer->may_mask_ns)
        mask_again(writer);
    execute(writer, "COMMIT; BEGIN");
    struct stat status;
    if (!writer->failed && fstat(writer->fd, &status) == 0 && status.st_size > LARGEST_FILE_BYTES) {
        writer->failed = true;
        error_set(&writer->failure, "%s has reached %s, the limit for one node's file",
                  writer->path, format_bytes(LARGEST_FILE_BYTES).text);
    }
    return outcome(writer, error);
}

bool store_is_removed(const struct store_writer *writer)
{
    struct stat status;
    return fstat(writer->fd, &status) == 0 && status.st_nlink == 0;
}

/* SQLite still has the removed file and its log open, and can read all of them. */
static void restore(struct store_writer *writer)
{
    char *directory = xstrndup(writer->path, (size_t)(base_name(writer->path) - writer->path));
    int fd = open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, file_mode_in(directory));
    free(directory);
    if (fd < 0) {
        writer->failed = true;
        error_set(&writer->failure, "%s was removed, and cannot be created again: %s", writer->path,
                  strerror(errno));
        return;
    }
    sqlite3 *removed = writer->db;
    check(writer, sqlite3_open_v2(writer->path, &writer->db, SQLITE_OPEN_READWRITE, "unix-none"));
    execute(writer, "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=OFF");
    sqlite3_backup *backup =
        writer->failed ? NULL : sqlite3_backup_init(writer->db, "main", removed, "main");
    check(writer, backup ? sqlite3_backup_step(backup, -1) : SQLITE_CANTOPEN);
    sqlite3_backup_finish(backup);
    sqlite3_close(removed);
    close(writer->fd);
    writer->fd = fd;
    protect_from_readers(fd);
}

static void remove_side_file(const struct store_writer *writer, const char *suffix)
{
    char *path = xasprintf("%s%s", writer->path, suffix);
    unlink(path);
    free(path);
}

int store_close(struct store_writer *writer, struct error *error)
{
    for (int table = 0; table < TABLES; table++)
        sqlite3_finalize(writer->inserts[table]);
    sqlite3_finalize(writer->insert_sample);
    mask_again(writer);
    execute(writer, "COMMIT");
    if (!writer->failed && store_is_removed(writer))
        restore(writer);
    int result = outcome(writer, error);
    /* secure_delete misses the copies that stay behind where a row has moved to another page. */
    if (writer->was_masked_late)
        execute(writer, "VACUUM");
    /* Closed in WAL mode, the file could not be opened by somebody who may only read it. If the
     * disk has no room for this, the log stays, and is whole. Not DELETE: a reader that met its
     * journal would try to roll it back, and fail. */
    execute(writer, "PRAGMA journal_mode=OFF");
    if (writer->failed && writer->db)
        sqlite3_db_config(writer->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(writer->db);
    remove_side_file(writer, "-shm"); /* left by stock readers */
    if (access(writer->path, F_OK) != 0)
        remove_side_file(writer, "-wal");
    close(writer->fd);
    vec_each (pending, &writer->pending)
        free(pending->rows.at);
    free(writer->pending.at);
    free(writer->sample_times.at);
    pool_destroy(writer->pool);
    free(writer->path);
    free(writer);
    return result;
}
