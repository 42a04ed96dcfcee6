#include "probe/signals.h"

#include <signal.h>

#include "probe/caller.h"
#include "probe/objects.h"

typedef void handler(int, siginfo_t *, void *);
typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);
typedef handler *signal_function(int, handler *);

static sigaction_function *real_sigaction;
static signal_function *real_signal;
static signal_function *real_sysv_signal;

/* Each stand-in belongs to one handler for good. A library that we have not patched may be given a
 * stand-in as the old handler, and call it or put it back at any later time. */
#define STAND_INS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
enum { STAND_IN_COUNT = 12 };

static _Atomic(handler *) handlers[STAND_IN_COUNT];

/* A handler of one argument ignores the registers that hold the other two. */
static void run_timed(handler *own, int number, siginfo_t *info, void *context)
{
    struct caller *caller = this_thread.caller;
    uint64_t before = caller ? caller->now.signal_ticks : 0;
    uint64_t start = read_ticks();
    own(number, info, context);
    if (caller) /* A handler that another calls, or interrupts, counts once. */
        caller->now.signal_ticks = before + ticks_between(start, read_ticks());
}

#define DEFINE(index)                                                                              \
    static void stand_in_##index(int number, siginfo_t *info, void *context)                       \
    {                                                                                              \
        run_timed(handlers[index], number, info, context);                                         \
    }
STAND_INS(DEFINE)

#define ADDRESS(index) stand_in_##index,
static handler *const stand_ins[STAND_IN_COUNT] = {STAND_INS(ADDRESS)};

static handler *unwrap(handler *installed)
{
    for (int i = 0; i < STAND_IN_COUNT; i++)
        if (installed == stand_ins[i])
            return handlers[i];
    return installed;
}

/* What to give the kernel for `wanted`. Handlers of faults walk the stack, and are left alone. */
static handler *wrap(int number, handler *wanted)
{
    bool fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
                 number == SIGTRAP || number == SIGSYS || number == SIGABRT;
    bool is_function = (uintptr_t)wanted + 1 > 4096; /* not SIG_DFL, SIG_IGN, SIG_ERR or SIG_HOLD */
    for (int i = 0; is_function && !fault && unwrap(wanted) == wanted && i < STAND_IN_COUNT; i++) {
        handler *owner = NULL;
        if (atomic_compare_exchange_strong(&handlers[i], &owner, wanted) || owner == wanted)
            return stand_ins[i];
    }
    return wanted;
}

static int wrapped_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction copy;
    if (action) {
        copy = *action;
        copy.sa_sigaction = wrap(number, action->sa_sigaction);
    }
    int result = real_sigaction(number, action ? &copy : NULL, old);
    if (result == 0 && old)
        old->sa_sigaction = unwrap(old->sa_sigaction);
    return result;
}

static handler *wrapped_signal(int number, handler *wanted)
{
    return unwrap(real_signal(number, wrap(number, wanted)));
}

/* What signal() means to a program that is compiled as strict ISO C. */
static handler *wrapped_sysv_signal(int number, handler *wanted)
{
    return unwrap(real_sysv_signal(number, wrap(number, wanted)));
}

void *signals_redirect(const char *name, void *bound)
{
    bool is_sigaction = raw_same(name, "sigaction");
    bool is_signal = raw_same(name, "signal");
    if (probe.ticket.options & TICKET_NO_MPI ||
        !(is_sigaction || is_signal || raw_same(name, "__sysv_signal")))
        return NULL;
    void *target = objects_find(name);
    /* A sanitizer or libjsig that stands in front of libc has its own idea of who handles what. */
    if (!target || (bound && bound != target) || !raw_after(objects_name_at(target), "libc."))
        return NULL;
    if (is_sigaction) {
        real_sigaction = target;
        return wrapped_sigaction;
    }
    *(is_signal ? &real_signal : &real_sysv_signal) = target;
    return is_signal ? wrapped_signal : wrapped_sysv_signal;
}
