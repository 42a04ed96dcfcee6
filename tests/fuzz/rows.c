/* A sound SQLite file that holds any values, which reaches further than any bytes do. The input
 * picks one of the recordings in base/, and then edits cells. */
#include "fuzz.h"

#include <sqlite3.h>

#include "store/reader.h"

static const char *pick(const struct words *words, struct input *input)
{
    unsigned byte = take_byte(input);
    return words->count ? words->at[byte % words->count] : "";
}

static struct words *column_of(struct pool *pool, sqlite3 *db, const char *sql)
{
    struct words *words = pool_words(pool);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    while (sqlite3_step(statement) == SQLITE_ROW)
        words_add(words, (const char *)sqlite3_column_text(statement, 0));
    sqlite3_finalize(statement);
    return words;
}

static void edit(struct pool *pool, sqlite3 *db, struct input *input)
{
    static const char *const values[] = {
        "?1",
        "NULL",
        "0",
        "-1",
        "-2",
        "(1 << ?2 % 63) - 1",
        "CELL + ?2 - 128",
        "CELL * ?2",
        "substr(CELL, 1, ?2) || ?1 || substr(CELL, ?2 + 1)",
        "replace(CELL, ?2 % 10, '999999999')",
    };
    const char *table =
        pick(column_of(pool, db, "SELECT name FROM sqlite_master WHERE type = 'table'"), input);
    const char *column = pick(
        column_of(pool, db, pool_printf(pool, "SELECT name FROM pragma_table_info('%s')", table)),
        input);
    const char *key = same(table, "raw_facts") ? "name" : "rowid";
    unsigned row = take_byte(input);
    /* Half of the edits are to one row, and half to all. */
    const char *where = row & 1 ? ""
                                : pool_printf(pool,
                                              "WHERE %s = (SELECT %s FROM %s LIMIT 1 OFFSET %u %% "
                                              "(SELECT max(1, count(*)) FROM %s))",
                                              key, key, table, row / 2, table);
    const char *value = values[take_byte(input) % COUNT_OF(values)];
    struct text sql = {0};
    text_printf(&sql, "UPDATE OR IGNORE %s SET %s = ", table, column);
    for (const char *cell; (cell = strstr(value, "CELL")); value = cell + strlen("CELL"))
        text_printf(&sql, "%.*s%s", (int)(cell - value), value, column);
    text_printf(&sql, "%s %s", value, where);

    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, pool_take(pool, sql.at), -1, &statement, NULL);
    sqlite3_bind_int(statement, 2, (int)take_byte(input));
    sqlite3_bind_text(statement, 1, take_text(pool, input, '\n'), -1, SQLITE_STATIC);
    sqlite3_step(statement);
    sqlite3_finalize(statement);
}

static void fuzz(struct pool *pool, struct input *input)
{
    struct words *recordings = pool_words(pool);
    struct words *paths = pool_words(pool);
    sysroot_list(&live_system, recordings, "base");
    REQUIRE(store_list(pool_printf(pool, "base/%s", pick(recordings, input)), paths,
                       &(struct error){0}) == 0);
    empty_directory(pool, "r");
    const char *victim = pick(paths, input);
    words_each (path, paths) {
        struct text content = read_file(pool, *path);
        write_file(pool_printf(pool, "r/%s", base_name(*path)), content.at, content.length);
    }
    sqlite3 *db;
    REQUIRE(sqlite3_open(pool_printf(pool, "r/%s", base_name(victim)), &db) == SQLITE_OK);
    sqlite3_exec(db, "PRAGMA synchronous=OFF; PRAGMA journal_mode=OFF; BEGIN", NULL, NULL, NULL);
    for (int edits = 0; input->left && edits < 8; edits++)
        edit(pool, db, input);
    REQUIRE(sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(db);
    show_recording("r");
}
