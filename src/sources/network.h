/* Everybody's traffic through the node's network ports: net_rx_bytes, net_tx_bytes, net_rx_packets
 * and net_tx_packets. A port whose traffic another port counts too is set apart. */
#pragma once

#include "sources/readings.h"

/* The interfaces of this network namespace, as "eth0". */
source_function interfaces_read;

/* RDMA ports, as "mlx5_0:1", and Slingshot NICs, as "cxi0". Their drivers may ask the firmware,
 * which can take long. */
source_function fabrics_read;

bool fabrics_exist(const struct sysroot *root);
