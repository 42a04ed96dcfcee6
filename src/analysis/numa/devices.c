/* A NIC or GPU that the job uses from another socket. */
#include <string.h>

#include "analysis/fix/memory.h"
#include "analysis/metrics/tally.h"
#include "analysis/numa/locality.h"
#include "analysis/placement/contention.h"
#include "base/units.h"

/* A NIC's counters are the node's, so a trickle may be anybody's, and only a heavy load or a job on
 * several nodes is warned of. Bytes per second, both ways. */
#define USED_RATE 1e6
#define HEAVY_RATE 100e6

struct device {
    const struct device_row *row;
    hwloc_const_bitmap_t near; /* the CPUs of its socket */
};

/* `near` is empty if the firmware does not say where it is. */
static struct device device_of(const struct inquiry *inquiry, const struct device_row *row)
{
    const struct machine *machine = &inquiry->scene->machine;
    hwloc_bitmap_t near = cpus_empty(inquiry->pool);
    const struct cpu_row *first =
        row->numa < 0
            ? NULL
            : machine_cpu(machine, hwloc_bitmap_first(machine_numa_cpus(machine, row->numa)));
    vec_each (cpu, &machine->cpus)
        if (first && cpu->package == first->package)
            cpus_set(near, cpu->cpu);
    return (struct device){row, near};
}

static hwloc_bitmap_t bound_to(const struct inquiry *inquiry, const struct process *process)
{
    hwloc_bitmap_t cpus = cpus_empty(inquiry->pool);
    vec_each (thread, &process->threads)
        if ((*thread)->steady && ((*thread)->active || (*thread)->role == ROLE_MAIN))
            cpus_add(cpus, (*thread)->steady->cpus);
    return cpus;
}

static bool is_far(const struct device *device, hwloc_const_bitmap_t cpus)
{
    return cpus_count(device->near) && cpus_count(cpus) &&
           !hwloc_bitmap_intersects(device->near, cpus);
}

static int cores_beside(const struct inquiry *inquiry, const struct device *device)
{
    const struct machine *machine = &inquiry->scene->machine;
    return machine_core_count(machine, cpus_and(inquiry->pool, inquiry->scene->room,
                                                machine_numa_cpus(machine, device->row->numa)));
}

/* Another of its kind that is near these CPUs, or NULL. */
static const struct device_row *nearer_than(const struct inquiry *inquiry, const struct device *far,
                                            hwloc_const_bitmap_t cpus)
{
    size_t count;
    const struct device_row *rows = store_rows(inquiry->scene->reader, TABLE_DEVICES, &count);
    for (size_t i = 0; i < count; i++)
        if (same(rows[i].kind, far->row->kind) && rows[i].name &&
            hwloc_bitmap_intersects(device_of(inquiry, &rows[i]).near, cpus))
            return &rows[i];
    return NULL;
}

static void describe(const struct inquiry *inquiry, const struct device *device,
                     struct finding *finding)
{
    const struct machine *machine = &inquiry->scene->machine;
    const struct device_row *row = device->row;
    finding->cause = row->kind;
    finding->summary = pool_printf(inquiry->pool, "%s %s is on another socket than %s",
                                   same(row->kind, "gpu") ? "GPU" : "NIC", row->name,
                                   subjects_phrase(inquiry, finding));
    finding_says(inquiry, finding, "%s is on NUMA node %d, with %s, and the work is bound to %s.",
                 row->pci ? row->pci : row->name, (int)row->numa,
                 cpus_phrase(inquiry->pool, "CPU", machine_numa_cpus(machine, row->numa)),
                 cpus_phrase(inquiry->pool, "CPU", finding->cpus));
}

static bool uses_gpu(const struct process *process, const struct device_row *row)
{
    vec_each (gauge, &process->gauges)
        if (same((*gauge)->scope, "gpu") && same((*gauge)->part, row->pci))
            return true;
    return false;
}

