#include "record/calls/site_totals.h"

#include <stdlib.h>

#include "record/calls/call_log.h"

void site_totals_add(struct site_totals *totals, const struct call_log *log,
                     const struct outlier *outlier, const struct evidence *evidence)
{
    unsigned index = (unsigned)log->sites[outlier->site % SITES].histogram - FIRST_SITE_HISTOGRAM;
    if (index >= SITE_HISTOGRAMS || !(evidence->flags & EVIDENCE_OVERDUE))
        return;
    if (!totals->at[index])
        (totals->at[index] = xcalloc(1, sizeof(struct site_total)))->least_ns = INT64_MAX;
    struct site_total *total = totals->at[index];
    struct breakdown breakdown = explain_span(evidence);
    total->least_ns = MIN(total->least_ns, evidence->duration_ns);
    total->is_stored = false;
    total->count[main_cause(&breakdown)]++;
    for (enum cause cause = 0; cause < CAUSES; cause++)
        total->ns[cause] = MIN(total->ns[cause] + breakdown.ns[cause], INT64_MAX / 16);
}

static void store_total(struct site_total *total, const struct call_log *log, unsigned index,
                        const struct site_totals_output *output)
{
    const struct site *site = &log->sites[log->histogram_sites[index] % SITES];
    uint32_t passes = site->all_passes - site->until_update;
    if (total->is_stored && total->stored_passes == passes)
        return;
    total->is_stored = true;
    total->stored_passes = passes;
    if (!total->id)
        total->id = ++*output->last_id;
    char name[MARK_NAME_BYTES];
    unsigned function = site->function % FUNCTIONS;
    struct site_call_row row = {.id = total->id,
                                .thread = output->thread,
                                .name = (char *)log_function_name(log, function, name),
                                .is_region = function >= MPI_FUNCTIONS,
                                .site = sites_id(output->sites, output->process, site->address),
                                .usual_ns =
                                    timebase_duration_ns(output->timebase, site->call.usual),
                                .least_slow_ns = total->least_ns,
                                .histogram = log_site_histogram(log, index)};
    store_put(output->store, TABLE_SITE_CALLS, &row);
    free(row.histogram);
    for (enum cause cause = 0; cause < CAUSES; cause++)
        if (total->ns[cause])
            store_put(output->store, TABLE_SITE_DELAYS,
                      &(struct site_delay_row){total->id, (char *)cause_names[cause],
                                               total->count[cause], total->ns[cause]});
}

void site_totals_store(struct site_totals *totals, const struct call_log *log,
                       const struct site_totals_output *output)
{
    for (unsigned index = 0; index < SITE_HISTOGRAMS; index++)
        if (totals->at[index])
            store_total(totals->at[index], log, index, output);
}

void site_totals_clear(struct site_totals *totals)
{
    for (unsigned index = 0; index < SITE_HISTOGRAMS; index++)
        free(totals->at[index]);
}
