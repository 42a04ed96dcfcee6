#include "probe/signals.h"

#include <signal.h>

#include "probe/caller.h"
#include "probe/objects.h"

typedef void handler(int, siginfo_t *, void *);
typedef int sigaction_function(int, const struct sigaction *, struct sigaction *);
typedef handler *signal_function(int, handler *);

static _Atomic(handler *) handlers[NSIG];
static sigaction_function *real_sigaction;
static signal_function *real_signal;
static signal_function *real_sysv_signal;

/* A handler of one argument ignores the registers that hold the other two. */
static void timed_handler(int number, siginfo_t *info, void *context)
{
    handler *own = handlers[number];
    uint64_t start = read_ticks();
    own(number, info, context);
    if (this_thread.caller)
        this_thread.caller->now.signal_ticks += ticks_between(start, read_ticks());
}

static handler *installed(int number)
{
    return number > 0 && number < NSIG ? handlers[number] : NULL;
}

/* What to give the kernel for `wanted`. Handlers of faults walk the stack, and are left alone. */
static handler *wrap(int number, handler *wanted)
{
    bool fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
                 number == SIGTRAP || number == SIGSYS || number == SIGABRT;
    bool is_function = (uintptr_t)wanted + 1 > 4096; /* not SIG_DFL, SIG_IGN, SIG_ERR or SIG_HOLD */
    if (number <= 0 || number >= NSIG || fault || !is_function || wanted == timed_handler ||
        !probe_active())
        return wanted;
    handlers[number] = wanted;
    return timed_handler;
}

static int wrapped_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    handler *previous = installed(number);
    struct sigaction copy;
    if (action) {
        copy = *action;
        copy.sa_sigaction = wrap(number, action->sa_sigaction);
    }
    int result = real_sigaction(number, action ? &copy : NULL, old);
    if (result == 0 && old && old->sa_sigaction == timed_handler)
        old->sa_sigaction = previous;
    return result;
}

static handler *install_with(signal_function *real, int number, handler *wanted)
{
    handler *previous = installed(number);
    handler *old = real(number, wrap(number, wanted));
    return old == timed_handler ? previous : old;
}

static handler *wrapped_signal(int number, handler *wanted)
{
    return install_with(real_signal, number, wanted);
}

/* What signal() means to a program that is compiled as strict ISO C. */
static handler *wrapped_sysv_signal(int number, handler *wanted)
{
    return install_with(real_sysv_signal, number, wanted);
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
