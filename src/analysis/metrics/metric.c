#include "analysis/metrics/metric.h"

#include <math.h>

void metric_put(json_t *metrics, const struct metric_kind *kind, const char *scope,
                struct metric metric)
{
    if (metric.unavailable || !isfinite(metric.value)) {
        json_put(metrics, kind->name,
                 json_pack(
                     "{s:n, s:o}", "value", "unavailable",
                     json_text(metric.unavailable ? metric.unavailable : "the job was too short")));
        return;
    }
    json_t *value = same(kind->unit, "B") ? json_integer((json_int_t)MIN(metric.value, 9e18))
                                          : json_real(metric.value);
    json_put(metrics, kind->name,
             json_pack("{s:o, s:s, s:s, s:s, s:s, s:b, s:f}", "value", value, "unit", kind->unit,
                       "scope", scope, "source", kind->source, "statistic", kind->statistic,
                       "estimated", metric.estimated, "coverage", metric.coverage));
}
