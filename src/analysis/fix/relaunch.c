#include "analysis/fix/relaunch.h"

#include <string.h>

#include "base/secrets.h"
#include "launchers/program.h"

/* Where the job's own command names the launcher whose running process shows `shown`, or
 * job->count. The two differ in front: Intel's mpirun is a script, and Open MPI 5's hands over. */
static size_t find_in_job(const struct words *job, const struct words *shown, size_t start)
{
    size_t arguments = shown->count - start - 1;
    if (job->count <= arguments)
        return job->count;
    size_t found = job->count - arguments - 1;
    for (size_t i = 1; i <= arguments; i++)
        if (!same(job->at[found + i], shown->at[start + i]))
            return job->count;
    const char *name = base_name(job->at[found]);
    return is_launcher_command(name) || same(name, base_name(shown->at[start])) ? found
                                                                                : job->count;
}

/* A line that is known only from the launcher's process, as its user would type it. */
static struct launch_command *parse_shown(struct pool *pool, const struct launch_context *context,
                                          const struct launch_line *line, size_t start)
{
    struct words *words = pool_words(pool);
    words_add_all(words, line->command->at);
    if (start == 1 && ends_with(words->at[0], "sh")) { /* from the #! line of a script */
        words_remove(words, 0, 1);
        start = 0;
    }
    const struct launcher *launcher = context->launcher;
    const char *typed =
        launcher->typed_command
            ? launcher->typed_command(pool, words, line->executable ? line->executable : "")
            : NULL;
    if (typed)
        replace_string(&words->at[start], typed);
    return command_parse(pool, context, words, start);
}

/* In /proc, Hydra's `-hosts a,b ./app` reads `-hosts a b ./app`, as if b were the program. */
static bool may_have_split_list(const struct relaunch *relaunch)
{
    const struct launch_command *line = relaunch->line;
    const option_list *options = &line->start.options;
    return options->count &&
           listed(options->at[options->count - 1].name, relaunch->launcher->split_in_place) &&
           !line->was_inner_form &&
           !same(program_of(line->program), relaunch->process->leader->name);
}

static void parse_line(struct relaunch *relaunch, struct launch_context *context,
                       const struct launches *launches, const struct launch_line *line)
{
    size_t start = program_index(line->command);
    size_t in_job = launches->outer ? find_in_job(launches->command, line->command, start)
                                    : launches->command->count;
    relaunch->known = !line->cut;
    if (in_job < launches->command->count) {
        relaunch->line = command_parse(relaunch->pool, context, launches->command, in_job);
        relaunch->known &= !launches->command_cut;
        return;
    }
    context->inherited = line->variables;
    relaunch->line = parse_shown(relaunch->pool, context, line, start);
    if (!launches->outer) {
        relaunch->known &= !may_have_split_list(relaunch);
        return;
    }
    struct words *set = pool_words(relaunch->pool);
    words_each (entry, line->variables)
        if (!words_have(launches->variables, *entry))
            words_add(set, *entry);
    relaunch->script_variables = set;
}

static bool has_masked_word(const struct words *words)
{
    words_each (word, words)
        if (is_masked(*word))
            return true;
    return false;
}

struct relaunch relaunch_of(const struct rule_input *input, const struct process *process)
{
    const struct launches *launches = input->launches;
    const struct launch_line *line = launches_line_of(launches, input->node, process);
    struct launch_context context = {
        .launcher = launches_launcher_of(launches, input->node, process),
        .inherited = launches->variables,
        .rank_variables = &process->row->variables,
        .many_hosts = launches->host_count > 1,
    };
    struct relaunch relaunch = {
        .pool = input->pool,
        .node = input->node,
        .process = process,
        .launcher = context.launcher,
        .many_hosts = context.many_hosts,
    };
    if (line && line->command->count) {
        parse_line(&relaunch, &context, launches, line);
    } else {
        relaunch.known = process->rank < 0 && !launches->command_cut;
        relaunch.line = command_parse_plain(
            input->pool, &context, process->rank < 0 ? launches->command : pool_words(input->pool));
    }
    relaunch.original = command_words(relaunch.line);
    relaunch.unedited = command_snapshot(relaunch.line);
    if ((has_masked_word(relaunch.original) && !launches->has_secrets_at_hand) ||
        (relaunch.script_variables && has_masked_word(relaunch.script_variables)))
        relaunch.known = false;
    return relaunch;
}

