#include "analysis/audit/audit.h"

/* clang-format off */
#define CHECKS(X) \
    X(cpu_driver) X(cpu_governor) X(cpu_freq_min) X(cpu_freq_max) X(cpu_turbo) X(cpu_ee_turbo) \
    X(cpu_epb) X(cpu_hwp) X(cpu_epp) X(cpu_cstates) X(cpu_pm_qos) X(cpu_idle_driver) X(cpu_c1e) \
    X(cpu_pkg_cstate) X(cpu_uncore) X(cpu_smt) X(cpu_throttle) X(cpu_power_limit) \
    X(cpu_mitigations) \
    X(fw_virt) X(fw_thermal_monitor) X(fw_profile) X(fw_fan) X(fw_mem_power) X(fw_smi) \
    X(pmem_power) X(pmem_mode) \
    X(mem_thp) X(mem_numa_balancing) X(mem_zone_reclaim) X(mem_swap) X(mem_ksm) X(mem_dirty) \
    X(mem_min_free) X(mem_dimms) X(mem_memlock) \
    X(os_isolation) X(os_nohz_full) X(os_rcu_nocbs) X(os_irq) X(os_workqueue) X(os_watchdog) \
    X(os_timers) X(os_rt_throttle) X(os_clocksource) X(os_cpu_quota) \
    X(pci_width) X(pci_speed) X(pci_mps) X(pci_mrrs) X(pci_aspm) X(pci_budget) X(pci_acs_iommu) \
    X(pci_locality) \
    X(net_link) X(net_mtu) X(net_coalesce) X(net_busy_poll)
/* clang-format on */

#define DECLARE(name) extern const struct check check_##name;
CHECKS(DECLARE)

#define ADDRESS(name) &check_##name,
const struct check *const checks[] = {CHECKS(ADDRESS) NULL};

const struct check *check_named(const char *id)
{
    const struct check *const *check = checks;
    while (*check && !same((*check)->id, id))
        check++;
    return *check;
}
