/*
 * Gets the HTTP server its listening socket. A port that is taken, or a name server that is slow,
 * must not keep a fabric down. So names are looked up off the loop, and what fails is tried again.
 */
#ifndef SM_API_HTTP_LISTEN_H
#define SM_API_HTTP_LISTEN_H

#include "sm/config/http_address.h"
#include "util/loop.h"

/*
 * Calls @listening once, with a socket for it to keep; for an IP address, perhaps before this
 * returns. @loop must come from loop_event_create().
 */
struct http_listen *http_listen_start(struct loop *loop, const struct http_address *address,
				      void (*listening)(int fd, void *arg), void *arg);
void http_listen_stop(struct http_listen *self);

/* Why there is no socket yet. */
const char *http_listen_trouble(const struct http_listen *self);

#endif
