/* This process's slots in the channel's table of file operations. */
#include "probe/files.h"

enum { VOLUMES = 256 };

static struct volume {
    _Atomic uint32_t device;
    _Atomic uint16_t slot; /* 0: none yet */
    atomic_bool mount_wanted;
} volumes[VOLUMES] BULKY;

static _Atomic uint32_t mounts[VOLUMES] BULKY;

unsigned volume_of_device(uint32_t device, uint32_t mount)
{
    for (unsigned volume = VOLUME_FIRST; volume < VOLUMES - 1; volume++) {
        uint32_t known = volumes[volume].device;
        if (!known && atomic_compare_exchange_strong(&volumes[volume].device, &known, device))
            known = device;
        if (known != device)
            continue;
        if (mount && !mounts[volume])
            mounts[volume] = mount;
        return volume;
    }
    volumes[VOLUMES - 1].device = FILE_DEVICE_OTHER;
    return VOLUMES - 1;
}

bool volume_wants_mount(unsigned volume)
{
    if (volume < VOLUME_FIRST || mounts[volume] || volumes[volume].mount_wanted)
        return false;
    volumes[volume].mount_wanted = true;
    return true;
}

static unsigned common_slot(struct file_table *table, uint32_t device)
{
    for (unsigned index = 1;; index++) {
        struct file_slot *slot = &table->slots[index];
        bool is_last = index == FILE_COMMON_SLOTS - 1;
        uint32_t known = 0;
        if (atomic_compare_exchange_strong(&slot->device, &known,
                                           is_last ? FILE_DEVICE_OTHER : device) ||
            known == device || is_last) {
            slot->owner = FILE_OWNER_COMMON;
            return index;
        }
    }
}

static unsigned take_slot(struct file_table *table, uint32_t device)
{
    for (unsigned word = FILE_COMMON_SLOTS / 64; word < FILE_SLOTS / 64; word++) {
        for (uint64_t taken = table->taken[word]; ~taken;) {
            unsigned bit = (unsigned)__builtin_ctzll(~taken);
            if (!atomic_compare_exchange_weak(&table->taken[word], &taken,
                                              taken | UINT64_C(1) << bit))
                continue;
            table->slots[word * 64 + bit].device = device;
            table->slots[word * 64 + bit].owner = probe.pid;
            return word * 64 + bit;
        }
    }
    return common_slot(table, device);
}

_Atomic uint64_t *volume_counts(unsigned volume)
{
    /* A signal handler may have forked into a pid namespace, which has no channel. */
    struct channel *channel = probe.channel;
    if (volume < VOLUME_FIRST || !channel)
        return NULL;
    struct volume *own = &volumes[volume];
    struct file_slot *slot = &channel->files.slots[own->slot];
    /* After a fork the slot is the parent's. Two threads may each take one; both are read. */
    if (!own->slot || (slot->owner != probe.pid && slot->owner != FILE_OWNER_COMMON)) {
        unsigned index = take_slot(&channel->files, own->device);
        own->slot = (uint16_t)index;
        slot = &channel->files.slots[index];
    }
    if (!slot->mount && mounts[volume])
        slot->mount = mounts[volume];
    return slot->counts;
}
