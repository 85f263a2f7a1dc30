/*
 * The daemon's Unix sockets. A client sends one line of JSON, {"command": NAME}, and gets one line
 * back, which has the member "error" if the command failed.
 */
#ifndef SM_API_CONTROL_H
#define SM_API_CONTROL_H

#include "sm/api/api.h"

struct control_server;

/* @loop must come from loop_event_create(), and @dir must be locked. Sockets that cannot be made
 * are tried again. */
struct control_server *control_server_create(struct loop *loop, const char *dir);

/* Call this before the loop runs. */
void control_server_serve(struct control_server *server, struct api *api);

void control_server_destroy(struct control_server *server);

/* In place of a manager: answers every request with @why, which must last as long. */
void control_server_refuse(struct control_server *server, const char *why);

#endif
