#include "trials/search.h"

#include <math.h>

#include "launchers/options.h"

/* One run decides for a candidate that is this many times as fast, or as slow. */
#define CLEAR_GAIN 1.5
#define CLEAR_LOSS 1.15

/* A candidate is cut off once it has taken this much longer than the launch that it is to beat. */
#define PATIENCE_FACTOR 2
#define PATIENCE_SECONDS 5

/* A run is started only if it can take this much longer than expected. */
#define TIME_MARGIN 1.2

bool trial_is_timed(const struct trial *trial)
{
    return trial->seconds.count && trial->last.outcome == OUTCOME_RAN;
}

static struct trial *add_trial(struct search *search, struct candidate launch, size_t based_on)
{
    struct trial *trial = pool_array(search->pool, 1, sizeof(*trial));
    *trial = (struct trial){.launch = launch, .number = search->trials.count, .based_on = based_on};
    *pool_add(search->pool, &search->trials) = trial;
    return trial;
}

void search_begin(struct search *search, const struct words *command)
{
    add_trial(search, (struct candidate){.command = command, .env = pool_words(search->pool)}, 0);
}

static double seconds_left(const struct search *search)
{
    return search->runner.seconds_left(search->runner.context);
}

static double usual_seconds(const struct trial *trial)
{
    return trial->seconds.count ? geometric_mean(&trial->seconds) : trial->last.seconds;
}

static bool has_time_for(struct search *search, double seconds)
{
    if (search->ending == SEARCH_COMPLETE && TIME_MARGIN * seconds > seconds_left(search))
        search->ending = SEARCH_OUT_OF_TIME;
    return search->ending == SEARCH_COMPLETE;
}

/* Returns whether it gave a time. A run that the search's own end stops says nothing against a
 * launch that has run before. */
static bool run_once(struct search *search, struct trial *trial, double patience_seconds)
{
    double left = seconds_left(search);
    trial->runs++;
    struct run_result result =
        search->runner.run(search->runner.context, trial, MIN(left, patience_seconds));
    if (result.outcome == OUTCOME_INTERRUPTED)
        search->ending = SEARCH_INTERRUPTED;
    else if (result.outcome == OUTCOME_CUT_OFF && left <= patience_seconds)
        search->ending = SEARCH_OUT_OF_TIME;
    if (search->ending == SEARCH_COMPLETE || trial->runs == 1)
        trial->last = result;
    if (trial->runs == 1 && result.outcome != OUTCOME_INTERRUPTED)
        trial->diagnosis = search->runner.diagnose(search->runner.context, trial);
    if (trial->last.outcome == OUTCOME_RAN && trial->diagnosis.has_fault &&
        !search->trials.at[0]->diagnosis.has_fault)
        trial->last.outcome = OUTCOME_FAILED;
    if (!trial->number && trial->last.outcome == OUTCOME_FAILED)
        search->ending = SEARCH_JOB_FAILS;
    if (result.outcome != OUTCOME_RAN || trial->last.outcome != OUTCOME_RAN)
        return false;
    *pool_add(search->pool, &trial->seconds) = result.seconds;
    return true;
}

static bool run_again(struct search *search, struct trial *trial, const struct trial *rival)
{
    double patience = PATIENCE_FACTOR * usual_seconds(rival) + PATIENCE_SECONDS;
    return has_time_for(search, usual_seconds(trial->runs ? trial : rival)) &&
           run_once(search, trial, trial->number ? patience : INFINITY);
}

/* Each pair of runs starts with the launch that ended the last one, so that drift favours neither.
 */
static bool run_in_turns(struct search *search, struct trial *held, struct trial *trial,
                         size_t count)
{
    while (held->seconds.count < count || trial->seconds.count < count) {
        bool is_helds_turn = held->seconds.count == trial->seconds.count
                                 ? held->seconds.count % 2 == 0
                                 : held->seconds.count < trial->seconds.count;
        if (!run_again(search, is_helds_turn ? held : trial, held))
            return false;
    }
    return true;
}

static bool beats(struct search *search, struct trial *trial, struct trial *held)
{
    if (!run_again(search, trial, held))
        return false;
    struct speedup speedup = speedup_of(&held->seconds, &trial->seconds);
    if (speedup.ratio >= CLEAR_GAIN || speedup.ratio <= 1 / CLEAR_LOSS)
        return speedup.ratio > 1;
    for (size_t count = 2; count <= (size_t)search->runs; count++) {
        bool has_run = run_in_turns(search, held, trial, count);
        speedup = speedup_of(&held->seconds, &trial->seconds);
        if (!has_run || speedup.ratio <= 1)
            break;
    }
    return trial_is_timed(trial) && speedup_is_real(speedup);
}

