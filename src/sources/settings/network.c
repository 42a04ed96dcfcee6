/* Network interfaces and RDMA ports. Their addresses and GUIDs are not read. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sources/settings/reading.h"

#define INTERFACE_ERRORS "statistics/rx_crc_errors"
#define PORT_ERRORS "counters/symbol_error"

/* Runs of ETHTOOL_LINK_MODE_ bits with one speed. The numbers are the kernel's ABI, and older
 * headers lack the later names. */
static const struct {
    int first, last, megabits;
} link_modes[] = {
    {0, 1, 10},       {2, 3, 100},      {4, 5, 1000},     {12, 12, 10000},  {15, 15, 2500},
    {17, 17, 1000},   {18, 19, 10000},  {21, 22, 20000},  {23, 26, 40000},  {27, 30, 56000},
    {31, 33, 25000},  {34, 35, 50000},  {36, 39, 100000}, {40, 40, 50000},  {41, 41, 1000},
    {42, 46, 10000},  {47, 47, 2500},   {48, 48, 5000},   {52, 56, 50000},  {57, 61, 100000},
    {62, 66, 200000}, {67, 67, 100},    {68, 68, 1000},   {69, 73, 400000}, {75, 79, 100000},
    {80, 84, 200000}, {85, 89, 400000}, {90, 91, 100},    {92, 92, 10},     {93, 98, 800000},
};

/* The fastest mode that is in both masks, or 0. */
static int fastest_mode(const uint32_t *a, const uint32_t *b, int words)
{
    int fastest = 0;
    for (size_t i = 0; i < COUNT_OF(link_modes); i++)
        for (int bit = link_modes[i].first; bit <= link_modes[i].last && bit / 32 < words; bit++)
            if ((a[bit / 32] & b[bit / 32]) >> bit % 32 & 1)
                fastest = MAX(fastest, link_modes[i].megabits);
    return fastest;
}

/* Only requests that read are made, and they need no privilege. */
static bool ask_driver(const char *name, void *request)
{
    struct ifreq interface = {.ifr_data = request};
    snprintf(interface.ifr_name, sizeof(interface.ifr_name), "%s", name);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool answered = ioctl(fd, SIOCETHTOOL, &interface) == 0;
    int error = errno;
    close(fd);
    errno = error;
    return answered;
}

static const char *ask_link_modes(struct gatherer *gatherer, const char *name)
{
    struct ethtool_link_settings *link =
        pool_array(gatherer->scratch, 1, sizeof(*link) + sizeof(uint32_t) * 3 * INT8_MAX);
    link->cmd = ETHTOOL_GLINKSETTINGS;
    /* The first answer only gives the length of the masks, negated. */
    if (!ask_driver(name, link))
        return NULL;
    link->link_mode_masks_nwords = (int8_t)-link->link_mode_masks_nwords;
    if (!ask_driver(name, link))
        return NULL;
    int words = MAX(0, (int)link->link_mode_masks_nwords);
    const uint32_t *supported = link->link_mode_masks;
    const uint32_t *advertised = supported + words;
    const uint32_t *partner = advertised + words;
    return path_of(gatherer, "supported %d\nadvertised %d\ncommon %d\nautoneg %d",
                   fastest_mode(supported, supported, words),
                   fastest_mode(advertised, advertised, words),
                   fastest_mode(supported, partner, words), link->autoneg);
}

static const char *ask_coalescing(struct gatherer *gatherer, const char *name)
{
    struct ethtool_coalesce coalesce = {.cmd = ETHTOOL_GCOALESCE};
    return ask_driver(name, &coalesce)
               ? path_of(gatherer, "adaptive-rx %u\nrx-usecs %u", coalesce.use_adaptive_rx_coalesce,
                         coalesce.rx_coalesce_usecs)
               : NULL;
}

struct words *list_interfaces(struct gatherer *gatherer)
{
    keep_directory(gatherer, NET_ROOT);
    return fetch_names(gatherer, NET_ROOT);
}

