#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "sources/settings/reading.h"

enum { LONGEST_LIST = 64 << 20 };

static void read_own_process(struct gatherer *gatherer)
{
    if (!gatherer->followed)
        read_process(gatherer, "self");
}

static const struct {
    void (*read)(struct gatherer *gatherer);
    struct words *(*list)(struct gatherer *gatherer);
    void (*read_item)(struct gatherer *gatherer, const char *item);
} stages[] = {
    {.read = read_processor},
    {.list = list_policies, .read_item = read_policy},
    {.list = list_cpus, .read_item = read_cpu},
    {.read = read_kernel},
    {.read = read_own_process},
    {.read = read_firmware},
    {.list = list_interrupts, .read_item = read_interrupt},
    {.list = list_pci, .read_item = read_pci},
    {.list = list_rdma, .read_item = read_rdma},
    {.list = list_interfaces, .read_item = read_interface},
};

static void empty_scratch(struct gatherer *gatherer)
{
    pool_destroy(gatherer->scratch);
    gatherer->scratch = pool_create();
}

static void release(void *memory)
{
    struct gatherer *gatherer = memory;
    pool_destroy(gatherer->scratch);
    map_clear(&gatherer->unreadable);
    map_clear(&gatherer->inside);
    free(gatherer);
}

static void learn_unreadable(struct gatherer *gatherer)
{
    size_t length;
    char *rest = fetch_bytes(gatherer, UNREADABLE_LIST, LONGEST_LIST, &length);
    for (char *line; (line = strsep(&rest, "\n"));) {
        int *error = pool_array(gatherer->pool, 1, sizeof(*error));
        *error = (int)strtol(line, &line, 10);
        if (*error > 0 && *line == ' ')
            map_put(&gatherer->unreadable, (int64_t)hash_text(0, line + 1), error);
    }
}

/* Some public captures have only /sys. A directory that merely has the name is not enough. */
static bool is_sysroot(struct gatherer *gatherer)
{
    static const char *const signs[] = {"/sys/devices", "/sys/class",    "/sys/bus",
                                        "/sys/kernel",  "/proc/cpuinfo", "/proc/sys"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (follow_links(gatherer, signs[i]))
            return true;
    return false;
}

struct gatherer *gatherer_create(struct pool *pool, const char *directory, struct error *error)
{
    const char *real = directory ? pool_take(pool, realpath(directory, NULL)) : "/";
    if (!real) {
        error_set(error, "cannot read the sysroot '%s': %s", directory, strerror(errno));
        return NULL;
    }
    struct gatherer *gatherer = pool_own(pool, xcalloc(1, sizeof(*gatherer)), release);
    gatherer->settings = settings_create(pool);
    gatherer->pool = pool;
    gatherer->scratch = pool_create();
    gatherer->live = same(real, "/");
    gatherer->root.prefix = gatherer->live ? "" : real;
    gatherer->in_a_policy = cpus_empty(pool);
    if (gatherer->live)
        return gatherer;
    if (!is_sysroot(gatherer)) {
        error_set(error,
                  "%s is not a sysroot: it has no readable sys/ or proc/ with a machine's files. "
                  "Name a directory that jobvet audit --capture made, or unpack the archive",
                  directory);
        return NULL;
    }
    learn_unreadable(gatherer);
    return gatherer;
}

static void step(struct gatherer *gatherer)
{
    if (stages[gatherer->stage].read)
        stages[gatherer->stage].read(gatherer);
    else if (!gatherer->items)
        gatherer->items = stages[gatherer->stage].list(gatherer);
    else
        stages[gatherer->stage].read_item(gatherer, gatherer->items->at[gatherer->item++]);
    if (!gatherer->items || gatherer->item == gatherer->items->count) {
        gatherer->stage++;
        gatherer->items = NULL;
        gatherer->item = 0;
    }
    empty_scratch(gatherer);
}

struct settings *gatherer_advance(struct gatherer *gatherer, int64_t budget_ns)
{
    int64_t start_ns = monotonic_ns();
    while (gatherer->stage < COUNT_OF(stages)) {
        step(gatherer);
        if (monotonic_ns() - start_ns >= budget_ns)
            break;
    }
    return gatherer->stage == COUNT_OF(stages) ? gatherer->settings : NULL;
}

void gatherer_recount(struct gatherer *gatherer)
{
    if (!gatherer->live || gatherer->stage < COUNT_OF(stages))
        return;
    recount_processor(gatherer);
    recount_network(gatherer);
    empty_scratch(gatherer);
}

bool gatherer_follow(struct gatherer *gatherer, int pid)
{
    return gatherer->followed = read_process(gatherer, path_of(gatherer, "%d", pid));
}
