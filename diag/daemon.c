/* The client's side of the control protocol: one line of JSON each way. */
#include "diag/daemon.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/json.h"
#include "util/state_dir.h"

#define REPLY_SECONDS	 10
#define DEFERRED_SECONDS 120

static void explain_no_connection(const char *dir, const char *socket_name, struct error *err)
{
	if (errno == ENOENT || errno == ECONNREFUSED)
		error_format(
			err,
			"no weftd is running with the state folder %s; start it, or name its folder with --state-dir",
			dir);
	else
		error_format(
			err, "cannot connect to %s/%s: %s%s", dir, socket_name, strerror(errno),
			errno == EACCES ? "; run as the user that weftd runs as, or as root" : "");
}

static size_t read_some(void *buffer, size_t size, void *fd)
{
	return recv(*(int *)fd, buffer, size, 0);
}

json_t *daemon_request(const struct invocation *call, const char *socket_name, json_t *request,
		       struct error *err)
{
	const char *dir = state_dir_find(call->state_dir), *refusal;
	const char *command = json_text_of(request, "command");
	bool is_deferred = !strcmp(command, "reload") || !strcmp(command, "partitions");
	struct timeval patience = { .tv_sec = is_deferred ? DEFERRED_SECONDS : REPLY_SECONDS };
	int fd = state_dir_connect(dir, socket_name);
	json_t *reply = NULL;
	char *line;

	if (fd < 0) {
		explain_no_connection(dir, socket_name, err);
		json_decref(request);
		return NULL;
	}
	line = json_dumps(request, JSON_COMPACT);
	json_decref(request);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (line && send(fd, line, strlen(line), MSG_NOSIGNAL) > 0 &&
	    send(fd, "\n", 1, MSG_NOSIGNAL) > 0)
		reply = json_load_callback(read_some, &fd, JSON_DISABLE_EOF_CHECK, NULL);
	free(line);
	close(fd);

	refusal = json_string_value(json_object_get(reply, "error"));
	if (reply && !refusal)
		return reply;
	if (refusal)
		error_format(err, "%s", refusal);
	else
		error_format(err, "the weftd with the state folder %s does not answer; see its log",
			     dir);
	json_decref(reply);
	return NULL;
}

json_t *daemon_ask(const struct invocation *call, const char *socket_name, const char *command,
		   struct error *err)
{
	return daemon_request(call, socket_name, json_pack("{s:s}", "command", command), err);
}