/* A process that drives GPUs on both sockets cannot be near to all. */
static void judge_gpus(const struct inquiry *inquiry, const struct process *process,
                       const struct device_row *rows, size_t count)
{
    struct finding finding = {.severity = SEVERITY_WARNING, .cpus = bound_to(inquiry, process)};
    struct device far = {0};
    for (size_t i = 0; i < count; i++) {
        if (!same(rows[i].kind, "gpu") || !rows[i].name || !uses_gpu(process, &rows[i]))
            continue;
        far = device_of(inquiry, &rows[i]);
        if (!is_far(&far, finding.cpus))
            return;
    }
    const struct device_row *nearer = far.row ? nearer_than(inquiry, &far, finding.cpus) : NULL;
    bool can_move = far.row && cores_beside(inquiry, &far) >= MAX(1, process->leader->team);
    if (!far.row || (!nearer && !can_move))
        return;
    finding_concerns(inquiry, &finding, process);
    describe(inquiry, &far, &finding);
    if (nearer)
        finding_says(inquiry, &finding, "GPU %s is on its own socket.", nearer->name);
    finding.fix = fix_near_device(inquiry, process, (int)far.row->numa, true);
    if (!can_move)
        finding.fix = (struct fix){.text = "Ask for CPUs and GPUs of the same socket; under Slurm, "
                                           "with --gres-flags=enforce-binding."};
    finding_raise(inquiry, &finding);
}

/* Over all its ports, which go by "mlx5_0:1". */
static double rate_of(const struct inquiry *inquiry, const part_list *parts,
                      const struct device_row *row)
{
    struct scene *scene = (struct scene *)inquiry->scene;
    double rate = 0;
    vec_each (part, parts) {
        if (!same(part->scope, "nic") || !starts_with(part->name, row->name) ||
            !strchr(":", part->name[strlen(row->name)]))
            continue;
        const struct tally *tally =
            tally_of_part(inquiry->pool, &(scene_list){&scene, 1, 1}, part, 0, INT64_MAX);
        rate += tally_get(tally, "net_rx_bytes", REDUCE_MEAN).value +
                tally_get(tally, "net_tx_bytes", REDUCE_MEAN).value;
    }
    return rate;
}

/* With ranks on both sockets some must be far, so only a job that is wholly far is judged. */
static void judge_nics(const struct inquiry *inquiry, const struct device_row *rows, size_t count)
{
    const struct scene *scene = inquiry->scene;
    part_list parts = {0};
    parts_collect(inquiry->pool, &parts, &scene->gauges);
    struct finding finding = {.weight = USED_RATE};
    struct device busiest = {0};
    for (size_t i = 0; i < count; i++) {
        double rate =
            same(rows[i].kind, "nic") && rows[i].name ? rate_of(inquiry, &parts, &rows[i]) : 0;
        if (rate > finding.weight)
            busiest = device_of(inquiry, &rows[i]);
        finding.weight = MAX(finding.weight, rate);
    }
    if (!busiest.row)
        return;
    hwloc_bitmap_t cpus = cpus_empty(inquiry->pool);
    vec_each (process, &scene->processes) {
        if (process->is_worker) {
            cpus_add(cpus, bound_to(inquiry, process));
            finding_concerns(inquiry, &finding, process);
        }
    }
    if (!finding.processes.count || !is_far(&busiest, cpus))
        return;
    const struct process *process = finding.processes.at[0];
    if (cores_beside(inquiry, &busiest) <
        local_ranks(scene, process) * largest_team(scene, process))
        return;
    finding.cpus = cpus;
    finding.severity = finding.weight >= HEAVY_RATE || inquiry->launches->host_count > 1
                           ? SEVERITY_WARNING
                           : SEVERITY_INFO;
    describe(inquiry, &busiest, &finding);
    finding_says(inquiry, &finding, "It carried %s/s meanwhile, for everybody on this node.",
                 format_bytes(finding.weight).text);
    finding.fix = fix_near_device(inquiry, process, (int)busiest.row->numa, false);
    finding_raise(inquiry, &finding);
}

static void find_device_far(const struct inquiry *inquiry)
{
    const struct scene *scene = inquiry->scene;
    size_t count;
    const struct device_row *rows = store_rows(scene->reader, TABLE_DEVICES, &count);
    if (!count || scene_seconds(scene) < SHORTEST_JUDGED_SECONDS)
        return;
    vec_each (process, &scene->processes)
        if (process->is_worker)
            judge_gpus(inquiry, process, rows, count);
    judge_nics(inquiry, rows, count);
}

const struct rule rule_device_far = {
    .id = "device-far",
    .title = "A NIC or GPU in use is on another socket than the job",
    .explanation =
        "All that such a device reads or writes crosses the link between the sockets, which adds "
        "latency. This is raised when a process holds memory on a GPU, or the node's busiest NIC "
        "carries 1 MB/s or more, no CPU of the binding is on the device's socket, and there is "
        "room there or a nearer GPU. For a job on one node, a NIC under 100 MB/s is a note.",
    .advice = "Run on the device's NUMA node, or choose the device by where the rank runs.",
    .judge_node = find_device_far,
};
