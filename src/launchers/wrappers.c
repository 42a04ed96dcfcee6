#include "launchers/wrappers.h"

#include <string.h>

#define OPTIONS(...) ((const struct option_group[]){__VA_ARGS__, {0}})

static const struct wrapper known_wrappers[] = {
    {.name = "env",
     .takes_assignments = true,
     .options = OPTIONS({"v debug list-signal-handling", NO_VALUE, OPTION_OTHER},
                        {"C chdir", ONE_VALUE, OPTION_OTHER},
                        {"block-signal default-signal ignore-signal", ATTACHED_VALUE, OPTION_OTHER},
                        {"i ignore-environment", NO_VALUE, OPTION_WITHHOLDS},
                        {"u unset", ONE_VALUE, OPTION_SETTING})},
    {.name = "nice", .options = OPTIONS({"n adjustment", ONE_VALUE, OPTION_OTHER})},
    {.name = "stdbuf", .options = OPTIONS({"i input o output e error", ONE_VALUE, OPTION_OTHER})},
    {.name = "time",
     .options = OPTIONS({"a append p portability q quiet v verbose", NO_VALUE, OPTION_OTHER},
                        {"f format o output", ONE_VALUE, OPTION_OTHER})},
    {.name = "timeout",
     .operands = 1,
     .options = OPTIONS({"f foreground p preserve-status v verbose", NO_VALUE, OPTION_OTHER},
                        {"k kill-after s signal", ONE_VALUE, OPTION_OTHER})},
    {.name = "taskset",
     .binds = true,
     .only_binds = true,
     .operands = 1,
     .options = OPTIONS({"a all-tasks c cpu-list", NO_VALUE, OPTION_OTHER})},
    {.name = "numactl",
     .binds = true,
     .options = OPTIONS({"a all", NO_VALUE, OPTION_OTHER},
                        {"C physcpubind N cpunodebind c cpubind", ONE_VALUE, OPTION_BINDING},
                        {"l localalloc b balancing", NO_VALUE, OPTION_MEMORY_BINDING},
                        {"m membind p preferred P preferred-many i interleave "
                         "w weighted-interleave",
                         ONE_VALUE, OPTION_MEMORY_BINDING})},
    {.name = "hwloc-bind", .binds = true},
    {.name = "likwid-pin", .binds = true},
    {.name = "mpibind", .binds = true},
    /* A test holds this against `jobvet run --help`. */
    {.name = "jobvet",
     .subcommand = "run",
     .is_jobvet = true,
     .options =
         OPTIONS({"q quiet no-perf no-stacks no-mpi no-preload no-agent", NO_VALUE, OPTION_OTHER},
                 {"o output interval html", ONE_VALUE, OPTION_OTHER})},
};

const struct wrapper *wrapper_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_wrappers); i++)
        if (same(known_wrappers[i].name, name))
            return &known_wrappers[i];
    return NULL;
}

struct invocation invocation_create(struct pool *pool)
{
    return (struct invocation){.head = pool_words(pool), .operands = pool_words(pool)};
}

/* An assignment is kept as an option, so that a fix finds it where it finds `-x NAME=value`. */
static void add_assignment(struct pool *pool, const char *word, option_list *options)
{
    struct words *words = pool_words(pool);
    words_add(words, word);
    *pool_add(pool, options) = (struct parsed_option){
        .name = "", .role = OPTION_SETTING, .values = {pool_copy(pool, word)}, .words = words};
}

/* Returns the index of the wrapped command, or 0 if this is no wrapper that we can read. */
static size_t parse_wrapper(struct pool *pool, const struct words *words, size_t at,
                            struct invocation *call)
{
    const struct wrapper *wrapper = call->wrapper = wrapper_named(base_name(words->at[at]));
    if (!wrapper || !wrapper->options)
        return 0;
    words_add(call->head, words->at[at++]);
    if (wrapper->subcommand) {
        if (!same(words->at[at], wrapper->subcommand))
            return 0;
        words_add(call->head, words->at[at++]);
    }
    struct option_syntax syntax = {wrapper->options, SPELL_GETOPT};
    if (!options_parse(pool, &syntax, words, &at, &call->options))
        return 0;
    bool has_separator = same(words->at[at], "--");
    size_t end = at + has_separator + (size_t)wrapper->operands;
    if (wrapper->takes_assignments) {
        while (end < words->count && strchr(words->at[end], '='))
            add_assignment(pool, words->at[end++], &call->options);
        at = end; /* A "--" would now come after the assignments, and is not needed before them. */
    }
    if (end >= words->count)
        return 0;
    while (at < end)
        words_add(call->operands, words->at[at++]);
    return end;
}

size_t wrappers_parse(struct pool *pool, const struct words *words, size_t at,
                      invocation_list *wrappers)
{
    while (at < words->count) {
        struct invocation call = invocation_create(pool);
        size_t end = parse_wrapper(pool, words, at, &call);
        if (!end)
            break;
        *pool_add(pool, wrappers) = call;
        at = end;
    }
    return at;
}

void invocation_add_words(const struct invocation *call, struct words *words)
{
    words_add_all(words, call->head->at);
    vec_each (option, &call->options)
        words_add_all(words, option->words->at);
    words_add_all(words, call->operands->at);
}
