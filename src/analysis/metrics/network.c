/* The metrics of the network. The kernel cannot tell whose traffic it is. */
#include "analysis/metrics/catalogue.h"

static struct metric packet_size(const struct tally *tally)
{
    struct metric bytes = tally_get(tally, "net_tx_bytes", REDUCE_TOTAL);
    struct metric packets = tally_get(tally, "net_tx_packets", REDUCE_TOTAL);
    return !packets.unavailable && packets.value == 0 ? unavailable("no packet was sent")
                                                      : metric_ratio(bytes, packets);
}

static const struct definition network[] = {
    {"net_rx_bytes", "Received by the node", "B",
     "Everybody's traffic over Ethernet, InfiniBand, RoCE, Omni-Path and Slingshot. Loopback, "
     "bonds, bridges and the like are shown as parts, and not added.",
     .gauge = "net_rx_bytes", .how = REDUCE_TOTAL, .charts = CHART_NODE | CHART_PART},
    {"net_tx_bytes", "Sent by the node", "B", "The same, outwards.", .gauge = "net_tx_bytes",
     .how = REDUCE_TOTAL, .charts = CHART_NODE | CHART_PART},
    {"net_rx_packets", "Packets received", "packets", "Over the same ports.",
     .gauge = "net_rx_packets", .how = REDUCE_TOTAL, .charts = CHART_NODE},
    {"net_tx_packets", "Packets sent", "packets", "Over the same ports.", .gauge = "net_tx_packets",
     .how = REDUCE_TOTAL, .charts = CHART_NODE},
    {"net_tx_packet_bytes", "Size of a sent packet", "B",
     "Its mean. Small packets at a high rate mean that latency matters, not bandwidth.",
     .gauge = "net_tx_bytes", .how = REDUCE_MEAN, .derive = packet_size},
    {0},
};

const struct metric_group metrics_network = {"Network", network};
