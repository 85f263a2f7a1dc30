/* The manager's life: its start and stop, each new discovery, and the periodic checks. */
#include "sm/private.h"

#include <inttypes.h>

#include "sm/election/peers.h"
#include "sm/review.h"
#include "sm/routes/routes.h"
#include "util/alloc.h"

/* A local port, which no switch watches over, is polled this often. */
#define TICK NS_PER_SEC

bool manager_locate_port(const struct smp_request *request, struct smp_route *route)
{
	const struct port *port = request->arg;

	return !managed(port->node)->sm->rediscover && discovery_rely_on_route(port, route);
}

static void start_discovery(struct manager *sm)
{
	sm->explored = sm->writing = sm->rediscover = sm->owns_origin = sm->up = false;
	sm->discovery = discovery_create(sm->loop, sm->smps, 0, &manager_hooks, sm);
	sm->fabric = discovery_fabric(sm->discovery);
}

/* This cancels every SMP that has not gone out, so it is also how the manager stops writing. */
static void stop_discovery(struct manager *sm)
{
	parts_call(forget, sm);
	for_each_node(node, sm->fabric)
		admit_release_node(node);
	routes_reset(sm->routes);
	discovery_destroy(sm->discovery);
}

void manager_restart_discovery(struct manager *sm)
{
	stop_discovery(sm);
	start_discovery(sm);
}

static void sweep(struct manager *sm)
{
	uint64_t interval = sm->config->sweep_interval * NS_PER_SEC;

	/* Half a tick early, or jitter would put it off by a whole one. */
	sm->next_sweep = interval ? loop_now(sm->loop) + interval - TICK / 2 : UINT64_MAX;
	discovery_sweep(sm->discovery);
	ports_forgive(sm);
	parts_call(sweep, sm);
}

static void tick(void *arg)
{
	struct manager *sm = arg;
	struct port *origin = sm->fabric->origin;

	timer_start(&sm->tick, TICK);
	store_tick(sm->store);
	if (!origin || !sm->explored)
		return;
	sm->owns_origin |= sm->writing && port_lease(origin) &&
			   origin->info.sm_lid == port_lease(origin)->record.lid;
	/* No trap can tell us that our own cable has failed. */
	if (origin->num)
		discovery_look(origin->node, LOOK_SELF);
	if (sm->writing && loop_now(sm->loop) >= sm->next_sweep)
		sweep(sm);
}

static bool on_smp(const struct mad_message *message, void *arg)
{
	const struct mad_header *header = &message->header;
	struct manager *sm = arg;

	if (header->method == UMAD_METHOD_TRAP)
		return traps_handle(sm, message);
	if (header->attribute != UMAD_SM_ATTR_SM_INFO ||
	    (header->method != UMAD_METHOD_GET && header->method != UMAD_METHOD_SET))
		return false;
	peers_answer(sm->peers, message);
	return true;
}

static struct smp_client *create_smp_client(const struct manager *sm)
{
	const struct sm_config *config = sm->config;
	struct smp_settings settings = {
		.window = config->max_wire_smps ? MIN(config->max_wire_smps, SMP_WINDOW_MAX) :
						  SMP_WINDOW_MAX,
		.device_window = config->max_smps_per_device,
		.timeout_ms = config->transaction_timeout,
		.retries = config->transaction_retries,
	};

	return smp_client_create(sm->loop, sm->endpoint, &settings);
}

static struct lid_table *load_lids(const struct manager *sm)
{
	struct lid_record *records;
	size_t count = store_load_lids(sm->store, &records);
	struct lid_table *table = lid_table_create(records, count, loop_wall_ms(sm->loop));

	free(records);
	return table;
}

struct manager *manager_create(struct loop *loop, struct transport *transport,
			       struct sm_config *config, struct store *store, struct error *err)
{
	struct mad_endpoint *endpoint = mad_endpoint_create(loop, transport, MAD_MANAGER, err);
	struct manager *sm;

	if (!endpoint)
		return NULL;
	sm = xmalloc(sizeof(*sm));
	*sm = (struct manager){
		.loop = loop,
		.config = config,
		.policy = config->route_policy,
		.store = store,
		.endpoint = endpoint,
		.self = { .guid = transport->port_guid,
			  .sm_key = config->sm_key,
			  .priority = config->sm_priority,
			  .state = SM_DISCOVERING },
		.next_sweep = config->sweep_interval ?
				      loop_now(loop) + config->sweep_interval * NS_PER_SEC :
				      UINT64_MAX,
		.reassign_lids = config->reassign_lids,
	};
	sm->smps = create_smp_client(sm);
	sm->lids = load_lids(sm);
	sm->review = review_create(sm);
	parts_call(start, sm);
	timer_init(&sm->tick, loop, tick, sm);
	mad_endpoint_on_request(endpoint, UMAD_CLASS_SUBN_DIRECTED_ROUTE, on_smp, sm);
	mad_endpoint_on_request(endpoint, UMAD_CLASS_SUBN_LID_ROUTED, on_smp, sm);

	journal(sm, LOG_INFO, "started", NULL, NULL,
		"weftd " PACKAGE_VERSION " is discovering from %s (0x%016" PRIx64
		"), with priority %u",
		transport->name, transport->port_guid, sm->self.priority);
	start_discovery(sm);
	timer_start(&sm->tick, TICK);
	return sm;
}

void manager_destroy(struct manager *sm)
{
	review_flush(sm->review);
	journal(sm, LOG_INFO, "stopped", NULL, NULL,
		"weftd is stopping; the fabric stays as it is");
	parts_call(forget, sm);
	for_each_node(node, sm->fabric)
		admit_release_node(node);
	parts_stop(sm);
	discovery_destroy(sm->discovery);
	review_destroy(sm->review);
	timer_stop(&sm->tick);
	lid_table_destroy(sm->lids);
	smp_client_destroy(sm->smps);
	mad_endpoint_destroy(sm->endpoint);
	free(sm);
}

struct manager_status manager_status(struct manager *sm)
{
	struct manager_status status = {
		.self = sm->self,
		.port_name = mad_endpoint_transport(sm->endpoint)->name,
		.lid = sm->fabric->origin ? sm->fabric->origin->info.lid : 0,
		.subnet_prefix = sm->config->subnet_prefix,
		.engine = routes_engine(sm->routes),
		.routing_warning = routes_warning(sm->routes),
		.mads = *mad_endpoint_counters(sm->endpoint),
		.smps = *smp_client_counters(sm->smps),
		.traps = sm->traps,
		.stray_traps = sm->stray_traps,
	};

	status.self.sm_key = 0;
	status.num_others = peers_count(sm->peers);
	review_report(sm->review, &status);
	return status;
}

bool manager_knows_port(const struct manager *sm, uint64_t guid)
{
	return fabric_find_port(sm->fabric, guid);
}

void manager_on_settled(struct manager *sm, void (*settled)(void *arg), void *arg)
{
	review_on_settled(sm->review, settled, arg);
}

int manager_rebalance(struct manager *sm, struct error *err)
{
	if (!sm->writing)
		return error_set(err, "this weftd is %s, and only the one master may change routes",
				 sm->contested ? "one of two masters" :
						 sm_state_name(sm->self.state));
	routes_force(sm->routes, true);
	review_touch(sm->review);
	return 0;
}
