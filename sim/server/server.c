/* Connections to the server, and their requests as calls on the ib_umad model. */
#include "sim/server/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "mad/umad_address.h"
#include "sim/model/umad.h"
#include "sim/model/vports.h"
#include "sim/server/control.h"
#include "sim/server/protocol.h"
#include "sim/server/sysfs.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/text.h"

/* With this much unsent to a reader, MADs wait in the kernel's queue, whose limit then applies. */
#define BACKLOG_BYTES 65536

#define ACCEPT_PAUSE_NS (100 * NS_PER_MS)

struct connection {
	TAILQ_ENTRY(connection) link;
	struct server *server;
	int fd;
	struct event *readable, *writable;
	struct evbuffer *in, *out;

	struct umad *umad;	    /* after REQUEST_OPEN of a umad or issm device */
	struct connection *partner; /* a umad's two connections point at each other */
	int32_t token;
	bool waits_for_issm;
};

struct server {
	struct sim *sim;
	struct event_base *base;
	struct evconnlistener *listener;
	struct timer resume_accepting;
	struct log_limit complaints;
	char *path, *sysfs;
	TAILQ_HEAD(, connection) connections;
	int32_t last_token;
};

static void flush(struct connection *c)
{
	size_t left;

	if (evbuffer_write(c->out, c->fd) < 0 && errno != EAGAIN && errno != EINTR)
		evbuffer_drain(c->out, evbuffer_get_length(c->out));
	left = evbuffer_get_length(c->out);
	if (left)
		event_add(c->writable, NULL);
	if (c->partner && c->partner->umad)
		umad_pause(c->partner->umad, left > BACKLOG_BYTES);
}

static void on_writable(evutil_socket_t fd, short what, void *arg)
{
	flush(arg);
}

static void reply(struct connection *c, int code, const void *data, size_t length)
{
	evbuffer_add(c->out, &(struct frame){ code, length }, sizeof(struct frame));
	if (length)
		evbuffer_add(c->out, data, length);
	flush(c);
}

static void on_mad(const struct mad_packet *packet, void *arg)
{
	struct connection *listener = ((struct connection *)arg)->partner;
	struct ib_user_mad header = {
		.agent_id = packet->agent,
		.status = packet->status,
		.length = sizeof(header) + packet->length,
	};

	if (!listener)
		return;
	address_to_umad(&packet->address, &header.addr);
	evbuffer_add(listener->out, &header, sizeof(header));
	evbuffer_add(listener->out, packet->data, packet->length);
	/* All that arrives in one turn of the loop goes in one write. */
	if (evbuffer_get_length(listener->out) > BACKLOG_BYTES)
		flush(listener);
	else
		event_active(listener->writable, EV_WRITE, 0);
}

static int write_mad(struct umad *umad, const char *data, size_t length)
{
	struct ib_user_mad header;
	struct mad_packet packet;

	memcpy(&header, data, sizeof(header));
	packet = (struct mad_packet){
		.agent = (int)header.agent_id,
		.data = data + sizeof(header),
		.length = length - sizeof(header),
		.timeout_ms = header.timeout_ms,
		.retries = header.retries,
	};
	address_from_umad(&header.addr, &packet.address);
	return umad_write(umad, &packet);
}

static int register_agent(struct umad *umad, const struct agent_request *request)
{
	struct umad_registration registration = {
		.qp = request->qp,
		.mgmt_class = request->mgmt_class,
		.class_version = request->class_version,
		.rmpp_version = request->rmpp_version,
		.oui = request->oui,
	};

	if (request->mgmt_class)
		memcpy(registration.methods, request->methods, sizeof(registration.methods));
	return umad_add_agent(umad, &registration);
}

static struct node *viewed_node(const struct connection *c, struct path_request *request)
{
	const struct sim *sim = c->server->sim;
	struct node *node = fabric_find_node(sim->fabric, request->view.node_guid);

	request->path[sizeof(request->path) - 1] = '\0';
	return node || !sim->functions ? node :
					 fabric_find_node(sim->functions, request->view.node_guid);
}

static void look_up(struct connection *c, struct path_request *request)
{
	struct node *node = viewed_node(c, request);
	char *root = xasprintf("%s/%" PRIx64 "-%x", c->server->sysfs, request->view.node_guid,
			       request->view.layout);
	char *real = xasprintf("%s%s", root, request->path);

	if (node)
		sysfs_refresh(node, request->view.layout, root, request->path);
	reply(c, 0, real, strlen(real));
	free(root);
	free(real);
}

