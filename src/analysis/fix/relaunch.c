#include "analysis/fix/relaunch.h"

#include <string.h>

#include "analysis/fix/syntax.h"
#include "base/launchers.h"

#define NUMACTL_CPU_OPTIONS "-C* --physcpubind* -N* --cpunodebind* -c* --cpubind*"

static bool names_variable(const char *word, const char *names, struct pool *pool)
{
    return listed(pool_printf(pool, "%.*s", (int)strcspn(word, "="), word), names);
}

/* Remove NAME=value from each `env` among wrappers, and an `env` that is left with nothing to do.
 */
static bool drop_assignments(struct relaunch *relaunch, struct words *words, const char *names)
{
    bool dropped = false;
    for (size_t i = words->count; i-- > 0;) {
        if (is_assignment(words->at[i]) && names_variable(words->at[i], names, relaunch->pool)) {
            words_remove(words, i, 1);
            dropped = true;
        } else if (dropped && same(words->at[i], "env") && wrapper_length(words, i) == 1) {
            words_remove(words, i, 1);
        }
    }
    return dropped;
}

/* Remove "-x NAME=value", "-genv NAME value", "--mca name value" and "-o name=value". */
static bool drop_settings(struct relaunch *relaunch, const char *names)
{
    struct words *line = relaunch->launcher;
    bool dropped = false;
    for (size_t i = 1; i + 1 < line->count;) {
        bool is_setting =
            listed(line->at[i], relaunch->dialect->settings) || listed(line->at[i], "-x -o --env");
        if (is_setting && names_variable(line->at[i + 1], names, relaunch->pool)) {
            words_remove(line, i,
                         listed(line->at[i], relaunch->dialect->settings) &&
                                 !strchr(line->at[i + 1], '=')
                             ? 3
                             : 2);
            dropped = true;
        } else {
            i++;
        }
    }
    return dropped;
}

/* Undo wherever the command or its environment sets these variables. Returns whether any did. */
static bool forget(struct relaunch *relaunch, const char *names)
{
    bool found = drop_assignments(relaunch, relaunch->before, names);
    found |= drop_assignments(relaunch, relaunch->wrappers, names);
    found |= drop_settings(relaunch, names);
    for (size_t i = relaunch->env->count; i-- > 0;)
        if (names_variable(relaunch->env->at[i], names, relaunch->pool))
            words_remove(relaunch->env, i, 1);
    words_each (entry, relaunch->inherited) {
        if (names_variable(*entry, names, relaunch->pool)) {
            words_add(relaunch->env,
                      pool_printf(relaunch->pool, "%.*s", (int)strcspn(*entry, "="), *entry));
            found = true;
        }
    }
    return found;
}

void relaunch_set(struct relaunch *relaunch, const char *name, const char *value)
{
    const char *had = process_variable(relaunch->process, name);
    if (value ? same(value, had) && !words_have(relaunch->env, name) : !had)
        return;
    /* If neither the command nor its environment has it, a script or the program sets it; or, for
     * OMP_NUM_THREADS, a launcher that leaves a given value alone. */
    if (!forget(relaunch, name) && had && !same(relaunch->dialect->name, "torchrun"))
        relaunch->known = false;
    relaunch->changed = true;
    if (words_have(relaunch->env, name))
        words_remove(relaunch->env, relaunch->env->count - 1, 1);
    words_add(relaunch->env, value ? pool_printf(relaunch->pool, "%s=%s", name, value) : name);
    if (value && relaunch->dialect->export_option && relaunch->many_hosts &&
        relaunch->launcher->count) {
        words_add(relaunch->launcher, relaunch->dialect->export_option);
        words_add(relaunch->launcher, name);
    }
}

static bool unwrap(struct words *words)
{
    bool found = false;
    for (size_t at = 0, length; at < words->count; at += length) {
        length = MAX(1, wrapper_length(words, at));
        const char *name = base_name(words->at[at]);
        bool is_numactl = same(name, "numactl");
        for (size_t i = at + 1; is_numactl && i < at + length; i++) {
            if (!listed(words->at[i], NUMACTL_CPU_OPTIONS))
                continue;
            size_t count = listed(words->at[i], "-C -N -c --physcpubind --cpunodebind") ? 2 : 1;
            words_remove(words, i--, count);
            length -= count;
            found = true;
        }
        if (same(name, "taskset") || (is_numactl && length == 1)) {
            words_remove(words, at, length);
            length = 0;
            found = true;
        }
    }
    return found;
}

bool relaunch_unwrap(struct relaunch *relaunch)
{
    bool found = unwrap(relaunch->before);
    found |= unwrap(relaunch->wrappers);
    relaunch->changed |= found;
    return found;
}

/* The index of the launcher's first option among `names`, or 0. */
static size_t find_option(const struct relaunch *relaunch, const char *names, const char **value)
{
    const struct words *line = relaunch->launcher;
    for (size_t i = 1; i < line->count; i++) {
        const char *word = line->at[i];
        bool joined = word[0] == '-' && word[1] != '-' && word[1] &&
                      listed(relaunch->dialect->name, "slurm flux");
        size_t length = joined ? 2 : strcspn(word, "=");
        if (!listed(pool_printf(relaunch->pool, "%.*s", (int)length, word), names))
            continue;
        bool follows = option_length(relaunch->dialect, word) > 1 && i + 1 < line->count;
        *value = follows ? line->at[i + 1] : word + length + (word[length] == '=');
        return i;
    }
    return 0;
}

