/* jobvet.h: give any loop the analysis that jobvet gives MPI calls.
 *
 *     for (int step = 0; step < steps; step++) {
 *         jobvet_begin("time step");
 *         advance(step);
 *         jobvet_end();
 *     }
 *
 * Under `jobvet run`, each pass is counted and timed, and one that takes unusually long is reported
 * with its cause. Elsewhere a mark is one load and one branch. There is nothing to link, and this
 * file may be copied into a project (MIT licence). It is C99 and C++, for gcc and clang on Linux.
 */
#ifndef JOBVET_H
#define JOBVET_H

#define JOBVET_MARKS_VERSION 1

/* What jobvet supplies under the name jobvet_marks_v1. Later releases keep it as it is. */
struct jobvet_marks {
    void (*begin)(const char *name);
    void (*next)(void);
    void (*end)(void);
};

/* A weak reference. It is spelt in assembler because, in a program that is not
 * position-independent, the linker would settle a C one as absent for good. */
static inline const struct jobvet_marks *jobvet_marks_find(void)
{
    const struct jobvet_marks *marks = 0;
#if defined(__linux__) && defined(__x86_64__)
    __asm__(".weak jobvet_marks_v1\n\tmovq jobvet_marks_v1@GOTPCREL(%%rip), %0" : "=r"(marks));
#elif defined(__linux__) && defined(__aarch64__)
    __asm__(".weak jobvet_marks_v1\n\tadrp %0, :got:jobvet_marks_v1\n\t"
            "ldr %0, [%0, :got_lo12:jobvet_marks_v1]"
            : "=r"(marks));
#endif
    return marks;
}

/* Begin a region. `name` must be a string constant; its first 63 bytes are kept. Regions nest up to
 * 8 deep, and a thread can use 64 names. A macro, so that a spike names the caller's line. */
#define jobvet_begin(name)                                                                         \
    do {                                                                                           \
        const struct jobvet_marks *jobvet_marks_found = jobvet_marks_find();                       \
        if (jobvet_marks_found)                                                                    \
            jobvet_marks_found->begin(name);                                                       \
    } while (0)

/* End this thread's innermost region. */
static inline void jobvet_end(void)
{
    const struct jobvet_marks *marks = jobvet_marks_find();
    if (marks)
        marks->end();
}

/* End the innermost region and begin it again at the same instant, so that no time goes unseen. */
static inline void jobvet_next(void)
{
    const struct jobvet_marks *marks = jobvet_marks_find();
    if (marks)
        marks->next();
}

#endif
