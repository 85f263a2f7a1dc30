/* The server's thread: takes in requests, bounds what they cost, and sends the replies. */
#include "sm/api/http/private.h"

#include <gnutls/abstract.h>
#include <netdb.h>
#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/json.h"
#include "util/loop_event.h"

#define MAX_CONNECTIONS 64
/* With more than these, none is kept for a further request. */
#define MAX_KEPT_CONNECTIONS 48
#define MAX_HEAD_BYTES	     8192
#define MAX_BODY_MIB	     1
#define MAX_BODY_BYTES	     ((size_t)MAX_BODY_MIB << 20)
#define CONNECTION_BYTES     65536

#define REQUEST_TIME (5 * NS_PER_SEC)
#define ANSWER_TIME  (120 * NS_PER_SEC)
#define IDLE_TIME    (100 * NS_PER_SEC) /* longer than Go's and Rust's clients keep one */

/* The library has renamed its constant. */
#define STATUS_TOO_LARGE 413

#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

#define CONTENT_POLICY                                                                                 \
	"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

struct connection {
	LIST_ENTRY(connection) link;
	int fd;
	_Atomic uint64_t deadline;
	struct http_access *access; /* that its TLS session began with */
};

static const union MHD_ConnectionInfo *info_of(struct MHD_Connection *handle,
					       enum MHD_ConnectionInfoType type)
{
	return MHD_get_connection_info(handle, type);
}

static void allow(struct MHD_Connection *handle, uint64_t time)
{
	struct connection *connection =
		info_of(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

	connection->deadline = monotonic_ns() + time;
}

static struct http_access *hold_access(struct http_server *server)
{
	struct http_access *access;

	pthread_mutex_lock(&server->lock);
	access = http_access_hold(server->access);
	pthread_mutex_unlock(&server->lock);
	return access;
}

static gnutls_session_t session_of(struct MHD_Connection *handle)
{
	const union MHD_ConnectionInfo *info = info_of(handle, MHD_CONNECTION_INFO_GNUTLS_SESSION);

	return info ? info->tls_session : NULL;
}

/* Each session gets the certificate that is current, which is how a reload takes effect. */
static struct connection *open_connection(struct http_server *server, struct MHD_Connection *handle)
{
	struct connection *connection = xmalloc(sizeof(*connection));
	gnutls_session_t session = session_of(handle);

	*connection = (struct connection){
		.fd = info_of(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
		.deadline = monotonic_ns() + REQUEST_TIME,
		.access = hold_access(server),
	};
	if (session)
		gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, connection->access->tls);
	if (session && connection->access->has_client_ca)
		gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUEST);
	return connection;
}

static void on_connection(void *arg, struct MHD_Connection *handle, void **context,
			  enum MHD_ConnectionNotificationCode code)
{
	bool is_new = code == MHD_CONNECTION_NOTIFY_STARTED;
	struct http_server *server = arg;
	struct connection *connection = is_new ? open_connection(server, handle) : *context;

	pthread_mutex_lock(&server->lock);
	if (is_new)
		LIST_INSERT_HEAD(&server->connections, connection, link);
	else
		LIST_REMOVE(connection, link);
	pthread_mutex_unlock(&server->lock);
	*context = connection;
	if (is_new)
		return;
	http_access_release(connection->access);
	free(connection);
}

void connections_enforce_deadlines(struct http_server *server)
{
	const struct connection *connection;

	pthread_mutex_lock(&server->lock);
	LIST_FOREACH(connection, &server->connections, link)
		if (monotonic_ns() > connection->deadline)
			shutdown(connection->fd, SHUT_RDWR);
	pthread_mutex_unlock(&server->lock);
}

