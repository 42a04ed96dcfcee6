/* File operations with known answers. files MODE [DIRECTORY] */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum { BLOCK = 1000 };
static char block[BLOCK];

static int create(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0666);
    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t size)
{
    CHECK(write(fd, block, size) == (ssize_t)size);
}

/* 102 writes of 103,000 bytes, 52 reads of 53,000, 21 opens, 16 closes, 43 stats, 3 statfs. */
static void plain(void)
{
    struct iovec two[] = {{block, BLOCK}, {block, BLOCK}};
    struct stat status;
    struct statx extended;
    struct statfs space;
    struct statvfs portable;
    int fd = create("data");
    for (int i = 0; i < 100; i++)
        put(fd, BLOCK);
    CHECK(pwrite(fd, block, BLOCK, 0) == BLOCK && writev(fd, two, 2) == 2L * BLOCK);
    CHECK(fsync(fd) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    for (int i = 0; i < 50; i++)
        CHECK(read(fd, block, BLOCK) == BLOCK);
    CHECK(pread(fd, block, BLOCK, 0) == BLOCK && readv(fd, two, 2) == 2L * BLOCK);
    for (int i = 0; i < 14; i++)
        close(openat(AT_FDCWD, "data", O_RDONLY));
    closedir(opendir("."));
    for (int i = 0; i < 5; i++)
        CHECK(open("no/such/file", O_RDONLY) < 0 && stat("none", &status) < 0);
    for (int i = 0; i < 35; i++)
        CHECK(stat("data", &status) == 0);
    CHECK(lstat("data", &status) == 0 && fstat(fd, &status) == 0);
    CHECK(statx(AT_FDCWD, "data", 0, STATX_SIZE, &extended) == 0);
    CHECK(statfs(".", &space) == 0 && fstatfs(fd, &space) == 0 && statvfs(".", &portable) == 0);
    close(fd);
}

/* 70,005 bytes written and 70,000 read, with 3 opens. */
static void streams(void)
{
    FILE *stream = fopen("text", "w");
    for (int i = 0; i < 10000; i++)
        fprintf(stream, "%6d\n", i);
    fclose(stream);
    stream = fopen("text", "r");
    while (getc(stream) != EOF)
        continue;
    fclose(stream);
    fwprintf(fopen("wide", "w"), L"wide\n"); /* Only exit() flushes this. */
}

/* Each of these takes the number of a file that was closed in another way. Only 1 byte counts. */
static void others(void)
{
    struct stat status;
    int ends[2];
    for (int way = 0; way < 4; way++) {
        int fd = create("data");
        put(fd, way == 0);
        if (way == 0)
            close(fd);
        else if (way == 1)
            syscall(SYS_close, fd);
        else if (way == 2)
            closefrom(fd);
        else
            fclose(fdopen(fd, "w"));
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == fd);
        put(fd, BLOCK);
        CHECK(read(ends[1], block, BLOCK) == BLOCK && fstat(fd, &status) == 0);
    }
    int fd = create("data");
    CHECK(pipe(ends) == 0 && dup2(ends[1], fd) == fd);
    put(fd, BLOCK);
    put(open("/dev/null", O_WRONLY), BLOCK);
    put(memfd_create("memory", 0), BLOCK);
    CHECK(read(open("/proc/self/status", O_RDONLY), block, BLOCK) > 0);
    CHECK(read(open("/sys/devices/system/cpu/online", O_RDONLY), block, BLOCK) > 0);
    CHECK(stat("/dev/null", &status) == 0 && stat("/proc/none", &status) < 0);
}

/* The first process writes 1 + 10,000 + 100,000 bytes; its children 10, 100 and 1,000. */
static void family(void)
{
    int fd = create("data");
    int null = open("/dev/null", O_WRONLY);
    put(fd, 1);
    for (int size = 10; size <= BLOCK; size *= 10) {
        if (fork() == 0) {
            put(fd, (size_t)size);
            if (size == 10)
                _exit(0);
            if (size == 100)
                raise(SIGKILL);
            execlp("true", "true", NULL);
        }
        wait(NULL);
    }
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (vfork() == 0) {
        dup2(null, fd);
        _exit(write(fd, block, 0) != 0 || close(fd) != 0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    wait(NULL);
    for (int i = 0; i < 10; i++)
        put(fd, BLOCK);
    CHECK(dup2(fd, 1) == 1);
    execlp("printf", "printf", "%100000s", "", NULL);
}

/* 1,100 children write a byte each, and use four file systems, if not all for files. */
static void brood(void)
{
    struct stat status;
    int fd = create("data");
    for (int i = 0; i < 1100; i++) {
        if (fork() == 0) {
            CHECK(stat("/proc", &status) + stat("/sys", &status) + stat("/dev", &status) == 0);
            put(fd, 1);
            _exit(0);
        }
        wait(NULL);
    }
}

/* The child prints 5,000 bytes into a file that libc has opened for it. */
static void spawn(void)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, "data", O_WRONLY | O_CREAT, 0666);
    CHECK(posix_spawnp(&child, "printf", &actions, NULL, (char *[]){"printf", "%5000s", "", NULL},
                       environ) == 0);
    wait(NULL);
}