static void open_device(struct connection *c, struct path_request *request)
{
	struct node *node = viewed_node(c, request);
	const char *digits = request->path + strlen(DEVICE_FOLDER "/umad");
	bool is_issm = strstr(request->path, "issm");
	struct device_file file;
	uint64_t number;
	int result;

	if (!node || c->umad || !text_to_number(digits, UINT16_MAX, &number) ||
	    !sysfs_device_file(node, request->view.layout, number, &file) ||
	    (is_issm && !(file.qps & UMAD_SMI))) {
		reply(c, -ENOENT, NULL, 0);
		return;
	}
	/* The Ethernet adapter opens, and then takes no agent. */
	c->umad = file.port ? umad_open(file.port, file.qps, on_mad, c) :
			      umad_open(end_port_of(&node->ports[1]), 0, on_mad, c);
	c->token = c->server->last_token = c->server->last_token % INT32_MAX + 1;
	result = is_issm ? umad_claim_sm(c->umad) : c->token;
	c->waits_for_issm = result == -EAGAIN && !request->nonblocking;
	if (!c->waits_for_issm)
		reply(c, result, NULL, 0);
}

static int start_listening(struct connection *c, int32_t token)
{
	struct connection *other;

	TAILQ_FOREACH(other, &c->server->connections, link) {
		if (other->umad && other->token == token && !other->partner && !c->umad &&
		    !c->partner) {
			other->partner = c;
			c->partner = other;
			return 0;
		}
	}
	return -ENXIO;
}

static void find_node(struct connection *c, const char *name)
{
	struct sim *sim = c->server->sim;
	struct error err;
	const struct node *node =
		*name ? sim_find_host(sim, name, &err) : sim_fabric(sim)->sm_port->node;

	if (node)
		reply(c, 0, &node->guid, sizeof(node->guid));
	else
		reply(c, -ENOENT, err.text, strlen(err.text));
}

static void control(struct connection *c, char *words, size_t length, bool json)
{
	char *argv[CONTROL_MAX_WORDS + 1] = { 0 }, *text;
	int argc = 0, status;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (char *at = words; at < words + length && argc < CONTROL_MAX_WORDS;
	     at += strlen(at) + 1)
		argv[argc++] = at;
	if (!out) {
		reply(c, -ENOMEM, NULL, 0);
		return;
	}
	status = control_run(c->server->sim, argv, json, out);
	fclose(out);
	reply(c, status, text, size);
	free(text);
}

/* Returns false for a request that no client of ours would send. */
static bool serve(struct connection *c, int32_t request, char *data, size_t length)
{
	bool is_text = length && !data[length - 1];
	union {
		struct path_request path;
		struct agent_request registration;
		int32_t number;
	} fixed = { 0 };

	memcpy(&fixed, data, MIN(length, sizeof(fixed)));
	if (request == REQUEST_WRITE && c->umad && length >= sizeof(struct ib_user_mad))
		reply(c, write_mad(c->umad, data, length), NULL, 0);
	else if (request == REQUEST_POST && c->umad && length >= sizeof(struct ib_user_mad))
		write_mad(c->umad, data, length);
	else if (request == REQUEST_REGISTER && c->umad)
		reply(c, register_agent(c->umad, &fixed.registration), NULL, 0);
	else if (request == REQUEST_UNREGISTER && c->umad)
		reply(c, umad_remove_agent(c->umad, fixed.number), NULL, 0);
	else if (request == REQUEST_LOOKUP)
		look_up(c, &fixed.path);
	else if (request == REQUEST_OPEN)
		open_device(c, &fixed.path);
	else if (request == REQUEST_LISTEN)
		reply(c, start_listening(c, fixed.number), NULL, 0);
	else if (request == REQUEST_FIND && is_text)
		find_node(c, data);
	else if ((request == REQUEST_CONTROL || request == REQUEST_CONTROL_JSON) && is_text)
		control(c, data, length, request == REQUEST_CONTROL_JSON);
	else
		return false;
	return true;
}

static void disconnect(struct connection *c)
{
	TAILQ_REMOVE(&c->server->connections, c, link);
	if (c->partner)
		c->partner->partner = NULL;
	if (c->umad)
		umad_close(c->umad);
	event_free(c->readable);
	event_free(c->writable);
	evbuffer_free(c->in);
	evbuffer_free(c->out);
	close(c->fd);
	free(c);
}

