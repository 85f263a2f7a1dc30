/*
 * The daemon's writer. Nothing here waits for SQLite after the store is open: what is put is
 * written by a job, in one transaction with whatever else has gathered. While the database is
 * locked or the disk full, the newest state waits in memory and is tried again.
 */
#ifndef DB_STORE_H
#define DB_STORE_H

#include <sqlite3.h>

#include "db/records.h"
#include "util/error.h"
#include "util/loop.h"

struct store;

/* Rows that a part of the daemon writes to tables of its own. */
struct store_task {
	const char *name; /* static */
	/*
	 * Runs off the loop, within a transaction, and returns an SQLite code. It runs again if
	 * that transaction fails.
	 */
	int (*write)(sqlite3 *db, void *data);
	void (*release)(void *data); /* on any thread */
	void *data;
	/*
	 * A state replaces a waiting task of its name, and is kept to be written again should the
	 * database be found corrupt. Other tasks queue, and the oldest are dropped once their sizes
	 * add up to 32 MiB.
	 */
	bool is_state;
	size_t size;
};

/*
 * Fails only for a database from a newer Weft. A corrupt one, now or later, is moved aside and a
 * new one begun.
 */
struct store *store_open(struct loop *loop, const char *path, struct error *err);

/* Writes what is left, if it can. */
void store_close(struct store *store);

/* These read what earlier runs left, so call them before the first put. The caller frees. */
size_t store_load_lids(struct store *store, struct lid_record **lids);
struct blob_record store_load_blob(struct store *store, const char *name);
/* The GUID of the port through which a subnet was last seen; 0 if none ever had a neighbour. */
uint64_t store_load_local_port(struct store *store);
/* Whether that subnet had a port with this GUID. */
bool store_has_port(struct store *store, uint64_t guid);
/* Returns whether @read, which gives an SQLite code, ran and succeeded; if not, it is logged. */
bool store_read(struct store *store, const char *what, int (*read)(sqlite3 *db, void *arg),
		void *arg);

/* For those who read the database by a connection of their own. */
const char *store_path(const struct store *store);

/* The first must be of all nodes. */
void store_put_state(struct store *store, const struct state_change *change);
void store_put_blob(struct store *store, const char *name, const void *data, size_t size);
/* Takes over the data. Tasks are written in order, after the state of the same transaction. */
void store_put_task(struct store *store, const struct store_task *task);
/* Takes over the message. */
void store_put_event(struct store *store, const struct event_record *event);

/* Whether everything put has been committed. */
bool store_is_current(const struct store *store);

/* Why the last attempt to write failed, or NULL. */
const char *store_trouble(const struct store *store);

/* Call it about once a second. It notices files that were damaged, and a clock that had jumped. */
void store_tick(struct store *store);

#endif
