/* The loop's side of the server: finds the route of each request, and makes the replies. */
#include "sm/api/http/private.h"

#include <netdb.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/json.h"
#include "util/loop_event.h"

#define PIECE_BYTES 32768
/* Between the pieces of a stream, while the manager has work. */
#define YIELD_TIME (2 * NS_PER_MS)

#define DEADLINE_CHECK NS_PER_SEC

static void give_back(struct exchange *exchange)
{
	TAILQ_REMOVE(&exchange->server->held, exchange, link);
	MHD_resume_connection(exchange->connection);
}

static int append(const char *text, size_t size, void *out)
{
	return evbuffer_add(out, text, size);
}

int http_write_json(struct evbuffer *out, json_t *value)
{
	int result = json_dump_callback(value, append, out,
					JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));

	json_decref(value);
	return result;
}

void exchange_set_json(struct exchange *exchange, int status, json_t *value)
{
	exchange->status =
		http_write_json(exchange->out, value) ? MHD_HTTP_INTERNAL_SERVER_ERROR : status;
	exchange->type = HTTP_JSON;
	exchange->has_ended = true;
}

void http_reply_static(struct exchange *exchange, const char *type, const void *data, size_t size)
{
	evbuffer_add_reference(exchange->out, data, size, NULL, NULL);
	exchange->status = MHD_HTTP_OK;
	exchange->type = type;
	exchange->has_ended = true;
	give_back(exchange);
}

void http_reply(struct exchange *exchange, int status, json_t *value)
{
	exchange_set_json(exchange, status, value);
	give_back(exchange);
}

