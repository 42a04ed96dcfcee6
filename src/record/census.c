#include "record/census.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "protocol/ticket.h"

/* In a container, /proc/loadavg may be made up, so it is not trusted for long. */
enum { TRUSTED_ROUNDS = 10 };

/* A stranger is named once it uses one part in so many of a CPU. */
enum { BUSY_SHARE = 50 };
#define STRANGER_INTERVAL_NS (200 * MILLISECOND)

struct resident {
    uint64_t inode;
    unsigned round;
    int64_t id; /* in the recording, or 0 */
    int64_t cpu_ns, read_at_ns, busy_ns;
};

struct newcomer {
    int pid;
    struct task_stat stat;
};

struct census {
    const char *directory;
    int proc, loadavg;
    int last_pid;
    unsigned round, trusted;
    struct map residents;
    VEC(struct newcomer) newcomers;
    int64_t strangers, strangers_read_ns;
};

struct census *census_create(const char *directory)
{
    struct census *census = xcalloc(1, sizeof(*census));
    census->directory = directory;
    census->proc = sysroot_open(&live_system, "/proc");
    census->loadavg = sysroot_open(&live_system, "/proc/loadavg");
    return census;
}

void census_destroy(struct census *census)
{
    map_free_values(&census->residents);
    free(census->newcomers.at);
    close(census->proc);
    close(census->loadavg);
    free(census);
}

/* The least pid that can be new: 0 for any, and -1 if none has been given out. */
static int least_new_pid(struct census *census)
{
    char text[128] = {0};
    const char *last =
        pread(census->loadavg, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    int before = census->last_pid;
    census->last_pid = last ? (int)strtol(last, NULL, 10) : 0;
    if (before > 0 && census->last_pid >= before && ++census->trusted < TRUSTED_ROUNDS)
        return census->last_pid > before ? before : -1;
    census->trusted = 0;
    return 0;
}

static void count_resident(int pid, uint64_t inode, void *data)
{
    struct census *census = data;
    struct resident *resident = map_get(&census->residents, pid);
    if (!resident)
        map_put(&census->residents, pid, resident = xcalloc(1, sizeof(*resident)));
    if (!resident->round || resident->inode != inode) {
        resident->inode = inode;
        vec_add(&census->newcomers)->pid = pid;
    }
    resident->round = census->round;
}

static void forget_the_departed(struct census *census)
{
    VEC(int64_t) departed = {0};
    map_each (slot, &census->residents)
        if (((struct resident *)slot->value)->round != census->round)
            *vec_add(&departed) = slot->key;
    vec_each (pid, &departed) {
        free(map_get(&census->residents, *pid));
        map_remove(&census->residents, *pid);
    }
    free(departed.at);
}

static bool belongs(const struct job *job, const struct newcomer *newcomer)
{
    const struct tracked_process *parent = map_get(&job->processes, newcomer->stat.parent);
    if (parent)
        return !parent->elsewhere && newcomer->pid != getpid() && newcomer->pid != job->observer;
    /* A supervisor's older children are jobvet's helpers, or were the shell's before its exec. */
    const struct supervisor *supervisor = map_get(&job->supervisors, newcomer->stat.parent);
    return supervisor && (newcomer->stat.start_ticks > supervisor->root_start_ticks ||
                          (newcomer->stat.start_ticks == supervisor->root_start_ticks &&
                           newcomer->pid > supervisor->root));
}

void census_adopt(struct census *census, struct job *job, int64_t since_ns)
{
    int least = least_new_pid(census);
    if (least < 0)
        return;
    census->round++;
    census->newcomers.count = 0;
    each_process_from(census->proc, least, count_resident, census);
    if (!least)
        forget_the_departed(census);
    vec_each (newcomer, &census->newcomers)
        if (map_get(&job->processes, newcomer->pid) ||
            !task_stat_read(newcomer->pid, &newcomer->stat))
            newcomer->pid = 0;
    /* When pids wrap around, a child comes before its parent. */
    for (bool adopted = true; adopted;) {
        adopted = false;
        vec_each (newcomer, &census->newcomers) {
            if (!newcomer->pid || !belongs(job, newcomer) || !job_has_room(job))
                continue;
            job_add_process(job, newcomer->pid, newcomer->stat.parent, since_ns);
            newcomer->pid = 0;
            adopted = true;
        }
    }
}

/* Nodes that are containers on one machine, or several slurmds there, see each other's ranks. */
static bool is_sibling(const struct census *census, int pid)
{
    char directory[PATH_MAX];
    struct words variables = {0};
    sysroot_read_words(&live_system, &variables, "/proc/%d/environ", pid);
    const char *ticket = words_lookup(&variables, TICKET_VARIABLE);
    bool sibling = ticket && ticket_path(ticket, TICKET_DIRECTORY, directory, sizeof(directory)) &&
                   same(directory, census->directory);
    words_clear(&variables);
    return sibling;
}

static void note_stranger(struct census *census, struct job *job, int pid,
                          struct resident *resident)
{
    struct task_stat stat;
    if (!task_stat_read(pid, &stat))
        return;
    if (!resident->id) {
        resident->id = ++census->strangers;
        store_put(job->store, TABLE_STRANGERS,
                  &(struct stranger_row){resident->id, pid, stat.name, is_sibling(census, pid)});
    }
    int64_t values[STRANGER_VALUES] = {resident->busy_ns, stat.threads > 1 ? UNKNOWN : stat.cpu};
    store_reading(job->store, "stranger", resident->id, values, STRANGER_VALUES);
}

void census_sample_strangers(struct census *census, struct job *job, int64_t time_ns)
{
    if (census->strangers_read_ns && time_ns - census->strangers_read_ns < STRANGER_INTERVAL_NS)
        return;
    census->strangers_read_ns = time_ns;
    int own_pid = getpid();
    map_each (slot, &census->residents) {
        struct resident *resident = slot->value;
        int pid = (int)slot->key;
        int64_t cpu_ns = map_get(&job->processes, pid) || pid == own_pid ? -1 : process_cpu_ns(pid);
        if (cpu_ns >= 0 && resident->read_at_ns &&
            cpu_ns - resident->cpu_ns > (time_ns - resident->read_at_ns) / BUSY_SHARE) {
            resident->busy_ns += cpu_ns - resident->cpu_ns;
            note_stranger(census, job, pid, resident);
        }
        resident->cpu_ns = cpu_ns;
        resident->read_at_ns = cpu_ns < 0 ? 0 : time_ns;
    }
}
