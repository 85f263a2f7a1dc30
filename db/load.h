/* A model from what is on disk. */
#ifndef DB_LOAD_H
#define DB_LOAD_H

#include <sqlite3.h>

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * The fabric as weftd last stored it: nodes, cables, LIDs, states, rates, MTUs and VLs. It has at
 * least one node. @name is what messages call the database.
 */
struct fabric *db_read_fabric(sqlite3 *db, const char *name, struct error *err);

/* @path is a database, a state folder with one in it, or a topology file, which may be a pipe. */
struct fabric *fabric_load(const char *path, struct error *err);

#endif
