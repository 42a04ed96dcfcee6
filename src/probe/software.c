#include "probe/software.h"

#include <limits.h>

#include "probe/probe.h"
#include "protocol/build_id.h"

static char entries[2 * PATH_MAX] BULKY;
static size_t used;

static bool is_mapped(const struct dl_phdr_info *object, const ElfW(Phdr) * part)
{
    for (const ElfW(Phdr) *load = object->dlpi_phdr; load < object->dlpi_phdr + object->dlpi_phnum;
         load++)
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && load->p_vaddr <= part->p_vaddr &&
            part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}

void software_add(const struct dl_phdr_info *object)
{
    const char *path = object->dlpi_name ? object->dlpi_name : "";
    size_t length = raw_length(path);
    if (length >= PATH_MAX)
        return;
    if (used + BUILD_ID_ROOM + length + 1 > sizeof(entries))
        software_send();
    char *end = entries + used;
    for (const ElfW(Phdr) *part = object->dlpi_phdr;
         part < object->dlpi_phdr + object->dlpi_phnum && end == entries + used; part++)
        if (part->p_type == PT_NOTE && is_mapped(object, part))
            end = build_id_put(end, part, (const void *)(object->dlpi_addr + part->p_vaddr));
    *end++ = ' ';
    used = (size_t)(raw_copy(end, path, length + 1) - entries);
}

void software_send(void)
{
    /* A hundred ranks that load the same hundreds of libraries at once would fill the queue. What
     * the others have to say matters more, and one rank's list stands for all. */
    const struct channel *channel = probe.channel;
    struct letter letter = {.head.type = MESSAGE_SOFTWARE};
    letter_attach(&letter, PART_COMMAND, entries, used);
    if (used && channel && channel->head - channel->tail < CHANNEL_RING_BYTES / 4)
        probe_send(&letter);
    used = 0;
}
