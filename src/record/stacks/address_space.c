#include "record/stacks/address_space.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sysroot.h"

#define DELETED " (deleted)"

/* A compiler at run time maps new code all the time. Reading the mappings again for that takes at
 * most one part in so many of the time. */
enum { READING_PART = 200 };

struct region {
    uint64_t start, end, offset;
    char *path;
    struct object_file *file;
    bool is_opened;
};

struct address_space {
    int pid;
    struct stack_table *table;
    struct symbols *symbols;
    VEC(struct region) regions; /* the executable ones, in order */
    bool has_changed;
    int64_t may_read_ns;
    struct python *python;
    char *python_failure;
};

struct address_space *address_space_create(int pid, struct stack_table *table,
                                           struct symbols *symbols)
{
    struct address_space *space = xcalloc(1, sizeof(*space));
    *space =
        (struct address_space){.pid = pid, .table = table, .symbols = symbols, .has_changed = true};
    return space;
}

static void clear_regions(struct address_space *space)
{
    vec_each (region, &space->regions)
        free(region->path);
    space->regions.count = 0;
}

void address_space_destroy(struct address_space *space)
{
    clear_regions(space);
    free(space->regions.at);
    if (space->python)
        python_close(space->python);
    free(space->python_failure);
    free(space);
}

void address_space_changed(struct address_space *space)
{
    space->has_changed = true;
}

/* What it had stays if the process has gone, for the sake of its last samples. */
static void read_mappings(struct address_space *space)
{
    /* Not the wall clock: being preempted here would put off the next reading for seconds. */
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    mapping_list mappings = {0};
    char *text = sysroot_read(&live_system, "/proc/%d/maps", space->pid);
    mappings_parse(text, &mappings);
    if (mappings.count)
        clear_regions(space);
    vec_each (mapping, &mappings)
        if (mapping->is_executable)
            *vec_add(&space->regions) = (struct region){
                .start = mapping->start,
                .end = mapping->start + (uint64_t)mapping->bytes,
                .offset = mapping->offset,
                .path = xstrdup(*mapping->path ? mapping->path : "[generated code]")};
    space->may_read_ns =
        monotonic_ns() + READING_PART * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    space->has_changed = false;
    if (mappings.count && !space->python && !space->python_failure) {
        struct error why_not = {""};
        space->python = python_open(space->pid, &mappings, &why_not);
        replace_string(&space->python_failure, *why_not.text ? why_not.text : NULL);
    }
    free(mappings.at);
    free(text);
}

static struct region *find_region(const struct address_space *space, uint64_t address)
{
    size_t after = 0; /* the first that ends past the address */
    for (size_t end = space->regions.count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (space->regions.at[middle].end <= address)
            after = middle + 1;
        else
            end = middle;
    }
    return after < space->regions.count && space->regions.at[after].start <= address
               ? &space->regions.at[after]
               : NULL;
}

/* A program that has been rebuilt meanwhile can still be read through /proc. A library cannot. */
static void open_region(const struct address_space *space, struct region *region)
{
    region->is_opened = true;
    if (!ends_with(region->path, DELETED)) {
        if (*region->path == '/')
            region->file = symbols_open(space->symbols, region->path, space->pid);
        return;
    }
    char *link = xasprintf("/proc/%d/exe", space->pid);
    char *program = sysroot_read_link(&live_system, "%s", link);
    if (same(program, region->path))
        region->file = symbols_open(space->symbols, link, 0);
    region->path[strlen(region->path) - strlen(DELETED)] = '\0';
    free(program);
    free(link);
}

struct frame *address_space_frame(struct address_space *space, uint64_t address, bool is_certain)
{
    if (space->has_changed ||
        (is_certain && !find_region(space, address) && monotonic_ns() >= space->may_read_ns))
        read_mappings(space);
    struct region *region = find_region(space, address);
    if (!region)
        return NULL;
    if (!region->is_opened)
        open_region(space, region);
    uint64_t offset = address - region->start + region->offset;
    return stack_table_native_frame(space->table, region->path, region->file,
                                    region->file ? object_file_address(region->file, offset) : 0);
}

struct python *address_space_python(struct address_space *space, const char **why_not)
{
    if (space->has_changed)
        read_mappings(space);
    *why_not = space->python_failure;
    return space->python;
}