static int shared_fd;

static void write_in_handler(int number)
{
    (void)number;
    int saved = errno;
    int fd = open("data", O_WRONLY | O_APPEND);
    (void)!write(fd, block, 1);
    close(fd);
    errno = saved;
}

static void *write_much(void *unused)
{
    for (int i = 0; i < 5000; i++)
        put(shared_fd, 3);
    return unused;
}

/* Threads and a signal handler append to one file, whose size is then the answer. */
static void crowd(void)
{
    pthread_t threads[4];
    shared_fd = open("data", O_WRONLY | O_CREAT | O_APPEND, 0666);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_in_handler, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, write_much, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    signal(SIGALRM, SIG_IGN);
}

static void say_cleaned(void *what)
{
    printf("%s was cancelled\n", (const char *)what);
}

static void *be_cancelled(void *what)
{
    FILE *stream = fopen("data", "r");
    pthread_cleanup_push(say_cleaned, what);
    pthread_cancel(pthread_self());
    if (strcmp(what, "read") == 0)
        (void)!read(fileno(stream), block, 1);
    else
        getc(stream);
    pthread_cleanup_pop(0);
    return NULL;
}

#define SHOW(call) (errno = EDOM, result = (long)(call), printf(#call " %ld %d\n", result, errno))

static void results(void)
{
    struct stat status;
    char *volatile nowhere = (char *)8;
    long result;
    int fd = create("data");
    SHOW(write(fd, block, 7));
    SHOW(write(fd, nowhere, 7));
    SHOW(write(-1, block, 7));
    SHOW(read(900, block, 7));
    SHOW(close(900));
    SHOW(open(nowhere, O_RDONLY));
    SHOW(open("", O_RDONLY));
    SHOW(open("/none/at/all", O_RDONLY));
    SHOW(open("data/below", O_RDONLY));
    SHOW(open("data", O_CREAT | O_EXCL, 0600));
    SHOW(openat(900, "data", O_RDONLY));
    SHOW(stat(nowhere, &status));
    SHOW(stat("data", (struct stat *)(void *)nowhere));
    SHOW(fstat(AT_FDCWD, &status));
    SHOW(fopen("none", "r"));
    SHOW(opendir("data"));
    SHOW(fstat(open("mode", O_CREAT | O_WRONLY, 0541), &status) + status.st_mode);
    /* What a program calls that was linked before glibc 2.33. */
    int (*old_stat)(int, const char *, struct stat *) = dlsym(RTLD_DEFAULT, "__xstat");
    SHOW((old_stat ? old_stat(1, "data", &status) : stat("data", &status)) + status.st_size);
    CHECK(unlink("mode") == 0);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, be_cancelled, i ? "getc" : "read");
        pthread_join(thread, NULL);
    }
}

/* Any system call but read, write and exit, or a look at the clock, is then fatal. */
static void sandbox(void)
{
    int fd = fcntl(create("data"), F_DUPFD, 20);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0)
        put(fd, BLOCK);
    syscall(SYS_exit, 0);
}

static void storm(void)
{
    struct stat status;
    time_t end = time(NULL) + 2;
    for (int i = 0; i < 20000 || time(NULL) < end; i++)
        CHECK(stat("none", &status) < 0);
}

/* Writes 100,000 bytes, and stays until the file "stop" is there. */
static void linger(void)
{
    int fd = create("data");
    for (int i = 0; i < 100; i++)
        put(fd, BLOCK);
    while (access("stop", F_OK) != 0)
        usleep(10000);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"plain", plain}, {"streams", streams}, {"others", others},   {"family", family},
                 {"spawn", spawn}, {"crowd", crowd},     {"results", results}, {"sandbox", sandbox},
                 {"storm", storm}, {"linger", linger},   {"brood", brood}};
    CHECK(argc > 1 && (argc == 2 || chdir(argv[2]) == 0));
    for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
