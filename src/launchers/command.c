#include "launchers/command.h"

#include <string.h>

static void copy_range(struct words *to, const struct words *from, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        words_add(to, from->at[i]);
}

static struct launch_command *create(struct pool *pool, const struct launch_context *context)
{
    struct launch_command *command = pool_array(pool, 1, sizeof(*command));
    *command = (struct launch_command){
        .pool = pool,
        .context = *context,
        .certain = true,
        .start = invocation_create(pool),
        .program = pool_words(pool),
        .added = pool_words(pool),
        .env = pool_words(pool),
    };
    return command;
}

/* Unknown programs in front of the launcher, such as `perf stat`, are kept word for word. */
static void parse_before(struct launch_command *command, const struct words *words, size_t start)
{
    struct words *front = pool_words(command->pool);
    copy_range(front, words, 0, start + 1);
    size_t end = wrappers_parse(command->pool, front, 0, &command->before);
    if (end < start) {
        struct invocation rest = invocation_create(command->pool);
        copy_range(rest.head, words, end, start);
        *pool_add(command->pool, &command->before) = rest;
    }
}

static bool runs_jobvet(const struct words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const struct wrapper *wrapper = wrapper_named(base_name(words->at[i]));
        if (wrapper && wrapper->is_jobvet && same(words->at[i + 1], wrapper->subcommand))
            return true;
    }
    return false;
}

/* A fix is the job's own command, so jobvet is left out of it. */
static void parse_program(struct launch_command *command, const struct words *words, size_t at)
{
    invocation_list wrappers = {0};
    at = wrappers_parse(command->pool, words, at, &wrappers);
    vec_each (call, &wrappers) {
        if (call->wrapper->is_jobvet)
            command->was_inner_form = true;
        else
            *pool_add(command->pool, &command->wrappers) = *call;
    }
    copy_range(command->program, words, at, words->count);
    /* A number or an option here shows that some version reads its options in another way. */
    command->certain &= at < words->count && words->at[at][0] != '-' &&
                        parse_int(words->at[at], -1) < 0 && !runs_jobvet(command->program);
}

static bool has_opaque_setting(const struct launch_command *command)
{
    const char *names = command->context.launcher->opaque_settings;
    words_each (entry, command->context.inherited)
        if (listed(setting_name(command->pool, *entry), names))
            return true;
    return command_setting(command, names) != NULL;
}

struct launch_command *command_parse(struct pool *pool, const struct launch_context *context,
                                     const struct words *words, size_t start)
{
    const struct launcher *launcher = context->launcher;
    struct launch_command *command = create(pool, context);
    parse_before(command, words, start);
    size_t at = start + 1;
    while (listed(words->at[at], launcher->subcommands))
        at++;
    copy_range(command->start.head, words, start, at);
    bool is_readable = launcher->syntax.groups && (!launcher->subcommands || at > start + 1) &&
                       !listed(base_name(words->at[start]), launcher->foreign_commands);
    command->certain =
        is_readable &&
        options_parse(pool, &launcher->syntax, words, &at, &command->start.options) &&
        !options_with_role(&command->start.options, OPTION_MORE_OPTIONS) &&
        !has_opaque_setting(command) && !(launcher->has_mpmd && words_have(words, ":"));
    if (same(words->at[at], "--"))
        words_add(command->start.operands, words->at[at++]);
    parse_program(command, words, at);
    return command;
}

struct launch_command *command_parse_plain(struct pool *pool, const struct launch_context *context,
                                           const struct words *words)
{
    struct launch_command *command = create(pool, context);
    parse_program(command, words, 0);
    return command;
}

struct words *command_words(const struct launch_command *command)
{
    struct words *words = pool_words(command->pool);
    vec_each (call, &command->before)
        invocation_add_words(call, words);
    invocation_add_words(&command->start, words);
    vec_each (call, &command->wrappers)
        invocation_add_words(call, words);
    words_add_all(words, command->program->at);
    return words;
}

const char *command_setting(const struct launch_command *command, const char *names)
{
    const char *value = NULL;
    vec_each (option, &command->start.options) {
        if (option->role != OPTION_SETTING ||
            !listed(setting_name(command->pool, option->values[0]), names))
            continue;
        const char *equals = strchr(option->values[0], '=');
        value = option->values[1] ? option->values[1] : equals ? equals + 1 : "";
    }
    return value;
}

bool command_chooses_binding(const struct launch_command *command)
{
    const char *names = command->context.launcher->binding_settings;
    const struct words *sources[] = {command->context.inherited, command->context.rank_variables};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        words_each (entry, sources[i])
            if (listed(setting_name(command->pool, *entry), names))
                return true;
    return options_with_role(&command->start.options, OPTION_BINDING) ||
           command_setting(command, names);
}

bool command_oversubscribes(const struct launch_command *command)
{
    const struct launcher *launcher = command->context.launcher;
    return options_with_role(&command->start.options, OPTION_OVERSUBSCRIBE) ||
           (launcher->oversubscribes && launcher->oversubscribes(command));
}
