/* Between the SA's state and flat rows. */
#ifndef SM_SA_ROWS_H
#define SM_SA_ROWS_H

#include "db/sa_rows.h"
#include "sm/sa/private.h"

struct sa_rows *rows_from_state(const struct sa *sa);

/* The same from the tables of another SA. */
struct sa_rows *rows_from_tables(const struct sa *sa, const struct sa_table *tables, size_t count);

/* Replaces the state, and closes the SA until the next admission. Skips rows that make no sense. */
void rows_restore(struct sa *sa, const struct sa_rows *rows);

#endif
