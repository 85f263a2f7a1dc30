/*
 * The HTTP server, as its routes see it. They run on the loop, and only for requests that gate.h
 * has admitted. It bounds the number of connections, a request's size and the time taken.
 */
#ifndef SM_API_HTTP_SERVER_H
#define SM_API_HTTP_SERVER_H

#include <event2/buffer.h>
#include <microhttpd.h>

#include "sm/api/api.h"
#include "sm/config/http_address.h"

#define HTTP_JSON "application/json"

struct http_server;

/* One request. Give it exactly one of the replies below, and do not use it afterwards. */
struct exchange;

struct http_route {
	const char *path; /* NULL ends a table, and serves every other path */
	void (*serve)(struct api *api, struct exchange *exchange);
};

/*
 * Takes over @fd, which listens at @address. api->core->loop must come from loop_event_create().
 * NULL if the system cannot give it what it needs.
 */
struct http_server *http_server_create(struct api *api, const struct http_address *address, int fd,
				       const struct http_route *routes);
void http_server_destroy(struct http_server *server);

/* Takes the new tokens and certificates. Returns false if TLS has come or gone, which it cannot. */
bool http_server_follow_config(struct http_server *server);

/* Such as "http://127.0.0.1:9315/", with the port that was really bound. */
const char *http_server_url(const struct http_server *server);

/* "GET" for HEAD too. */
const char *http_method(const struct exchange *exchange);
const char *http_path(const struct exchange *exchange);
/* The body; NULL if there is none. */
const json_t *http_document(const struct exchange *exchange);
/* Who has logged in, for events. */
const struct line *http_caller(const struct exchange *exchange);

/* The decoded value of a parameter of the query, or NULL. */
const char *http_parameter(const struct exchange *exchange, const char *name);

/* @data must be static. */
void http_reply_static(struct exchange *exchange, const char *type, const void *data, size_t size);
/* Frees @value. */
void http_reply(struct exchange *exchange, int status, json_t *value);

static inline void http_reply_json(struct exchange *exchange, json_t *value)
{
	http_reply(exchange, MHD_HTTP_OK, value);
}

/* Answers {"error": message}. */
void http_refuse(struct exchange *exchange, int status, const char *format, ...) PRINTF_LIKE(3, 4);

/*
 * A long answer, made in small pieces as the client takes them, so that it costs little memory and
 * never holds up the loop. It walks over all nodes as often as it likes; those that leave
 * meanwhile are skipped.
 */
struct http_stream {
	const char *type;
	/* Writes what goes before walk @number, from 0, or returns false after writing the end. */
	bool (*begin_walk)(struct api *api, unsigned number, struct evbuffer *out);
	/* @first is set until something has been written in this walk. */
	void (*write_node)(struct api *api, unsigned number, const struct node *node, bool first,
			   struct evbuffer *out);
};

/* For a stream's functions. Frees @value, and returns 0 or -1. */
int http_write_json(struct evbuffer *out, json_t *value);

void http_reply_stream(struct exchange *exchange, const struct http_stream *stream);

struct http_work {
	/* Returns the new reply, or NULL with the reason. */
	json_t *(*run)(void *arg, struct error *err);
	void (*release)(void *arg);
	void *arg;
};

/* Makes the reply off the loop. */
void http_reply_from_job(struct exchange *exchange, const struct http_work *work);

/* When @reply comes, @finish answers from it, and need not free it. */
void http_await(struct exchange *exchange, struct deferred_reply *reply,
		void (*finish)(struct exchange *exchange, json_t *reply));

#endif
