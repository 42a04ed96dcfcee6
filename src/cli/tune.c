#include <unistd.h>

#include "cli/auditing.h"
#include "output/audit.h"
#include "output/json/audit.h"
#include "tune/tune.h"

/* One change may make another possible: turbo raises the frequency that can be asked for. */
enum { ROUNDS = 3, MOST_FAILURES_SHOWN = 10 };

enum { EXIT_NOT_ALL_CHANGED = 1 };

#define NOTHING_TO_REVERT "Nothing to revert: %s has no journal of this boot."

/* Print the selected outcomes. Returns how many of them tune can mend. */
static size_t print_plan(struct printer *out, const struct audit_request *request,
                         const struct outcomes *outcomes, bool only_manual)
{
    struct outcomes selected = {0};
    size_t tunable = 0;
    vec_each (each, outcomes) {
        if (!tune_selects(*each, request->ids) || (only_manual && (*each)->changes.count))
            continue;
        *pool_add(request->pool, &selected) = *each;
        tunable += (*each)->changes.count > 0;
    }
    json_t *document = audit_document(request->pool, &selected, request->profile);
    print_tuning_plan(out, document);
    json_decref(document);
    return tunable;
}

static void print_optional(struct printer *out, const struct audit_request *request,
                           const struct outcomes *outcomes)
{
    struct words *ids = pool_words(request->pool);
    vec_each (each, outcomes)
        if (!tune_selects(*each, request->ids) && (*each)->changes.count &&
            !words_have(ids, (*each)->check->id))
            words_add(ids, (*each)->check->id);
    if (ids->count)
        printer_line(out, 0, "Changed only if you name them, since they do not suit every job: %s.",
                     words_quote_in(request->pool, ids));
}

static int show_plan(struct printer *out, const struct audit_request *request)
{
    const struct settings *settings = auditing_read(request);
    if (!settings)
        return EXIT_BAD_INPUT;
    struct outcomes outcomes = auditing_judge(request, settings);
    printer_flow(out, BOLD, 8, "jobvet: changes for %s", profile_names[request->profile]);
    printer_newline(out);
    size_t tunable = print_plan(out, request, &outcomes, false);
    printer_newline(out);
    printer_line(out, 0, "%s",
                 !tunable         ? "There is nothing for --apply to change."
                 : geteuid() == 0 ? "Nothing was changed: add --apply."
                                  : "Nothing was changed: add --apply, which needs root.");
    print_optional(out, request, &outcomes);
    return 0;
}

static size_t count_in_state(const struct writes *writes, const char *check, enum write_state state)
{
    size_t count = 0;
    vec_each (entry, writes)
        count += entry->state == state && (!check || same(entry->check, check));
    return count;
}

static int complain_of_failures(const struct writes *writes)
{
    size_t failed = 0;
    vec_each (entry, writes)
        if (entry->state == WRITE_FAILED && failed++ < MOST_FAILURES_SHOWN)
            complain("cannot set %s to '%s': %s", entry->path, entry->value, entry->failure);
    if (failed > MOST_FAILURES_SHOWN)
        complain("and %zu more", failed - MOST_FAILURES_SHOWN);
    return failed ? EXIT_NOT_ALL_CHANGED : 0;
}

static void print_applied(struct printer *out, const struct writes *writes)
{
    for (const struct check *const *check = checks; *check; check++) {
        size_t done = count_in_state(writes, (*check)->id, WRITE_DONE);
        size_t managed = count_in_state(writes, (*check)->id, WRITE_MANAGED);
        if (done)
            printer_line(out, 0, "%-18s %zu setting%s changed", (*check)->id, done,
                         plural((int64_t)done));
        if (managed)
            printer_line(out, 0, "%-18s %zu left in place by the kernel: see isolcpus=managed_irq",
                         (*check)->id, managed);
    }
}

static const char *revert_command(const struct journal *journal)
{
    struct text command = {0};
    text_add(&command, "jobvet tune --revert");
    if (!same(journal->directory, JOURNAL_DIRECTORY)) {
        text_add(&command, " --journal ");
        text_add_quoted(&command, journal->directory);
    }
    return pool_take(journal->pool, command.at);
}

