/* Accepts, guards and answers HTTP requests. */
#include "sm/api/http/server.h"

#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdarg.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "db/file.h"
#include "db/guard.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/loop_event.h"

#define MAX_CONNECTIONS	  64
#define MAX_REQUEST_BYTES 8192
#define REQUEST_TIME	  (5 * NS_PER_SEC)
#define ANSWER_TIME	  (120 * NS_PER_SEC)

#define PIECE_BYTES 32768
/* Between the pieces of a stream, while the manager has work. */
#define YIELD_TIME (2 * NS_PER_MS)

#define CONTENT_POLICY                                                                                 \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

struct http_server {
	struct api *api;
	const struct http_route *routes;
	struct evhttp *evhttp;
	struct evconnlistener *listener;
	LIST_HEAD(, exchange) exchanges;
	unsigned num_exchanges;
	char machine[HOST_NAME_MAX + 1];
	char *own_names, *url;
};

/* It lasts as long as its connection or its job, whichever is longer. */
struct exchange {
	LIST_ENTRY(exchange) link;
	struct http_server *server;
	struct bufferevent *socket; /* held until the connection is known */
	struct evhttp_connection *connection;
	struct evhttp_request *request; /* until its reply has ended */
	struct evkeyvalq parameters;
	struct timer deadline, step;

	const struct http_stream *stream;
	uint64_t *guids;
	size_t num_guids, next_guid;
	unsigned walks; /* begun */
	bool walk_is_empty;

	struct job *job;
	json_t *(*query)(sqlite3 *db, const json_t *arguments);
	json_t *arguments, *result;
	struct error failure;
};

static void free_exchange(struct exchange *exchange)
{
	struct http_server *server = exchange->server;

	LIST_REMOVE(exchange, link);
	if (server->num_exchanges-- == MAX_CONNECTIONS)
		evconnlistener_enable(server->listener);
	timer_stop(&exchange->deadline);
	timer_stop(&exchange->step);
	evhttp_clear_headers(&exchange->parameters);
	json_decref(exchange->arguments);
	json_decref(exchange->result);
	free(exchange->guids);
	free(exchange);
}

static void on_closed(struct evhttp_connection *connection, void *arg)
{
	struct exchange *exchange = arg;

	/* A request whose connection has failed is left to us. */
	if (exchange->request && !evhttp_request_get_connection(exchange->request))
		evhttp_request_free(exchange->request);
	exchange->request = NULL;
	exchange->connection = NULL;
	timer_stop(&exchange->deadline);
	if (!exchange->job)
		free_exchange(exchange);
}

static void on_deadline(void *arg)
{
	evhttp_connection_free(((struct exchange *)arg)->connection);
}

/*
 * libevent 2.1 tells of a connection only once it has a whole request, too late to bound anything.
 * But it makes the connection the argument of the socket's callbacks, so we take it from there.
 * Returns false, having freed @exchange, if the connection is already closed.
 */
static bool find_connection(struct exchange *exchange)
{
	void *connection = NULL;

	bufferevent_getcb(exchange->socket, NULL, NULL, NULL, &connection);
	bufferevent_decref(exchange->socket);
	exchange->socket = NULL;
	if (!connection) {
		free_exchange(exchange);
		return false;
	}
	exchange->connection = connection;
	evhttp_connection_set_closecb(connection, on_closed, exchange);
	timer_stop(&exchange->step);
	timer_start(&exchange->deadline, REQUEST_TIME);
	return true;
}

static void send_piece(struct exchange *exchange);

static void on_step(void *arg)
{
	struct exchange *exchange = arg;

	if (exchange->socket)
		find_connection(exchange);
	else
		send_piece(exchange);
}

static struct bufferevent *on_accepted(struct event_base *base, void *arg)
{
	struct exchange *exchange = xcalloc(1, sizeof(*exchange));
	struct http_server *server = arg;

	exchange->server = server;
	exchange->socket = bufferevent_socket_new(base, -1, 0);
	bufferevent_incref(exchange->socket);
	bufferevent_setwatermark(exchange->socket, EV_READ, 0, (size_t)2 * MAX_REQUEST_BYTES);
	TAILQ_INIT(&exchange->parameters);
	timer_init(&exchange->deadline, server->api->core->loop, on_deadline, exchange);
	timer_init(&exchange->step, server->api->core->loop, on_step, exchange);
	timer_start(&exchange->step, 0);
	LIST_INSERT_HEAD(&server->exchanges, exchange, link);
	if (++server->num_exchanges == MAX_CONNECTIONS)
		evconnlistener_disable(server->listener);
	return exchange->socket;
}

static void add_headers(const struct exchange *exchange, const char *type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange->request);

	evhttp_add_header(headers, "Content-Type", type);
	evhttp_add_header(headers, "Content-Security-Policy", CONTENT_POLICY);
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_add_header(headers, "Allow", "GET, HEAD");
	evhttp_add_header(headers, "Connection", "close");
}

