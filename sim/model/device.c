/* Kinds of hardware, what they hold at power-on, and faults that strike a whole node. */
#include "sim/model/device.h"

#include "sim/model/external.h"
#include "sim/model/function.h"
#include "sim/model/replay.h"
#include "sim/model/stand_in.h"
#include "util/alloc.h"

#define CAP_TRAPS	  0x00000008
#define CAP_SYSTEM_GUID	  0x00000800
#define CAP_MASK_NOTICE	  0x00400000
#define CAP_CHANGE_NOTICE 0x04000000

#define WIDTH_2X 0x10

/* The one family whose links run at FDR10. */
#define SWITCHX_ID   0xc738
#define CONNECTX3_ID 0x1003

#define QUANTUM_ID 0xd2f0

static const struct sim_model default_model = {
	.mtu_cap = 5,
	.vl_cap = 4,
	.guid_cap = 32,
	.partition_cap = 128,
	.enforcement_cap = 32,
	.linear_cap = LID_UNICAST_MAX + 1,
	.multicast_cap = 4096,
	.client_reregister = true,
	.sl_mapping = true,
	.optimized_sl2vl = true,
	.multicast_top = true,
	.repeats_traps = true,
	.extended_counters = true,
};

static uint32_t capabilities(const struct port *end)
{
	const struct sim_model *model = &device_of(end->node)->model;
	uint32_t mask = CAP_TRAPS | CAP_SYSTEM_GUID | CAP_MASK_NOTICE | CAP_CHANGE_NOTICE;

	if (endpoint_of(end)->issm_holder)
		mask |= CAP_IS_SM;
	if (model->sl_mapping)
		mask |= CAP_SL_MAPPING;
	if (model->client_reregister && !is_base_port0(end))
		mask |= CAP_CLIENT_REREGISTER;
	if (model->multicast_top && node_is_switch(end->node))
		mask |= CAP_MULTICAST_FDB_TOP;
	return mask;
}

static void erase_port(struct port *port)
{
	struct device_port *hw = hardware(port);

	free(hw->pkeys);
	free(hw->sl2vl);
	free(hw->vl_arbitration);
	free(hw->counters);
	hw->pkeys = NULL;
	hw->sl2vl = hw->vl_arbitration = NULL;
	hw->counters = NULL;
	hw->mads_sent = hw->mads_received = 0;
	timer_stop(&hw->training);
	if (hw->end) {
		stand_in_stop(port);
		free(hw->end->aliases);
		hw->end->aliases = NULL;
		free(hw->end->congestion);
		hw->end->congestion = NULL;
		timer_stop(&hw->end->lease);
		traps_clear(port);
	}
}

static void erase(struct node *node)
{
	struct device *device = device_of(node);

	for_each_port(port, node)
		erase_port(port);
	free(device->lft);
	free(device->mft);
	free(device->adaptive_blocks);
	device->adaptive_blocks = NULL;
	device->lft = NULL;
	device->mft = NULL;
	device->lft_size = device->mft_size = 0;
}

static void initialise_port(struct port *port)
{
	const struct sim_model *model = &device_of(port->node)->model;
	struct device_port *hw = hardware(port);
	struct port_info *info = &port->info;

	*info = (struct port_info){
		.state = port->num ? PORT_DOWN : PORT_INIT,
		.phys_state = port->num ? PHYS_POLLING : PHYS_LINK_UP,
		.link_down_default = PHYS_POLLING,
		.mtu_cap = model->mtu_cap,
		.neighbor_mtu = model->mtu_cap,
		.vl_cap = model->vl_cap,
		.operational_vls = model->vl_cap,
		.vl_arb_high_cap = model->vl_cap > 1 ? 8 : 0,
		.vl_arb_low_cap = model->vl_cap > 1 ? 8 : 0,
		.hoq_life = is_end_port(port) ? 0 : 20,
	};
	if (is_end_port(port)) {
		info->gid_prefix = DEFAULT_PREFIX;
		info->capabilities = capabilities(port);
		info->guid_cap = model->guid_cap;
		info->subnet_timeout = 18;
		info->resp_time = 16;
	}
	port_set_rate(port, hw->lanes, model->old ? MIN(hw->speed, SPEED_QDR) : hw->speed);
	if (port_speed(port) >= SPEED_HDR) {
		info->width_enabled = info->width_supported |= WIDTH_2X;
		end_port_of(port)->info.capabilities2 |= CAP2_WIDTH_2X | CAP2_PORT_INFO_EXTENDED;
	}
	hw->fdr10_enabled = port->fdr10;
	hw->epoch++;
}

