/* Everybody's use of the node's file system clients and disks, from the kernel's own memory: no
 * server is asked. */
#pragma once

#include "sources/readings.h"

/* By mount point: nfs_read_bytes and nfs_write_bytes, to and from the server; nfs_requests,
 * nfs_metadata_requests, nfs_retransmissions and nfs_request_ms. */
source_function nfs_read;

/* By mount point: lustre_read_bytes, lustre_write_bytes, lustre_reads, lustre_writes, lustre_opens,
 * lustre_closes, lustre_stats and lustre_statfs. */
source_function lustre_read;

/* By whole disk: disk_read_bytes, disk_write_bytes, disk_reads, disk_writes and disk_busy_ms. */
source_function disks_read;
