/* weft-sim exec and ctl: the commands that talk to a running server. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/commands/command.h"
#include "sim/server/control.h"
#include "util/alloc.h"
#include "util/log.h"

#define LIBRARY "weft-sim-attach.so"

/* As a shell's. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND	127

#define SOCKET_HELP "  --socket PATH     the server's socket; the default is $" ENV_SOCKET "\n"

/* Returns the reply, terminated and to be freed, or NULL. */
static char *call_server(const char *socket, enum request request, const void *data, size_t length,
			 struct frame *reply, struct error *err)
{
	int fd = protocol_connect(socket, SOCK_CLOEXEC);
	char *text = NULL;

	if (fd < 0) {
		error_format(err, "no server on %s: %s; start one with weft-sim serve", socket,
			     strerror(-fd));
		return NULL;
	}
	if (!protocol_call(fd, request, data, length, reply) && reply->length <= MESSAGE_MAX) {
		text = xcalloc(reply->length + 1, 1);
		if (protocol_receive(fd, text, reply->length)) {
			free(text);
			text = NULL;
		}
	}
	close(fd);
	if (!text)
		error_format(err, "the server on %s went away, or is not this weft-sim", socket);
	return text;
}

int control_call(const char *socket, char *const *words, bool json, char **text, struct error *err)
{
	size_t length = 0, capacity = 0;
	struct frame reply;
	char *joined = NULL;

	for (; *words; length += strlen(*words++) + 1) {
		joined = xgrow(joined, &capacity, length + strlen(*words) + 1, 1);
		memcpy(joined + length, *words, strlen(*words) + 1);
	}
	*text = call_server(socket, json ? REQUEST_CONTROL_JSON : REQUEST_CONTROL, joined, length,
			    &reply, err);
	free(joined);
	if (!*text)
		return -1;
	return reply.code < 0 ? EXIT_FAILURE : reply.code;
}

/* Removes ctl's own options from @words, wherever they stand. */
static void take_ctl_options(char **words, const char **socket, bool *json)
{
	char **kept = words;
	const char *value;

	while (*words) {
		if ((value = take_option(&words, "socket")))
			*socket = value;
		else if (!strcmp(*words++, "--json"))
			*json = true;
		else
			*kept++ = words[-1];
	}
	*kept = NULL;
}

int command_ctl(char **words)
{
	const char *socket = getenv(ENV_SOCKET);
	bool json = false;
	struct error err;
	char *text;
	int status;

	if (wants_help(words)) {
		puts("Usage: weft-sim ctl [OPTION...] COMMAND\n"
		     "Reports on a running fabric, or injects a fault.\n\n" SOCKET_HELP
		     "  --json            for status, sent, check, violations, refusals and route\n\nCommands:");
		control_help(stdout);
		puts("NODE is a description, its first word, or a GUID.\n\n"
		     "Example:\n  weft-sim ctl --socket /tmp/fabric pull leaf0-0 5");
		return 0;
	}
	take_ctl_options(words, &socket, &json);
	if (!socket || !*socket || !*words)
		return usage_error("usage: weft-sim ctl --socket PATH COMMAND; see --help");
	status = control_call(socket, words, json, &text, &err);
	if (status < 0 || status == EXIT_USAGE)
		log_error("%s", status < 0 ? err.text : text);
	else
		fputs(text, stdout);
	free(text);
	return status < 0 ? EXIT_FAILURE : status;
}

static int preload(struct error *err)
{
	static const char *const places[] = { ".", "../lib/" PACKAGE, NULL };
	char *beside = find_beside_self(places, LIBRARY), *list;
	const char *library = beside ? beside : PKGLIBDIR "/" LIBRARY,
		   *others = getenv("LD_PRELOAD");
	int result = 0;

	if (access(library, R_OK)) {
		result = error_set(err, "%s: %s; reinstall weft-sim", library, strerror(errno));
	} else if (strpbrk(library, " :")) {
		result = error_set(err, "%s cannot be preloaded from a path with a space or colon",
				   library);
	} else if (!others || !strstr(others, library)) {
		list = others ? xasprintf("%s:%s", others, library) : xstrdup(library);
		setenv("LD_PRELOAD", list, 1);
		free(list);
	}
	free(beside);
	return result;
}

