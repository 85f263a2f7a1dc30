/* Puts the subsystems together, lowest first, and takes them apart. */
#include "sm/daemon/private.h"

#include <inttypes.h>

#include "sm/api/http/http.h"
#include "sm/api/inspect.h"
#include "sm/audit/audit.h"
#include "sm/congestion/congestion.h"
#include "sm/daemon/members.h"
#include "sm/daemon/reload.h"
#include "sm/tenants/tenants.h"
#include "util/alloc.h"

#define OBSERVER_SMPS_PER_SECOND 5000

static bool on_smp(const struct mad_message *message, void *arg)
{
	const struct mad_header *header = &message->header;
	struct manager *sm = arg;

	if (header->method == UMAD_METHOD_TRAP)
		return subnet_handle_trap(sm->subnet, message);
	if (header->attribute != UMAD_SM_ATTR_SM_INFO ||
	    (header->method != UMAD_METHOD_GET && header->method != UMAD_METHOD_SET))
		return false;
	ha_answer(sm->ha, message);
	return true;
}

static struct smp_client *create_smp_client(struct loop *loop, struct mad_endpoint *endpoint,
					    const struct sm_config *config)
{
	struct smp_settings settings = {
		.window = config->max_wire_smps ? MIN(config->max_wire_smps, SMP_WINDOW_MAX) :
						  SMP_WINDOW_MAX,
		.device_window = config->max_smps_per_device,
		.timeout_ms = config->transaction_timeout,
		.retries = config->transaction_retries,
		.per_second = config->observe ? OBSERVER_SMPS_PER_SECOND : 0,
	};

	return smp_client_create(loop, endpoint, &settings);
}

static void create_subsystems(struct manager *sm)
{
	struct core *core = sm->core;

	sm->keeper = keeper_create(core);
	sm->subnet = subnet_create(core);
	sm->ports = ports_create(core, sm->subnet);
	sm->routes = routes_create(core, sm->subnet, sm->keeper, sm->ports);
	sm->multicast = multicast_create(core, sm->subnet, sm->routes);
	sm->perf = perf_create(core, sm->subnet, sm->routes);
	sm->congestion = congestion_create(core, sm->subnet, sm->routes);
	sm->sa = sa_create(core, sm->subnet, sm->ports, sm->routes, sm->multicast);
	sm->audit = audit_create(core, sm->subnet, sm->routes);
	sm->ha = ha_create(core, sm->subnet, sm->keeper, sm->routes, sm->sa);
	sm->tenants = tenants_create(core, sm->subnet, sm->keeper, sm->ports, sm->ha);
	sm->round = round_create(sm);
	sm->members = members_create(sm);
	reload_start(sm);
	sm->history = history_create(sm);
	sm->convergence = convergence_create(sm->subnet);
	sm->health = health_create(core, sm->subnet, sm->convergence, sm->routes, sm->perf, sm->ha);
	sm->api = (struct api){ core,	    sm->subnet, sm->routes,	 sm->perf,
				sm->sa,	    sm->ha,	sm->convergence, sm->health,
				sm->keeper, sm->ports,	sm->tenants };
	core_register(core, &inspect_subsystem, &sm->api);
	sm->http = http_create(&sm->api);
}

static void destroy_subsystems(struct manager *sm)
{
	core_unregister_all(sm->core);
	http_destroy(sm->http);
	health_destroy(sm->health);
	convergence_destroy(sm->convergence);
	history_destroy(sm->history);
	reload_stop(sm);
	members_destroy(sm->members);
	round_destroy(sm->round);
	tenants_destroy(sm->tenants);
	ha_destroy(sm->ha);
	audit_destroy(sm->audit);
	sa_destroy(sm->sa);
	congestion_destroy(sm->congestion);
	perf_destroy(sm->perf);
	multicast_destroy(sm->multicast);
	routes_destroy(sm->routes);
	ports_destroy(sm->ports);
	subnet_destroy(sm->subnet);
	keeper_destroy(sm->keeper);
}

struct manager *manager_create(struct loop *loop, struct transport *transport,
			       struct sm_config *config, struct store *store, struct error *err)
{
	struct mad_endpoint *endpoint = mad_endpoint_create(
		loop, transport, config->observe ? MAD_OBSERVER : MAD_MANAGER, err);
	struct manager *sm;

	if (!endpoint)
		return NULL;
	sm = xcalloc(1, sizeof(*sm));
	sm->config = config;
	sm->core = core_create(&(struct core){ loop, config, store, endpoint,
					       create_smp_client(loop, endpoint, config),
					       &config->own },
			       &(struct sm_info){ .guid = transport->port_guid,
						  .sm_key = config->sm_key,
						  .priority = config->sm_priority },
			       config->observe ? ROLE_OBSERVER : ROLE_DISCOVERING);
	create_subsystems(sm);
	mad_endpoint_on_request(endpoint, UMAD_CLASS_SUBN_DIRECTED_ROUTE, on_smp, sm);
	mad_endpoint_on_request(endpoint, UMAD_CLASS_SUBN_LID_ROUTED, on_smp, sm);
	if (config->observe)
		journal(sm->core, LOG_INFO, "started", NULL, NULL,
			"weftd " PACKAGE_VERSION " is observing from %s (0x%016" PRIx64
			"), and will write nothing to the fabric",
			transport->name, transport->port_guid);
	else
		journal(sm->core, LOG_INFO, "started", NULL, NULL,
			"weftd " PACKAGE_VERSION " is discovering from %s (0x%016" PRIx64
			"), with priority %u",
			transport->name, transport->port_guid, core_self(sm->core)->priority);
	subnet_start(sm->subnet);
	return sm;
}

void manager_leave(struct manager *sm, void (*done)(void *arg), void *arg)
{
	ha_leave(sm->ha, done, arg);
}

void manager_destroy(struct manager *sm)
{
	keeper_stop(sm->keeper);
	convergence_flush(sm->convergence);
	journal(sm->core, LOG_INFO, "stopped", NULL, NULL,
		"weftd is stopping; the fabric stays as it is");
	subnet_stop(sm->subnet);
	destroy_subsystems(sm);
	smp_client_destroy(sm->core->smps);
	mad_endpoint_destroy(sm->core->endpoint);
	core_destroy(sm->core);
	free(sm);
}

struct api *manager_api(struct manager *sm)
{
	return &sm->api;
}

struct manager_status manager_status(struct manager *sm)
{
	return api_status(&sm->api);
}

bool manager_knows_port(const struct manager *sm, uint64_t guid)
{
	return fabric_find_port(subnet_fabric(sm->subnet), guid);
}

void manager_on_settled(struct manager *sm, void (*settled)(void *arg), void *arg)
{
	convergence_on_settled(sm->convergence, settled, arg);
}
