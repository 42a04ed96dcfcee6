#include "store/reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/sysroot.h"
#include "base/units.h"
#include "store/lists.h"
#include "store/tables.h"

enum { SNAPSHOT_ATTEMPTS = 50 };

struct store_reader {
    struct pool *pool;
    sqlite3 *db;
    const char *damage;
    int64_t last_ns;
    struct {
        struct fact_row *at;
        size_t count;
    } facts;
};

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
    int code = sqlite3_open_v2(path, db, SQLITE_OPEN_READONLY, "unix-none");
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

static int64_t query_number(sqlite3 *db, const char *sql)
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
    int64_t version = query_number(db, "PRAGMA user_version");
    bool empty = query_number(db, "SELECT count(*) FROM sqlite_master") == 0;
    if (!empty && query_number(db, "PRAGMA application_id") != APPLICATION_ID)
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

struct store_reader *store_open(struct pool *pool, const char *path, struct error *error)
{
    if (check_files(pool, path, error) < 0)
        return NULL;
    /* SQLite may take a name that starts with "file:" for a URI. */
    const char *plain = path[0] == '/' ? path : pool_printf(pool, "./%s", path);
    struct store_reader *reader = pool_array(pool, 1, sizeof(*reader));
    reader->pool = pool;
    reader->last_ns = INT64_MAX;
    int code =
        store_is_open(path) ? open_snapshot(plain, &reader->db) : open_in_place(plain, &reader->db);
    pool_own(pool, reader->db, close_database);
    if (code != SQLITE_OK) {
        error_set(error, "cannot read %s: %s", path, sqlite3_errstr(code));
        return NULL;
    }
    if (check_format(reader->db, path, error) < 0)
        return NULL;
    /* SQLite takes what the last page lacks for zeroes. */
    struct stat status;
    int64_t page_bytes = query_number(reader->db, "PRAGMA page_size");
    if (page_bytes > 0 && !store_is_open(path) && stat(path, &status) == 0 &&
        status.st_size % page_bytes)
        reader->damage = "its end is missing";
    reader->facts.at = store_rows(reader, TABLE_FACTS, &reader->facts.count);
    if (!store_get_fact(reader, "host")) {
        error_set(error, "%s is damaged: %s", path,
                  reader->damage ? reader->damage : "it names no host");
        return NULL;
    }
    return reader;
}

const char *store_damage(const struct store_reader *reader)
{
    return reader->damage;
}

/* NULL, which next_row() takes for no rows, if the table is absent. Views are never read. */
static sqlite3_stmt *query(struct store_reader *reader, const char *table, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    const char *exists = pool_printf(
        reader->pool, "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name = '%s'",
        table);
    if (query_number(reader->db, exists) != 0 &&
        sqlite3_prepare_v2(reader->db, sql, -1, &statement, NULL) != SQLITE_OK)
        reader->damage = pool_printf(reader->pool, "%s", sqlite3_errmsg(reader->db));
    return statement;
}

/* Finalises the statement after its last row. */
static bool next_row(struct store_reader *reader, sqlite3_stmt *statement)
{
    int code = statement ? sqlite3_step(statement) : SQLITE_DONE;
    if (code == SQLITE_ROW)
        return true;
    if (code != SQLITE_DONE)
        reader->damage = sqlite3_errstr(code);
    sqlite3_finalize(statement);
    return false;
}

struct loaded {
    enum table_id table;
    char *at;
    size_t count;
    size_t room;
};

static void free_loaded(void *memory)
{
    struct loaded *loaded = memory;
    for (size_t i = 0; i < loaded->count; i++)
        row_clear(loaded->table, loaded->at + i * tables[loaded->table].row_size);
    free(loaded->at);
    free(loaded);
}

static void read_field(sqlite3_stmt *statement, int index, const struct column *column, char *row)
{
    void *field = row + column->offset;
    if (sqlite3_column_type(statement, index) == SQLITE_NULL)
        return;
    if (column->type == COLUMN_NUMBER) {
        int64_t value = sqlite3_column_int64(statement, index);
        *(int64_t *)field = value < ANY_PEER || value > INT64_MAX / 16 ? UNKNOWN : value;
    } else if (column->type == COLUMN_TEXT) {
        replace_string(field, (const char *)sqlite3_column_text(statement, index));
    } else {
        list_to_words((const char *)sqlite3_column_text(statement, index), field);
    }
}

