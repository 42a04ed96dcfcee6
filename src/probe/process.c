/* The life of a process: load, main, fork and exit. */
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "probe/caller.h"
#include "probe/files.h"
#include "probe/objects.h"
#include "probe/probe.h"

extern char **environ;
extern void *initial_stack __asm__("__libc_stack_end");
extern int register_atfork(void (*)(void), void (*)(void), void (*)(void),
                           void *) __asm__("__register_atfork");

/* Slurm kills a node's recorder as soon as the last task has gone, so a root waits for it. */
#define FINAL_COMMIT_WAIT_NS 1000000000

struct probe probe;

static bool started, is_repeated;
static atomic_flag exit_reported = ATOMIC_FLAG_INIT;
static int exit_status = -1;
static struct description description __attribute__((section(".bss.zy"))); /* first of the BULKY */
static atomic_flag description_in_use = ATOMIC_FLAG_INIT;
static uint64_t variables_hash;

void probe_send(struct letter *letter)
{
    letter->head.pid = probe.pid;
    if (!letter->head.tid)
        letter->head.tid = (int32_t)raw(SYS_gettid);
    channel_send(probe.channel, letter);
}

void probe_attach(struct letter *letter, enum message_part part, const char *text)
{
    letter_attach(letter, part, text, text ? raw_length(text) : 0);
}

/* Whether the packed variables differ from those sent last. */
static bool variables_changed(const char *packed, size_t size)
{
    uint64_t hash = raw_hash(0, packed, size);
    bool changed = hash != variables_hash;
    variables_hash = hash;
    return changed;
}

void probe_moment(const char *name)
{
    if (!probe_active() || atomic_flag_test_and_set(&description_in_use))
        return;
    struct letter letter = {.head.type = MESSAGE_MOMENT};
    describe_mask(&letter, description.mask, 0);
    probe_attach(&letter, PART_NAME, name);
    /* Libraries call setenv() to switch OpenMP binding on, which /proc/PID/environ never shows. */
    size_t size = pack_variables(description.texts, environ);
    if (variables_changed(description.texts, size))
        letter_attach(&letter, PART_VARIABLES, description.texts, size);
    probe_send(&letter);
    atomic_flag_clear(&description_in_use);
}

static void after_fork(void)
{
    if (probe.has_withdrawn)
        probe.channel = NULL;
    if (!probe.channel)
        return;
    probe.pid = (int)raw(SYS_getpid);
    probe.forked = true;
    exit_status = -1;
    atomic_flag_clear(&exit_reported);
    atomic_flag_clear(&description_in_use);
    caller_after_fork();

    struct letter letter = {.head.type = MESSAGE_FORK};
    letter.head.start.parent = (int32_t)raw(SYS_getppid);
    if (letter.head.start.parent == 0) /* a new pid namespace */
        probe.channel = NULL;
    if (!probe.channel)
        return;
    describe_mask(&letter, description.mask, 0);
    probe_send(&letter);
}

static char *find_ticket(char **envp)
{
    for (; envp && *envp; envp++) {
        const char *value = raw_after(*envp, TICKET_VARIABLE "=");
        if (value)
            return *envp + (value - *envp);
    }
    return NULL;
}

/* The same for one path that leads to a program of the same layout; 0 for a relative path. */
static uint64_t program_key(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    return !path || *path != '/'
               ? 0
               : raw_hash(raw_hash(1, path, raw_length(path)), (const void *)getauxval(AT_PHDR),
                          getauxval(AT_PHNUM) * sizeof(Elf64_Phdr));
}

/* With `-z initfirst` this runs before every other constructor, libgomp's above all, and so sees
 * the binding that the process really inherited. */
