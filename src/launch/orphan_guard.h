/* The kernel hangs up a process group with a stopped member when an exit orphans the group: when
 * no member is left whose parent is in another group of the same session.
 *
 * A session leader's group is orphaned from the start, so that never happens to it. But where the
 * supervisor leads the session, the job has a group of its own, and the processes that it leaves
 * behind are the supervisor's children. The supervisor's exit would orphan that group. */
#pragma once

#include <sys/types.h>

/* Call just before this process ends, with all signals blocked. If it leads a session and `group`
 * still has members, two helpers keep the group from being orphaned until this process has gone.
 * They then leave it by setpgid(), which sends no signal, and exit. */
void orphan_guard_start(pid_t group);
