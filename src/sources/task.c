#include "sources/task.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Left for the database, perf events and files that are read once. */
enum { SPARE_DESCRIPTORS = 64 };

static long descriptors_left;

/* Fields as proc(5) numbers them. */
enum {
    PARENT = 4,
    MINOR_FAULTS = 10,
    CHILDREN_FAULTS,
    MAJOR_FAULTS,
    UTIME = 14,
    STIME,
    CUTIME,
    CSTIME,
    THREADS = 20,
    START = 22,
    STACK = 28,
    IGNORED_SIGNALS = 33,
    PROCESSOR = 39
};

bool task_stat_parse(const char *text, struct task_stat *stat)
{
    /* The name may itself hold ")", blanks and newlines. */
    const char *open = text ? strchr(text, '(') : NULL;
    const char *close = open ? strrchr(open, ')') : NULL;
    if (!close || close[1] != ' ' || !close[2])
        return false;
    size_t length = MIN((size_t)(close - open - 1), sizeof(stat->name) - 1);
    memcpy(stat->name, open + 1, length);
    stat->name[length] = '\0';
    stat->state = close[2];

    uint64_t field[PROCESSOR + 1] = {0};
    const char *at = close + 3;
    for (int number = PARENT; number <= PROCESSOR; number++) {
        if (*at++ != ' ')
            return false;
        for (; *at > ' '; at++)
            field[number] = field[number] * 10 + (uint64_t)(*at - '0');
    }
    uint64_t tick_ns = (uint64_t)(SECOND / sysconf(_SC_CLK_TCK));
    stat->parent = (int)field[PARENT];
    stat->threads = (int)field[THREADS];
    stat->cpu = (int)field[PROCESSOR];
    stat->cpu_ns = (int64_t)((field[UTIME] + field[STIME]) * tick_ns);
    stat->user_ns = (int64_t)(field[UTIME] * tick_ns);
    stat->system_ns = (int64_t)(field[STIME] * tick_ns);
    stat->ignores_children = field[IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1;
    stat->children_faults = (int64_t)field[CHILDREN_FAULTS];
    stat->minor_faults = (int64_t)field[MINOR_FAULTS];
    stat->major_faults = (int64_t)field[MAJOR_FAULTS];
    stat->stack_start = field[STACK];
    stat->children_cpu_ns = (int64_t)((field[CUTIME] + field[CSTIME]) * tick_ns);
    stat->start_ticks = (int64_t)field[START];
    return true;
}

bool task_stat_read(int pid, struct task_stat *stat)
{
    char *text = sysroot_read(&live_system, "/proc/%d/stat", pid);
    bool parsed = task_stat_parse(text, stat);
    free(text);
    return parsed;
}

char thread_state(int pid, int tid)
{
    struct task_stat stat;
    char *text = sysroot_read(&live_system, "/proc/%d/task/%d/stat", pid, tid);
    bool parsed = task_stat_parse(text, &stat);
    free(text);
    return (char)(parsed ? stat.state : 'X');
}

struct runnable_search {
    int pid;
    bool found;
};

static void note_if_runnable(int tid, uint64_t inode, void *data)
{
    (void)inode;
    struct runnable_search *search = data;
    search->found = search->found || thread_state(search->pid, tid) == 'R';
}

bool process_is_runnable(int pid)
{
    int directory = sysroot_open(&live_system, "/proc/%d/task", pid);
    if (directory < 0)
        return false;
    struct runnable_search search = {pid, false};
    each_numbered_entry(directory, note_if_runnable, &search);
    close(directory);
    return search.found;
}

void task_files_make_room(void)
{
    descriptors_left = ((long)MIN(raise_descriptor_limit(), 1 << 20) - SPARE_DESCRIPTORS) * 3 / 4;
}

bool task_files_give_way(int descriptors)
{
    if (descriptors_left < descriptors)
        return false;
    descriptors_left -= descriptors;
    return true;
}

int task_file_read(struct task_file *file, int pid, int tid, const char *name, char *text,
                   size_t room)
{
    int fd = file->fd;
    *text = '\0';
    if (!fd)
        fd = tid ? sysroot_open(&live_system, "/proc/%d/task/%d/%s", pid, tid, name)
                 : sysroot_open(&live_system, "/proc/%d/%s", pid, name);
    if (fd < 0)
        return fd;
    ssize_t length = pread(fd, text, room - 1, 0);
    int result = length < 0 ? -errno : 0;
    text[MAX(length, 0)] = '\0';
    if (!file->fd && fd && descriptors_left > 0) {
        descriptors_left--;
        file->fd = fd;
    } else if (!file->fd) {
        close(fd);
    }
    return result;
}

void task_file_close(struct task_file *file)
{
    if (file->fd) {
        close(file->fd);
        descriptors_left++;
    }
    file->fd = 0;
}

bool schedstat_parse(const char *text, int64_t *run_ns, int64_t *wait_ns)
{
    char *end;
    *run_ns = strtoll(text, &end, 10);
    *wait_ns = strtoll(end, &end, 10);
    return strtoll(end, NULL, 10) > 0;
}

int64_t process_cpu_ns(int pid)
{
    /* The id that clock_getcpuclockid() gives, without its extra system call. */
    return clock_ns((clockid_t)(~(unsigned)pid << 3 | 2));
}

int64_t process_high_water_bytes(int pid)
{
    char *status = sysroot_read(&live_system, "/proc/%d/status", pid);
    int64_t kibibytes = keyed_number(status, "VmHWM");
    free(status);
    return kibibytes < 0 ? -1 : kibibytes * 1024;
}

bool processes_share_memory(int pid, int other)
{
    long order = syscall(SYS_kcmp, pid, other, KCMP_VM, 0, 0);
    if (order >= 0)
        return order == 0;
    /* Containers forbid kcmp(). A fork does not copy the pages of files, so only a shared address
     * space has all of the same sizes. */
    char *own = sysroot_read(&live_system, "/proc/%d/statm", pid);
    char *others = sysroot_read(&live_system, "/proc/%d/statm", other);
    bool is_shared = same(own, others);
    free(own);
    free(others);
    return is_shared;
}

int64_t thread_migrations(int pid, int tid)
{
    char *text = sysroot_read(&live_system, "/proc/%d/task/%d/sched", pid, tid);
    int64_t count = keyed_number(text, "se.nr_migrations");
    free(text);
    return count;
}

size_t thread_mask(int tid, void *mask, size_t room)
{
    long size = syscall(SYS_sched_getaffinity, tid, room, mask);
    return size > 0 ? (size_t)size : 0;
}

static bool is_static_executable(int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(fd, &segment, sizeof(segment), (off_t)(header.e_phoff + i * sizeof(segment))) !=
                sizeof(segment) ||
            segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

/* 1 if it differs from ours, 0 if not, -1 if unknown. */
static int namespace_differs(int pid, const char *kind)
{
    char *theirs = sysroot_read_link(&live_system, "/proc/%d/ns/%s", pid, kind);
    char *ours = sysroot_read_link(&live_system, "/proc/self/ns/%s", kind);
    int differs = theirs && ours ? !same(theirs, ours) : -1;
    free(theirs);
    free(ours);
    return differs;
}

const char *process_unprobeable(int pid)
{
    /* The kernel hides the executable of a process that has gained privileges. */
    int fd = sysroot_open(&live_system, "/proc/%d/exe", pid);
    if (fd < 0)
        return fd == -EACCES ? "setuid" : NULL;
    struct stat status;
    const char *reason = NULL;
    if (fstat(fd, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
        reason = "setuid";
    else if (is_static_executable(fd))
        reason = "static";
    else if (namespace_differs(pid, "mnt") == 1)
        reason = "container";
    close(fd);
    return reason;
}

bool process_is_elsewhere(int pid)
{
    return namespace_differs(pid, "uts") == 1 && namespace_differs(pid, "net") == 1 &&
           namespace_differs(pid, "pid") == 0 && namespace_differs(pid, "user") == 0;
}

static void each_entry_from(int directory_fd, off_t position,
                            void (*visit)(int number, uint64_t inode, void *data), void *data)
{
    alignas(8) char entries[16384];
    lseek(directory_fd, position, SEEK_SET);
    for (long size; (size = syscall(SYS_getdents64, directory_fd, entries, sizeof(entries))) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            offset += entry->d_reclen;
            int number = (int)strtol(entry->d_name, NULL, 10);
            if (number > 0)
                visit(number, entry->d_ino, data);
        }
    }
}

void each_numbered_entry(int directory_fd, void (*visit)(int number, uint64_t inode, void *data),
                         void *data)
{
    each_entry_from(directory_fd, 0, visit, data);
}

void each_process_from(int proc_fd, int least, void (*visit)(int pid, uint64_t inode, void *data),
                       void *data)
{
    /* A process's position in /proc is its pid plus a few hundred. */
    each_entry_from(proc_fd, least, visit, data);
}
