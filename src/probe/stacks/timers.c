#include "probe/stacks/timers.h"

#include <elf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "probe/core/export.h"
#include "probe/core/own_memory.h"
#include "probe/core/probe.h"
#include "probe/core/symbols.h"
#include "probe/stacks/sample.h"

/* The program's own handlers run there too, if they ask for a signal stack and have set up none. */
enum { SIGNAL_STACK_BYTES = 128 << 10 };

/* A stack of the program's must hold so many of the kernel's signal frames: one for its own
 * handler, one for ours on top of that, and as much again for the handlers themselves. */
enum { FRAMES_NEEDED = 4, USUAL_FRAME_BYTES = 4096 };

enum { SAMPLING_SIGNAL = 33 };
#define SAMPLING_SIGNAL_BIT (UINT64_C(1) << (SAMPLING_SIGNAL - 1))

enum { NO_TIMER = -1, KERNEL_SA_RESTORER = 0x04000000 };

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

/* It lies above its signal stack, and goes to another thread when its own has ended. */
struct sampled_thread {
    struct sampled_thread *next;
    atomic_bool is_taken;
    atomic_int timer;
    int64_t period_ns;
    struct own_memory memory;
};

typedef void signal_handler(int, siginfo_t *, void *);

struct kernel_sigaction {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct sampled_thread *_Atomic all_threads;
static _Thread_local struct sampled_thread *own;
static signal_handler *_Atomic glibc_handler;
static atomic_bool is_sampling;

#ifdef __x86_64__
/* Unwinders know a signal frame by exactly these two instructions. */
void return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\nnop\nreturn_from_signal: movq $15, %rax\nsyscall\n.popsection");
#define RESTORER .restorer = return_from_signal, .flags = KERNEL_SA_RESTORER
#else
#define RESTORER .flags = 0
#endif

static void set_period(struct sampled_thread *thread, int64_t period_ns)
{
    struct timespec period = {period_ns / 1000000000, period_ns % 1000000000};
    int timer = thread->timer;
    thread->period_ns = period_ns;
    if (timer != NO_TIMER)
        raw(SYS_timer_settime, timer, 0, (&(struct itimerspec){period, period}), NULL);
}

static void delete_timer(struct sampled_thread *thread)
{
    int timer = atomic_exchange(&thread->timer, NO_TIMER);
    if (timer != NO_TIMER)
        raw(SYS_timer_delete, timer);
}

/* It uses no thread-local variable, since a program may have other ideas for that register. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        if (glibc_handler)
            glibc_handler(number, info, context);
        return;
    }
    struct sampled_thread *thread = info->si_value.sival_ptr;
    if (!is_sampling || !probe.channel)
        return;
    int64_t wanted_ns = probe.channel->sample_period_ns;
    if (probe.channel->finished ||
        !sample_take(context, thread->period_ns * (1 + (int64_t)info->si_overrun)))
        delete_timer(thread);
    else if (wanted_ns != thread->period_ns)
        set_period(thread, wanted_ns);
}

void timers_restore_handler(void)
{
    struct kernel_sigaction action = {0};
    if (!is_sampling || probe.has_withdrawn ||
        raw(SYS_rt_sigaction, SAMPLING_SIGNAL, NULL, &action, sizeof(action.mask)) != 0 ||
        action.handler == on_signal)
        return;
    if ((uintptr_t)action.handler > (uintptr_t)SIG_IGN)
        glibc_handler = action.handler;
    /* With all else blocked, no handler of the program's finds itself on our stack unasked. */
    action = (struct kernel_sigaction){.handler = on_signal, .mask = UINT64_MAX, RESTORER};
    action.flags |= SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    raw(SYS_rt_sigaction, SAMPLING_SIGNAL, &action, NULL, sizeof(action.mask));
}

static stack_t stack_of(const struct sampled_thread *thread)
{
    size_t size = SIGNAL_STACK_BYTES - sizeof(*thread);
    return (stack_t){.ss_sp = (char *)thread - size, .ss_size = size};
}

static stack_t present_stack(void)
{
    stack_t stack = {0};
    raw(SYS_sigaltstack, NULL, &stack);
    return stack;
}

static bool use_own_stack(const struct sampled_thread *thread)
{
    stack_t stack = stack_of(thread);
    return raw(SYS_sigaltstack, &stack, NULL) == 0;
}

