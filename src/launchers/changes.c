#include "launchers/changes.h"

#include <string.h>

/* A wrapper as a whole, or one option of a wrapper or of the launcher. */
struct part {
    const struct words *identity; /* its first words, whose address no edit changes */
    const struct words *owner;    /* for an option, the head of its program */
    const char *text;
    const char *in_front_of; /* for a wrapper */
};

struct command_snapshot {
    VEC(struct part) parts;
    struct words *program;
};

static void add_options(struct pool *pool, struct command_snapshot *snapshot,
                        const struct invocation *call)
{
    vec_each (option, &call->options)
        *pool_add(pool, &snapshot->parts) =
            (struct part){.identity = option->words,
                          .owner = call->head,
                          .text = words_quote_in(pool, option->words)};
}

static void add_wrappers(struct pool *pool, struct command_snapshot *snapshot,
                         const invocation_list *calls, const char *in_front_of)
{
    vec_each (call, calls) {
        struct words *words = pool_words(pool);
        invocation_add_words(call, words);
        *pool_add(pool, &snapshot->parts) = (struct part){.identity = call->head,
                                                          .text = words_quote_in(pool, words),
                                                          .in_front_of = in_front_of};
        add_options(pool, snapshot, call);
    }
}

const struct command_snapshot *command_snapshot(const struct launch_command *command)
{
    struct pool *pool = command->pool;
    struct command_snapshot *snapshot = pool_array(pool, 1, sizeof(*snapshot));
    *snapshot = (struct command_snapshot){.program = pool_words(pool)};
    add_wrappers(pool, snapshot, &command->before, "the command");
    add_options(pool, snapshot, &command->start);
    add_wrappers(pool, snapshot, &command->wrappers, "the program");
    words_add_all(snapshot->program, command->program->at);
    return snapshot;
}

static const struct part *find_part(const struct command_snapshot *snapshot,
                                    const struct words *identity)
{
    vec_each (part, &snapshot->parts)
        if (part->identity == identity)
            return part;
    return NULL;
}

static bool has_text(const struct command_snapshot *snapshot, const char *text)
{
    vec_each (part, &snapshot->parts)
        if (same(part->text, text))
            return true;
    return false;
}

/* Whether an edit took this out and put the same back in. */
static bool is_put_back(const struct launch_command *command, const struct part *old,
                        const struct command_snapshot *now)
{
    struct pool *pool = command->pool;
    if (old->owner != command->start.head)
        return has_text(now, old->text);
    return strstr(pool_printf(pool, " %s ", words_quote_in(pool, command->added)),
                  pool_printf(pool, " %s ", old->text)) != NULL;
}

static void describe_old_parts(const struct launch_command *command,
                               const struct command_snapshot *before,
                               const struct command_snapshot *now, struct text *sentences)
{
    vec_each (old, &before->parts) {
        if (old->owner && old->owner != command->start.head && !find_part(now, old->owner))
            continue; /* It went with its wrapper. */
        const struct part *kept = find_part(now, old->identity);
        if (!kept && !is_put_back(command, old, now))
            text_printf(sentences, " Remove `%s`.", old->text);
        else if (kept && old->owner && !same(old->text, kept->text))
            text_printf(sentences, " Change `%s` to `%s`.", old->text, kept->text);
    }
}

static void describe_new_parts(const struct command_snapshot *before,
                               const struct command_snapshot *now, struct text *sentences)
{
    vec_each (part, &now->parts) {
        if (find_part(before, part->identity) || has_text(before, part->text))
            continue;
        if (!part->owner)
            text_printf(sentences, " Put `%s` in front of %s.", part->text, part->in_front_of);
        else if (find_part(before, part->owner))
            text_printf(sentences, " Give %s `%s`.", base_name(part->owner->at[0]), part->text);
    }
}

/* An edit of the program's arguments replaces the value of an option. */
static void describe_arguments(const struct words *before, const struct words *now,
                               struct text *sentences)
{
    for (size_t i = 1; i < MIN(before->count, now->count); i++)
        if (!same(before->at[i], now->at[i]))
            text_printf(sentences, " Change `%s %s` to `%s %s`.", before->at[i - 1], before->at[i],
                        now->at[i - 1], now->at[i]);
}

void command_describe_changes(const struct launch_command *command,
                              const struct command_snapshot *before, struct text *sentences)
{
    const struct command_snapshot *now = command_snapshot(command);
    describe_old_parts(command, before, now, sentences);
    describe_new_parts(before, now, sentences);
    describe_arguments(before->program, now->program, sentences);
}