void *store_rows(struct store_reader *reader, enum table_id id, size_t *count)
{
    const struct table *table = &tables[id];
    struct loaded *loaded = pool_own(reader->pool, xcalloc(1, sizeof(*loaded)), free_loaded);
    loaded->table = id;
    sqlite3_stmt *statement =
        query(reader, table->name, pool_printf(reader->pool, "SELECT * FROM %s", table->name));
    int width = sqlite3_column_count(statement);
    const struct column **columns =
        pool_array(reader->pool, (size_t)width, sizeof(struct column *));
    for (int i = 0; i < width; i++)
        for (const struct column *column = table->columns; column->name; column++)
            if (same(column->name, sqlite3_column_name(statement, i)))
                columns[i] = column;
    while (next_row(reader, statement)) {
        loaded->at = vec_grow(loaded->at, loaded->count, &loaded->room, table->row_size);
        char *row = loaded->at + loaded->count++ * table->row_size;
        row_init(id, row);
        for (int i = 0; i < width; i++)
            if (columns[i])
                read_field(statement, i, columns[i], row);
    }
    *count = loaded->count;
    return loaded->at;
}

const char *store_get_fact(const struct store_reader *reader, const char *name)
{
    vec_each (fact, &reader->facts)
        if (same(fact->name, name))
            return fact->value;
    return NULL;
}

int64_t store_get_fact_int(const struct store_reader *reader, const char *name)
{
    return MAX(UNKNOWN, parse_int(store_get_fact(reader, name), UNKNOWN));
}

const struct words *store_get_fact_words(struct store_reader *reader, const char *name)
{
    struct words *words = pool_words(reader->pool);
    list_to_words(store_get_fact(reader, name), words);
    return words;
}

#define VALID_TIME "typeof(time_ns) = 'integer' AND time_ns BETWEEN 0 AND 1e17"

void store_stop_at(struct store_reader *reader, int64_t time_ns)
{
    size_t count;
    const int64_t *times = store_sample_times(reader, &count);
    for (size_t i = count; i-- > 0 && times[i] >= time_ns;)
        reader->last_ns = times[i];
}

int64_t *store_sample_times(struct store_reader *reader, size_t *count)
{
    VEC(int64_t) times = {0};
    sqlite3_stmt *statement =
        query(reader, "raw_samples",
              "SELECT DISTINCT time_ns FROM raw_samples WHERE " VALID_TIME " ORDER BY time_ns");
    while (next_row(reader, statement))
        if (sqlite3_column_int64(statement, 0) <= reader->last_ns)
            *vec_add(&times) = sqlite3_column_int64(statement, 0);
    *count = times.count;
    return pool_take(reader->pool, times.at);
}

static void free_series(void *memory)
{
    struct map *subjects = memory;
    map_each (slot, subjects) {
        struct series *series = slot->value;
        free(series->points.at);
        free(series);
    }
    map_clear(subjects);
    free(subjects);
}

const struct map *store_series(struct store_reader *reader, const char *kind, size_t width)
{
    struct map *subjects = pool_own(reader->pool, xcalloc(1, sizeof(*subjects)), free_series);
    int64_t *values = pool_array(reader->pool, width + 1, sizeof(*values));
    sqlite3_stmt *statement = query(
        reader, "raw_samples",
        "SELECT time_ns, data FROM raw_samples WHERE kind = ? AND time_ns <= ? AND " VALID_TIME
        " ORDER BY time_ns");
    if (statement) {
        sqlite3_bind_text(statement, 1, kind, -1, SQLITE_STATIC);
        sqlite3_bind_int64(statement, 2, reader->last_ns);
    }
    while (next_row(reader, statement)) {
        for (const char *cursor = (const char *)sqlite3_column_text(statement, 1);
             list_next_row(&cursor, values, width + 1);) {
            struct series *series = map_get(subjects, values[0]);
            if (!series) {
                series = xcalloc(1, sizeof(*series));
                series->width = width;
                map_put(subjects, values[0], series);
            }
            values[0] = sqlite3_column_int64(statement, 0);
            for (size_t i = 0; i <= width; i++)
                *vec_add(&series->points) = values[i];
            series->count++;
        }
    }
    return subjects;
}

size_t series_count_until(const struct series *series, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = series ? series->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (series->points.at[middle * (series->width + 1)] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t series_at(const struct series *series, size_t column, int64_t time_ns)
{
    size_t count = series_count_until(series, time_ns);
    return series && count ? series->points.at[(count - 1) * (series->width + 1) + 1 + column]
                           : UNKNOWN;
}

int64_t series_rise(const struct series *series, size_t column, int64_t from_ns, int64_t to_ns)
{
    int64_t before = series_at(series, column, from_ns);
    int64_t rise = series_at(series, column, to_ns) - MAX(0, before);
    return MAX(0, rise);
}
