/* A journal of `jobvet tune` that holds any bytes. It is only read: nothing is reverted. */
#include "fuzz.h"

#include "tune/journal.h"

static const char *path_of_journal(struct pool *pool)
{
    struct pool *locked = pool_create();
    empty_directory(pool, "journals");
    const struct journal *journal = journal_open(locked, "journals", &(struct error){0});
    REQUIRE(journal);
    const char *path = pool_copy(pool, journal->path);
    pool_destroy(locked);
    return path;
}

static void fuzz(struct pool *pool, struct input *input)
{
    struct error error = {0};
    umask(022);
    write_file(path_of_journal(pool), input->at, input->left);
    const struct journal *journal = journal_open(pool, "journals", &error);
    REQUIRE(journal || *error.text);
    const char *path;
    json_t *value;
    json_object_foreach (journal ? journal->saved : NULL, path, value) {
        REQUIRE(json_is_string(value) && !strstr(path, "/../"));
        REQUIRE(starts_with(path, "/sys/") || starts_with(path, "/proc/"));
    }
    REQUIRE(!journal || journal_save(journal, &error) == 0);
}
