#include "sources/mounts.h"

#include <string.h>

#define KERNEL_TYPES                                                                               \
    "proc sysfs devtmpfs devpts cgroup cgroup2 debugfs tracefs securityfs selinuxfs configfs "     \
    "bpf pstore efivarfs mqueue binfmt_misc fusectl nsfs rpc_pipefs nfsd resctrl autofs"

char *mount_unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')
                               : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* ID PARENT MAJOR:MINOR ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static bool parse_mount(char *line, struct mount *mount)
{
    char *rest = strstr(line, " - ");
    if (!rest)
        return false;
    *rest = '\0';
    rest += strlen(" - ");
    char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;
    uint64_t major;
    uint64_t minor;
    const char *colon = strchr(fields[2], ':');
    if (!colon || !scan_numbers(fields[0], &mount->id, 1) || !scan_numbers(fields[2], &major, 1) ||
        !scan_numbers(colon + 1, &minor, 1))
        return false;
    mount->major = (unsigned)major;
    mount->minor = (unsigned)minor;
    mount->root = mount_unescape(fields[3]);
    mount->point = mount_unescape(fields[4]);
    mount->type = strsep(&rest, " ");
    mount->source = rest ? mount_unescape(strsep(&rest, " ")) : "";
    return true;
}

void mounts_read(struct pool *pool, const struct sysroot *root, int pid, mount_list *mounts)
{
    const struct words *lines = read_lines(
        pool, root, pid ? pool_printf(pool, "/proc/%d/mountinfo", pid) : "/proc/self/mountinfo");
    words_each (line, lines) {
        struct mount mount;
        if (parse_mount(*line, &mount))
            *pool_add(pool, mounts) = mount;
    }
}

/* The one that shows the most of the file system, and of those the first. */
const struct mount *mount_of_device(const mount_list *mounts, unsigned major, unsigned minor)
{
    const struct mount *best = NULL;
    vec_each (mount, mounts)
        if (mount->major == major && mount->minor == minor &&
            (!best || strlen(mount->root) < strlen(best->root)))
            best = mount;
    return best;
}

bool mount_holds_files(const struct mount *mount)
{
    /* A container has a tmpfs for /dev, and others over parts of /proc and /sys. */
    return !listed(mount->type, KERNEL_TYPES) && !same(mount->point, "/dev") &&
           !starts_with(mount->point, "/proc/") && !starts_with(mount->point, "/sys/");
}
