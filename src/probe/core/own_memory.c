#include "probe/core/own_memory.h"

#include <elf.h>

#include "probe/core/probe.h"
#include "probe/core/symbols.h"

static const struct own_memory *_Atomic list;
static atomic_uint changes_begun, changes_ended;

/* The wait has a limit, since a change that is under way at a fork() never ends in the child. */
enum { NAP_NS = 1000000, MOST_NAPS = 200 };

void own_memory_begin_change(void)
{
    changes_begun++;
}

void own_memory_end_change(void)
{
    changes_ended++;
}

unsigned own_memory_await_changes(void)
{
    for (int naps = 0;; naps++) {
        unsigned ended = changes_ended;
        unsigned begun = changes_begun;
        if (ended == begun || naps == MOST_NAPS)
            return begun;
        raw(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
}

void own_memory_add(struct own_memory *entry, const void *start, size_t size)
{
    uintptr_t page_size = auxiliary_value(AT_PAGESZ);
    entry->start = (uintptr_t)start & -page_size;
    entry->end = ((uintptr_t)start + size + page_size - 1) & -page_size;
    entry->next = list;
    while (!atomic_compare_exchange_weak(&list, &entry->next, entry))
        continue;
    raw(SYS_munlock, entry->start, entry->end - entry->start);
}

const struct own_memory *own_memory_list(void)
{
    return list;
}
