#include "sources/counters/pmu.h"

#include <stdlib.h>
#include <string.h>

#define DEVICES "/sys/bus/event_source/devices"

static void add_pmu(struct pool *pool, const struct sysroot *root, const char *name,
                    struct pmus *pmus)
{
    int64_t type = sysroot_read_int(root, -1, DEVICES "/%s/type", name);
    const char *cpus = pool_take(pool, sysroot_read(root, DEVICES "/%s/cpumask", name));
    if (type >= 0)
        *pool_add(pool, &pmus->list) =
            (struct pmu){root, pool_copy(pool, name), (uint32_t)type, cpus_parse(pool, cpus)};
}

struct pmus pmus_named(struct pool *pool, const struct sysroot *root, const char *name)
{
    struct pmus pmus = {0};
    struct words names = {0};
    size_t length = strlen(name);
    sysroot_list(root, &names, DEVICES);
    /* uncore_imc_free_running_0 counts the same traffic as uncore_imc_0 does. */
    words_each (entry, &names)
        if (same(*entry, name) || (starts_with(*entry, name) && (*entry)[length] == '_' &&
                                   parse_int(*entry + length + 1, -1) >= 0))
            add_pmu(pool, root, *entry, &pmus);
    words_clear(&names);
    return pmus;
}

struct pmus pmus_of_cores(struct pool *pool, const struct sysroot *root)
{
    struct pmus pmus = {0};
    struct words names = {0};
    sysroot_list(root, &names, DEVICES);
    /* Arm's and hybrid Intel's have many names, and only they have a file `cpus`. */
    words_each (entry, &names)
        if (same(*entry, "cpu") || pool_take(pool, sysroot_read(root, DEVICES "/%s/cpus", *entry)))
            add_pmu(pool, root, *entry, &pmus);
    words_clear(&names);
    return pmus;
}

static int word_named(const char *name, size_t length)
{
    static const char *const words[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == length && !strncmp(name, words[i], length))
            return (int)i;
    return -1;
}

/* A format such as "config:0-7,32-35" takes the value's bits from the lowest up. */
static bool pack(const char *format, uint64_t value, struct encoding *encoding)
{
    char *at = strchr(format, ':');
    int word = at ? word_named(format, (size_t)(at - format)) : -1;
    if (word < 0)
        return false;
    do {
        const char *start = at + 1;
        unsigned long first = strtoul(start, &at, 10);
        if (at == start)
            return false;
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        if (last > 63 || first > last)
            return false;
        for (unsigned long bit = first; bit <= last; bit++, value >>= 1)
            encoding->config[word] |= (value & 1) << bit;
    } while (*at == ',');
    return !*at && !value;
}

static bool encode_term(const struct pmu *pmu, char *term, struct encoding *encoding)
{
    uint64_t value = 1;
    char *equals = strchr(term, '=');
    if (equals) {
        char *end;
        *equals = '\0';
        value = strtoull(equals + 1, &end, 0);
        if (*end || end == equals + 1)
            return false;
    }
    int word = word_named(term, strlen(term));
    if (word >= 0) {
        encoding->config[word] |= value;
        return true;
    }
    char *format = sysroot_read(pmu->root, DEVICES "/%s/format/%s", pmu->name, term);
    bool fits = format && pack(format, value, encoding);
    free(format);
    return fits;
}

bool pmu_encode(const struct pmu *pmu, const char *terms, struct encoding *encoding)
{
    struct words list = {0};
    words_add_split(&list, terms, ", ");
    bool fits = list.count > 0;
    words_each (term, &list)
        fits = fits && encode_term(pmu, *term, encoding);
    words_clear(&list);
    encoding->scale = 1;
    return fits;
}

static bool encode_one_named(const struct pmu *pmu, const char *name, struct encoding *encoding)
{
    *encoding = (struct encoding){0};
    char *terms = sysroot_read(pmu->root, DEVICES "/%s/events/%s", pmu->name, name);
    char *scale = sysroot_read(pmu->root, DEVICES "/%s/events/%s.scale", pmu->name, name);
    bool found = terms && pmu_encode(pmu, terms, encoding);
    if (scale)
        encoding->scale = strtod(scale, NULL);
    free(scale);
    free(terms);
    return found && encoding->scale > 0;
}

bool pmu_encode_named(const struct pmu *pmu, const char *names, struct encoding *encoding)
{
    struct words list = {0};
    bool found = false;
    words_add_split(&list, names, " ");
    words_each (name, &list)
        found = found || encode_one_named(pmu, *name, encoding);
    words_clear(&list);
    return found;
}
