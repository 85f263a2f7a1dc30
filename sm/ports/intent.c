/* PortInfo has no field mask, so the intent is what was read with our parameters laid over it. */
#include "sm/ports/intent.h"

#include "fabric/rate.h"
#include "util/rng.h"

/* Until a link is armed nothing crosses it; after that, a new MTU or lane count would break it. */
static bool is_settled(const struct port *port)
{
	return port->info.state > PORT_INIT;
}

static unsigned link_mtu(const struct port *port)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;
	unsigned mtu = MIN(own->mtu_cap, far->mtu_cap);

	if (is_settled(port) && mtu_bytes(own->neighbor_mtu))
		return own->neighbor_mtu;
	if (is_settled(port->peer) && mtu_bytes(far->neighbor_mtu))
		mtu = MIN(mtu, far->neighbor_mtu);
	return mtu_bytes(mtu) ? mtu : 1;
}

unsigned intent_lanes(const struct port *port, const struct sm_config *config)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;
	unsigned lanes = MIN(own->vl_cap, far->vl_cap);

	if (is_settled(port) && vl_count(own->operational_vls))
		return own->operational_vls;
	if (is_settled(port->peer) && vl_count(far->operational_vls))
		lanes = MIN(lanes, far->operational_vls);
	else
		lanes = MIN(lanes, config->max_op_vls);
	return vl_count(lanes) ? lanes : 1;
}

static void intend_address(const struct port *port, const struct port_address *address,
			   const struct sm_config *config, struct port_info *intent)
{
	intent->lid = address->lid;
	intent->sm_lid = address->sm_lid;
	intent->sm_sl = 0;
	intent->gid_prefix = config->subnet_prefix;
	intent->subnet_timeout = config->subnet_timeout;
	intent->m_key = config->m_key;
	intent->m_key_lease = config->m_key_lease_period;
	intent->m_key_protection = config->m_key_protection_level;
	/* Base port 0 has no LMC or MTU to set. */
	if (port->num || port->node->switch_info.enhanced_port0)
		intent->lmc = address->lmc;
	if (!port->num && port->node->switch_info.enhanced_port0)
		intent->neighbor_mtu = port->info.mtu_cap;
}

static void intend_link(const struct port *port, const struct sm_config *config,
			struct port_info *intent)
{
	bool trunk = port_is_trunk(port);

	intent->neighbor_mtu = link_mtu(port);
	intent->operational_vls = intent_lanes(port, config);
	intent->link_down_default = PHYS_POLLING;
	intent->phys_error_threshold = config->local_phy_errors_threshold;
	intent->overrun_threshold = config->overrun_errors_threshold;
	if (port->node->type != NODE_CA)
		intent->hoq_life = trunk ? config->head_of_queue_lifetime :
					   config->leaf_head_of_queue_lifetime;
	if (node_is_switch(port->node))
		intent->vl_stall_count =
			trunk ? config->vl_stall_count : config->leaf_vl_stall_count;
	if (trunk)
		intent->enforce_inbound = intent->enforce_outbound = 0;
}

struct port_info intent_for_port(const struct port *port, const struct port_address *address,
				 const struct sm_config *config)
{
	struct port_info intent = port->info;

	/* Zero is "no change" in these, and what was read may not be writable. */
	intent.state = PORT_NO_CHANGE;
	intent.phys_state = PHYS_NO_CHANGE;
	intent.link_down_default = 0;
	intent.width_enabled = 0;
	intent.speed_enabled = 0;
	intent.ext_speed_enabled = 0;
	intent.ext2_speed_enabled = 0;

	if (port_is_end(port))
		intend_address(port, address, config, &intent);
	if (port->num)
		intend_link(port, config, &intent);
	return intent;
}

uint64_t intent_mismatch(const struct port *port, const struct port_info *intent)
{
	uint64_t digest = 0;

#define COMPARE(field)                         \
	if (port->info.field != intent->field) \
	digest = mix64(mix64(digest + __LINE__ + port->info.field) + intent->field) | 1

	COMPARE(lid);
	COMPARE(lmc);
	COMPARE(sm_lid);
	COMPARE(sm_sl);
	COMPARE(gid_prefix);
	COMPARE(subnet_timeout);
	COMPARE(m_key);
	COMPARE(m_key_lease);
	COMPARE(m_key_protection);
	COMPARE(neighbor_mtu);
	COMPARE(operational_vls);
	COMPARE(phys_error_threshold);
	COMPARE(overrun_threshold);
	COMPARE(hoq_life);
	COMPARE(vl_stall_count);
	COMPARE(enforce_inbound);
	COMPARE(enforce_outbound);
	if (intent->link_down_default) {
		COMPARE(link_down_default);
	}
#undef COMPARE
	return digest;
}
