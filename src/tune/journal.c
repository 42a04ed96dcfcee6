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
    free(journal);
}

/* Root writes what the journal says, so nobody else may have had a hand in it. */
static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int lock_directory(struct journal *journal, struct error *error)
{
    const char *directory = journal->directory;
    struct stat status;
    if ((mkdir(directory, 0755) != 0 && errno != EEXIST) ||
        (journal->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        fstat(journal->lock, &status) != 0)
        return error_set(error,
                         "cannot keep the journal in %s: %s. Name another directory with --journal",
                         directory, strerror(errno));
    if (!is_private(&status))
        return error_set(error, "others may write in %s, so it cannot hold the journal", directory);
    /* A file system without locks is no reason to refuse. */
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
    struct stat status;
    if (lstat(journal->path, &status) != 0 && errno == ENOENT) {
        journal->saved = json_object();
        return 0;
    }
    journal->saved = json_load_file(journal->path, 0, NULL);
    if (!is_sound(journal->saved) || !is_private(&status))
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
    *journal = (struct journal){pool, directory,
                                pool_printf(pool, "%s/tune-%s.json", directory, boot), -1, NULL};
    return lock_directory(journal, error) < 0 || load(journal, error) < 0 ? NULL : journal;
}

static bool write_anew(const struct journal *journal)
{
    const char *draft = pool_printf(journal->pool, "%s.new", journal->path);
    const char *text = pool_take(journal->pool, json_dumps(journal->saved, JSON_INDENT(1)));
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    bool written = text && dprintf(fd, "%s\n", text) > 0 && fsync(fd) == 0;
    int failure = errno;
    if (close(fd) == 0 && written)
        return rename(draft, journal->path) == 0;
    failure = written ? errno : failure;
    unlink(draft);
    errno = failure;
    return false;
}

int journal_save(const struct journal *journal, struct error *error)
{
    bool done = json_object_size(journal->saved) ? write_anew(journal)
                                                 : unlink(journal->path) == 0 || errno == ENOENT;
    /* Some file systems cannot sync a directory. */
    if (!done || (fsync(journal->lock) != 0 && errno != EINVAL))
        return error_set(error, "cannot write the journal %s: %s", journal->path, strerror(errno));
    return 0;
}
