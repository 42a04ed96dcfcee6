#include "analysis/hardware/parts.h"

#include "base/units.h"

measured_parts parts_to_judge(const struct inquiry *inquiry, const char *scope)
{
    const struct scene *scene = inquiry->scene;
    measured_parts found = {0};
    scene_list scenes = {0};
    part_list parts = {0};
    if (tally_seconds(inquiry->tally) < SHORTEST_JUDGED_SECONDS)
        return found;
    *pool_add(inquiry->pool, &scenes) = (struct scene *)scene;
    parts_collect(inquiry->pool, &parts, &scene->gauges);
    vec_each (part, &parts)
        if (same(part->scope, scope))
            *pool_add(inquiry->pool, &found) = (struct measured_part){
                part->name, tally_of_part(inquiry->pool, &scenes, part, 0, INT64_MAX)};
    return found;
}

const char *bandwidth_phrase(struct pool *pool, double bytes_per_second)
{
    return pool_printf(pool, "%s/s", format_bytes(bytes_per_second).text);
}

double concern_busy_workers(const struct inquiry *inquiry, struct finding *finding,
                            hwloc_const_bitmap_t cpus)
{
    struct map *named = pool_map(inquiry->pool);
    double busy_ns = 0;
    vec_each (interval, &inquiry->scene->intervals) {
        vec_each (activity, &interval->active) {
            struct process *process = activity->thread->process;
            if (!process->is_worker || (cpus && !cpus_have(cpus, activity->cpu)))
                continue;
            busy_ns += activity->run * (double)(interval->end_ns - interval->start_ns);
            if (!map_get(named, process->id))
                finding_concerns(inquiry, finding, process);
            map_put(named, process->id, process);
        }
    }
    return busy_ns / 1e9 / MAX(tally_seconds(inquiry->tally), 1e-9);
}