int attach_environment(const char *socket, const struct view *view, struct error *err)
{
	/* The program may change its folder. */
	char *absolute = realpath(socket, NULL), numbers[32];
	int fd = absolute ? protocol_connect(absolute, SOCK_CLOEXEC) : -errno;

	if (absolute && fd >= 0) {
		close(fd);
		snprintf(numbers, sizeof(numbers), "%" PRIx64 " %x", view->node_guid, view->layout);
		setenv(ENV_VIEW, numbers, 1);
		setenv(ENV_SOCKET, absolute, 1);
	} else {
		error_format(err, "%s: %s", absolute ? absolute : socket, strerror(-fd));
	}
	free(absolute);
	return fd < 0 ? -1 : preload(err);
}

static int attach(const char *socket, const char *host, struct view *view, struct error *err)
{
	struct frame reply;
	char *found = call_server(socket, REQUEST_FIND, host, strlen(host) + 1, &reply, err);

	if (!found)
		return EXIT_FAILURE;
	if (reply.code)
		error_format(err, "%s", found);
	else
		memcpy(&view->node_guid, found, MIN(reply.length, sizeof(view->node_guid)));
	free(found);
	if (reply.code)
		return EXIT_USAGE;
	return attach_environment(socket, view, err) ? EXIT_FAILURE : 0;
}

static int exec_help(void)
{
	puts("Usage: weft-sim exec [OPTION...] -- COMMAND [ARGUMENT...]\n"
	     "Runs an unmodified, dynamically linked libibumad program on a simulated node.\n\n" SOCKET_HELP
	     "  --host NODE       a description, its first word, or a GUID; the default is the origin\n"
	     "  --ethernet-first  put an Active Ethernet (RoCE) adapter before the InfiniBand one\n"
	     "  --broken-first    put a device that cannot be read before the others\n"
	     "  --split-smi       put QP0 and QP1 on two devices, as XDR adapters do\n"
	     "  --no-qp0          leave QP0 out; with --split-smi the port says so, as a virtual one does\n\n"
	     "Example:\n  weft-sim exec --socket /tmp/fabric --host h3 -- ibnetdiscover");
	return 0;
}

int command_exec(char **words)
{
	const char *socket = getenv(ENV_SOCKET), *host = NULL, *value;
	struct view view = { 0 };
	struct error err;
	int status;

	while (*words && **words == '-') {
		if ((value = take_option(&words, "socket")))
			socket = value;
		else if ((value = take_option(&words, "host")))
			host = value;
		else if (!strcmp(value = *words++, "--"))
			break;
		else if (!strcmp(value, "--ethernet-first"))
			view.layout |= LAYOUT_ETHERNET_FIRST;
		else if (!strcmp(value, "--split-smi"))
			view.layout |= LAYOUT_SPLIT_SMI;
		else if (!strcmp(value, "--no-qp0"))
			view.layout |= LAYOUT_NO_QP0;
		else if (!strcmp(value, "--broken-first"))
			view.layout |= LAYOUT_BROKEN_FIRST;
		else if (wants_help(words - 1))
			return exec_help();
		else
			return usage_error("unknown option %s; see weft-sim exec --help", value);
	}
	if (host && !*host)
		return usage_error("--host needs the name of a node");
	if (!socket || !*socket || !*words)
		return usage_error("usage: weft-sim exec --socket PATH -- COMMAND; see --help");
	status = attach(socket, host ? host : "", &view, &err);
	if (!status) {
		execvp(*words, words);
		status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		error_format(&err, "cannot run %s: %s", *words, strerror(errno));
	}
	log_error("%s", err.text);
	return status;
}
