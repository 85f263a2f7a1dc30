/*
 * The standby's copy of its master's state, from both sides.
 *
 *   replica.c   when to copy, and from whom
 *   query.c     standard SA queries: is the master Weft? If not, what its SA will tell
 *   fetch.c     reads a Weft master's snapshot, by the MADs of protocol.h
 *   serve.c     answers those
 *   snapshot.c  all sections as one row of bytes, cut so that a small change costs little
 */
#ifndef SM_HA_REPLICATION_REPLICA_H
#define SM_HA_REPLICATION_REPLICA_H

#include "sm/ha/peers.h"

#define COPY_NONE UINT32_MAX

/* What a standby knows of its copy, and tells its master. */
struct replica_status {
	uint32_t age_ms;      /* since it was known to equal the master's state, or COPY_NONE */
	char differences[96]; /* between the two configurations; empty if there are none */
};

struct replica *replica_create(struct ha *ha);
/* Drop the peers first. */
void replica_destroy(struct replica *replica);

/* Copies from @master from now on, or with NULL from nobody. What was imported stays. */
void replica_follow(struct replica *replica, struct peer *master);
const struct peer *replica_master(const struct replica *replica);

/*
 * For a manager that the fabric does not answer for want of the cables: copies from whoever its own
 * port names as the master, if that is Weft, and then discovers again.
 */
void replica_ask_for_cables(struct replica *replica);

/* Call it every ROLE_TICK. */
void replica_tick(struct replica *replica);

/* The peer is about to be freed, or has restarted. */
void replica_forget_peer(struct replica *replica, struct peer *peer);

/* The model is about to be freed. */
void replica_forget_model(struct replica *replica);

/* As master, our state goes its own way, so the next copy is imported in full. */
void replica_note_writing(struct replica *replica);

/*
 * Warming lasts from replica_follow() or replica_hurry() until a new copy is in, finishing from
 * replica_finish() until the last state of the master that has handed over is. Both give up in
 * time, and their end leads to a new decision.
 */
void replica_hurry(struct replica *replica);
bool replica_is_warming(const struct replica *replica);

/* Whether it has had a copy since it last wrote. */
bool replica_has_copy(const struct replica *replica);
void replica_finish(struct replica *replica, struct peer *old_master);
bool replica_is_finishing(const struct replica *replica);

struct replica_status replica_status(const struct replica *replica);
/* Whether the master gives the ports another M_Key than we would, or only one of us gives any. */
bool replica_m_key_differs(const struct replica *replica);
/* Why the copy is missing or incomplete, or NULL. */
const char *replica_trouble(const struct replica *replica);

/* Of a standby that copies from us. False if it does not. */
bool replica_status_of(const struct peer *peer, struct replica_status *status);

#endif
