#include "sources/settings/reading.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than any setting takes, and than the first CPU's part of /proc/cpuinfo. */
enum { LONGEST_TEXT = 8192, BLOCK = 4096 };

const char *follow_links(struct gatherer *gatherer, const char *path)
{
    const char *prefix = gatherer->root.prefix;
    const char *real =
        pool_take(gatherer->scratch, realpath(path_of(gatherer, "%s%s", prefix, path), NULL));
    if (!real)
        return NULL;
    errno = ENOENT;
    return starts_with(real, prefix) && real[strlen(prefix)] == '/' ? real + strlen(prefix) : NULL;
}

/* Whether a path stays in the sysroot, and if so its status. Resolving each path in full would take
 * most of an audit's time, so directories are remembered. Sets errno on failure. */
static bool stays_inside(struct gatherer *gatherer, const char *path, struct stat *status)
{
    const char *full = path_of(gatherer, "%s%s", gatherer->root.prefix, path);
    if (lstat(full, status) != 0)
        return false;
    if (S_ISLNK(status->st_mode))
        return follow_links(gatherer, path) && stat(full, status) == 0;
    const char *parent = path_of(gatherer, "%.*s", (int)(base_name(path) - path - 1), path);
    int64_t key = (int64_t)hash_text(0, parent);
    struct stat above;
    if (*parent && !map_get(&gatherer->inside, key) && !stays_inside(gatherer, parent, &above))
        return false;
    map_put(&gatherer->inside, key, gatherer);
    return true;
}

/* A capture may hold a link to this machine's own files, or a pipe that would never answer. */
static bool is_captured_file(struct gatherer *gatherer, const char *path)
{
    const int *error = map_get(&gatherer->unreadable, (int64_t)hash_text(0, path));
    struct stat status;
    if (error) {
        errno = *error;
        return false;
    }
    if (!stays_inside(gatherer, path, &status))
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status.st_mode);
}

char *fetch_bytes(struct gatherer *gatherer, const char *path, size_t most, size_t *length)
{
    if (!gatherer->live && !is_captured_file(gatherer, path))
        return NULL;
    int fd = sysroot_open(&gatherer->root, "%s", path);
    if (fd < 0) {
        errno = -fd;
        return NULL;
    }
    struct text content = {0};
    char block[BLOCK];
    ssize_t got = 0;
    while (content.length < most &&
           (got = read(fd, block, MIN(sizeof(block), most - content.length))) > 0)
        text_append(&content, block, (size_t)got);
    int error = errno;
    close(fd);
    *length = content.length;
    char *bytes = pool_take(gatherer->scratch, text_take(&content));
    errno = error;
    return got < 0 ? NULL : bytes;
}

char *fetch_text(struct gatherer *gatherer, const char *path)
{
    size_t length;
    char *text = fetch_bytes(gatherer, path, LONGEST_TEXT, &length);
    for (length = text ? strlen(text) : 0; length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

struct words *fetch_names(struct gatherer *gatherer, const char *directory)
{
    struct words *names = pool_words(gatherer->pool);
    if (gatherer->live || follow_links(gatherer, directory))
        sysroot_list(&gatherer->root, names, "%s", directory);
    return names;
}

const char *keep_value(struct gatherer *gatherer, const char *path, hwloc_const_bitmap_t members,
                       const char *value)
{
    if (value || (errno != ENOENT && errno != ENOTDIR))
        settings_put(gatherer->settings, path, members, value, errno);
    return value;
}

const char *keep_file(struct gatherer *gatherer, const char *path)
{
    return keep_value(gatherer, path, NULL, fetch_text(gatherer, path));
}

const char *keep_member(struct gatherer *gatherer, const char *path, int member)
{
    hwloc_const_bitmap_t members = cpus_only(gatherer->scratch, member);
    return keep_value(gatherer, path, members,
                      fetch_text(gatherer, setting_path_of(gatherer->scratch, path, member)));
}

void keep_files(struct gatherer *gatherer, const char *directory, const char *names)
{
    struct words *list = pool_words(gatherer->scratch);
    words_add_split(list, names, " ");
    words_each (name, list)
        keep_file(gatherer, path_of(gatherer, "%s/%s", directory, *name));
}

void keep_directory(struct gatherer *gatherer, const char *directory)
{
    const char *real = follow_links(gatherer, directory);
    if (real && access(path_of(gatherer, "%s%s", gatherer->root.prefix, real), R_OK | X_OK) == 0)
        keep_value(gatherer, path_of(gatherer, "%s/", directory), NULL, "");
}

bool keep_captured(struct gatherer *gatherer, const char *path)
{
    if (gatherer->live)
        return false;
    keep_file(gatherer, path);
    return settings_find(gatherer->settings, path) != NULL;
}