/* The links must be down. */
static void initialise(struct node *node)
{
	const struct sim_model *model = &device_of(node)->model;

	erase(node);
	node->partition_cap = model->partition_cap;
	if (node_is_switch(node))
		node->switch_info = (struct switch_info){
			.linear_cap = model->linear_cap,
			.linear_top = model->wild_linear_top ? 0xc000 : 0,
			.multicast_cap = model->multicast_cap,
			.enforcement_cap = model->enforcement_cap,
			.inbound_enforcement_cap = model->enforcement_cap > 0,
			.outbound_enforcement_cap = model->enforcement_cap > 0,
			.life_time = 20,
			.optimized_sl2vl = model->optimized_sl2vl && model->sl_mapping,
			.enhanced_port0 = model->enhanced_port0,
		};
	for_each_port(port, node)
		initialise_port(port);
	replay_capabilities(node);
	for_each_external_port(port, node)
		functions_initialise(port);
}

static void initialise_keeping_lids(struct node *node)
{
	struct {
		uint16_t lid;
		uint8_t lmc;
	} kept[NODE_MAX_PORTS + 1] = { 0 };

	for (unsigned i = 0; i <= node->num_ports; i++) {
		kept[i].lid = node->ports[i].info.lid;
		kept[i].lmc = node->ports[i].info.lmc;
	}
	initialise(node);
	for (unsigned i = 0; i <= node->num_ports; i++) {
		node->ports[i].info.lid = kept[i].lid;
		if (!is_base_port0(&node->ports[i]) && kept[i].lid % (1U << kept[i].lmc) == 0)
			node->ports[i].info.lmc = kept[i].lmc;
	}
}

/* A port with no rate of its own is as fast as the fastest of its node. */
static void learn_rates(struct node *node)
{
	enum link_speed best = SPEED_UNKNOWN;

	for_each_port(port, node)
		best = MAX(best, port_speed(port));
	for_each_port(port, node) {
		struct device_port *hw = hardware(port);
		bool known = port_rate_mbps(port);

		hw->lanes = known ? port_lanes(port) : 4;
		hw->speed = known ? port_speed(port) : best ? best : SPEED_EDR;
		hw->cable_lanes = 12;
		hw->cable_speed = SPEED_XDR;
	}
	if (best == SPEED_FDR10 && !node->vendor_id) {
		node->vendor_id = MELLANOX;
		node->device_id = node_is_switch(node) ? SWITCHX_ID : CONNECTX3_ID;
	}
}

static void finish_boot(void *node)
{
	sim_power(node, true);
}

static void finish_training(void *port)
{
	link_train(port);
}

static void expire_lease(void *arg)
{
	((struct port *)arg)->info.m_key_protection = 0;
}

void device_create(struct sim *sim, struct node *node)
{
	struct device *device =
		xcalloc(1, sizeof(*device) + (node->num_ports + 1) * sizeof(struct device_port));

	node->owner = device;
	device->sim = sim;
	device->guid = node->guid;
	device->model = default_model;
	if (node_is_switch(node)) {
		device->model.enhanced_port0 = node->switch_info.enhanced_port0;
		device->model.partition_cap = 8;
		device->model.guid_cap = 1;
	}
	timer_init(&device->boot, sim->loop, finish_boot, node);
	for_each_port(port, node) {
		struct device_port *hw = hardware(port);

		timer_init(&hw->training, sim->loop, finish_training, port);
		if (!is_end_port(port))
			continue;
		hw->end = xcalloc(1, sizeof(*hw->end));
		hw->end->guid = port->guid;
		timer_init(&hw->end->lease, sim->loop, expire_lease, port);
	}
	learn_rates(node);
	initialise_keeping_lids(node);
}

void device_destroy(struct node *node)
{
	erase(node);
	timer_stop(&device_of(node)->boot);
	for_each_port(port, node) {
		struct endpoint *end = hardware(port)->end;

		if (end && end->host)
			host_destroy(end->host);
		if (end && end->external)
			external_destroy(end->external);
		if (end && end->virtualization)
			virtualization_destroy(end->virtualization);
		free(end);
	}
	free(node->owner);
}

