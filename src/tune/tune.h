/* Applying an audit's changes and undoing them: the only code that changes the machine's tuning. */
#pragma once

#include "analysis/audit/audit.h"
#include "base/sysroot.h"
#include "tune/journal.h"

enum write_state {
    WRITE_DONE,
    WRITE_NEEDLESS, /* it had the value already, or its device has gone */
    WRITE_MANAGED,  /* an interrupt that only the kernel may place */
    WRITE_FAILED,
};

struct write {
    const char *check; /* NULL in a revert */
    const char *path, *value;
    enum write_state state;
    const char *failure;
    bool accepted; /* the kernel took a write, even if it made another value of it */
};

struct writes {
    struct write *at;
    size_t count;
    size_t room;
};

/* Whether tune acts on an outcome: without `ids` on warnings, and with them on notes too. */
bool tune_selects(const struct outcome *outcome, const struct words *ids);

/* Make the selected changes that are not yet in `writes`, and append them. A setting's old value is
 * on disk before anything is written, and an earlier one is never replaced. Returns how many were
 * appended, or -1 if the journal failed, in which case nothing was written. */
int tune_apply(struct journal *journal, const struct sysroot *root, const struct outcomes *outcomes,
               const struct words *ids, struct writes *writes, struct error *error);

/* Restore the journal's values. Those that cannot be restored stay in it. Returns 0 or -1. */
int tune_revert(struct journal *journal, const struct sysroot *root, struct writes *writes,
                struct error *error);
