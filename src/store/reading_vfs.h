/* How SQLite reaches the files of a recording that it only reads. */
#pragma once

/* The name of a VFS that takes no locks, and neither creates nor deletes a file of the recording.
 * Even a read-only connection would do both, beside a recorder that is starting or ending. */
const char *reading_vfs_name(void);
