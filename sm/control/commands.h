/* What the control sockets can be asked. */
#ifndef SM_CONTROL_COMMANDS_H
#define SM_CONTROL_COMMANDS_H

#include <jansson.h>

#include "sm/manager.h"

/* Returns a new reply. @request may be NULL or anything; @may_change is the socket's right. */
json_t *control_execute(struct manager *sm, struct store *store, const json_t *request,
			bool may_change);

#endif