/* The variables of `base`, and then those of `more` in their place or beside them. */
static const struct words *env_on_top(struct pool *pool, const struct words *base,
                                      const struct words *more)
{
    struct words *env = pool_words(pool);
    words_each (entry, base) {
        const char *name = setting_name(pool, *entry);
        if (!words_have(more, name) && !words_lookup(more, name))
            words_add(env, *entry);
    }
    words_add_all(env, more->at);
    words_sort_naturally(env);
    return env;
}

static bool are_equal(struct pool *pool, const struct words *a, const struct words *b)
{
    return same(words_quote_in(pool, a), words_quote_in(pool, b));
}

/* A new trial for the first of the candidates that has not had one; or NULL. */
static struct trial *next_trial(struct search *search, const struct trial *held,
                                const candidate_list *candidates)
{
    struct pool *pool = search->pool;
    vec_each (each, candidates) {
        struct candidate candidate = *each;
        bool is_new = true;
        candidate.env = env_on_top(pool, held->launch.env, each->env);
        vec_each (known, &search->trials)
            is_new &= !are_equal(pool, (*known)->launch.command, candidate.command) ||
                      !are_equal(pool, (*known)->launch.env, candidate.env);
        /* What is kept by then must still be compared with the launch as given. */
        double owed = held->number ? usual_seconds(search->trials.at[0]) + usual_seconds(held) : 0;
        if (is_new)
            return has_time_for(search, usual_seconds(held) + owed)
                       ? add_trial(search, candidate, held->number)
                       : NULL;
    }
    return NULL;
}

/* Returns the last launch that was kept. */
static struct trial *try_candidates(struct search *search)
{
    struct trial *held = search->trials.at[0];
    for (struct trial *trial; search->trials.count <= MOST_FIXES &&
                              (trial = next_trial(search, held, &held->diagnosis.fixes));)
        if ((trial->is_kept = beats(search, trial, held)))
            held = trial;
    const struct trial *fixed = held;
    for (struct trial *trial;
         search->sweeps && (trial = next_trial(search, fixed, &fixed->diagnosis.layouts));)
        if ((trial->is_kept = beats(search, trial, held)))
            held = trial;
    return held;
}

/* The best of several, or a close winner, was partly chosen for its luck. So only new runs say how
 * fast it is. */
static void confirm(struct search *search, struct trial *given, struct trial *held)
{
    size_t runs = (size_t)search->runs;
    time_list earlier[] = {given->seconds, held->seconds};
    bool starts_anew =
        (search->trials.count > 2 || held->seconds.count > 1) && runs > 1 &&
        seconds_left(search) > 2 * TIME_MARGIN * (usual_seconds(given) + usual_seconds(held));
    if (starts_anew)
        given->seconds = held->seconds = (time_list){0};
    run_in_turns(search, given, held, runs);
    if (starts_anew && MIN(given->seconds.count, held->seconds.count) < 2) {
        given->seconds = earlier[0];
        held->seconds = earlier[1];
    }
}

static bool has_candidates(const struct search *search, const struct trial *trial)
{
    return trial->diagnosis.fixes.count || (search->sweeps && trial->diagnosis.layouts.count);
}

void search_run(struct search *search)
{
    struct trial *given = search->trials.at[0];
    if (!run_once(search, given, INFINITY)) {
        if (search->ending == SEARCH_OUT_OF_TIME)
            search->ending = SEARCH_JOB_TOO_LONG;
        return;
    }
    if (!has_candidates(search, given) && !search->always_repeats)
        return;
    /* The first run has filled the caches for all others, so its time does not count. */
    if (!run_again(search, given, given))
        return;
    given->seconds.at[0] = given->seconds.at[--given->seconds.count];

    struct trial *held = try_candidates(search);
    enum search_ending ending = search->ending;
    if (ending == SEARCH_OUT_OF_TIME)
        search->ending = SEARCH_COMPLETE;
    if (held != given)
        confirm(search, given, held);
    while (search->always_repeats && given->seconds.count < (size_t)search->runs &&
           run_again(search, given, given))
        continue;
    if (search->ending == SEARCH_COMPLETE)
        search->ending = ending;
    if (trial_is_timed(given) && trial_is_timed(held) &&
        speedup_is_real(speedup_of(&given->seconds, &held->seconds)))
        search->best = held->number;
}
