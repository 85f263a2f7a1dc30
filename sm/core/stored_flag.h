/* One bit of state that outlasts a master: a blob in the database, and a replicated section. */
#ifndef SM_CORE_STORED_FLAG_H
#define SM_CORE_STORED_FLAG_H

#include "sm/core/core.h"

struct stored_flag;

/*
 * The flag is clear unless the database has it set. @imported, which may be NULL, is told each
 * value that comes from the database or from a master, the first before this returns.
 */
struct stored_flag *stored_flag_create(struct core *core, const char *name,
				       void (*imported)(bool is_set, void *arg), void *arg);
void stored_flag_destroy(struct stored_flag *flag);

bool stored_flag_is_set(const struct stored_flag *flag);
void stored_flag_put(struct stored_flag *flag, bool is_set);

#endif
