/* How the files of the copy see each other. */
#ifndef SM_HA_REPLICATION_PRIVATE_H
#define SM_HA_REPLICATION_PRIVATE_H

#include "mad/gmp.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/replication/snapshot.h"

struct replica {
	struct ha *ha;
	struct fetch *fetch;
	struct replication_query *query;
	struct replication_server *server;
	struct peer *master;
	struct peer unseen;    /* stands in for a master that is known only by its LID */
	struct snapshot *held; /* the last that was imported from this master */
	struct timer give_up;  /* on warming or finishing */
	uint64_t round_began, next_round;
	uint64_t copied_at;
	uint64_t hurried_at;
	uint8_t sl;	 /* towards the master */
	bool busy;	 /* a round is under way */
	bool recognised; /* the master's SA has said that it is Weft */
	bool advertised; /* ours says so */
	bool has_copy;
	bool finishing;
	struct error trouble, import_trouble;
};

/* replica.c. A round ends with one of the first three. */
/* The copy was the master's state @age_ns before the round began. */
void replica_copied(struct replica *replica, uint64_t age_ns, uint64_t pause_ns);
void replica_failed(struct replica *replica, const char *format, ...) PRINTF_LIKE(2, 3);
void replica_recognised(struct replica *replica);
/* A long round is getting on. */
void replica_progressed(struct replica *replica);

/* Each runs one round with replica->master, and may be cancelled at any time. */
struct fetch *fetch_create(struct replica *replica);
void fetch_destroy(struct fetch *fetch);
void fetch_start(struct fetch *fetch);
void fetch_cancel(struct fetch *fetch);

struct replication_query *replication_query_create(struct replica *replica);
void replication_query_destroy(struct replication_query *query);
void replication_query_start(struct replication_query *query);
/* Returns whether a round was under way. */
bool replication_query_cancel(struct replication_query *query);

/* serve.c */
struct replication_server *replication_server_create(struct ha *ha);
void replication_server_destroy(struct replication_server *server);
/* Our state has been replaced, so the last snapshot of it is void. */
void replication_server_forget_snapshot(struct replication_server *server);
void replication_server_forget_reader(struct peer *peer);

#endif
