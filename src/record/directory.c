#include "record/directory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sysroot.h"
#include "store/reader.h"

#define OWNER_FILE ".launch"

enum { MOST_SIBLINGS = 10000 };

int make_directories(const char *path, struct error *error)
{
    char *partial = xstrdup(path);
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(partial, 0777);
    }
    free(partial);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return error_set(error, "cannot create the directory %s: %s", path, strerror(errno));
    return 0;
}

static bool has_recording(const char *directory)
{
    struct words paths = {0};
    bool found = store_list(directory, &paths, &(struct error){0}) == 0;
    words_clear(&paths);
    return found;
}

/* The marker is a symbolic link, which is made whole in one step, also on NFS, and needs no block
 * of a full disk. Returns 1 if the directory is ours, 0 if not, or -1. */
static int claim(const char *directory, uint64_t owner, struct error *error)
{
    if (make_directories(directory, error) < 0)
        return -1;
    char token[17];
    snprintf(token, sizeof(token), "%016llx", (unsigned long long)owner);
    char *marker = xasprintf("%s/" OWNER_FILE, directory);
    int result = 0;
    /* A launch's marker precedes its files, so files without one are somebody else's. */
    if (!has_recording(directory) && symlink(token, marker) != 0 && errno != EEXIST) {
        bool no_links = (errno == EPERM || errno == EOPNOTSUPP) && access(directory, W_OK) == 0;
        result =
            no_links ? 1 : error_set(error, "cannot write in %s: %s", directory, strerror(errno));
    }
    char *found = sysroot_read_link(&live_system, "%s", marker);
    if (same(found, token))
        result = 1;
    free(found);
    free(marker);
    return result;
}

char *directory_claim(const char *wanted, uint64_t owner, struct error *error)
{
    int length = (int)strlen(wanted);
    while (length > 1 && wanted[length - 1] == '/')
        length--;
    for (int number = 1; number < MOST_SIBLINGS; number++) {
        char *name = number == 1 ? xstrdup(wanted) : xasprintf("%.*s.%d", length, wanted, number);
        int result = claim(name, owner, error);
        if (result > 0)
            return name;
        free(name);
        if (result < 0)
            return NULL;
    }
    error_set(error, "%s and its numbered siblings all hold recordings", wanted);
    return NULL;
}

void directory_await(const char *directory, int64_t timeout_ns)
{
    int64_t deadline = monotonic_ns() + timeout_ns;
    struct words paths = {0};
    store_list(directory, &paths, &(struct error){0});
    words_each (path, &paths)
        while (store_is_open(*path) && monotonic_ns() < deadline)
            sleep_ns(10 * MILLISECOND);
    words_clear(&paths);
}
