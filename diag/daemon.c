/* The client's side of the control protocol: one line of JSON each way. */
#include "diag/daemon.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "util/json.h"
#include "util/log.h"
#include "util/loop.h"
#include "util/state_dir.h"

#define POLL_INTERVAL_NS (20 * NS_PER_MS)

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

static bool takes_time(const char *command)
{
	static const char *const slow[] = { "reload", "partitions", "drain",  "undrain", "policy",
					    "revert", "preview",    "survey", "tenant" };

	for (size_t i = 0; i < ARRAY_SIZE(slow); i++)
		if (!strcmp(command, slow[i]))
			return true;
	return false;
}

static size_t read_some(void *buffer, size_t size, void *fd)
{
	return recv(*(int *)fd, buffer, size, 0);
}

/* For the daemon's events, beside the uid that the kernel vouches for. */
static const char *user_name(void)
{
	return getenv("SUDO_USER") ? getenv("SUDO_USER") : getenv("LOGNAME");
}

json_t *daemon_request(const struct invocation *call, const char *socket_name, json_t *request,
		       struct error *err)
{
	const char *dir = state_dir_find(call->state_dir), *refusal;
	const char *command = json_text_of(request, "command");
	struct timeval patience = { .tv_sec = takes_time(command) ? DEFERRED_SECONDS :
								    REPLY_SECONDS };
	int fd = state_dir_connect(dir, socket_name);
	json_t *reply = NULL;
	char *line;

	if (fd < 0) {
		explain_no_connection(dir, socket_name, err);
		json_decref(request);
		return NULL;
	}
	json_object_set_new(request, "user", json_line(user_name()));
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

void daemon_pause(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = POLL_INTERVAL_NS }, NULL);
}

void daemon_warn_unreplicated(const json_t *reply)
{
	const json_t *manager;
	size_t i;

	json_array_foreach(json_object_get(reply, "not_replicated"), i, manager)
		log_warning("the manager on \"%s\" (%s) does not have this change: it %s",
			    json_text_of(manager, "name"), json_text_of(manager, "guid"),
			    json_text_of(manager, "reason"));
}