struct sim_model sim_model(const struct node *node)
{
	return device_of(node)->model;
}

void sim_set_model(struct node *node, const struct sim_model *model)
{
	struct sim *sim = device_of(node)->sim;

	device_of(node)->model = *model;
	for_each_external_port(port, node) {
		if (model->planes)
			endpoint_of(port)->guid = endpoint_of(&node->ports[1])->guid;
		/* Before the first packet this is how the fabric was built, and leaves no trace. */
		if (sim->arrivals)
			link_reset(port);
		else if (port->peer)
			port->peer->info.phys_state = PHYS_POLLING;
	}
	initialise_keeping_lids(node);
	for_each_external_port(port, node)
		link_train(port);
}

static bool one_in(struct sim *sim, unsigned n)
{
	return !rng_below(&sim->rng, n);
}

void sim_mix_models(struct sim *sim)
{
	for_each_node(node, sim->fabric) {
		struct sim_model model = sim_model(node);

		model.mtu_cap = 4 + one_in(sim, 2);
		model.vl_cap = 1 + rng_below(&sim->rng, 5);
		model.enhanced_port0 = node_is_switch(node) && one_in(sim, 2);
		model.old = one_in(sim, 5);
		model.hides_extended_speeds = one_in(sim, 2);
		model.client_reregister = !one_in(sim, 5);
		model.optimized_sl2vl = one_in(sim, 2);
		model.multicast_top = one_in(sim, 2);
		model.wild_linear_top = one_in(sim, 4);
		model.repeats_traps = one_in(sim, 2);
		model.extended_counters = !model.old;
		model.lacks_congestion_control = model.old;
		model.shared_counters = one_in(sim, 2);
		model.needs_link_reset = model.rejects_extended_port0 = one_in(sim, 2);
		model.rejects_sl2vl_wildcards = one_in(sim, 4);
		sim_set_model(node, &model);
	}
}

void sim_make_fussy(struct sim *sim)
{
	for_each_node(node, sim->fabric) {
		struct sim_model *model = &device_of(node)->model;

		model->needs_link_reset = model->rejects_extended_port0 = true;
		model->rejects_sl2vl_wildcards = one_in(sim, 2);
		model->slow_sl2vl_wildcards = !model->rejects_sl2vl_wildcards;
	}
}

void device_set_adaptive_routing(struct node *node, bool on)
{
	struct device *device = device_of(node);

	device->has_adaptive_routing = true;
	free(device->adaptive_blocks);
	device->adaptive_blocks = on ? xcalloc(LFT_BLOCKS, sizeof(bool)) : NULL;
	for (unsigned block = 0; on && block < LFT_BLOCKS; block++)
		device->adaptive_blocks[block] = true;
}

void sim_set_adaptive_routing(struct node *node, bool on)
{
	node->vendor_id = MELLANOX;
	node->device_id = QUANTUM_ID;
	device_set_adaptive_routing(node, on);
}

void sim_silence(struct node *node, bool silent)
{
	device_of(node)->silent = silent;
}

void sim_power(struct node *node, bool on)
{
	struct device *device = device_of(node);

	timer_stop(&device->boot);
	if (device->off != on)
		return;
	device->off = !on;
	for_each_external_port(port, node)
		link_reset(port);
	if (on)
		hardware(end_port_of(&node->ports[1]))->bounced_at = loop_now(device->sim->loop);
	else
		initialise(node);
	external_notify(&node->ports[1]);
}

void sim_reboot(struct node *node, uint64_t down_ns)
{
	sim_power(node, false);
	timer_start(&device_of(node)->boot, down_ns);
}

void sim_reboot_after(struct node *node, unsigned smps, uint64_t down_ns)
{
	device_of(node)->smps_until_reboot = smps;
	device_of(node)->reboot_ns = down_ns;
}

void sim_set_guids(struct node *node, uint64_t node_guid, uint64_t port_guid)
{
	device_of(node)->guid = node_guid;
	for_each_port(port, node)
		if (is_end_port(port))
			endpoint_of(port)->guid = port_guid++;
}

void sim_describe(struct node *node, const char *description)
{
	node_set_description(node, description);
	for_each_port(port, node)
		if (is_end_port(port))
			trap_local_change(port, NOTICE_CHANGED_DESCRIPTION);
}
