/* What the control sockets can be asked. */
#ifndef SM_CONTROL_COMMANDS_H
#define SM_CONTROL_COMMANDS_H

#include <jansson.h>

#include "sm/manager.h"
#include "sm/part.h"

/*
 * Returns a new reply, or NULL and sets *@later if the command takes time. @request may be NULL or
 * anything; @may_change is the socket's right.
 */
json_t *control_execute(struct manager *sm, struct store *store, const json_t *request,
			bool may_change, struct deferred_reply **later);

#endif