static void pass_on_issm(struct server *server)
{
	struct connection *c;

	TAILQ_FOREACH(c, &server->connections, link) {
		if (c->waits_for_issm && !umad_claim_sm(c->umad)) {
			c->waits_for_issm = false;
			reply(c, 0, NULL, 0);
		}
	}
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct connection *c = arg;
	struct server *server = c->server;
	int got = evbuffer_read(c->in, fd, -1);
	bool alive = got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
	struct frame frame;

	while (alive && evbuffer_copyout(c->in, &frame, sizeof(frame)) == sizeof(frame)) {
		size_t size = sizeof(frame) + frame.length;
		char *message;

		alive = frame.length <= MESSAGE_MAX && frame.code >= REQUEST_LOOKUP &&
			frame.code <= REQUEST_CONTROL_JSON;
		if (!alive || evbuffer_get_length(c->in) < size)
			break;
		message = (char *)evbuffer_pullup(c->in, (ssize_t)size);
		alive = message && serve(c, frame.code, message + sizeof(frame), frame.length);
		evbuffer_drain(c->in, size);
	}
	if (!alive) {
		disconnect(c);
		pass_on_issm(server);
	}
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
		      int length, void *arg)
{
	struct connection *c = xmalloc(sizeof(*c));
	struct server *server = arg;

	*c = (struct connection){
		.server = server,
		.fd = fd,
		.readable = event_new(server->base, fd, EV_READ | EV_PERSIST, on_readable, c),
		.writable = event_new(server->base, fd, EV_WRITE, on_writable, c),
		.in = evbuffer_new(),
		.out = evbuffer_new(),
	};
	if (!c->readable || !c->writable || !c->in || !c->out || event_add(c->readable, NULL)) {
		log_error("out of memory");
		abort();
	}
	TAILQ_INSERT_TAIL(&server->connections, c, link);
}

/* Out of descriptors: new clients wait until others have gone. */
static void on_accept_error(struct evconnlistener *listener, void *arg)
{
	struct server *server = arg;

	if (log_limit_allows(&server->complaints, monotonic_ns()))
		log_warning("cannot take another client: %s", strerror(errno));
	evconnlistener_disable(listener);
	timer_start(&server->resume_accepting, ACCEPT_PAUSE_NS);
}

static void resume_accepting(void *arg)
{
	evconnlistener_enable(((struct server *)arg)->listener);
}

/* A socket on which nobody listens was left by a server that was killed. */
static int make_way(const char *path, struct error *err)
{
	int fd = protocol_connect(path, SOCK_CLOEXEC);
	struct stat st;

	if (fd >= 0) {
		close(fd);
		return error_set(err, "%s: another server is listening there", path);
	}
	if (fd == -ENAMETOOLONG)
		return error_set(err, "%s: too long for a socket's path; choose a shorter one",
				 path);
	if (fd == -ECONNREFUSED && !lstat(path, &st) && S_ISSOCK(st.st_mode))
		unlink(path);
	return lstat(path, &st) ? 0 :
				  error_set(err, "%s exists already; choose another path", path);
}

static int start(struct server *server, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *pattern;

	if (make_way(server->path, err))
		return -1;
	pattern = xasprintf("%s.sysfs.XXXXXX", server->path);
	server->sysfs = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
	free(pattern);
	memcpy(address.sun_path, server->path, strlen(server->path));
	if (server->sysfs)
		server->listener = evconnlistener_new_bind(
			server->base, on_accept, server,
			LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN,
			(struct sockaddr *)&address, sizeof(address));
	if (!server->listener)
		return error_set(err, "cannot listen on %s: %s", server->path, strerror(errno));
	evconnlistener_set_error_cb(server->listener, on_accept_error);
	return 0;
}

struct server *server_create(struct sim *sim, struct loop *loop, const char *path,
			     struct error *err)
{
	struct server *server = xcalloc(1, sizeof(*server));

	server->sim = sim;
	server->base = loop_event_base(loop);
	server->path = xstrdup(path);
	TAILQ_INIT(&server->connections);
	timer_init(&server->resume_accepting, loop, resume_accepting, server);
	if (!start(server, err))
		return server;
	server_destroy(server);
	return NULL;
}

void server_destroy(struct server *server)
{
	for (struct connection *c = TAILQ_FIRST(&server->connections), *next; c; c = next) {
		next = TAILQ_NEXT(c, link);
		disconnect(c);
	}
	timer_stop(&server->resume_accepting);
	if (server->listener) {
		evconnlistener_free(server->listener);
		unlink(server->path);
	}
	if (server->sysfs)
		remove_tree(server->sysfs);
	free(server->sysfs);
	free(server->path);
	free(server);
}
