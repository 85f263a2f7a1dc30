/* weftd: the process around the manager. */
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "mad/transport_umad.h"
#include "sm/api/control.h"
#include "sm/daemon/detach.h"
#include "sm/daemon/manager.h"
#include "sm/daemon/own_port.h"
#include "sm/daemon/service.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/log_writer.h"
#include "util/loop_event.h"
#include "util/state_dir.h"

#define BIG_ALLOCATION (256 << 10)

#define PORT_POLL NS_PER_SEC

struct daemon {
	struct sm_config config;
	struct loop *loop;
	struct store *store;
	struct control_server *control;
	struct manager *sm;
	struct service *service;
	struct timer port_poll;	  /* while its port is not there */
	struct link_watch *watch; /* while its port has no link, and another would do */
	uint64_t port_guid;
	struct error why_idle; /* while there is no manager */
	struct event *signals[4];
	int lock;
	int exit_status;
	bool leaving;
	bool detached;
	bool has_pid_file;
};

static void on_left(void *arg)
{
	loop_stop(((struct daemon *)arg)->loop);
}

/* A second signal does not wait for the handover. */
static void leave(struct daemon *daemon)
{
	if (daemon->leaving || !daemon->sm)
		loop_stop(daemon->loop);
	else
		manager_leave(daemon->sm, on_left, daemon);
	daemon->leaving = true;
}

static void on_signal(evutil_socket_t number, short what, void *arg)
{
	struct daemon *daemon = arg;

	if (number == SIGHUP || number == SIGUSR1)
		log_writer_reopen();
	else
		leave(daemon);
	if (number == SIGHUP && daemon->sm)
		manager_reload(daemon->sm);
}

/* A service manager starts us again, on the device as it is then. */
static void give_up(const char *why, void *arg)
{
	struct daemon *daemon = arg;

	log_error("%s", why);
	daemon->exit_status = EXIT_FAILURE;
	loop_stop(daemon->loop);
}

static void on_settled_once(void *arg)
{
	struct daemon *daemon = arg;
	struct manager_status status = manager_status(daemon->sm);

	if (!status.converged && !daemon->config.observe) {
		log_error("%s", status.num_problems ?
					"the subnet is not all up" :
					"another subnet manager is in charge; nothing was written");
		daemon->exit_status = EXIT_FAILURE;
	}
	loop_stop(daemon->loop);
}

static int open_log(struct daemon *daemon, const char *dir, struct error *err)
{
	char *own = daemon->detached && !daemon->config.log_file ? xasprintf("%s/weftd.log", dir) :
								   NULL;
	int result = log_writer_start(own ? own : daemon->config.log_file, err);

	free(own);
	if (result)
		return error_set(err, "%s; choose another file with -f", err->text);
	log_set_level(daemon->config.verbose ? LOG_DEBUG : LOG_INFO);
	return 0;
}

static void catch_signals(struct daemon *daemon)
{
	static const int numbers[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1 };

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN); /* a file at its size limit is a full disk like any other */
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		daemon->signals[i] =
			evsignal_new(loop_event_base(daemon->loop), numbers[i], on_signal, daemon);
		event_add(daemon->signals[i], NULL);
	}
}

static int manage(struct daemon *daemon, const struct port_choice *choice, struct error *err)
{
	struct transport *transport;

	if (own_port_check_free(&daemon->config, choice, err))
		return -1;
	transport = transport_umad_open(daemon->loop, choice, err);
	if (!transport)
		return -1;
	daemon->sm = manager_create(daemon->loop, transport, &daemon->config, daemon->store, err);
	if (!daemon->sm)
		return -1;
	transport->lost = give_up;
	transport->lost_arg = daemon;
	daemon->port_guid = transport->port_guid;
	control_server_serve(daemon->control, manager_api(daemon->sm));
	if (daemon->config.once)
		manager_on_settled(daemon->sm, on_settled_once, daemon);
	return 0;
}

static void on_link(uint64_t guid, void *arg);

/* Manages the port that goes with the state folder, or waits for it. */
static int take_port(struct daemon *daemon, struct error *err)
{
	struct port_choice choice;
	enum own_port_outcome outcome =
		own_port_choose(&daemon->config, daemon->store, &choice, err);

	if (outcome == OWN_PORT_FAILED || (outcome == OWN_PORT_AWAITED && daemon->config.once))
		return -1;
	if (outcome == OWN_PORT_FOR_NOW)
		daemon->watch = link_watch_start(daemon->loop, &daemon->config, on_link, daemon);
	if (outcome != OWN_PORT_AWAITED)
		return manage(daemon, &choice, err);
	if (!daemon->why_idle.text[0])
		log_warning("%s", err->text);
	daemon->why_idle = *err;
	timer_start(&daemon->port_poll, PORT_POLL);
	return 0;
}

