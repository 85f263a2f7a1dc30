/* A timer on the event loop feeds the watchdog, so a loop that hangs gets the daemon restarted. */
#include "sm/daemon/service.h"

#include <inttypes.h>
#include <string.h>
#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include "fabric/names.h"
#include "mad/local_port.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"
#include "util/text.h"

#define PORT_CHECK_INTERVAL (10 * NS_PER_SEC)

struct service {
	struct loop *loop;
	struct manager *sm; /* or NULL */
	struct timer timer;
	struct job *job; /* which has the list of ports to itself */
	struct local_port *ports;
	size_t num_ports;
	uint64_t interval, next_prefix_check;
	struct line status;
	bool has_watchdog, warned_of_prefix;
};

static void notify(const char *message)
{
#ifdef HAVE_SYSTEMD
	sd_notify(0, message);
#endif
}

static uint64_t watchdog_ns(void)
{
	uint64_t microseconds = 0;

#ifdef HAVE_SYSTEMD
	sd_watchdog_enabled(0, &microseconds);
#endif
	return microseconds * NS_PER_US;
}

static void set_status(struct service *service, const char *text)
{
	struct line line;

	line_format(&line, "STATUS=%s", text);
	if (strcmp(line.text, service->status.text) != 0)
		notify(line.text);
	service->status = line;
}

static void report_status(struct service *service, const struct manager_status *status)
{
	struct line line;
	size_t problems;

	line_format(&line, "%s on %s, %zu of %zu links Active", status->state, status->port_name,
		    status->census.active_links, status->census.links);
	health_problems(manager_api(service->sm)->health, &problems);
	if (problems)
		line_format(&line, "%s, %zu problem%s (see weft status)", line.text, problems,
			    plural(problems));
	else if (status->converged)
		line_format(&line, "%s, converged", line.text);
	set_status(service, line.text);
}

/* Off the loop, because each of a port's files can take a firmware command to read. */
static void list_ports(void *arg)
{
	struct service *service = arg;

	free(service->ports);
	service->num_ports = local_ports_list(&service->ports);
}

/* A manager that has set a port up has given it its own LID as well. */
static void note_idle_ports(const struct service *service)
{
	json_t *idle = json_array();

	for (const struct local_port *port = service->ports;
	     port < service->ports + service->num_ports; port++)
		if (port->infiniband && port->has_link && !port->active && !port->sm_lid &&
		    !manager_knows_port(service->sm, port->guid))
			json_array_append_new(
				idle, json_pack("{s:o, s:o}", "name",
						json_sprintf("%s port %d", port->device, port->num),
						"guid", json_guid(port->guid)));
	health_note_idle_ports(manager_api(service->sm)->health, idle);
}

/* MPI libraries take ports with one prefix to be in one subnet, and hang if they are not. */
static void check_prefixes(void *arg)
{
	struct service *service = arg;
	struct manager_status status = manager_status(service->sm);
	const struct local_port *ports = service->ports, *clash = NULL;

	service->job = NULL;
	if (!status.converged)
		return;
	note_idle_ports(service);
	for (const struct local_port *port = ports; port < ports + service->num_ports; port++)
		if (port->infiniband && port->active && port->gid_prefix == status.subnet_prefix &&
		    !manager_knows_port(service->sm, port->guid))
			clash = port;
	if (clash && !service->warned_of_prefix)
		log_warning(
			"%s port %d is in another subnet with the same prefix, 0x%016" PRIx64
			", so programs cannot tell the two apart; give one of them another subnet_prefix",
			clash->device, clash->num, clash->gid_prefix);
	service->warned_of_prefix = clash;
	service->next_prefix_check = loop_now(service->loop) + PORT_CHECK_INTERVAL;
}

static void on_timer(void *arg)
{
	struct service *service = arg;
	struct manager_status status;

	timer_start(&service->timer, service->interval);
	if (service->has_watchdog)
		notify("WATCHDOG=1");
	if (!service->sm)
		return;
	status = manager_status(service->sm);
	report_status(service, &status);
	if (status.converged && !service->job &&
	    loop_now(service->loop) >= service->next_prefix_check)
		service->job = job_start(service->loop, list_ports, check_prefixes, service);
}

struct service *service_start(struct loop *loop)
{
	struct service *service = xmalloc(sizeof(*service));
	uint64_t watchdog = watchdog_ns();

	*service = (struct service){
		.loop = loop,
		.interval = watchdog ? MIN(watchdog / 3, NS_PER_SEC) : NS_PER_SEC,
		.has_watchdog = watchdog,
	};
	timer_init(&service->timer, loop, on_timer, service);
	notify("READY=1");
	return service;
}

void service_follow(struct service *service, struct manager *sm, const char *why_none)
{
	if (service->job)
		job_cancel(service->job);
	service->job = NULL;
	service->sm = sm;
	if (!sm)
		set_status(service, why_none);
	on_timer(service);
}

void service_stop(struct service *service)
{
	notify("STOPPING=1");
	timer_stop(&service->timer);
	if (service->job)
		job_cancel(service->job);
	free(service->ports);
	free(service);
}
