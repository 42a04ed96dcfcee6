#include "record/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include "sources/task.h"

static void close_unless_kept(int fd, uint64_t inode, void *data)
{
    const int *kept = data;
    (void)inode;
    if (fd != kept[0] && fd != kept[1] && fd != kept[2])
        close(fd);
}

void reserve_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

static void close_others(int first, int second)
{
    int kept[] = {first, second, sysroot_open(&live_system, "/proc/self/fd")};
    each_numbered_entry(kept[2], close_unless_kept, kept);
    close_unless_kept(STDIN_FILENO, 0, kept);
    close(kept[2]);
    reserve_standard_descriptors();
}

void close_descriptors_except(int keep)
{
    close_others(keep, -1);
}

void close_descriptors_except_stderr_and(int keep)
{
    close_others(keep, STDERR_FILENO);
}
