/* weftd: the process around the manager. */
#include <errno.h>
#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "mad/session.h"
#include "mad/transport_umad.h"
#include "sm/config/reload.h"
#include "sm/control/server.h"
#include "sm/manager.h"
#include "sm/service.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/state_dir.h"

#define BIG_ALLOCATION (256 << 10)

struct daemon {
	struct sm_config config;
	struct loop *loop;
	struct store *store;
	struct control_server *control;
	struct manager *sm;
	struct service *service;
	struct event *signals[3];
	FILE *log;
	int lock;
	int exit_status;
	bool leaving;
};

static void on_left(void *arg)
{
	loop_stop(((struct daemon *)arg)->loop);
}

/* A second signal does not wait for the handover. */
static void leave(struct daemon *daemon)
{
	if (daemon->leaving)
		loop_stop(daemon->loop);
	else
		manager_leave(daemon->sm, on_left, daemon);
	daemon->leaving = true;
}

static void on_signal(evutil_socket_t number, short what, void *arg)
{
	struct daemon *daemon = arg;

	if (number == SIGHUP)
		config_reload(daemon->sm);
	else
		leave(daemon);
}

/* A service manager starts us again, on the device as it is then. */
static void on_port_lost(const char *why, void *arg)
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

	if (!status.converged) {
		log_error("%s", status.num_problems ?
					"the subnet is not all up" :
					"another subnet manager is in charge; nothing was written");
		daemon->exit_status = EXIT_FAILURE;
	}
	loop_stop(daemon->loop);
}

static int open_log(struct daemon *daemon, struct error *err)
{
	const char *path = daemon->config.log_file;

	if (!path)
		daemon->log = stderr;
	else
		daemon->log = strcmp(path, "stdout") != 0 ? fopen(path, "ae") : stdout;
	if (!daemon->log)
		return error_set(err, "cannot write the log to %s: %s; choose another file with -f",
				 path, strerror(errno));
	log_to_stream(daemon->log);
	log_set_level(daemon->config.verbose ? LOG_DEBUG : LOG_INFO);
	return 0;
}

/* IsSM can outlive a manager that was killed, so the port is taken only if that one answers. */
static int refuse_if_managed(const struct sm_config *config, const struct port_choice *choice,
			     struct error *err)
{
	struct smp_route here = { 0 };
	uint8_t data[SMP_DATA_SIZE];
	struct mad_session *session;
	int result = 0;

	if (!(choice->smi.capabilities & CAP_IS_SM))
		return 0;
	session = mad_session_open(choice, SMP_DEFAULT_TIMEOUT_MS, err);
	if (!session)
		return -1;
	mad_session_use_stored_keys(session, state_dir_path(config->state_dir));
	mad_session_use_key(session, config->m_key_per_port ? 0 : config->m_key);
	if (!mad_session_get(session, &here, UMAD_SM_ATTR_SM_INFO, 0, data, err))
		result = error_set(err, TRANSPORT_ALREADY_MANAGED, mad_session_port_name(session));
	mad_session_close(session);
	return result;
}

static int open_state(struct daemon *daemon, const char *dir, struct error *err)
{
	char *path = xasprintf("%s/" STATE_DATABASE, dir);

	daemon->store = store_open(daemon->loop, path, err);
	free(path);
	if (daemon->store)
		daemon->control = control_server_create(daemon->loop, dir, err);
	return daemon->control ? 0 : -1;
}

static void catch_signals(struct daemon *daemon)
{
	static const int numbers[] = { SIGTERM, SIGINT, SIGHUP };

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN); /* a file at its size limit is a full disk like any other */
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		daemon->signals[i] =
			evsignal_new(loop_event_base(daemon->loop), numbers[i], on_signal, daemon);
		event_add(daemon->signals[i], NULL);
	}
}

static int start(struct daemon *daemon, struct error *err)
{
	const struct sm_config *config = &daemon->config;
	struct port_wish wish = { config->guid, config->device, config->port };
	const char *dir = state_dir_path(config->state_dir);
	struct transport *transport;
	struct port_choice choice;

	if (local_port_find(&wish, &choice, err))
		return -1;
	daemon->lock = state_dir_lock(dir, err);
	if (daemon->lock < 0 || refuse_if_managed(config, &choice, err) || open_log(daemon, err))
		return -1;
	daemon->loop = loop_event_create();
	catch_signals(daemon);
	if (open_state(daemon, dir, err))
		return -1;
	transport = transport_umad_open(daemon->loop, &choice, err);
	if (!transport)
		return -1;
	daemon->sm = manager_create(daemon->loop, transport, &daemon->config, daemon->store, err);
	if (!daemon->sm)
		return -1;
	transport->lost = on_port_lost;
	transport->lost_arg = daemon;
	control_server_serve(daemon->control, daemon->sm, daemon->store);
	daemon->service = service_start(daemon->loop, daemon->sm);
	if (config->once)
		manager_on_settled(daemon->sm, on_settled_once, daemon);
	return 0;
}

static void stop(struct daemon *daemon)
{
	if (daemon->service)
		service_stop(daemon->service);
	if (daemon->control)
		control_server_destroy(daemon->control);
	if (daemon->sm)
		manager_destroy(daemon->sm);
	if (daemon->store)
		store_close(daemon->store);
	for (size_t i = 0; i < ARRAY_SIZE(daemon->signals) && daemon->signals[i]; i++)
		event_free(daemon->signals[i]);
	if (daemon->loop)
		loop_destroy(daemon->loop);
	if (daemon->lock >= 0)
		close(daemon->lock);
	log_to_stream(NULL);
	if (daemon->log && daemon->log != stderr && daemon->log != stdout)
		fclose(daemon->log);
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
	log_to_stream(NULL);
	config_init(&daemon.config);
	status = config_from_arguments(&daemon.config, argc, argv, &err);
	if (!status)
		status = run(&daemon, &err);
	if (status && err.text[0])
		log_error("%s", err.text);
	config_free(&daemon.config);
	return status;
}