void read_interface(struct gatherer *gatherer, const char *name)
{
    const char *directory = path_of(gatherer, NET_ROOT "/%s", name);
    const char *real = follow_links(gatherer, directory);
    const char *modes = path_of(gatherer, "/jobvet/net/%s/modes", name);
    const char *coalescing = path_of(gatherer, "/jobvet/net/%s/coalescing", name);
    if (!real || strstr(real, "/devices/virtual/") || same(name, "lo"))
        return;
    const char *state = keep_file(gatherer, path_of(gatherer, "%s/operstate", directory));
    keep_files(gatherer, directory, "type mtu");
    keep_pci_owner(gatherer, path_of(gatherer, "/jobvet/net/%s/pci", name), directory);
    if (same(state, "down"))
        return;
    keep_files(gatherer, directory, "speed duplex " INTERFACE_ERRORS);
    keep_captured(gatherer, path_of(gatherer, "/jobvet/risen%s/" INTERFACE_ERRORS, directory));
    if (!keep_captured(gatherer, modes) && gatherer->live)
        keep_value(gatherer, modes, NULL, ask_link_modes(gatherer, name));
    if (!keep_captured(gatherer, coalescing) && gatherer->live)
        keep_value(gatherer, coalescing, NULL, ask_coalescing(gatherer, name));
}

struct words *list_rdma(struct gatherer *gatherer)
{
    return fetch_names(gatherer, RDMA_ROOT);
}

/* The interface that a RoCE port runs on, or NULL. Soft-RoCE calls it the parent. */
static const char *find_interface(struct gatherer *gatherer, const char *device, const char *port)
{
    const char *name =
        fetch_text(gatherer, path_of(gatherer, "%s/ports/%s/gid_attrs/ndevs/0", device, port));
    if (!name)
        name = fetch_text(gatherer, path_of(gatherer, "%s/parent", device));
    if (name)
        return name;
    const struct words *names = fetch_names(gatherer, path_of(gatherer, "%s/device/net", device));
    int64_t index = parse_int(port, 0) - 1;
    return index >= 0 && (size_t)index < names->count ? names->at[index] : NULL;
}

static void read_port(struct gatherer *gatherer, const char *name, const char *port)
{
    const char *device = path_of(gatherer, RDMA_ROOT "/%s", name);
    const char *directory = path_of(gatherer, "%s/ports/%s", device, port);
    const char *path = path_of(gatherer, "/jobvet/rdma/%s/%s/interface", name, port);
    keep_files(gatherer, directory, "state rate link_layer " PORT_ERRORS);
    keep_captured(gatherer, path_of(gatherer, "/jobvet/risen%s/" PORT_ERRORS, directory));
    const char *interface = keep_captured(gatherer, path)
                                ? settings_value(gatherer->settings, path, -1)
                                : find_interface(gatherer, device, port);
    if (!interface || !*interface || *interface == '.' || strchr(interface, '/'))
        return;
    keep_value(gatherer, path, NULL, interface);
    /* It may be a bond or a VLAN, which is otherwise left out. */
    keep_file(gatherer, path_of(gatherer, NET_ROOT "/%s/mtu", interface));
}

void read_rdma(struct gatherer *gatherer, const char *name)
{
    const char *device = path_of(gatherer, RDMA_ROOT "/%s", name);
    keep_directory(gatherer, device);
    keep_files(gatherer, device, "node_type");
    keep_pci_owner(gatherer, path_of(gatherer, "/jobvet/rdma/%s/pci", name), device);
    const struct words *ports = fetch_names(gatherer, path_of(gatherer, "%s/ports", device));
    words_each (port, ports)
        read_port(gatherer, name, *port);
}

void recount_network(struct gatherer *gatherer)
{
    const struct settings *settings = gatherer->settings;
    for (size_t i = 0, count = settings->all.count; i < count; i++) {
        const char *path = settings->all.at[i]->path;
        if (!starts_with(path, "/sys/") ||
            !(ends_with(path, INTERFACE_ERRORS) || ends_with(path, PORT_ERRORS)))
            continue;
        int64_t before = parse_int(settings_value(settings, path, -1), -1);
        int64_t now = parse_int(fetch_text(gatherer, path), -1);
        if (before >= 0 && now > before)
            keep_value(gatherer, path_of(gatherer, "/jobvet/risen%s", path), NULL,
                       path_of(gatherer, "%lld", (long long)(now - before)));
    }
}
