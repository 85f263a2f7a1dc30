/*
 * The server has a thread of its own, so that TLS and parsing never hold up the loop. That thread
 * runs connections.c, and touches nothing of the manager. An exchange belongs to the loop from when
 * it is handed over until it is given back, and its connection rests meanwhile.
 */
#ifndef SM_API_HTTP_PRIVATE_H
#define SM_API_HTTP_PRIVATE_H

#include <pthread.h>
#include <sys/queue.h>

#include "sm/api/http/gate.h"
#include "sm/api/http/server.h"

TAILQ_HEAD(exchanges, exchange);

struct http_server {
	struct api *api;
	const struct http_route *routes;
	struct MHD_Daemon *daemon;
	struct doorbell *bell;
	struct exchanges held; /* by the loop */
	struct timer deadlines;
	char machine[HOST_NAME_MAX + 1];
	char *own_names, *url;
	struct http_gate gate;

	pthread_mutex_t lock; /* for the rest */
	struct http_access *access;
	struct exchanges handed_over;
	LIST_HEAD(, connection) connections;
	bool is_stopping;
};

struct exchange {
	TAILQ_ENTRY(exchange) link;
	struct http_server *server;
	struct MHD_Connection *connection;
	const char *method, *path;
	struct http_caller caller;
	struct evbuffer *body;
	json_t *document; /* the body, parsed */

	/* The reply. Of a stream, out has the next piece. */
	int status;
	const char *type;
	struct evbuffer *out;
	const struct http_stream *stream;
	bool has_ended;

	/* What the loop works with. */
	struct timer step;
	uint64_t *guids;
	size_t num_guids, next_guid;
	unsigned walks; /* begun */
	bool walk_is_empty;
	struct job *job;
	struct http_work work;
	struct deferred_reply *awaited;
	void (*finish)(struct exchange *exchange, json_t *reply);
};

/* server.c, for either thread. Frees @value. */
void exchange_set_json(struct exchange *exchange, int status, json_t *value);

/* connections.c */
/* Returns whether it has started. It takes over @fd either way. */
bool connections_start(struct http_server *server, int fd);
/* Every exchange must have been given back. */
void connections_stop(struct http_server *server);
/* Cuts off the clients that have taken too long. */
void connections_enforce_deadlines(struct http_server *server);

#endif
