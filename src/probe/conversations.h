/* Numbering each rank's steps so that they can be matched with other ranks': see struct step. Only
 * local queries are made of MPI; no message is added to the job's. */
#pragma once

#include "probe/caller.h"
#include "probe/mpi.h"

struct conversation {
    uint64_t key;
    uint64_t id; /* the key, or 0 if its steps cannot be matched with the other end's */
    uint64_t steps;
    uint64_t announced; /* the last outlier after which an arrival was logged */
    int32_t peer;
    bool receiving;
};

enum direction { AMONG_ALL = 1, SENDING, RECEIVING };

/* From a communicator, a rank in it and a direction to the conversation. */
struct route_entry {
    _Atomic uint64_t way; /* 0: free */
    uint64_t communicator;
    struct conversation *conversation;
};

enum { ROUTE_SLOTS = 4096 };

extern struct route_entry route_table[ROUTE_SLOTS];

/* Changes whenever a route that was looked up earlier may have become wrong. Never 0. */
extern uint32_t routes_version;

/* Find the functions that are needed in the MPI library. */
void conversations_bind(const struct link_map *library);

/* After MPI_Init, which also tells the recorder this rank's place in the world; and at the end. */
void conversations_begin(void);
void conversations_end(void);

/* A handle is about to be freed, and may then come to mean another communicator. */
void conversations_forget(uint64_t communicator);

/* This rank has taken, or given back, a message whose sender we do not learn. From now on its count
 * of what it has received would differ from the senders'. */
void conversations_lose_count(void);

struct conversation *conversation_search(unsigned home, uint64_t communicator, uint64_t way);

/* Never NULL. */
static inline struct conversation *conversation_for(uint64_t communicator, int peer,
                                                    enum direction direction)
{
    uint64_t way = (uint64_t)(uint32_t)peer << 2 | direction;
    unsigned home =
        (unsigned)((communicator + (way << 32)) * 0x9e3779b97f4a7c15U >> 44) % ROUTE_SLOTS;
    struct route_entry *route = &route_table[home];
    if (UNLIKELY(atomic_load_explicit(&route->way, memory_order_acquire) != way ||
                 route->communicator != communicator))
        return conversation_search(home, communicator, way);
    return route->conversation;
}