__attribute__((constructor)) static void start(int argc, char **argv, char **envp)
{
    (void)argc;
    if (started)
        return;
    started = true;
    char *ticket = find_ticket(envp);
    if (!ticket_parse(ticket, &probe.ticket))
        return;
    probe.ticket_text = ticket;
    probe_stay_outside_containers(argv[0], ticket, envp);
    probe.pid = (int)raw(SYS_getpid);
    bool joins = probe.ticket.host != ticket_this_host() && has_rank_variable(envp);
    probe.channel = joins ? probe_join(ticket, envp) : channel_open(probe.ticket.key);
    if (!probe.channel)
        return;

    struct letter letter = {0};
    uint64_t key = letter.head.start.program = program_key();
    is_repeated = key && probe.channel->programs[key % CHANNEL_PROGRAMS] == key;
    describe_process(&letter, &description, argv, envp, !is_repeated);
    variables_changed(letter.part[PART_VARIABLES], letter.head.size[PART_VARIABLES]);
    if (joins) {
        letter.head.type = MESSAGE_ROOT;
        probe_send(&letter);
    }
    letter.head.type = MESSAGE_EXEC;
    probe_send(&letter);
    register_atfork(NULL, NULL, after_fork, NULL);
    objects_scan();
    files_start(envp);
}

bool probe_active(void)
{
    if (!started)
        start(0, (char **)initial_stack + 1, environ);
    return probe.channel && !probe.has_withdrawn && probe.pid == raw(SYS_getpid);
}

static int64_t cpu_ns_of(const struct rusage *usage)
{
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

static void report_exit(int status)
{
    if (!probe_active() || atomic_flag_test_and_set(&exit_reported))
        return;
    threads_report_all(is_repeated);

    struct rusage own = {0};
    struct rusage children = {0};
    raw(SYS_getrusage, RUSAGE_SELF, &own);
    raw(SYS_getrusage, RUSAGE_CHILDREN, &children);
    unsigned long mask[MASK_BYTES / sizeof(long)];
    struct letter letter = {.head.type = MESSAGE_EXIT};
    describe_mask(&letter, mask, probe.pid);
    letter.head.end.parent = (int32_t)raw(SYS_getppid);
    letter.head.end.status = status < 0 ? -1 : status << 8;
    letter.head.end.cpu_ns = raw_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    letter.head.end.children_cpu_ns = cpu_ns_of(&children);
    letter.head.end.peak_bytes =
        (own.ru_maxrss > children.ru_maxrss ? own.ru_maxrss : children.ru_maxrss) * 1024;
    probe_send(&letter);
    if (probe.ticket.root == (uint64_t)probe.pid)
        channel_settle(probe.channel, FINAL_COMMIT_WAIT_NS);
}

__attribute__((destructor)) static void at_unload(void)
{
    report_exit(exit_status);
}

static void note_status(int status, void *unused)
{
    (void)unused;
    exit_status = status & 0xff;
}

void probe_exit(int status) EXPORT_AS(_exit) __attribute__((noreturn));
void probe_exit(int status)
{
    static void *next;
    report_exit(status & 0xff);
    void (*real)(int) = objects_next(&next, "_exit");
    if (real)
        real(status);
    for (;;)
        raw(SYS_exit_group, status);
}

typedef int main_function(int, char **, char **);
typedef int start_main_function(main_function *, int, char **, void *, void *, void *, void *);

static main_function *real_main;

static int before_main(int argc, char **argv, char **envp)
{
    on_exit(note_status, NULL);
    probe_moment("main");
    return real_main(argc, argv, envp);
}

start_main_function probe_start_main EXPORT_AS(__libc_start_main);
int probe_start_main(main_function *entry, int argc, char **argv, void *init, void *fini,
                     void *loader_fini, void *stack)
{
    static void *next;
    start_main_function *real = objects_next(&next, "__libc_start_main");
    real_main = entry;
    return real(probe.channel ? before_main : entry, argc, argv, init, fini, loader_fini, stack);
}

/* gcc's shared AddressSanitizer refuses to start unless it is the first library. */
const char *probe_asan_options(void) EXPORT_AS(__asan_default_options);
const char *probe_asan_options(void)
{
    return "verify_asan_link_order=0";
}
