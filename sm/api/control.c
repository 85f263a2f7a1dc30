/* Accepts connections, and bounds what a client can cost: their number, size and time. */
#include "sm/api/control.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "sm/api/api.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/state_dir.h"

#define MAX_CLIENTS 64 /* a socket; the oldest makes way for a new one */
#define CLIENT_TIME (5 * NS_PER_SEC)
#define RETRY_TIME  (2 * NS_PER_SEC)

static const struct socket_spec {
	const char *name;
	mode_t mode;
	bool may_change;
	size_t max_request_size;
} sockets[] = {
	{ STATE_STATUS_SOCKET, 0666, false, 64 << 10 },
	{ STATE_CONTROL_SOCKET, 0660, true, 1 << 20 },
};

static const struct socket_spec spare_socket = { .max_request_size = 64 << 10 };

struct client {
	TAILQ_ENTRY(client) link;
	struct door *door;
	struct bufferevent *stream;
	struct timer deadline;
	struct deferred_reply *awaited;
	struct dump *dump;
};

/* A deferred reply can be large, so a job turns it into text. */
struct dump {
	struct client *client;
	struct job *job;
	json_t *reply;
	char *text;
	size_t length;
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
	struct api *api;
	const char *refusal; /* while there is no manager */
	char *dir;
	struct door doors[ARRAY_SIZE(sockets) + 1]; /* and the spare one */
	struct timer retry;
	struct error trouble; /* why a socket is missing */
};

static void free_dump(void *arg)
{
	struct dump *dump = arg;

	json_decref(dump->reply);
	free(dump->text);
	free(dump);
}

static void drop_client(void *arg)
{
	struct client *client = arg;

	if (client->awaited)
		client->awaited->deliver = NULL;
	if (client->dump)
		job_abandon(client->dump->job, free_dump);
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

static void write_dump(void *arg)
{
	struct dump *dump = arg;

	dump->text = json_dumps(dump->reply, JSON_COMPACT);
	dump->length = dump->text ? strlen(dump->text) : 0;
	json_decref(dump->reply);
	dump->reply = NULL;
}

static void on_dump_sent(const void *data, size_t length, void *dump)
{
	free_dump(dump);
}

static void on_dumped(void *arg)
{
	struct dump *dump = arg;
	struct client *client = dump->client;

	client->dump = NULL;
	if (evbuffer_add_reference(bufferevent_get_output(client->stream), dump->text, dump->length,
				   on_dump_sent, dump))
		free_dump(dump);
	append_json("\n", 1, client->stream);
	timer_start(&client->deadline, CLIENT_TIME);
}

static void on_delivery(json_t *reply, void *arg)
{
	struct client *client = arg;

	client->awaited = NULL;
	client->dump =
		xmemdup(&(struct dump){ .client = client, .reply = reply }, sizeof(struct dump));
	client->dump->job =
		job_start(client->door->server->loop, write_dump, on_dumped, client->dump);
}

static void note_sender(json_t *request, int fd)
{
	socklen_t size = sizeof(struct ucred);
	struct ucred sender;

	json_object_del(request, "uid");
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &sender, &size))
		json_set_count(request, "uid", sender.uid);
}

static void on_readable(struct bufferevent *stream, void *arg)
{
	struct evbuffer *input = bufferevent_get_input(stream);
	struct client *client = arg;
	struct control_server *server = client->door->server;
	json_t *request = NULL, *reply;
	size_t length;
	char *line = evbuffer_readln(input, &length, EVBUFFER_EOL_LF);

	if (!line && evbuffer_get_length(input) < client->door->spec->max_request_size)
		return;
	if (line)
		request = json_loadb(line, length, 0, NULL);
	note_sender(request, bufferevent_getfd(stream));
	reply = server->api ? api_execute(server->api, request, client->door->spec->may_change,
					  &client->awaited) :
			      json_pack("{s:s}", "error", server->refusal);
	if (server->trouble.text[0] && json_object_get(reply, "counters"))
		json_array_append_new(json_object_get(reply, "warnings"),
				      json_line(server->trouble.text));
	bufferevent_disable(stream, EV_READ);
	bufferevent_setcb(stream, NULL, on_written, on_closed, client);
	if (client->awaited) {
		*client->awaited = (struct deferred_reply){ on_delivery, client };
		timer_stop(&client->deadline);
	} else {
		json_dump_callback(reply, append_json, stream, JSON_COMPACT);
		append_json("\n", 1, stream);
	}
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
	bufferevent_setwatermark(stream, EV_READ, 0, door->spec->max_request_size);
	bufferevent_enable(stream, EV_READ);
	if (++door->num_clients > MAX_CLIENTS)
		drop_client(TAILQ_FIRST(&door->clients));
}

/* Takes over @fd, which may be -1. Returns whether the door is open. */
static bool open_door(struct control_server *server, struct door *door,
		      const struct socket_spec *spec, int fd)
{
	if (fd < 0)
		return false;
	*door = (struct door){ .server = server, .spec = spec };
	TAILQ_INIT(&door->clients);
	door->listener = evconnlistener_new(loop_event_base(server->loop), on_accept, door,
					    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	if (!door->listener)
		close(fd);
	return door->listener;
}

/* If the folder is read-only, a socket that needs no file takes the requests that only read. */
static void open_doors(void *arg)
{
	struct control_server *server = arg;
	bool was_troubled = server->trouble.text[0];
	struct door *spare = &server->doors[ARRAY_SIZE(sockets)];
	struct error err = { "out of memory" };

	server->trouble.text[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		if (!server->doors[i].listener &&
		    !open_door(
			    server, &server->doors[i], &sockets[i],
			    state_dir_listen(server->dir, sockets[i].name, sockets[i].mode, &err)))
			error_format(
				&server->trouble,
				"%s; the fabric is still managed, but commands cannot change anything until the state folder can be written to",
				err.text);
	if (!server->trouble.text[0])
		return;
	if (!was_troubled)
		log_warning("%s", server->trouble.text);
	if (!spare->listener)
		open_door(server, spare, &spare_socket, state_dir_listen_abstract(server->dir));
	timer_start(&server->retry, RETRY_TIME);
}

struct control_server *control_server_create(struct loop *loop, const char *dir)
{
	struct control_server *server = xcalloc(1, sizeof(*server));

	server->loop = loop;
	server->dir = xstrdup(dir);
	timer_init(&server->retry, loop, open_doors, server);
	open_doors(server);
	return server;
}

void control_server_serve(struct control_server *server, struct api *api)
{
	server->api = api;
}

void control_server_refuse(struct control_server *server, const char *why)
{
	server->api = NULL;
	server->refusal = why;
}

static void close_door(struct door *door)
{
	char *path =
		door->spec->name ? xasprintf("%s/%s", door->server->dir, door->spec->name) : NULL;
	struct client *next;

	for (struct client *client = TAILQ_FIRST(&door->clients); client; client = next) {
		next = TAILQ_NEXT(client, link);
		drop_client(client);
	}
	evconnlistener_free(door->listener);
	if (path)
		unlink(path);
	free(path);
}

void control_server_destroy(struct control_server *server)
{
	timer_stop(&server->retry);
	for (size_t i = 0; i < ARRAY_SIZE(server->doors); i++)
		if (server->doors[i].listener)
			close_door(&server->doors[i]);
	free(server->dir);
	free(server);
}