static int open_store(struct daemon *daemon, struct error *err)
{
	char *path = xasprintf("%s/" STATE_DATABASE, state_dir_path(daemon->config.state_dir));

	daemon->store = store_open(daemon->loop, path, err);
	free(path);
	return daemon->store ? 0 : -1;
}

static void stop_managing(struct daemon *daemon)
{
	if (daemon->watch)
		link_watch_stop(daemon->watch);
	if (daemon->sm)
		manager_destroy(daemon->sm);
	if (daemon->store)
		store_close(daemon->store);
	daemon->watch = NULL;
	daemon->sm = NULL;
	daemon->store = NULL;
}

static void choose_again(void *arg)
{
	struct daemon *daemon = arg;
	struct error err;

	control_server_refuse(daemon->control, daemon->why_idle.text);
	if ((!daemon->store && open_store(daemon, &err)) || take_port(daemon, &err))
		give_up(err.text, daemon);
	service_follow(daemon->service, daemon->sm, daemon->why_idle.text);
}

/* The database is asked again, in case the present port has had link meanwhile. */
static void on_link(uint64_t guid, void *arg)
{
	struct daemon *daemon = arg;

	if (daemon->leaving || guid == daemon->port_guid)
		return;
	stop_managing(daemon);
	choose_again(daemon);
}

static int start(struct daemon *daemon, struct error *err)
{
	const char *dir = state_dir_path(daemon->config.state_dir);

	if (own_port_check_any(&daemon->config, err))
		return -1;
	/* A service manager that waits for a notification would take the exit for the daemon's. */
	daemon->detached = daemon->config.background && !getenv("NOTIFY_SOCKET");
	if (daemon->detached && detach_begin(err))
		return -1;
	daemon->lock = state_dir_lock(dir, err);
	if (daemon->lock < 0 || state_dir_refuse_pipes(dir, err) || open_log(daemon, dir, err))
		return -1;
	if (daemon->config.pidfile && pid_file_write(daemon->config.pidfile, err))
		return -1;
	daemon->has_pid_file = daemon->config.pidfile;
	daemon->loop = loop_event_create();
	catch_signals(daemon);
	timer_init(&daemon->port_poll, daemon->loop, choose_again, daemon);
	daemon->control = control_server_create(daemon->loop, dir);
	control_server_refuse(daemon->control, daemon->why_idle.text);
	if (open_store(daemon, err) || take_port(daemon, err))
		return -1;
	daemon->service = service_start(daemon->loop);
	service_follow(daemon->service, daemon->sm, daemon->why_idle.text);
	if (daemon->detached)
		detach_finish(daemon->config.log_file &&
			      !strcmp(daemon->config.log_file, "stdout"));
	return 0;
}

static void stop(struct daemon *daemon)
{
	if (daemon->service)
		service_stop(daemon->service);
	if (daemon->control)
		control_server_destroy(daemon->control);
	timer_stop(&daemon->port_poll);
	stop_managing(daemon);
	for (size_t i = 0; i < ARRAY_SIZE(daemon->signals) && daemon->signals[i]; i++)
		event_free(daemon->signals[i]);
	if (daemon->loop)
		loop_destroy(daemon->loop);
	if (daemon->has_pid_file)
		unlink(daemon->config.pidfile);
	if (daemon->lock >= 0)
		close(daemon->lock);
	log_to_daemon(STDERR_FILENO, NULL);
}

/* Returns the exit status. @err is filled if there is something to say about it. */
static int run(struct daemon *daemon, struct error *err)
{
	const struct sm_config *config = &daemon->config;

	if (config->help) {
		config_print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (config->version) {
		puts("weftd " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	if (config->create_config)
		return config_write_template(config, config->create_config, err) ? EXIT_FAILURE :
										   EXIT_SUCCESS;
	if (config->check_config) {
		puts("The configuration is valid.");
	} else if (start(daemon, err)) {
		daemon->exit_status = EXIT_FAILURE;
	} else {
		err->text[0] = '\0';
		loop_run(daemon->loop);
	}
	stop(daemon);
	return daemon->exit_status;
}

int main(int argc, char **argv)
{
	struct daemon daemon = { .lock = -1 };
	struct error err = { "" };
	int status;

	/* Left to itself, glibc keeps freed tables in the arena of each thread that had one. */
	mallopt(M_MMAP_THRESHOLD, BIG_ALLOCATION);
	log_to_daemon(STDERR_FILENO, NULL);
	signal(SIGUSR1, SIG_IGN); /* logs may be rotated at any moment */
	config_init(&daemon.config);
	status = config_from_arguments(&daemon.config, argc, argv, &err);
	if (!status)
		status = run(&daemon, &err);
	if (status && err.text[0])
		log_error("%s", err.text);
	config_free(&daemon.config);
	return status;
}