static struct sampled_thread *new_thread(void)
{
    long start = raw(SYS_mmap, NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (raw_failed(start))
        return NULL;
    struct sampled_thread *thread = (struct sampled_thread *)(start + SIGNAL_STACK_BYTES) - 1;
    thread->is_taken = true;
    thread->timer = NO_TIMER;
    own_memory_add(&thread->memory, (void *)start, SIGNAL_STACK_BYTES);
    thread->next = all_threads;
    while (!atomic_compare_exchange_weak(&all_threads, &thread->next, thread))
        continue;
    return thread;
}

static struct sampled_thread *take_thread(void)
{
    for (struct sampled_thread *thread = all_threads; thread; thread = thread->next)
        if (!thread->is_taken && !atomic_exchange(&thread->is_taken, true))
            return thread;
    own_memory_begin_change();
    struct sampled_thread *thread = new_thread();
    own_memory_end_change();
    return thread;
}

/* A signal that is left pending would show, and cut short the call that unblocks it. */
static bool is_signal_blocked(void)
{
    uint64_t blocked = 0;
    raw(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof(blocked));
    return blocked & SAMPLING_SIGNAL_BIT;
}

static void create_timer(struct sampled_thread *thread)
{
    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = SAMPLING_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (int)raw(SYS_gettid)};
    int timer = NO_TIMER;
    if (is_signal_blocked() || raw(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return;
    thread->timer = timer;
    if (is_sampling) /* Another thread may have stopped it meanwhile. */
        set_period(thread, probe.channel->sample_period_ns);
    else
        delete_timer(thread);
}

void timers_thread_begins(void)
{
    if (is_sampling && (own = take_thread()) && use_own_stack(own))
        create_timer(own);
}

void timers_thread_ends(void)
{
    struct sampled_thread *thread = own;
    if (!thread || probe.has_withdrawn)
        return;
    own = NULL;
    delete_timer(thread);
    if (present_stack().ss_sp != stack_of(thread).ss_sp ||
        raw(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        thread->is_taken = false;
}

/* A child inherits the calling thread's signal stack, but no timer. */
void timers_after_fork(void)
{
    bool had_timer = own && own->timer != NO_TIMER;
    for (struct sampled_thread *thread = all_threads; thread; thread = thread->next) {
        thread->timer = NO_TIMER;
        thread->is_taken = thread == own;
    }
    if (!had_timer || !probe.channel)
        return;
    sample_after_fork();
    create_timer(own);
}

static void report_unsampled(const char *reason)
{
    struct message message = {.head.type = MESSAGE_UNSAMPLED};
    probe_attach(&message, PART_NAME, reason);
    probe_send(&message);
}

void timers_stop(const char *reason)
{
    if (!is_sampling || !probe_active() || !atomic_exchange(&is_sampling, false))
        return;
    for (struct sampled_thread *thread = all_threads; thread; thread = thread->next)
        delete_timer(thread);
    report_unsampled(reason);
}

/* These manage signal stacks themselves, and would unmap ours. */
static bool has_checker(void)
{
    for (const struct link_map *object = first_object(); object; object = object->l_next)
        if (raw_after(raw_file_name(object->l_name), "vgpreload_"))
            return true;
    return symbol_first("sigaction") != symbol_in_glibc("sigaction");
}

void timers_start(bool is_traced)
{
    if (!probe.channel->sample_period_ns)
        return;
    if (is_traced) {
        report_unsampled("a debugger or tracer would see the timer's signals");
    } else if (has_checker()) {
        report_unsampled("a sanitizer, Valgrind or a similar tool manages its signals");
    } else {
        is_sampling = true;
        timers_restore_handler();
        timers_thread_begins();
    }
}

/* Both timers expire on the same tick, and ours would send the program's signal to another thread.
 */
#define HAS_PROFILER "it has a profiling timer of its own"

void timers_before_main(void)
{
    struct itimerval profiling = {0}; /* gprof's, which libc starts for itself */
    if (is_sampling && raw(SYS_getitimer, ITIMER_PROF, &profiling) == 0 &&
        timerisset(&profiling.it_interval))
        timers_stop(HAS_PROFILER);
    timers_restore_handler();
}

static int probe_setitimer(int which, const struct itimerval *value, struct itimerval *old)
{
    __typeof__(probe_setitimer) *real = CACHED(symbol_next, "setitimer");
    int result = real(which, value, old);
    if (result == 0 && which != ITIMER_REAL && value && timerisset(&value->it_value))
        timers_stop(HAS_PROFILER);
    return result;
}
EXPORT(setitimer, FIRST);

/* Old versions of glibc let a set that was filled by hand block their own signals. */
static int probe_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    __typeof__(probe_sigprocmask) *real = CACHED(symbol_next, "sigprocmask");
    struct sampled_thread *thread = own;
    if (!thread || !set || !(*(const uint64_t *)set & SAMPLING_SIGNAL_BIT) || !probe_active())
        return real(how, set, old);
    set_period(thread, 0);
    int result = real(how, set, old);
    if (is_signal_blocked())
        timers_stop("it blocks the timer's signal");
    else
        set_period(thread, probe.channel->sample_period_ns);
    return result;
}
EXPORT(sigprocmask, FIRST);

void timers_see_syscall(long number, long first, long second)
{
    if (!is_sampling)
        return;
    /* Unwinders test addresses by passing them as a set, with an invalid operation. */
    bool blocks =
        number == SYS_rt_sigprocmask && second && (first == SIG_BLOCK || first == SIG_SETMASK);
    if (blocks || number == SYS_sigaltstack ||
        (number == SYS_rt_sigaction && (int)first == SAMPLING_SIGNAL && second))
        timers_stop("it sets up signals without libc");
}

static void follow_new_stack(struct sampled_thread *thread)
{
    stack_t stack = present_stack();
    size_t frame_bytes = auxiliary_value(AT_MINSIGSTKSZ);
    size_t needed = FRAMES_NEEDED * (frame_bytes ? frame_bytes : USUAL_FRAME_BYTES);
    if (stack.ss_flags & SS_DISABLE ? use_own_stack(thread) : stack.ss_size >= needed) {
        set_period(thread, probe.channel->sample_period_ns);
    } else if (thread->timer != NO_TIMER) {
        delete_timer(thread);
        report_unsampled("a thread has a signal stack that is too small to share");
    }
}

/* The program sees only its own signal stacks. */
static int probe_sigaltstack(const stack_t *wanted, stack_t *old)
{
    __typeof__(probe_sigaltstack) *real = CACHED(symbol_next, "sigaltstack");
    struct sampled_thread *thread = own;
    bool changes = thread && wanted && probe_active();
    if (changes)
        set_period(thread, 0);
    int result = real(wanted, old);
    if (thread && result == 0 && old && old->ss_sp == stack_of(thread).ss_sp)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (changes)
        follow_new_stack(thread);
    return result;
}
EXPORT(sigaltstack, FIRST);
