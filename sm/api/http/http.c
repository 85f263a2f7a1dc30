/* What the HTTP server serves. */
#include "sm/api/http/http.h"

#include <string.h>

#include "sm/api/http/gate.h"
#include "sm/api/http/listen.h"
#include "sm/api/http/map.h"
#include "sm/api/http/metrics.h"
#include "sm/api/http/rest.h"
#include "util/alloc.h"
#include "util/json.h"

struct http {
	struct api *api;
	struct http_address address;
	struct http_listen *listen;
	struct http_server *server; /* NULL until there is a socket */
};

static void serve_metrics(struct api *api, struct exchange *exchange)
{
	http_reply_stream(exchange, &metrics_stream);
}

static void serve_summary(struct api *api, struct exchange *exchange)
{
	http_reply_stream(exchange, &metrics_summary_stream);
}

static void serve_findings(struct api *api, struct exchange *exchange)
{
	http_reply_json(exchange, json_pack("{s:O}", "findings", health_findings(api->health)));
}

static void serve_jobs(struct api *api, struct exchange *exchange)
{
	rest_list_jobs(&(struct rest_call){ .api = api, .exchange = exchange });
}

static const char *type_of(const char *name)
{
	const char *ending = strrchr(name, '.');

	if (!strcmp(ending, ".js"))
		return "text/javascript; charset=utf-8";
	return strcmp(ending, ".css") ? "text/html; charset=utf-8" : "text/css; charset=utf-8";
}

static void serve_page(struct api *api, struct exchange *exchange)
{
	const char *path = http_path(exchange);
	const char *name = strcmp(path, "/") ? path + (*path == '/') : "index.html";

	for (const struct page_file *file = page_files; file->name; file++) {
		if (!strcmp(file->name, name)) {
			http_reply_static(exchange, type_of(name), file->data, file->size);
			return;
		}
	}
	http_refuse(exchange, MHD_HTTP_NOT_FOUND, "there is no such page; try / or /metrics");
}

static void serve_other(struct api *api, struct exchange *exchange)
{
	if (http_api_path(http_path(exchange)))
		rest_serve(api, exchange);
	else
		serve_page(api, exchange);
}

static const struct http_route routes[] = {
	{ "/metrics/summary", serve_summary },
	{ "/api/findings", serve_findings },
	{ "/metrics", serve_metrics },
	{ "/api/events", map_serve_events },
	{ "/api/fabric", map_serve_fabric },
	{ "/api/history", map_serve_history },
	{ "/api/lost", map_serve_lost },
	{ "/api/node", map_serve_node },
	{ "/api/path", map_serve_path },
	{ "/api/status", map_serve_status },
	{ "/api/top", map_serve_top },
	{ "/api/jobs", serve_jobs },
	{ NULL, serve_other },
};

static void on_listening(int fd, void *arg)
{
	struct http *http = arg;

	http->server = http_server_create(http->api, &http->address, fd, routes);
	if (http->server)
		log_info("the fabric map is at %s, and metrics at %smetrics",
			 http_server_url(http->server), http_server_url(http->server));
	else
		log_error(
			"the HTTP server cannot start; check the limits on threads and open files");
}

static void on_change(void *self, const struct change *change)
{
	struct http *http = self;

	if (change->kind != CHANGE_CONFIG || !http->server ||
	    http_server_follow_config(http->server))
		return;
	http_server_destroy(http->server);
	http->server = NULL;
	http_listen_stop(http->listen);
	http->listen = http_listen_start(http->api->core->loop, &http->address, on_listening, http);
}

static void describe(void *self, json_t *status)
{
	const struct http *http = self;

	json_object_set_new(status, "http_url",
			    json_line(http->server ? http_server_url(http->server) : NULL));
	if (http->listen && !http->server)
		status_warn(status, "%s", http_listen_trouble(http->listen));
}

struct http *http_create(struct api *api)
{
	static const struct subsystem subsystem = { .on_change = on_change, .describe = describe };
	const char *address = api->core->config->http_address;
	struct http *http = xcalloc(1, sizeof(*http));
	struct error err;

	http->api = api;
	core_register(api->core, &subsystem, http);
	if (address && http_address_parse(address, &http->address, &err))
		log_error("http_address: %s", err.text);
	else if (address)
		http->listen =
			http_listen_start(api->core->loop, &http->address, on_listening, http);
	return http;
}

void http_destroy(struct http *http)
{
	if (http->listen)
		http_listen_stop(http->listen);
	if (http->server)
		http_server_destroy(http->server);
	free(http);
}