void http_refuse(struct exchange *exchange, int status, const char *format, ...)
{
	struct error why;
	va_list args;

	va_start(args, format);
	vsnprintf(why.text, sizeof(why.text), format, args);
	va_end(args);
	http_reply(exchange, status, json_pack("{s:o}", "error", json_line(why.text)));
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

static void make_piece(void *arg)
{
	struct exchange *exchange = arg;

	exchange->has_ended = !fill_piece(exchange, exchange->out);
	give_back(exchange);
}

void http_reply_stream(struct exchange *exchange, const struct http_stream *stream)
{
	const struct fabric *fabric = subnet_fabric(exchange->server->api->subnet);

	exchange->status = MHD_HTTP_OK;
	exchange->type = stream->type;
	exchange->stream = stream;
	exchange->guids = xcalloc(fabric->num_nodes + 1, sizeof(*exchange->guids));
	for_each_node(node, fabric)
		exchange->guids[exchange->num_guids++] = node->guid;
	exchange->next_guid = exchange->num_guids;
	give_back(exchange);
}

static void run_work(void *arg)
{
	struct exchange *exchange = arg;
	struct error err;
	json_t *result = exchange->work.run(exchange->work.arg, &err);

	exchange_set_json(exchange, result ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
			  result ? result : json_pack("{s:o}", "error", json_line(err.text)));
}

static void on_work_done(void *arg)
{
	struct exchange *exchange = arg;

	exchange->job = NULL;
	exchange->work.release(exchange->work.arg);
	give_back(exchange);
}

void http_reply_from_job(struct exchange *exchange, const struct http_work *work)
{
	exchange->work = *work;
	exchange->job =
		job_start(exchange->server->api->core->loop, run_work, on_work_done, exchange);
}

static void on_delivery(json_t *reply, void *arg)
{
	struct exchange *exchange = arg;

	exchange->awaited = NULL;
	exchange->finish(exchange, reply);
	json_decref(reply);
}

void http_await(struct exchange *exchange, struct deferred_reply *reply,
		void (*finish)(struct exchange *exchange, json_t *reply))
{
	*reply = (struct deferred_reply){ on_delivery, exchange };
	exchange->awaited = reply;
	exchange->finish = finish;
}

const char *http_method(const struct exchange *exchange)
{
	return strcmp(exchange->method, "HEAD") ? exchange->method : "GET";
}

const char *http_path(const struct exchange *exchange)
{
	return exchange->path;
}

const char *http_parameter(const struct exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

const json_t *http_document(const struct exchange *exchange)
{
	return exchange->document;
}

const struct line *http_caller(const struct exchange *exchange)
{
	return &exchange->caller.who;
}

static void take_exchanges(struct http_server *server, struct exchanges *taken)
{
	pthread_mutex_lock(&server->lock);
	TAILQ_CONCAT(taken, &server->handed_over, link);
	pthread_mutex_unlock(&server->lock);
}

static void on_rung(void *arg)
{
	struct exchanges taken = TAILQ_HEAD_INITIALIZER(taken);
	struct http_server *server = arg;
	struct core *core = server->api->core;
	struct exchange *exchange;

	take_exchanges(server, &taken);
	while ((exchange = TAILQ_FIRST(&taken))) {
		const struct http_route *route = server->routes;

		TAILQ_REMOVE(&taken, exchange, link);
		TAILQ_INSERT_TAIL(&server->held, exchange, link);
		timer_init(&exchange->step, core->loop, make_piece, exchange);
		while (route->path && strcmp(route->path, exchange->path) != 0)
			route++;
		if (exchange->stream)
			timer_start(&exchange->step, core_is_busy(core) ? YIELD_TIME : 0);
		else
			route->serve(server->api, exchange);
	}
}

static void check_deadlines(void *arg)
{
	struct http_server *server = arg;

	connections_enforce_deadlines(server);
	timer_start(&server->deadlines, DEADLINE_CHECK);
}

static char *url_of(const struct http_address *address, int fd, bool has_tls)
{
	bool is_v6 = strchr(address->host, ':');
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char port[NI_MAXSERV] = "";

	if (!getsockname(fd, (struct sockaddr *)&bound, &size))
		getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof(port),
			    NI_NUMERICSERV);
	return xasprintf("http%s://%s%s%s:%s/", has_tls ? "s" : "", is_v6 ? "[" : "", address->host,
			 is_v6 ? "]" : "", port);
}

struct http_server *http_server_create(struct api *api, const struct http_address *address, int fd,
				       const struct http_route *routes)
{
	struct http_access *access = api->core->config->http_access;
	struct http_server *server = xmalloc(sizeof(*server));

	*server = (struct http_server){
		.api = api,
		.routes = routes,
		.bell = doorbell_create(api->core->loop, on_rung, server),
		.url = url_of(address, fd, access->tls),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.access = http_access_hold(access),
	};
	TAILQ_INIT(&server->held);
	TAILQ_INIT(&server->handed_over);
	gethostname(server->machine, HOST_NAME_MAX);
	server->own_names = xasprintf("%s,%s,%.*s", address->host, server->machine,
				      (int)strcspn(server->machine, "."), server->machine);
	server->gate =
		(struct http_gate){ .machine = server->machine, .own_names = server->own_names };
	timer_init(&server->deadlines, api->core->loop, check_deadlines, server);
	timer_start(&server->deadlines, DEADLINE_CHECK);
	if (connections_start(server, fd))
		return server;
	http_server_destroy(server);
	return NULL;
}

bool http_server_follow_config(struct http_server *server)
{
	struct http_access *old = server->access, *access = server->api->core->config->http_access;

	if (!old->tls != !access->tls)
		return false;
	pthread_mutex_lock(&server->lock);
	server->access = http_access_hold(access);
	pthread_mutex_unlock(&server->lock);
	http_access_release(old);
	return true;
}

/* Its thread finds the server stopping, and closes the connection. */
static void abandon(struct exchange *exchange)
{
	timer_stop(&exchange->step);
	if (exchange->awaited)
		exchange->awaited->deliver = NULL;
	if (exchange->job) {
		job_cancel(exchange->job);
		exchange->work.release(exchange->work.arg);
	}
	json_decref(json_take(&exchange->document));
	give_back(exchange);
}

void http_server_destroy(struct http_server *server)
{
	pthread_mutex_lock(&server->lock);
	server->is_stopping = true;
	pthread_mutex_unlock(&server->lock);
	take_exchanges(server, &server->held);
	while (!TAILQ_EMPTY(&server->held))
		abandon(TAILQ_FIRST(&server->held));
	connections_stop(server);
	timer_stop(&server->deadlines);
	doorbell_destroy(server->bell);
	http_gate_clear(&server->gate);
	http_access_release(server->access);
	free(server->own_names);
	free(server->url);
	free(server);
}

const char *http_server_url(const struct http_server *server)
{
	return server->url;
}
