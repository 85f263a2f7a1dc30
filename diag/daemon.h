/* Talking to a running weftd. */
#ifndef DIAG_DAEMON_H
#define DIAG_DAEMON_H

#include "diag/command.h"

/* Sends @command to one of the state folder's sockets. Returns the reply, to be freed, or NULL. */
json_t *daemon_ask(const struct invocation *call, const char *socket_name, const char *command,
		   struct error *err);

/* The same for a command with arguments. Frees @request, an object with a member "command". */
json_t *daemon_request(const struct invocation *call, const char *socket_name, json_t *request,
		       struct error *err);

/* Sleeps until it is time to ask weftd again. */
void daemon_pause(void);

/* Warns of each manager that does not have the change of the policy that @reply is about. */
void daemon_warn_unreplicated(const json_t *reply);

#endif
