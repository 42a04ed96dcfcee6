#include "tune/tune.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* One setting may block another: the lowest frequency cannot pass the highest, and a governor locks
 * the preference. Frequency limits also take effect a moment after the write. */
enum { PASSES = 4 };
#define SETTLE_NS (50 * MILLISECOND)

bool tune_selects(const struct outcome *outcome, const struct words *ids)
{
    return ids->count ? outcome->result >= RESULT_INFO && words_have(ids, outcome->check->id)
                      : outcome->result == RESULT_WARN;
}

/* The value as it would be written back. NULL with errno set on failure. */
static const char *read_value(struct pool *pool, const struct sysroot *root, const char *path)
{
    char *text = sysroot_read(root, "%s", path);
    return text ? setting_choice(pool, pool_take(pool, text)) : NULL;
}

/* The kernel pads masks with zeroes. In a list of CPUs a leading zero is a CPU. */
static bool is_wanted(const struct write *entry, const char *now)
{
    const char *padding =
        listed(base_name(entry->path), "cpumask default_smp_affinity") ? "0," : "";
    return now && same(now + strspn(now, padding), entry->value + strspn(entry->value, padding));
}

/* Returns 0 or an errno. */
static int write_value(struct pool *pool, const struct sysroot *root, const struct write *entry)
{
    const char *line = pool_printf(pool, "%s\n", entry->value);
    int fd =
        open(pool_printf(pool, "%s%s", root->prefix, entry->path), O_WRONLY | O_TRUNC | O_CLOEXEC);
    int failure = fd < 0 || write(fd, line, strlen(line)) < 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    return failure;
}

/* Returns whether it is settled. One that had its value is looked at again in each pass, since
 * another write may change it. */
static bool attempt(struct pool *pool, const struct sysroot *root, struct write *entry, bool writes)
{
    if (entry->state == WRITE_MANAGED)
        return true;
    const char *now = read_value(pool, root, entry->path);
    bool is_absent = !now && errno == ENOENT;
    /* An offline CPU comes back with the settings that it had; a device starts afresh. */
    if (is_absent && starts_with(entry->path, CPU_ROOT "/")) {
        entry->state = WRITE_FAILED;
        entry->failure = "it is absent, as while its CPU is offline";
        return true;
    }
    if (is_absent || is_wanted(entry, now)) {
        if (entry->state == WRITE_FAILED)
            entry->state = now ? WRITE_DONE : WRITE_NEEDLESS;
        return true;
    }
    int failure = writes ? write_value(pool, root, entry) : 0;
    entry->accepted |= writes && !failure;
    bool managed = starts_with(entry->path, "/proc/irq/") && (failure == EIO || failure == EPERM);
    entry->state = managed ? WRITE_MANAGED : WRITE_FAILED;
    if (writes)
        entry->failure = failure ? pool_copy(pool, strerror(failure)) : NULL;
    else if (!entry->failure)
        entry->failure = pool_printf(pool, "it reads back as '%s'", now ? now : "");
    return managed;
}

static void write_all(struct pool *pool, const struct sysroot *root, struct write *entries,
                      size_t count)
{
    bool settled = false;
    for (int pass = 0; pass <= PASSES && !settled; pass++) {
        if (pass > 1)
            sleep_ns(SETTLE_NS);
        settled = true;
        for (size_t i = 0; i < count; i++)
            settled &= attempt(pool, root, &entries[i], pass < PASSES);
    }
}

struct planning {
    struct journal *journal;
    const struct sysroot *root;
    struct map *planned; /* by the hash of path and value */
    struct writes wanted, unsaved;
};

static int64_t key_of(const char *path, const char *value)
{
    return (int64_t)hash_text(hash_text(0, path), value);
}

static void plan(struct planning *planning, const char *check, const char *path, const char *value)
{
    struct pool *pool = planning->journal->pool;
    if (map_get(planning->planned, key_of(path, value)))
        return;
    map_put(planning->planned, key_of(path, value), planning);
    const char *old = read_value(pool, planning->root, path);
    const char *failure = old ? NULL : pool_printf(pool, "it cannot be read: %s", strerror(errno));
    if (old && !json_object_get(planning->journal->saved, path))
        json_put(planning->journal->saved, path, json_text(old));
    /* What could not be restored is not changed. */
    if (value)
        *pool_add(pool, old ? &planning->wanted : &planning->unsaved) =
            (struct write){check, path, value, old ? WRITE_NEEDLESS : WRITE_FAILED, failure, false};
}

static void plan_outcome(struct planning *planning, const struct outcome *outcome)
{
    vec_each (change, &outcome->changes) {
        if (!change->members) {
            plan(planning, outcome->check->id, change->path, change->value);
            continue;
        }
        cpus_each (member, change->members)
            plan(planning, outcome->check->id,
                 setting_path_of(planning->journal->pool, change->path, member), change->value);
    }
}

int tune_apply(struct journal *journal, const struct sysroot *root, const struct outcomes *outcomes,
               const struct words *ids, struct writes *writes, struct error *error)
{
    struct pool *pool = journal->pool;
    struct planning planning = {.journal = journal, .root = root, .planned = pool_map(pool)};
    vec_each (earlier, writes)
        map_put(planning.planned, key_of(earlier->path, earlier->value), &planning);
    vec_each (outcome, outcomes)
        if (tune_selects(*outcome, ids))
            plan_outcome(&planning, *outcome);
    if (planning.wanted.count && journal_save(journal, error) < 0)
        return -1;
    write_all(pool, root, planning.wanted.at, planning.wanted.count);
    vec_each (entry, &planning.wanted)
        *pool_add(pool, writes) = *entry;
    vec_each (entry, &planning.unsaved)
        *pool_add(pool, writes) = *entry;
    return (int)(planning.wanted.count + planning.unsaved.count);
}

int tune_revert(struct journal *journal, const struct sysroot *root, struct writes *writes,
                struct error *error)
{
    struct pool *pool = journal->pool;
    const char *path;
    json_t *value;
    json_object_foreach (journal->saved, path, value)
        *pool_add(pool, writes) = (struct write){.path = pool_copy(pool, path),
                                                 .value = pool_copy(pool, json_string_value(value)),
                                                 .state = WRITE_NEEDLESS};
    write_all(pool, root, writes->at, writes->count);
    vec_each (entry, writes)
        if (entry->state != WRITE_FAILED)
            json_object_del(journal->saved, entry->path);
    return journal_save(journal, error);
}
