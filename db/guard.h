/*
 * SQLite maps the file fabric.db-shm, so a thread that touches it after someone has cut it short
 * gets SIGBUS. Between these two calls it reads zeros instead.
 */
#ifndef DB_GUARD_H
#define DB_GUARD_H

#include <stdbool.h>

void db_guard_begin(void);
void db_guard_end(void);

/* How often that has happened, on any thread. Connections that were open then must not write. */
unsigned db_guard_faults(void);

#endif
