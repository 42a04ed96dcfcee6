#include "sources/readings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void end_pass(void *data)
{
    struct readings *readings = data;
    pool_destroy(readings->pool);
    free(readings);
}

struct readings *readings_create(struct pool *pool)
{
    struct readings *readings = pool_own(pool, xcalloc(1, sizeof(*readings)), end_pass);
    *readings = (struct readings){.pool = pool_create(), .lasting = pool, .memory = pool_map(pool)};
    return readings;
}

void readings_take(struct readings *readings, source_function *source, const struct sysroot *root)
{
    pool_destroy(readings->pool);
    *readings = (struct readings){
        .pool = pool_create(), .lasting = readings->lasting, .memory = readings->memory};
    source(root, readings);
}

struct reading *readings_add(struct readings *readings, const struct reading *like,
                             const char *name, uint64_t value)
{
    struct reading *reading = pool_add(readings->pool, &readings->all);
    *reading = *like;
    reading->name = name;
    reading->value = value;
    return reading;
}

void readings_miss(struct readings *readings, const struct reading *like, const char *name,
                   const char *trouble)
{
    readings_add(readings, like, name, 0)->trouble = trouble;
}

void readings_fact(struct readings *readings, const char *kind, const char *part, const char *value)
{
    if (value && *value)
        *pool_add(readings->pool, &readings->facts) = (struct part_fact){
            pool_printf(readings->pool, "%s.%s", kind, part), pool_copy(readings->pool, value)};
}

const struct reading *readings_find(const struct readings *readings, const char *name,
                                    const char *part)
{
    vec_each (reading, &readings->all)
        if (same(reading->name, name) && same(reading->part, part))
            return reading;
    return NULL;
}

size_t scan_numbers(const char *text, uint64_t *numbers, size_t count)
{
    size_t found = 0;
    for (char *end; text && found < count; text = end) {
        text += strspn(text, " \t");
        if (*text < '0' || *text > '9')
            break;
        numbers[found++] = strtoull(text, &end, 10);
    }
    return found;
}

const char *read_number(struct pool *pool, const struct sysroot *root, const char *path,
                        uint64_t *value)
{
    char *text = sysroot_read(root, "%s", path);
    int error = text ? 0 : errno;
    const char *trouble = NULL;
    if (!text)
        trouble = pool_printf(pool, "%s: %s", path, strerror(error));
    else if (!scan_numbers(text, value, 1))
        trouble = pool_printf(pool, "%s says \"%.40s\"", path, text);
    free(text);
    errno = error;
    return trouble;
}

struct words *read_lines(struct pool *pool, const struct sysroot *root, const char *path)
{
    struct words *lines = pool_words(pool);
    char *text = sysroot_read(root, "%s", path);
    int error = text ? 0 : errno;
    if (text)
        words_add_split(lines, text, "\n");
    free(text);
    errno = error;
    return lines;
}

bool path_exists(const struct sysroot *root, const char *path, ...)
{
    va_list args;
    va_start(args, path);
    char *own = xvasprintf(path, args);
    va_end(args);
    char *full = xasprintf("%s%s", root->prefix, own);
    struct stat status;
    bool exists = lstat(full, &status) == 0;
    free(full);
    free(own);
    return exists;
}
