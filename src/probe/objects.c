#include "probe/objects.h"

#include "probe/mpi.h"
#include "probe/probe.h"
#include "probe/software.h"

extern Elf64_Dyn own_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

typedef int visit_function(struct dl_phdr_info *, size_t, void *);
typedef int iterate_function(visit_function *, void *);

static void *find_from(const struct link_map *object, const char *name)
{
    for (; object; object = object->l_next) {
        void *address = elf_lookup(object, name);
        if (address)
            return address;
    }
    return NULL;
}

void *objects_find(const char *name)
{
    return find_from(_r_debug.r_map, name);
}

static const struct link_map *last_at_start;

void *objects_find_certain(const char *name)
{
    bool is_global = true;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        void *address = elf_lookup(object, name);
        if (address)
            return is_global || !find_from(object->l_next, name) ? address : NULL;
        is_global &= object != last_at_start;
    }
    return NULL;
}

/* No lock is needed: what we wrap is in libraries that come early in the list and stay. */
void *objects_find_next(const char *name)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_ld != own_dynamic)
        object = object->l_next;
    return object ? find_from(object->l_next, name) : NULL;
}

/* libc's own dl_iterate_phdr(), which holds the loader's lock, and not a sanitizer's. */
static void iterate(visit_function *visit, void *data)
{
    static _Atomic(iterate_function *) real;
    for (const struct link_map *object = _r_debug.r_map; object && !real; object = object->l_next)
        if (elf_lookup(object, "gnu_get_libc_version"))
            real = elf_lookup(object, "dl_iterate_phdr");
    iterate_function *function = real;
    if (function)
        function(visit, data);
}

struct search {
    uintptr_t address;
    const struct link_map *found;
};

static int search_objects(struct dl_phdr_info *first, size_t size, void *data)
{
    (void)first, (void)size;
    struct search *search = data;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (object->l_addr <= search->address &&
            (!search->found || object->l_addr > search->found->l_addr))
            search->found = object;
    return 1;
}

/* struct dl_find_object, which headers before glibc 2.35 lack. */
struct found_object {
    unsigned long long flags;
    void *start, *end;
    const struct link_map *object;
    unsigned long long more[12];
};

/* It takes no lock, which a fork() in another thread could leave held in the child. */
static int (*find_object)(const void *, struct found_object *);

const struct link_map *objects_at(const void *address)
{
    struct found_object found;
    if (find_object && find_object(address, &found) == 0)
        return found.object;
    struct search search = {.address = (uintptr_t)address};
    if (probe.forked)
        search_objects(NULL, 0, &search);
    else
        iterate(search_objects, &search);
    return search.found;
}

static const char *file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

const char *objects_name_at(const void *address)
{
    const struct link_map *object = objects_at(address);
    return object && object->l_name ? file_name(object->l_name) : NULL;
}

static void report_libraries(const struct link_map *object)
{
    char names[1024];
    struct letter letter = {.head.type = MESSAGE_LIBRARIES};
    while (object) {
        size_t used = 0;
        for (; object && used + NAME_MAX < sizeof(names); object = object->l_next) {
            const char *name = object->l_name ? file_name(object->l_name) : "";
            size_t size = raw_length(name) + 1;
            if (size > 1 && size <= NAME_MAX) {
                raw_copy(names + used, name, size);
                used += size;
            }
        }
        letter_attach(&letter, PART_COMMAND, names, used);
        probe_send(&letter);
    }
}

static int note_software(struct dl_phdr_info *object, size_t size, void *data)
{
    size_t *to_skip = data;
    (void)size;
    if (*to_skip)
        --*to_skip;
    else
        software_add(object);
    return 0;
}

struct scan {
    size_t position;
    size_t first_to_patch;
};

static int scan_object(struct dl_phdr_info *object, size_t size, void *data)
{
    static unsigned long long loads_seen;
    struct scan *scan = data;
    (void)size;
    if (scan->position == 0) {
        unsigned long long added = object->dlpi_adds - loads_seen;
        loads_seen = object->dlpi_adds;
        if (!added)
            return 1;
        /* New objects are at the end of the list. */
        const struct link_map *first_new = _r_debug.r_map;
        for (const struct link_map *ahead = first_new; ahead; ahead = ahead->l_next) {
            if (added) {
                added--;
            } else {
                first_new = first_new->l_next;
                scan->first_to_patch++;
            }
        }
        report_libraries(first_new);
        iterate(note_software, &(size_t){scan->first_to_patch});
        software_send();
        enum mpi_presence presence = mpi_look_for(first_new);
        /* A program that marks regions has its signal handlers timed too. */
        if (presence == MPI_ABSENT &&
            (scan->first_to_patch || !elf_imports(first_new, "jobvet_marks_v1")))
            return 1;
        if (presence == MPI_JUST_LOADED)
            scan->first_to_patch = 0;
    }
    if (scan->position++ >= scan->first_to_patch)
        elf_patch(object, mpi_redirect);
    return 0;
}

void objects_scan(void)
{
    struct scan scan = {0};
    if (!last_at_start) {
        for (last_at_start = _r_debug.r_map; last_at_start->l_next;)
            last_at_start = last_at_start->l_next;
        find_object = objects_find_next("_dl_find_object");
    }
    iterate(scan_object, &scan);
}

/* Every library's _init() calls this profiling hook if it exists, which tells us of dlopen()
 * without wrapping it. A wrapper would make the loader search our RUNPATH in place of the caller's.
 */
void probe_library_loaded(void) EXPORT_AS(__gmon_start__);
void probe_library_loaded(void)
{
    if (probe_active())
        objects_scan();
}
