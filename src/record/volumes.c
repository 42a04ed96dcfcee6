#include "record/volumes.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "protocol/files.h"
#include "sources/mounts.h"

static const char no_files[] = "";

struct volumes {
    struct pool *pool;
    struct store_writer *store;
    struct map *names; /* by device */
};

struct volumes *volumes_create(struct pool *pool, struct store_writer *store)
{
    struct volumes *volumes = pool_array(pool, 1, sizeof(*volumes));
    *volumes = (struct volumes){pool, store, pool_map(pool)};
    map_put(volumes->names, FILE_DEVICE_OTHER, "other file systems");
    /* Anonymous memory looks like a regular file on a device that is mounted nowhere. */
    struct stat status;
    int fd = memfd_create("", MFD_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0)
        map_put(volumes->names, file_device(major(status.st_dev), minor(status.st_dev)),
                (void *)no_files);
    if (fd >= 0)
        close(fd);
    return volumes;
}

/* Btrfs and overlayfs give their files devices of their own, which only a mount's id leads from. */
static const struct mount *find(const mount_list *mounts, uint32_t device, uint32_t id)
{
    const struct mount *found = mount_of_device(mounts, device >> 20, device & 0xfffff);
    vec_each (mount, mounts)
        if (!found && id && mount->id == id)
            found = mount;
    return found;
}

const char *volumes_name(struct volumes *volumes, uint32_t device, uint32_t mount, int pid)
{
    const char *name = map_get(volumes->names, device);
    if (name)
        return name == no_files ? NULL : name;
    struct pool *pool = pool_create();
    mount_list mounts = {0};
    mounts_read(pool, &live_system, 0, &mounts);
    if (!find(&mounts, device, mount) && pid > 0)
        mounts_read(pool, &live_system, pid, &mounts);
    const struct mount *found = find(&mounts, device, mount);
    if (!found) {
        name = pool_printf(volumes->pool, "device %u:%u", device >> 20, device & 0xfffff);
    } else if (mount_holds_files(found)) {
        name = pool_copy(volumes->pool, found->point);
        store_fact(volumes->store, pool_printf(pool, "mount_type.%s", name), found->type);
    }
    map_put(volumes->names, device, (void *)(name ? name : no_files));
    pool_destroy(pool);
    return name;
}