const char *relaunch_option(const struct relaunch *relaunch, const char *names)
{
    const char *value = NULL;
    find_option(relaunch, names, &value);
    return pool_copy(relaunch->pool, value);
}

void relaunch_replace_option(struct relaunch *relaunch, const char *option, const char *with)
{
    const char *value;
    for (size_t at; (at = find_option(relaunch, option, &value));)
        words_remove(relaunch->launcher, at,
                     option_length(relaunch->dialect, relaunch->launcher->at[at]));
    words_add_split(relaunch->added, with, " ");
    if (relaunch->launcher->count)
        words_add_split(relaunch->launcher, with, " ");
    relaunch->changed = true;
}

/* --map-by also says how many ranks go to each node, which a new binding must not change. */
static const char *keep_distribution(const struct relaunch *relaunch, const char *recipe)
{
    const char *mapping = starts_with(relaunch->dialect->name, "openmpi")
                              ? relaunch_option(relaunch, "--map-by -map-by")
                              : NULL;
    if (!mapping || !(starts_with(mapping, "ppr:") || starts_with(mapping, "node")))
        return recipe;
    const char *width = strcasestr(mapping, ":PE=");
    int length = width ? (int)(width - mapping) : (int)strlen(mapping);
    if (!starts_with(recipe, "--map-by "))
        return pool_printf(relaunch->pool, "--map-by %.*s %s", length, mapping, recipe);
    const char *ours = recipe + strlen("--map-by ");
    return pool_printf(relaunch->pool, "--map-by %.*s%s", length, mapping,
                       ours + strcspn(ours, ": "));
}

void relaunch_bind(struct relaunch *relaunch, const char *recipe)
{
    struct words *words = pool_words(relaunch->pool);
    words_add_split(words, keep_distribution(relaunch, recipe), " ");
    bool changed = relaunch->changed;
    const char *before = pool_take(relaunch->pool, words_quote(relaunch->launcher));
    forget(relaunch, relaunch->dialect->binding_variables);
    relaunch_replace_option(relaunch, relaunch->dialect->binding_options, NULL);
    words_each (word, words) {
        if (!is_assignment(*word))
            relaunch_replace_option(relaunch, NULL, *word);
    }
    relaunch->changed = changed ||
                        !same(before, pool_take(relaunch->pool, words_quote(relaunch->launcher))) ||
                        (!relaunch->launcher->count && relaunch->added->count);
    words_each (word, words) {
        if (is_assignment(*word)) {
            bool known = relaunch->known; /* Launchers export their own settings to the ranks. */
            relaunch_set(relaunch,
                         pool_printf(relaunch->pool, "%.*s", (int)strcspn(*word, "="), *word),
                         strchr(*word, '=') + 1);
            relaunch->known = known;
        }
    }
}

void relaunch_confine(struct relaunch *relaunch, hwloc_const_bitmap_t cpus)
{
    words_insert(relaunch->before, 0, cpus_list(relaunch->pool, cpus));
    words_insert(relaunch->before, 0, "-c");
    words_insert(relaunch->before, 0, "taskset");
    relaunch->changed = true;
}

/* The change in words, for a launch whose command we cannot rewrite. */
static const char *describe_change(const struct relaunch *relaunch, const char *text)
{
    struct text advice = {0};
    struct words *set = pool_words(relaunch->pool);
    struct words *unset = pool_words(relaunch->pool);
    words_each (entry, relaunch->env)
        if (!words_have(relaunch->inherited, *entry))
            words_add(strchr(*entry, '=') ? set : unset, *entry);
    text_add(&advice, text);
    if (relaunch->added->count)
        text_printf(&advice, " Use %s %s.", relaunch->dialect->example,
                    (char *)pool_take(relaunch->pool, words_quote(relaunch->added)));
    if (set->count)
        text_printf(&advice, " Set %s.", (char *)pool_take(relaunch->pool, words_quote(set)));
    if (unset->count)
        text_printf(&advice, " Unset %s.", (char *)pool_take(relaunch->pool, words_quote(unset)));
    return pool_take(relaunch->pool, text_take(&advice));
}

struct fix relaunch_finish(const struct relaunch *relaunch, const char *text)
{
    if (!relaunch->known || !relaunch->changed)
        return (struct fix){.text = describe_change(relaunch, text)};
    struct words *command = pool_words(relaunch->pool);
    words_add_all(command, relaunch->before->at);
    words_add_all(command, relaunch->launcher->at);
    words_add_all(command, relaunch->wrappers->at);
    words_add_all(command, relaunch->program->at);
    if (relaunch->in_script)
        text = pool_printf(relaunch->pool, "%s Change the %s line of your script.", text,
                           program_of(relaunch->launcher));
    return (struct fix){text, command, relaunch->env};
}
