/* Accepts connections, and bounds what a client can cost: their number, size and time. */
#include "sm/control/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <sys/queue.h>
#include <unistd.h>

#include "sm/control/commands.h"
#include "util/alloc.h"
#include "util/loop_event.h"
#include "util/state_dir.h"

#define MAX_CLIENTS	 64 /* a socket; the oldest makes way for a new one */
#define MAX_REQUEST_SIZE 4096
#define CLIENT_TIME	 (5 * NS_PER_SEC)

static const struct socket_spec {
	const char *name;
	mode_t mode;
	bool may_change;
} sockets[] = {
	{ STATE_STATUS_SOCKET, 0666, false },
	{ STATE_CONTROL_SOCKET, 0660, true },
};

struct client {
	TAILQ_ENTRY(client) link;
	struct door *door;
	struct bufferevent *stream;
	struct timer deadline;
};

struct door {
	struct control_server *server;
	const struct socket_spec *spec;
	struct evconnlistener *listener;
	TAILQ_HEAD(, client) clients;
	unsigned num_clients;
};

struct control_server {
	struct loop *loop;
	struct manager *sm;
	struct store *store;
	const char *refusal; /* while there is no manager */
	char *dir;
	struct door doors[ARRAY_SIZE(sockets)];
};

static void drop_client(void *arg)
{
	struct client *client = arg;

	TAILQ_REMOVE(&client->door->clients, client, link);
	client->door->num_clients--;
	timer_stop(&client->deadline);
	bufferevent_free(client->stream);
	free(client);
}

static void on_written(struct bufferevent *stream, void *arg)
{
	drop_client(arg);
}

static void on_closed(struct bufferevent *stream, short what, void *arg)
{
	drop_client(arg);
}

static int append_json(const char *text, size_t length, void *stream)
{
	return bufferevent_write(stream, text, length);
}

static void on_readable(struct bufferevent *stream, void *arg)
{
	struct evbuffer *input = bufferevent_get_input(stream);
	struct client *client = arg;
	struct control_server *server = client->door->server;
	json_t *request = NULL, *reply;
	size_t length;
	char *line = evbuffer_readln(input, &length, EVBUFFER_EOL_LF);

	if (!line && evbuffer_get_length(input) < MAX_REQUEST_SIZE)
		return;
	if (line)
		request = json_loadb(line, length, 0, NULL);
	reply = server->sm ? control_execute(server->sm, server->store, request,
					     client->door->spec->may_change) :
			     json_pack("{s:s}", "error", server->refusal);
	bufferevent_disable(stream, EV_READ);
	bufferevent_setcb(stream, NULL, on_written, on_closed, client);
	json_dump_callback(reply, append_json, stream, JSON_COMPACT);
	append_json("\n", 1, stream);
	json_decref(reply);
	json_decref(request);
	free(line);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
		      int length, void *arg)
{
	struct bufferevent *stream = bufferevent_socket_new(evconnlistener_get_base(listener), fd,
							    BEV_OPT_CLOSE_ON_FREE);
	struct door *door = arg;
	struct client *client;

	if (!stream) {
		close(fd);
		return;
	}
	client = xmalloc(sizeof(*client));
	*client = (struct client){ .door = door, .stream = stream };
	TAILQ_INSERT_TAIL(&door->clients, client, link);
	timer_init(&client->deadline, door->server->loop, drop_client, client);
	timer_start(&client->deadline, CLIENT_TIME);
	bufferevent_setcb(stream, on_readable, NULL, on_closed, client);
	bufferevent_setwatermark(stream, EV_READ, 0, MAX_REQUEST_SIZE);
	bufferevent_enable(stream, EV_READ);
	if (++door->num_clients > MAX_CLIENTS)
		drop_client(TAILQ_FIRST(&door->clients));
}

static int open_door(struct control_server *server, size_t index, struct error *err)
{
	const struct socket_spec *spec = &sockets[index];
	struct door *door = &server->doors[index];
	int fd = state_dir_listen(server->dir, spec->name, spec->mode, err);

	if (fd < 0)
		return -1;
	*door = (struct door){ .server = server, .spec = spec };
	TAILQ_INIT(&door->clients);
	door->listener = evconnlistener_new(loop_event_base(server->loop), on_accept, door,
					    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	if (door->listener)
		return 0;
	close(fd);
	return error_set(err, "cannot listen on %s: out of memory", spec->name);
}

struct control_server *control_server_create(struct loop *loop, const char *dir, struct error *err)
{
	struct control_server *server = xcalloc(1, sizeof(*server));

	server->loop = loop;
	server->dir = xstrdup(dir);
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++) {
		if (open_door(server, i, err)) {
			control_server_destroy(server);
			return NULL;
		}
	}
	return server;
}

void control_server_serve(struct control_server *server, struct manager *sm, struct store *store)
{
	server->sm = sm;
	server->store = store;
}

void control_server_refuse(struct control_server *server, const char *why)
{
	server->sm = NULL;
	server->refusal = why;
}

static void close_door(struct door *door)
{
	char *path = xasprintf("%s/%s", door->server->dir, door->spec->name);
	struct client *next;

	for (struct client *client = TAILQ_FIRST(&door->clients); client; client = next) {
		next = TAILQ_NEXT(client, link);
		drop_client(client);
	}
	evconnlistener_free(door->listener);
	unlink(path);
	free(path);
}

void control_server_destroy(struct control_server *server)
{
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		if (server->doors[i].listener)
			close_door(&server->doors[i]);
	free(server->dir);
	free(server);
}
