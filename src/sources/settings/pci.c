/* Network cards, accelerators and NVMe drives, and the bridges above them. */
#include <errno.h>
#include <linux/pci_regs.h>
#include <string.h>
#include <unistd.h>

#include "sources/settings/reading.h"

enum { MOST_CAPABILITIES = 480 }; /* as many as fit: a damaged list may be a loop */

/* DOMAIN:BB:DD.F */
static bool is_address(const char *name)
{
    size_t length = strlen(name);
    return length >= 12 && strspn(name, "0123456789abcdef:.") == length &&
           name[length - 2] == '.' && name[length - 5] == ':';
}

/* The addresses in a directory's real path, from the root port down. */
static struct words *addresses_above(struct gatherer *gatherer, const char *directory)
{
    struct words *names = pool_words(gatherer->scratch);
    words_add_split(names, follow_links(gatherer, directory), "/");
    for (size_t i = names->count; i-- > 0;)
        if (!is_address(names->at[i]))
            words_remove(names, i, 1);
    return names;
}

void keep_pci_owner(struct gatherer *gatherer, const char *path, const char *directory)
{
    if (keep_captured(gatherer, path))
        return;
    const struct words *above =
        addresses_above(gatherer, path_of(gatherer, "%s/device", directory));
    if (!above->count)
        above = addresses_above(gatherer, directory);
    if (above->count)
        keep_value(gatherer, path, NULL, above->at[above->count - 1]);
}

/* Configuration space is read a word at a time, since each read is a transaction on the bus. -1
 * past its first 64 bytes unless we are root. */
static int config_word(int fd, int offset)
{
    unsigned char bytes[2];
    return pread(fd, bytes, sizeof(bytes), offset) == sizeof(bytes) ? bytes[0] | bytes[1] << 8 : -1;
}

/* The offset of the PCI Express capability; 0 if there is none, or -1 if it is out of reach. */
static int find_express(int fd)
{
    int word = config_word(fd, PCI_CAPABILITY_LIST);
    int offset = word & 0xfc;
    for (int i = 0; word >= 0 && offset && i < MOST_CAPABILITIES; i++) {
        word = config_word(fd, offset);
        if (word >= 0 && (word & 0xff) == PCI_CAP_ID_EXP)
            return offset;
        offset = word < 0 ? 0 : word >> 8 & 0xfc;
    }
    return word < 0 ? -1 : 0;
}

/* The ACS control register; 0 if there is none, or -1 if the extended space is out of reach. */
static int find_acs_control(int fd)
{
    int offset = PCI_CFG_SPACE_SIZE;
    for (int i = 0; offset >= PCI_CFG_SPACE_SIZE && i < MOST_CAPABILITIES; i++) {
        int id = config_word(fd, offset);
        int next = config_word(fd, offset + 2);
        if (id < 0 || next < 0)
            return -1;
        if (id == PCI_EXT_CAP_ID_ACS)
            return config_word(fd, offset + PCI_ACS_CTRL);
        offset = id == 0xffff ? 0 : next >> 4 & 0xffc;
    }
    return 0;
}

/* Four registers are kept, not the space itself, which holds the device's serial number. */
static void read_config(struct gatherer *gatherer, const char *address)
{
    const char *path = path_of(gatherer, "/jobvet/pci/%s/registers", address);
    const char *config = path_of(gatherer, PCI_ROOT "/%s/config", address);
    size_t length;
    if (keep_captured(gatherer, path) || !fetch_bytes(gatherer, config, 1, &length))
        return;
    int fd = sysroot_open(&gatherer->root, "%s", config);
    int express = find_express(fd);
    int link = express > 0 ? config_word(fd, express + PCI_EXP_LNKCTL) : express;
    if (link < 0)
        settings_put(gatherer->settings, path, NULL, NULL, EACCES);
    else if (!express)
        keep_value(gatherer, path, NULL, "none");
    else
        keep_value(gatherer, path, NULL,
                   path_of(gatherer, "DevCap %d\nDevCtl %d\nLnkCtl %d\nACSCtl %d",
                           config_word(fd, express + PCI_EXP_DEVCAP),
                           config_word(fd, express + PCI_EXP_DEVCTL), link, find_acs_control(fd)));
    if (fd >= 0)
        close(fd);
}

static void read_hop(struct gatherer *gatherer, const char *address)
{
    const char *directory = path_of(gatherer, PCI_ROOT "/%s", address);
    if (settings_find(gatherer->settings, path_of(gatherer, "%s/", directory)))
        return;
    keep_directory(gatherer, directory);
    keep_files(gatherer, directory,
               "class current_link_width max_link_width current_link_speed max_link_speed "
               "link/l0s_aspm link/l1_aspm");
    read_config(gatherer, address);
}

/* A BMC's display adapter is no GPU, and a virtual function has no link of its own. */
static bool is_of_interest(struct gatherer *gatherer, const char *directory)
{
    const char *class = fetch_text(gatherer, path_of(gatherer, "%s/class", directory));
    if (starts_with(class, "0x0300"))
        return listed(fetch_text(gatherer, path_of(gatherer, "%s/vendor", directory)),
                      "0x10de 0x1002");
    return listed(class, "0x02* 0x0c06* 0x0302* 0x0380* 0x0108* 0x12*") &&
           !follow_links(gatherer, path_of(gatherer, "%s/physfn", directory));
}

struct words *list_pci(struct gatherer *gatherer)
{
    keep_directory(gatherer, PCI_ROOT);
    return fetch_names(gatherer, PCI_ROOT);
}

static void read_interrupt_numbers(struct gatherer *gatherer, const char *address)
{
    const char *path = path_of(gatherer, "/jobvet/pci/%s/irqs", address);
    if (keep_captured(gatherer, path))
        return;
    hwloc_bitmap_t irqs = cpus_empty(gatherer->scratch);
    const struct words *numbers =
        fetch_names(gatherer, path_of(gatherer, PCI_ROOT "/%s/msi_irqs", address));
    words_each (number, numbers)
        cpus_set(irqs, parse_int(*number, -1));
    if (cpus_count(irqs))
        keep_value(gatherer, path, NULL, cpus_list(gatherer->scratch, irqs));
}

void read_pci(struct gatherer *gatherer, const char *address)
{
    const char *directory = path_of(gatherer, PCI_ROOT "/%s", address);
    const char *route = path_of(gatherer, "/jobvet/pci/%s/route", address);
    if (!is_address(address) || !is_of_interest(gatherer, directory))
        return;
    if (!keep_captured(gatherer, route))
        keep_value(gatherer, route, NULL,
                   words_quote_in(gatherer->scratch, addresses_above(gatherer, directory)));
    struct words *hops = pool_words(gatherer->scratch);
    words_add_split(hops, settings_value(gatherer->settings, route, -1), " ");
    words_each (hop, hops)
        if (is_address(*hop))
            read_hop(gatherer, *hop);
    read_hop(gatherer, address);
    keep_files(gatherer, directory, "vendor numa_node local_cpulist iommu_group/type");
    keep_directory(gatherer, path_of(gatherer, "%s/iommu_group", directory));
    read_interrupt_numbers(gatherer, address);
}