static bool wants_body(const struct exchange *exchange)
{
	return evhttp_request_get_command(exchange->request) != EVHTTP_REQ_HEAD;
}

static void reply(struct exchange *exchange, int status, const char *type, const void *data,
		  size_t size)
{
	struct evhttp_request *request = exchange->request;

	add_headers(exchange, type);
	if (wants_body(exchange))
		evbuffer_add(evhttp_request_get_output_buffer(request), data, size);
	exchange->request = NULL;
	evhttp_send_reply(request, status, NULL, NULL);
}

static void reply_json(struct exchange *exchange, int status, json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(7));

	reply(exchange, text ? status : HTTP_INTERNAL, HTTP_JSON, text, text ? strlen(text) : 0);
	free(text);
	json_decref(value);
}

void http_reply_static(struct exchange *exchange, const char *type, const void *data, size_t size)
{
	reply(exchange, HTTP_OK, type, data, size);
}

void http_reply_json(struct exchange *exchange, json_t *value)
{
	reply_json(exchange, HTTP_OK, value);
}

void http_refuse(struct exchange *exchange, int status, const char *format, ...)
{
	struct error why;
	va_list args;

	va_start(args, format);
	vsnprintf(why.text, sizeof(why.text), format, args);
	va_end(args);
	reply_json(exchange, status, json_pack("{s:o}", "error", json_line(why.text)));
}

/* Returns false after the end. */
static bool fill_piece(struct exchange *exchange, struct evbuffer *piece)
{
	const struct http_stream *stream = exchange->stream;
	struct api *api = exchange->server->api;
	size_t length;

	while ((length = evbuffer_get_length(piece)) < PIECE_BYTES) {
		const struct node *node;

		if (exchange->next_guid == exchange->num_guids) {
			exchange->next_guid = 0;
			exchange->walk_is_empty = true;
			return stream->begin_walk(api, exchange->walks++, piece);
		}
		node = fabric_find_node(subnet_fabric(api->subnet),
					exchange->guids[exchange->next_guid++]);
		if (node)
			stream->write_node(api, exchange->walks - 1, node, exchange->walk_is_empty,
					   piece);
		exchange->walk_is_empty &= evbuffer_get_length(piece) == length;
	}
	return true;
}

static void on_piece_taken(struct evhttp_connection *connection, void *arg)
{
	struct exchange *exchange = arg;

	timer_start(&exchange->step, core_is_busy(exchange->server->api->core) ? YIELD_TIME : 0);
}

static void send_piece(struct exchange *exchange)
{
	struct evhttp_request *request = exchange->request;
	struct evbuffer *piece = evbuffer_new();
	bool more = fill_piece(exchange, piece);

	if (!evbuffer_get_length(piece))
		on_piece_taken(NULL, exchange);
	evhttp_send_reply_chunk_with_cb(request, piece, on_piece_taken, exchange);
	evbuffer_free(piece);
	if (more)
		return;
	exchange->request = NULL;
	timer_stop(&exchange->step);
	evhttp_send_reply_end(request);
}

void http_reply_stream(struct exchange *exchange, const struct http_stream *stream)
{
	const struct fabric *fabric = subnet_fabric(exchange->server->api->subnet);

	if (!wants_body(exchange)) {
		reply(exchange, HTTP_OK, stream->type, NULL, 0);
		return;
	}
	exchange->stream = stream;
	exchange->guids = xcalloc(fabric->num_nodes + 1, sizeof(*exchange->guids));
	for_each_node(node, fabric)
		exchange->guids[exchange->num_guids++] = node->guid;
	exchange->next_guid = exchange->num_guids;
	add_headers(exchange, stream->type);
	evhttp_send_reply_start(exchange->request, HTTP_OK, NULL);
	timer_start(&exchange->step, 0);
}

static void run_query(void *arg)
{
	struct exchange *exchange = arg;
	sqlite3 *db;

	db_guard_begin();
	db = db_open_for_reading(store_path(exchange->server->api->core->store),
				 &exchange->failure);
	if (db) {
		exchange->result = exchange->query(db, exchange->arguments);
		error_format(&exchange->failure, "cannot read the database: %s",
			     sqlite3_errmsg(db));
	}
	sqlite3_close(db);
	db_guard_end();
}

static void on_query_done(void *arg)
{
	struct exchange *exchange = arg;

	exchange->job = NULL;
	if (!exchange->request)
		free_exchange(exchange);
	else if (exchange->result)
		http_reply_json(exchange, json_incref(exchange->result));
	else
		http_refuse(exchange, HTTP_SERVUNAVAIL, "%s", exchange->failure.text);
}