bool relaunch_is_runnable(const struct relaunch *relaunch)
{
    return relaunch->known && relaunch->line->certain;
}

void relaunch_set(struct relaunch *relaunch, const char *name, const char *value)
{
    command_set_variable(relaunch->line, name, value, process_variable(relaunch->process, name));
}

bool relaunch_unwrap(struct relaunch *relaunch)
{
    return command_unwrap(relaunch->line);
}

void relaunch_confine(struct relaunch *relaunch, hwloc_const_bitmap_t cpus)
{
    command_confine(relaunch->line, cpus_list(relaunch->pool, cpus));
}

/* The line's changes to its environment, without those that change nothing. */
static struct words *effective_env(const struct launch_command *line)
{
    struct words *env = pool_words(line->pool);
    words_each (entry, line->env)
        if (!words_have(line->context.inherited, *entry))
            words_add(env, *entry);
    return env;
}

static struct fix fix_in_words(const struct relaunch *relaunch, const char *text)
{
    struct pool *pool = relaunch->pool;
    const struct words *options = relaunch->line->added;
    struct words *env = effective_env(relaunch->line);
    struct words *set = pool_words(pool);
    struct words *unset = pool_words(pool);
    words_each (entry, env)
        words_add(strchr(*entry, '=') ? set : unset, *entry);
    struct text advice = {0};
    text_add(&advice, text);
    command_describe_changes(relaunch->line, relaunch->unedited, &advice);
    if (options->count)
        text_printf(&advice, " Use %s %s.", relaunch->launcher->example,
                    words_quote_in(pool, options));
    if (set->count)
        text_printf(&advice, " Set %s.", words_quote_in(pool, set));
    if (unset->count)
        text_printf(&advice, " Unset %s.", words_quote_in(pool, unset));
    return (struct fix){
        .text = pool_take(pool, text_take(&advice)), .options = options, .env = env};
}

/* Launchers look for `app` in the working directory too, but a wrapper only in PATH. */
static void name_program_for_wrapper(const struct relaunch *relaunch)
{
    struct launch_command *line = relaunch->line;
    const char *path = relaunch->process->leader->row->executable;
    if (line->start.head->count && line->has_new_wrapper &&
        same(line->program->at[0], base_name(path)) && !strstr(path, "bin/"))
        replace_string(&line->program->at[0], path);
}

struct fix relaunch_finish(const struct relaunch *relaunch, const char *text)
{
    struct pool *pool = relaunch->pool;
    const struct launch_command *line = relaunch->line;
    if (!relaunch_is_runnable(relaunch))
        return fix_in_words(relaunch, text);
    name_program_for_wrapper(relaunch);
    const struct words *command = command_words(line);
    if (same(words_quote_in(pool, command), words_quote_in(pool, relaunch->original)) &&
        !effective_env(line)->count)
        return fix_in_words(relaunch, text);

    struct words *env = pool_words(pool);
    if (relaunch->script_variables) {
        words_each (entry, relaunch->script_variables) {
            const char *name = setting_name(pool, *entry);
            if (!words_have(line->env, name) && !words_lookup(line->env, name))
                words_add(env, *entry);
        }
        const char *program = program_of(command);
        text = pool_printf(pool, "%s Change the %s line of your script.", text,
                           is_launcher_command(program) ? program : relaunch->launcher->example);
    }
    words_add_all(env, line->env->at);
    return (struct fix){.text = text,
                        .command = command,
                        .options = line->added,
                        .env = env,
                        .is_in_script = relaunch->script_variables != NULL};
}