static int apply(struct printer *out, const struct audit_request *request, struct journal *journal)
{
    struct writes writes = {0};
    struct outcomes outcomes = {0};
    struct error error;
    int added = 1;
    for (int round = 0; round < ROUNDS && added > 0; round++) {
        const struct settings *settings = auditing_read(request);
        if (!settings)
            return EXIT_BAD_INPUT;
        outcomes = auditing_judge(request, settings);
        added = tune_apply(journal, &live_system, &outcomes, request->ids, &writes, &error);
    }
    print_applied(out, &writes);
    if (added < 0) {
        complain("%s; %s was changed", error.text, writes.count ? "nothing more" : "nothing");
        return EXIT_BAD_INPUT;
    }
    bool any_changed = count_in_state(&writes, NULL, WRITE_DONE);
    vec_each (entry, &writes)
        any_changed |= entry->accepted;
    if (any_changed)
        printer_line(out, 0, "The old values are in %s, for %s.", journal->path,
                     revert_command(journal));
    else
        printer_line(out, 0, "Nothing was changed.");
    print_plan(out, request, &outcomes, true);
    fflush(out->stream);
    return complain_of_failures(&writes);
}

static int revert(struct printer *out, struct journal *journal)
{
    struct writes writes = {0};
    struct error error;
    int result = tune_revert(journal, &live_system, &writes, &error);
    size_t done = count_in_state(&writes, NULL, WRITE_DONE);
    if (writes.count)
        printer_line(out, 0, "%zu setting%s restored.", done, plural((int64_t)done));
    else
        printer_line(out, 0, NOTHING_TO_REVERT, journal->directory);
    fflush(out->stream);
    int status = complain_of_failures(&writes);
    if (status)
        complain("those stay in %s, for another --revert", journal->path);
    if (result < 0)
        complain("%s", error.text);
    return result < 0 ? EXIT_BAD_INPUT : status;
}

static int change(struct printer *out, const struct audit_request *request, const char *directory,
                  bool reverts)
{
    if (geteuid() != 0) {
        complain("%s needs root; nothing was changed", reverts ? "--revert" : "--apply");
        return EXIT_BAD_INPUT;
    }
    if (reverts && access(directory, F_OK) != 0) {
        printer_line(out, 0, NOTHING_TO_REVERT, directory);
        return 0;
    }
    struct error error;
    struct journal *journal = journal_open(request->pool, directory, &error);
    if (journal)
        return reverts ? revert(out, journal) : apply(out, request, journal);
    complain("%s; nothing was changed", error.text);
    return EXIT_BAD_INPUT;
}

static int run(const struct command *command, int argc, char **argv)
{
    enum { APPLY = OPTION_OWN, REVERT, JOURNAL };
    static const struct option options[] = {
        AUDIT_OPTIONS,
        {"apply", no_argument, NULL, APPLY},
        {"revert", no_argument, NULL, REVERT},
        {"journal", required_argument, NULL, JOURNAL},
        {0},
    };
    struct audit_request request = audit_request_create();
    const char *directory = NULL;
    bool applies = false;
    bool reverts = false;
    for (int option; (option = next_option(command, argc, argv, ":", options)) != -1;) {
        audit_take_option(&request, option);
        applies |= option == APPLY;
        reverts |= option == REVERT;
        if (option == JOURNAL)
            directory = optarg;
    }
    int status = audit_take_checks(&request, command, argv + optind);
    if (!status && applies && reverts)
        status = usage_error(command, "give --apply or --revert, not both");
    if (!status && request.sysroot && (applies || reverts))
        status =
            usage_error(command, "a capture cannot be changed: with --sysroot, tune only prints");
    if (!status && directory && !applies && !reverts)
        status = usage_error(command, "--journal needs --apply or --revert");
    directory = directory ? directory : JOURNAL_DIRECTORY;
    if (!status && reverts && request.ids->count)
        status = usage_error(command, "--revert restores everything, and takes no check");
    struct printer out = printer_open(stdout);
    if (!status)
        status = applies || reverts ? change(&out, &request, directory, reverts)
                                    : show_plan(&out, &request);
    printer_close(&out);
    pool_destroy(request.pool);
    return finish_output(status);
}

const struct command command_tune = {
    .name = "tune",
    .summary = "Show, apply or undo the changes that jobvet audit asks for",
    .usage = "[OPTIONS] [--apply | --revert] [CHECK...]",
    .options = "It acts on every warning; or on the checks that are named, even if they only\n"
               "inform. It never touches links, MTUs, SMT, MSRs, PCI registers or boot options.\n\n"
               "      --apply             as root: save the old values, write, and read back\n"
               "      --revert            as root: restore the saved values\n"
               "      --journal DIR       where they are saved (default: " JOURNAL_DIRECTORY
               ")\n" AUDIT_OPTIONS_HELP "\nIt exits with 1 if the kernel refused a change.\n",
    .run = run,
};
