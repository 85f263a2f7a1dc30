/*
 * The target for HTTP: the input is what a client sends. The server needs real sockets and time,
 * so one daemon serves all inputs on a loopback port of its own. Tenants outlast an input.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "fabric/generate.h"
#include "sim/model/sim.h"
#include "sm/daemon/manager.h"
#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"
#include "util/loop_event.h"
#include "util/replace_file.h"
#include "util/state_dir.h"

/* A client that is left waiting for this long says that it has no more to send. */
#define CLIENT_PATIENCE_US 20000

static struct {
	struct loop *loop;
	struct sim *sim;
	struct sm_config config;
	struct store *store;
	struct manager *sm;
	struct sockaddr_in address;
	char *dir;
} site;

static void stop_site(void)
{
	manager_destroy(site.sm);
	store_close(site.store);
	sim_destroy(site.sim);
	loop_destroy(site.loop);
	config_free(&site.config);
	fuzz_remove_dir(site.dir);
}

static void stop_loop(void *loop)
{
	loop_stop(loop);
}

static uint16_t find_port(void)
{
	json_t *request = json_pack("{s:s}", "command", "status");
	json_t *status = api_execute(manager_api(site.sm), request, false, NULL);
	const char *url = json_string_value(json_object_get(status, "http_url"));
	uint16_t port;

	ck_assert_ptr_nonnull(url);
	port = strtoul(strrchr(url, ':') + 1, NULL, 10);
	json_decref(status);
	json_decref(request);
	return port;
}

static void write_token(FILE *out, const void *arg)
{
	fputs("0123456789abcdef\n", out);
}

static void start_site(void)
{
	struct error err;
	char *path;

	signal(SIGPIPE, SIG_IGN);
	log_set_level(LOG_ERR);
	site.dir = fuzz_make_dir(NULL);
	site.loop = loop_event_create();
	site.sim = sim_create(fabric_generate("ft2 2 2 2", &err), site.loop, 1);
	sim_describe(sim_node(site.sim, "h3"), "h3 \"<b>\\\n\xff");
	sim_counter_grow(sim_port(site.sim, "leaf0", 3), SIM_XMIT_DATA, 1000000);
	sim_counter_grow(sim_port(site.sim, "leaf0", 4), SIM_SYMBOL_ERRORS, 10);
	config_init(&site.config);
	path = xasprintf("%s/tokens", site.dir);
	ck_assert(!replace_file(path, 0600, write_token, NULL, &err));
	ck_assert(!config_set(&site.config, "http_token_file", path, &err) &&
		  !config_set(&site.config, "http_rate_limit", "1000000", &err));
	free(path);
	ck_assert(!config_set(&site.config, "http_address", "127.0.0.1:0", &err) &&
		  !config_set(&site.config, "http_allowed_hosts", "map.example,sm", &err) &&
		  !config_set(&site.config, "state_dir", site.dir, &err) &&
		  !config_load(&site.config, NULL));
	path = xasprintf("%s/" STATE_DATABASE, site.dir);
	site.store = store_open(site.loop, path, &err);
	free(path);
	site.sm = manager_create(site.loop, sim_open(sim_port(site.sim, "h0", 1)), &site.config,
				 site.store, &err);
	ck_assert_msg(site.sm, "%s", err.text);
	manager_on_settled(site.sm, stop_loop, site.loop);
	loop_run(site.loop);
	manager_on_settled(site.sm, NULL, NULL);
	site.address = (struct sockaddr_in){ .sin_family = AF_INET,
					     .sin_port = htons(find_port()),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	atexit(stop_site);
}

static void on_socket(evutil_socket_t fd, short what, void *arg)
{
	static const char opening[] = "HTTP/";
	size_t *received = arg;
	char bytes[65536];
	ssize_t count;

	if (what == EV_TIMEOUT) {
		shutdown(fd, SHUT_WR);
		return;
	}
	count = read(fd, bytes, sizeof(bytes));
	if (count <= 0) {
		loop_stop(site.loop);
		return;
	}
	if (!*received)
		ck_assert_mem_eq(bytes, opening, MIN((size_t)count, strlen(opening)));
	*received += count;
}

FUZZ_TARGET(http)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool looks_whole = memmem(data, size, "\n\r\n", 3) || memmem(data, size, "\n\n", 2);
	size_t received = 0;
	struct event *event;

	if (!site.sm)
		start_site();
	/* Without TIME_WAIT, which would use up the machine's ports. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	/* libFuzzer's alarm may interrupt it. */
	while (connect(fd, (struct sockaddr *)&site.address, sizeof(site.address)))
		ck_assert_msg(errno == EINTR, "connect: %s", strerror(errno));
	ck_assert_int_eq(write(fd, data, size), size);
	/* Some clients go away while their answer is being made. */
	if (!looks_whole || size % 4 == 0)
		shutdown(fd, SHUT_WR);
	event = event_new(loop_event_base(site.loop), fd, EV_READ | EV_PERSIST, on_socket,
			  &received);
	event_add(event, &(struct timeval){ .tv_usec = CLIENT_PATIENCE_US });
	loop_run(site.loop);
	event_free(event);
	close(fd);
}
