/* How the HTTP server is joined to the manager, and what it serves. */
#include <string.h>

#include "sm/http/listen.h"
#include "sm/http/map.h"
#include "sm/http/metrics.h"
#include "util/alloc.h"
#include "util/json.h"

struct http {
	struct http_address address;
	struct http_listen *listen;
	struct http_server *server; /* NULL until there is a socket */
};

static void serve_metrics(struct manager *sm, struct exchange *exchange)
{
	http_reply_stream(exchange, &metrics_stream);
}

static const char *type_of(const char *name)
{
	const char *ending = strrchr(name, '.');

	if (!strcmp(ending, ".js"))
		return "text/javascript; charset=utf-8";
	return strcmp(ending, ".css") ? "text/html; charset=utf-8" : "text/css; charset=utf-8";
}

static void serve_page(struct manager *sm, struct exchange *exchange)
{
	const char *path = http_path(exchange);
	const char *name = strcmp(path, "/") ? path + (*path == '/') : "index.html";

	for (const struct page_file *file = page_files; file->name; file++) {
		if (!strcmp(file->name, name)) {
			http_reply_static(exchange, type_of(name), file->data, file->size);
			return;
		}
	}
	http_refuse(exchange, HTTP_NOTFOUND, "there is no such page; try / or /metrics");
}

static const struct http_route routes[] = {
	{ "/metrics", serve_metrics },	     { "/api/events", map_serve_events },
	{ "/api/fabric", map_serve_fabric }, { "/api/history", map_serve_history },
	{ "/api/lost", map_serve_lost },     { "/api/node", map_serve_node },
	{ "/api/path", map_serve_path },     { "/api/status", map_serve_status },
	{ "/api/top", map_serve_top },	     { NULL, serve_page },
};

static void on_listening(int fd, void *arg)
{
	struct manager *sm = arg;
	struct http *http = sm->http;

	http->server = http_server_create(sm, &http->address, fd, routes);
	log_info("the fabric map is at %s, and metrics at %smetrics", http_server_url(http->server),
		 http_server_url(http->server));
}

static void start(struct manager *sm)
{
	struct http http = { 0 };
	struct error err;

	if (!sm->config->http_address)
		return;
	if (http_address_parse(sm->config->http_address, &http.address, &err)) {
		log_error("http_address: %s", err.text);
		return;
	}
	sm->http = xmemdup(&http, sizeof(http));
	sm->http->listen = http_listen_start(sm->loop, &http.address, on_listening, sm);
}

static void stop(struct manager *sm)
{
	if (!sm->http)
		return;
	http_listen_stop(sm->http->listen);
	if (sm->http->server)
		http_server_destroy(sm->http->server);
	free(sm->http);
}

static void describe(struct manager *sm, json_t *status)
{
	const struct http *http = sm->http;

	json_object_set_new(status, "http_url",
			    json_line(http && http->server ? http_server_url(http->server) : NULL));
	if (http && !http->server)
		json_array_append_new(json_object_get(status, "warnings"),
				      json_line(http_listen_trouble(http->listen)));
}

const struct part http_part = {
	.start = start,
	.stop = stop,
	.describe = describe,
};
