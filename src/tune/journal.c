#include "tune/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"

static void release(void *memory)
{
    struct journal *journal = memory;
    json_decref(journal->saved);
    if (journal->lock >= 0)
        close(journal->lock);
    if (journal->home >= 0)
        close(journal->home);
    free(journal);
}

/* Root writes what the journal says, so nobody else may have had a hand in it. */
static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Everything else is reached through this descriptor, so nobody can swap what was checked. */
static int lock_directory(struct journal *journal, struct error *error)
{
    const char *directory = journal->directory;
    const char *way_out = "Name another directory with --journal";
    struct stat status;
    if ((mkdir(directory, 0755) != 0 && errno != EEXIST) ||
        (journal->home = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        fstat(journal->home, &status) != 0)
        return error_set(error, "cannot keep the journal in %s: %s. %s", directory, strerror(errno),
                         way_out);
    if (!is_private(&status))
        return error_set(
            error,
            "others may write in %s, or it is another user's, so it cannot hold the journal. %s",
            directory, way_out);
    /* Anybody who can open a file can lock it. A file system without locks is no reason to refuse.
     */
    journal->lock = openat(journal->home, ".lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, "another jobvet tune is using %s", directory);
    return 0;
}

static bool is_sound(json_t *saved)
{
    const char *path;
    json_t *value;
    json_object_foreach (saved, path, value)
        if (!json_is_string(value) || !listed(path, "/sys/* /proc/sys/* /proc/irq/*") ||
            strstr(path, "/../"))
            return false;
    return json_is_object(saved);
}

static int load(struct journal *journal, struct error *error)
{
    int fd = openat(journal->home, base_name(journal->path),
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        journal->saved = json_object();
        return 0;
    }
    struct stat status;
    if (fstat(fd, &status) == 0 && is_private(&status))
        journal->saved = json_loadfd(fd, 0, NULL);
    if (fd >= 0)
        close(fd);
    if (!is_sound(journal->saved))
        return error_set(error,
                         "the journal %s is damaged, or others may write to it. Restore its values "
                         "by hand or reboot, and remove it",
                         journal->path);
    return 0;
}

struct journal *journal_open(struct pool *pool, const char *directory, struct error *error)
{
    const char *boot =
        pool_take(pool, sysroot_read(&live_system, "/proc/sys/kernel/random/boot_id"));
    if (!boot) {
        error_set(error, "cannot read /proc/sys/kernel/random/boot_id: %s", strerror(errno));
        return NULL;
    }
    struct journal *journal = pool_own(pool, xcalloc(1, sizeof(*journal)), release);
    *journal = (struct journal){
        pool, directory, pool_printf(pool, "%s/tune-%s.json", directory, boot), -1, -1, NULL};
    return lock_directory(journal, error) < 0 || load(journal, error) < 0 ? NULL : journal;
}

static bool write_anew(const struct journal *journal)
{
    const char *draft = pool_printf(journal->pool, "%s.new", base_name(journal->path));
    const char *text = pool_take(journal->pool, json_dumps(journal->saved, JSON_INDENT(1)));
    int fd =
        openat(journal->home, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    bool written = text && dprintf(fd, "%s\n", text) > 0 && fsync(fd) == 0;
    int failure = errno;
    if (close(fd) == 0 && written)
        return renameat(journal->home, draft, journal->home, base_name(journal->path)) == 0;
    failure = written ? errno : failure;
    unlinkat(journal->home, draft, 0);
    errno = failure;
    return false;
}

int journal_save(const struct journal *journal, struct error *error)
{
    bool done = json_object_size(journal->saved)
                    ? write_anew(journal)
                    : unlinkat(journal->home, base_name(journal->path), 0) == 0 || errno == ENOENT;
    /* Some file systems cannot sync a directory. */
    if (!done || (fsync(journal->home) != 0 && errno != EINVAL))
        return error_set(error, "cannot write the journal %s: %s", journal->path, strerror(errno));
    return 0;
}