void http_reply_from_database(struct exchange *exchange,
			      json_t *(*query)(sqlite3 *db, const json_t *arguments),
			      json_t *arguments)
{
	exchange->query = query;
	exchange->arguments = arguments;
	exchange->job =
		job_start(exchange->server->api->core->loop, run_query, on_query_done, exchange);
}

const char *http_path(const struct exchange *exchange)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange->request));

	return path ? path : "";
}

const char *http_parameter(const struct exchange *exchange, const char *name)
{
	return evhttp_find_header(&exchange->parameters, name);
}

/*
 * Which domain this machine is in cannot be known from here. A page could have a browser ask under
 * a domain of its own, but no page can keep a browser from sending Accept-Language.
 */
static bool is_for_us(const struct http_server *server, const struct evkeyvalq *headers)
{
	const char *allowed = server->api->core->config->http_allowed_hosts;
	const char *host = evhttp_find_header(headers, "Host");

	return http_host_is_allowed(host, server->own_names) ||
	       (allowed && http_host_is_allowed(host, allowed)) ||
	       (http_host_is_machine(host, server->machine) &&
		!evhttp_find_header(headers, "Accept-Language"));
}

static void dispatch(struct exchange *exchange)
{
	struct evhttp_request *request = exchange->request;
	const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	const struct http_route *route = exchange->server->routes;

	while (route->path && strcmp(route->path, http_path(exchange)) != 0)
		route++;
	if (!evhttp_find_header(headers, "Host"))
		http_refuse(exchange, HTTP_BADREQUEST, "the request has no Host header");
	else if (!is_for_us(exchange->server, headers))
		http_refuse(
			exchange, HTTP_FORBIDDEN,
			"this weftd does not answer to that host name; use its IP address, or add the name to http_allowed_hosts");
	else if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
		http_refuse(exchange, HTTP_BADMETHOD, "nothing can be changed over HTTP");
	else if (query && evhttp_parse_query_str(query, &exchange->parameters))
		http_refuse(exchange, HTTP_BADREQUEST, "the query is not a list of NAME=VALUE");
	else
		route->serve(exchange->server->api, exchange);
}

static void on_request(struct evhttp_request *request, void *arg)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request);
	struct http_server *server = arg;
	struct exchange *exchange;

	LIST_FOREACH(exchange, &server->exchanges, link)
		if (exchange->connection == connection ||
		    exchange->socket == evhttp_connection_get_bufferevent(connection))
			break;
	if (!exchange || (exchange->socket && !find_connection(exchange)))
		return;
	exchange->request = request;
	timer_start(&exchange->deadline, ANSWER_TIME);
	dispatch(exchange);
}

static char *url_of(const struct http_address *address, int fd)
{
	bool is_v6 = strchr(address->host, ':');
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char port[NI_MAXSERV] = "";

	if (!getsockname(fd, (struct sockaddr *)&bound, &size))
		getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof(port),
			    NI_NUMERICSERV);
	return xasprintf("http://%s%s%s:%s/", is_v6 ? "[" : "", address->host, is_v6 ? "]" : "",
			 port);
}

struct http_server *http_server_create(struct api *api, const struct http_address *address, int fd,
				       const struct http_route *routes)
{
	struct event_base *base = loop_event_base(api->core->loop);
	struct http_server *server = xmalloc(sizeof(*server));

	*server = (struct http_server){
		.api = api,
		.routes = routes,
		.listener = evconnlistener_new(
			base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd),
		.evhttp = evhttp_new(base),
		.url = url_of(address, fd),
	};
	gethostname(server->machine, HOST_NAME_MAX);
	server->own_names = xasprintf("%s,%s,%.*s", address->host, server->machine,
				      (int)strcspn(server->machine, "."), server->machine);
	evhttp_set_max_headers_size(server->evhttp, MAX_REQUEST_BYTES);
	evhttp_set_max_body_size(server->evhttp, MAX_REQUEST_BYTES);
	evhttp_set_allowed_methods(server->evhttp, UINT16_MAX);
	evhttp_set_bevcb(server->evhttp, on_accepted, server);
	evhttp_set_gencb(server->evhttp, on_request, server);
	evhttp_bind_listener(server->evhttp, server->listener);
	return server;
}

void http_server_destroy(struct http_server *server)
{
	struct exchange *next;

	for (struct exchange *exchange = LIST_FIRST(&server->exchanges); exchange;
	     exchange = next) {
		next = LIST_NEXT(exchange, link);
		if (exchange->job)
			job_cancel(exchange->job);
		exchange->job = NULL;
		if (exchange->socket && !find_connection(exchange))
			continue;
		if (exchange->connection)
			evhttp_connection_free(exchange->connection);
		else
			free_exchange(exchange);
	}
	evhttp_free(server->evhttp);
	free(server->own_names);
	free(server->url);
	free(server);
}

const char *http_server_url(const struct http_server *server)
{
	return server->url;
}
