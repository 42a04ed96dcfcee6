/* /proc/net/dev, and from sysfs which of its interfaces lead out of the node. */
#include <net/if_arp.h>
#include <string.h>

#include "sources/network.h"

enum { RX_BYTES, RX_PACKETS, TX_BYTES = 8, TX_PACKETS, COLUMNS };

enum interface_kind {
    HARDWARE = 1,
    FABRIC_HARDWARE, /* its traffic is in a fabric's counters */
    VIRTUAL_PORT,    /* a veth or a tap: the way out of a namespace that has no hardware */
    STACKED,         /* on other interfaces, or on none: bonds, bridges, VLANs, tunnels, loopback */
};

static bool has_lower(const struct sysroot *root, const char *name)
{
    struct words entries = {0};
    bool found = false;
    sysroot_list(root, &entries, "/sys/class/net/%s", name);
    words_each (entry, &entries)
        found |= listed(*entry, "lower_* bridge bonding");
    words_clear(&entries);
    return found;
}

static enum interface_kind classify(const struct sysroot *root, const char *name)
{
    int64_t type = sysroot_read_int(root, ARPHRD_ETHER, "/sys/class/net/%s/type", name);
    if (!path_exists(root, "/sys/class/net/%s/device", name))
        return type != ARPHRD_ETHER || listed(name, "lo ifb* dummy*") || has_lower(root, name)
                   ? STACKED
                   : VIRTUAL_PORT;
    if (type == ARPHRD_INFINIBAND || path_exists(root, "/sys/class/net/%s/device/cxi", name))
        return FABRIC_HARDWARE;
    /* Hyper-V's synthetic interface counts the traffic of the virtual function under it. */
    return path_exists(root, "/sys/class/net/%s/master/device", name) ? STACKED : HARDWARE;
}

static enum interface_kind kind_of(const struct sysroot *root, struct readings *readings,
                                   const char *name)
{
    int64_t key = (int64_t)hash_text(0, name);
    if (!map_get(readings->memory, key))
        map_put(readings->memory, key, (void *)(uintptr_t)classify(root, name));
    return (enum interface_kind)(uintptr_t)map_get(readings->memory, key);
}

void interfaces_read(const struct sysroot *root, struct readings *readings)
{
    struct interface {
        const char *name;
        enum interface_kind kind;
        uint64_t columns[COLUMNS];
    };
    VEC(struct interface) found = {0};
    bool has_hardware = false;
    const struct words *lines = read_lines(readings->pool, root, "/proc/net/dev");
    words_each (line, lines) {
        struct interface interface = {.name = *line + strspn(*line, " ")};
        char *colon = strrchr(*line, ':');
        if (!colon || scan_numbers(colon + 1, interface.columns, COLUMNS) < COLUMNS)
            continue;
        *colon = '\0';
        interface.kind = kind_of(root, readings, interface.name);
        has_hardware |= interface.kind <= FABRIC_HARDWARE;
        *pool_add(readings->pool, &found) = interface;
    }
    vec_each (interface, &found) {
        const uint64_t *columns = interface->columns;
        bool counts = interface->kind == (has_hardware ? HARDWARE : VIRTUAL_PORT);
        if (!counts && !columns[RX_PACKETS] && !columns[TX_PACKETS])
            continue;
        struct reading like = {.source = "/proc/net/dev",
                               .scope = "nic",
                               .part = interface->name,
                               .is_apart = !counts,
                               .from_zero = !counts};
        readings_add(readings, &like, "net_rx_bytes", columns[RX_BYTES]);
        readings_add(readings, &like, "net_tx_bytes", columns[TX_BYTES]);
        readings_add(readings, &like, "net_rx_packets", columns[RX_PACKETS]);
        readings_add(readings, &like, "net_tx_packets", columns[TX_PACKETS]);
    }
    readings->absent = lines->count ? "this node has no network interface but its loopback"
                                    : "/proc/net/dev cannot be read";
}