static const char *header_of(const struct exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static bool is_loopback(const struct sockaddr *address)
{
	const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;

	if (address->sa_family == AF_INET)
		return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
		       IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(v6) ||
	       (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

static void refuse(struct exchange *exchange, int status, const char *why)
{
	if (!exchange->status)
		exchange_set_json(exchange, status, json_pack("{s:o}", "error", json_line(why)));
}

static void admit(struct exchange *exchange)
{
	const struct sockaddr *peer =
		info_of(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
	gnutls_session_t session = session_of(exchange->connection);
	struct http_access *access = hold_access(exchange->server);
	char address[NI_MAXHOST] = "";
	struct http_head head = { .method = exchange->method,
				  .path = exchange->path,
				  .host = header_of(exchange, "Host"),
				  .authorization = header_of(exchange, "Authorization"),
				  .origin = header_of(exchange, "Origin"),
				  .accept_language = header_of(exchange, "Accept-Language"),
				  .peer = address,
				  .is_from_loopback = is_loopback(peer),
				  .is_encrypted = session };
	struct error why;
	int status;

	getnameinfo(peer,
		    peer->sa_family == AF_INET ? sizeof(struct sockaddr_in) :
						 sizeof(struct sockaddr_in6),
		    address, sizeof(address), NULL, 0, NI_NUMERICHOST);
	if (session)
		head.certificates = gnutls_certificate_get_peers(session, &head.num_certificates);
	status = http_gate_admit(&exchange->server->gate, access, &head, monotonic_ns(),
				 &exchange->caller, &why);
	if (status)
		refuse(exchange, status, why.text);
	http_access_release(access);
}

/* Returns false if the server is stopping. */
static bool hand_over(struct exchange *exchange)
{
	struct http_server *server = exchange->server;
	bool is_open;

	pthread_mutex_lock(&server->lock);
	is_open = !server->is_stopping;
	if (is_open) {
		MHD_suspend_connection(exchange->connection);
		TAILQ_INSERT_TAIL(&server->handed_over, exchange, link);
		doorbell_ring(server->bell);
	}
	pthread_mutex_unlock(&server->lock);
	return is_open;
}

static ssize_t read_reply(void *arg, uint64_t position, char *buffer, size_t size)
{
	struct exchange *exchange = arg;

	if (evbuffer_get_length(exchange->out))
		return evbuffer_remove(exchange->out, buffer, size);
	if (exchange->has_ended)
		return MHD_CONTENT_READER_END_OF_STREAM;
	return hand_over(exchange) ? 0 : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* Only a client that has logged in may hold a connection between requests. */
static bool keeps_connection(const struct exchange *exchange)
{
	return exchange->caller.who.text[0] &&
	       MHD_get_daemon_info(
		       info_of(exchange->connection, MHD_CONNECTION_INFO_DAEMON)->daemon,
		       MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
			       ->num_connections <= MAX_KEPT_CONNECTIONS;
}

static enum MHD_Result send_reply(struct exchange *exchange)
{
	struct MHD_Response *response = MHD_create_response_from_callback(
		exchange->stream ? MHD_SIZE_UNKNOWN : evbuffer_get_length(exchange->out),
		CONNECTION_BYTES / 2, read_reply, exchange, NULL);
	int status = exchange->status;
	enum MHD_Result result;

	MHD_add_response_header(response, "Content-Type", exchange->type);
	MHD_add_response_header(response, "Content-Security-Policy", CONTENT_POLICY);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, "Cache-Control", "no-store");
	if (!http_api_path(exchange->path))
		MHD_add_response_header(response, "Allow", "GET, HEAD");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"weftd\"");
	if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
		MHD_add_response_header(response, "Retry-After", "1");
	if (!keeps_connection(exchange))
		MHD_add_response_header(response, "Connection", "close");
	result = MHD_queue_response(exchange->connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static void refuse_body(struct exchange *exchange)
{
	struct error why;

	error_format(&why, "the body of a request can have %d MiB", MAX_BODY_MIB);
	refuse(exchange, STATUS_TOO_LARGE, why.text);
}

/* A refusal waits for a body that is not too long, since a client that is cut off may miss it. */
static enum MHD_Result take_head(struct exchange *exchange)
{
	const char *length = header_of(exchange, "Content-Length");

	allow(exchange->connection, REQUEST_TIME);
	if (info_of(exchange->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
	    MAX_HEAD_BYTES)
		refuse(exchange, MHD_HTTP_BAD_REQUEST, "the headers are longer than 8 KiB");
	else
		admit(exchange);
	if (!length || strtoull(length, NULL, 10) <= MAX_BODY_BYTES)
		return MHD_YES;
	refuse_body(exchange);
	return send_reply(exchange);
}

static void parse_body(struct exchange *exchange)
{
	size_t size = evbuffer_get_length(exchange->body);
	struct error why;
	json_error_t fault;

	if (!size || exchange->status)
		return;
	exchange->document =
		json_loadb((const char *)evbuffer_pullup(exchange->body, -1), size, 0, &fault);
	if (exchange->document)
		return;
	error_format(&why, "the body is not JSON: there is a mistake at line %d, column %d",
		     fault.line, fault.column);
	refuse(exchange, MHD_HTTP_BAD_REQUEST, why.text);
}

/* It is called for the head, for each part of the body, at its end, and when the loop has answered.
 */
static enum MHD_Result on_request(void *server, struct MHD_Connection *handle, const char *path,
				  const char *method, const char *version, const char *data,
				  size_t *size, void **context)
{
	struct exchange *exchange = *context;

	if (!exchange) {
		*context = xmemdup(&(struct exchange){ .server = server,
						       .connection = handle,
						       .method = method,
						       .path = path,
						       .body = evbuffer_new(),
						       .out = evbuffer_new() },
				   sizeof(*exchange));
		return take_head(*context);
	}
	if (*size) {
		if (evbuffer_get_length(exchange->body) + *size > MAX_BODY_BYTES)
			refuse_body(exchange);
		if (!exchange->status)
			evbuffer_add(exchange->body, data, *size);
		*size = 0;
		return MHD_YES;
	}
	allow(handle, ANSWER_TIME);
	parse_body(exchange);
	if (exchange->status)
		return send_reply(exchange);
	return hand_over(exchange) ? MHD_YES : MHD_NO;
}

static void on_completed(void *server, struct MHD_Connection *handle, void **context,
			 enum MHD_RequestTerminationCode code)
{
	struct exchange *exchange = *context;

	if (!exchange)
		return;
	allow(handle, IDLE_TIME);
	evbuffer_free(exchange->body);
	evbuffer_free(exchange->out);
	json_decref(exchange->document);
	free(exchange->guids);
	free(exchange);
	*context = NULL;
}

/* The library wants a source of certificates, though open_connection() overrides it. */
static int give_no_certificate(gnutls_session_t session, const gnutls_datum_t *issuers,
			       int num_issuers, const gnutls_pk_algorithm_t *algorithms,
			       int num_algorithms, gnutls_pcert_st **certificates, unsigned *count,
			       gnutls_privkey_t *key)
{
	return -1;
}

bool connections_start(struct http_server *server, int fd)
{
	struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_CERT_CALLBACK, 0, give_no_certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};
	/* With epoll, the library misses an end that comes together with the last bytes. */
	unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	server->daemon = MHD_start_daemon(
		flags | (server->access->tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, server,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
		on_completed, server, MHD_OPTION_ARRAY,
		server->access->tls ? tls : &tls[ARRAY_SIZE(tls) - 1], MHD_OPTION_END);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return server->daemon;
}

void connections_stop(struct http_server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
}
