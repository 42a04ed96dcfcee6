#include "base/sysroot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

const struct sysroot live_system = {.prefix = ""};

static void resolve(char *full, const struct sysroot *root, const char *path, va_list args)
{
    int used = snprintf(full, PATH_MAX, "%s", root->prefix);
    if (used >= PATH_MAX ||
        vsnprintf(full + used, (size_t)(PATH_MAX - used), path, args) >= PATH_MAX - used)
        full[0] = '\0'; /* Names nothing, where a cut path might name another file. */
}

/* Declares `full`: the prefix, then the formatted path. */
#define RESOLVE(full, root, path)                                                                  \
    char full[PATH_MAX];                                                                           \
    va_list args;                                                                                  \
    va_start(args, path);                                                                          \
    resolve(full, root, path, args);                                                               \
    va_end(args)

int read_whole(int fd, struct text *content)
{
    char block[16384];
    content->length = 0;
    for (;;) {
        ssize_t got = pread(fd, block, sizeof(block), (off_t)content->length);
        if (got < 0)
            return -errno;
        text_append(content, block, (size_t)got);
        if (got == 0)
            return 0;
    }
}

static int load(const char *path, struct text *content)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = read_whole(fd, content);
    close(fd);
    return result;
}

int sysroot_open(const struct sysroot *root, const char *path, ...)
{
    RESOLVE(full, root, path);
    int fd = open(full, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

char *sysroot_read(const struct sysroot *root, const char *path, ...)
{
    RESOLVE(full, root, path);
    struct text content = {0};
    int result = load(full, &content);
    if (result < 0) {
        free(content.at);
        errno = -result;
        return NULL;
    }
    if (content.length && content.at[content.length - 1] == '\n')
        content.at[--content.length] = '\0';
    return text_take(&content);
}

int64_t sysroot_read_int(const struct sysroot *root, int64_t fallback, const char *path, ...)
{
    RESOLVE(full, root, path);
    struct text content = {0};
    int64_t value = load(full, &content) < 0 ? fallback : parse_int(content.at, fallback);
    free(content.at);
    return value;
}

int sysroot_read_words(const struct sysroot *root, struct words *words, const char *path, ...)
{
    RESOLVE(full, root, path);
    struct text content = {0};
    int result = load(full, &content);
    if (result == 0)
        words_add_packed(words, content.at, content.length);
    free(content.at);
    return result;
}

char *sysroot_read_link(const struct sysroot *root, const char *path, ...)
{
    RESOLVE(full, root, path);
    char target[PATH_MAX];
    ssize_t length = readlink(full, target, sizeof(target));
    return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

int sysroot_list(const struct sysroot *root, struct words *names, const char *path, ...)
{
    RESOLVE(full, root, path);
    struct dirent **entries;
    int count = scandir(full, &entries, NULL, versionsort);
    if (count < 0)
        return -errno;
    for (int i = 0; i < count; i++) {
        if (!listed(entries[i]->d_name, ". .."))
            words_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

int64_t keyed_number(const char *lines, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = lines; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) != 0)
            continue;
        const char *value = line + length + strspn(line + length, " \t:");
        if (value > line + length && *value >= '0' && *value <= '9')
            return strtoll(value, NULL, 10);
    }
    return -1;
}

uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        return limit.rlim_max;
    return limit.rlim_cur;
}
