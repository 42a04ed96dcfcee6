/* mlockall() that locks, and counts against `ulimit -l`, only the program's own memory. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "probe/core/export.h"
#include "probe/core/own_memory.h"
#include "probe/core/probe.h"
#include "probe/core/symbols.h"
#include "probe/core/unnoticed.h"

enum { MOST_ATTEMPTS = 5 };

/* From the linker. */
extern const char image_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char image_end[] __asm__("_end") __attribute__((visibility("hidden")));

/* These two are there from the start, but few programs need to know. */
static void note_image_and_channel(void)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    static struct own_memory image;
    static struct own_memory channel;
    if (atomic_flag_test_and_set(&noted))
        return;
    own_memory_add(&image, image_start, (size_t)(image_end - image_start));
    if (probe.channel)
        own_memory_add(&channel, probe.channel, sizeof(*probe.channel));
}

/* The kernel's own test, on the size that the process would have without the probe. */
static bool program_fits_limit(void)
{
    char text[32];
    struct rlimit limit = {0};
    if (raw_read_file("/proc/self/statm", text, sizeof(text)) <= 0)
        return false;
    const char *cursor = text;
    uint64_t bytes = (uint64_t)raw_number(&cursor) * auxiliary_value(AT_PAGESZ);
    for (const struct own_memory *own = own_memory_list(); own; own = own->next)
        bytes -= own->end - own->start;
    raw(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    return bytes <= limit.rlim_cur;
}

/* The kernel may have merged a mapping of the probe's with one of the program's. */
static void lock_around_own(uintptr_t start, uintptr_t end, int flags)
{
    while (start < end) {
        struct own_memory first = {end, end, NULL};
        for (const struct own_memory *own = own_memory_list(); own; own = own->next)
            if (own->end > start && own->start < first.start)
                first = *own;
        if (first.start > start)
            raw(SYS_mlock2, start, first.start - start, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
        start = first.end;
    }
}

static bool lock_each_mapping(const void *flags)
{
    long fd = program_fits_limit()
                  ? raw(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC)
                  : -1;
    if (fd < 0)
        return false;
    /* Each line starts with "START-END ", in hexadecimal. */
    uintptr_t range[2] = {0};
    unsigned field = 0;
    char text[256] = {0};
    for (long size; (size = raw(SYS_read, fd, text, sizeof(text))) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == '\n') {
                lock_around_own(range[0], range[1], *(const int *)flags);
                range[0] = range[1] = field = 0;
            } else if (field < 2 && raw_hex_digit(*at) >= 0) {
                range[field] = range[field] << 4 | (uintptr_t)raw_hex_digit(*at);
            } else {
                field++;
            }
        }
    }
    raw(SYS_close, fd);
    return true;
}

/* Returns whether the program's memory is locked. It is tried again if another thread has added
 * memory of the probe's meanwhile, as one that has just been created does. */
static bool lock_program_only(int flags, bool all_is_locked)
{
    bool is_locked = false;
    unsigned changes = own_memory_await_changes();
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        for (const struct own_memory *own = own_memory_list(); own; own = own->next)
            raw(SYS_munlock, own->start, own->end - own->start);
        is_locked = all_is_locked || run_unnoticed(lock_each_mapping, &flags);
        unsigned before = changes;
        if ((changes = own_memory_await_changes()) == before)
            break;
    }
    return is_locked;
}

static int probe_mlockall(int flags)
{
    int (*real)(int) = CACHED(symbol_next, "mlockall");
    int saved_errno = errno;
    int result = real(flags);
    if (!probe.settings_text || probe.has_withdrawn || (result != 0 && errno != ENOMEM))
        return result;
    note_image_and_channel();
    bool is_locked = lock_program_only(flags, result == 0);
    if (result == 0 || !is_locked)
        return result;
    errno = saved_errno;
    return flags & MCL_FUTURE ? real(flags & ~MCL_CURRENT) : 0;
}
EXPORT(mlockall, FIRST);
