/* PortInfo, where hardware is strictest. A Set that is rejected changes nothing. */
#include <string.h>

#include "fabric/names.h"
#include "mad/field.h"
#include "sim/model/function.h"
#include "sim/model/sma.h"

#define ALL_WIDTHS	255
#define ALL_SPEEDS	15
#define ALL_EXT_SPEEDS	31
#define ALL_EXT2_SPEEDS 7

/* A manager may have requests under way for this long after it learns that a link fell. */
#define BOUNCE_GRACE_NS NS_PER_SEC

/* Bytes of Mellanox's ExtendedPortInfo, whose bit 0 stands for FDR10. */
enum {
	MLNX_CHANGE_ENABLE = 3,
	MLNX_SUPPORTED = 7,
	MLNX_ENABLED = 11,
	MLNX_ACTIVE = 15
};

#define reject(rule, ...) \
	(violation(rule, smp->packet->from, port, __VA_ARGS__), UMAD_STATUS_INVALID_ATTR_VALUE)

static bool is_subset(unsigned wanted, unsigned supported, unsigned all)
{
	return wanted == all || !(wanted & ~supported);
}

static uint16_t check_link(struct smp *smp, struct port *port, const struct port_info *wanted)
{
	const struct port_info *info = &port->info;

	if (!is_subset(wanted->width_enabled, info->width_supported, ALL_WIDTHS) ||
	    !is_subset(wanted->speed_enabled, info->speed_supported, ALL_SPEEDS) ||
	    !is_subset(wanted->ext2_speed_enabled, info->ext2_speed_supported, ALL_EXT2_SPEEDS) ||
	    !(wanted->ext_speed_enabled == EXT_SPEEDS_OFF ||
	      is_subset(wanted->ext_speed_enabled, info->ext_speed_supported, ALL_EXT_SPEEDS)))
		return reject("link-rate", "a width or speed is enabled but not supported");
	if (wanted->operational_vls > info->vl_cap)
		return reject("lanes", "OperationalVLs %u is above VLCap %u",
			      wanted->operational_vls, info->vl_cap);
	if (!wanted->neighbor_mtu || wanted->neighbor_mtu > info->mtu_cap)
		return reject("mtu", "NeighborMTU %u is not from 1 to MTUCap %u",
			      wanted->neighbor_mtu, info->mtu_cap);
	if (!is_end_port(port) && !pkey_capacity(port) &&
	    (wanted->enforce_inbound || wanted->enforce_outbound))
		return reject("enforcement", "the switch cannot enforce partitions");
	return 0;
}

static uint16_t check_addresses(struct smp *smp, struct port *port, const struct port_info *wanted)
{
	if (!lid_is_unicast(wanted->lid) || wanted->lid % (1U << wanted->lmc))
		return reject("lid", "LID %u with LMC %u is not an aligned unicast LID",
			      wanted->lid, wanted->lmc);
	if (!lid_is_unicast(wanted->sm_lid))
		return reject("sm-lid", "MasterSMLID %u is not a unicast LID", wanted->sm_lid);
	if (wanted->client_reregister && !port_has(port, CAP_CLIENT_REREGISTER))
		return reject("reregister", "ClientReregister is not supported");
	return 0;
}

/* Whether the sender had been told @port's present state when it first sent this request. */
static bool sender_knew(const struct smp *smp, const struct port *port)
{
	const struct device_port *hw = hardware(port);
	const struct packet *packet = smp->packet;

	if (hw->bounced_at && packet->first_sent < hw->bounced_at + BOUNCE_GRACE_NS)
		return false;
	/* Nobody has read the port yet, so this is a guess. */
	if (!hw->seen_by)
		return true;
	return hw->seen_by == packet->client && hw->seen_epoch == hw->epoch &&
	       hw->seen_at <= packet->first_sent;
}

static uint16_t check_transition(struct smp *smp, struct port *port, unsigned state)
{
	const struct port *peer = port->peer;

	if (port->info.state != state - 1)
		sim_record(sender_knew(smp, port), "port-state", smp->packet->from, port,
			   "cannot go from %s to %s", port_state_name(port->info.state),
			   port_state_name(state));
	else if (state == PORT_ACTIVE && peer && peer->info.state < PORT_ARMED)
		sim_record(sender_knew(smp, peer), "port-state", smp->packet->from, port,
			   "cannot go Active before the other end is Armed");
	else
		return 0;
	return UMAD_STATUS_INVALID_ATTR_VALUE;
}

static uint16_t check_states(struct smp *smp, struct port *port, const struct port_info *wanted)
{
	if (wanted->phys_state > PHYS_DISABLED)
		return reject("physical-state", "physical state %s cannot be written",
			      phys_state_name(wanted->phys_state));
	if (wanted->link_down_default > PHYS_POLLING)
		return reject("physical-state", "LinkDownDefaultState %u cannot be written",
			      wanted->link_down_default);
	if (wanted->phys_state && wanted->state > PORT_DOWN)
		return reject("physical-state", "a physical state goes only with PortState Down");
	if (wanted->state == PORT_INIT || wanted->state > PORT_ACTIVE)
		return reject("port-state", "PortState %s cannot be written",
			      port_state_name(wanted->state));
	if (wanted->state > PORT_DOWN && hardware(port)->awaits_reset)
		return reject("link-reset",
			      "the link was not reset after its MTU or OperationalVLs changed");
	return wanted->state > PORT_DOWN ? check_transition(smp, port, wanted->state) : 0;
}

static uint16_t check(struct smp *smp, struct port *port, const struct port_info *wanted)
{
	uint16_t status;

	if (is_base_port0(port) &&
	    (wanted->state || wanted->lmc || wanted->neighbor_mtu != port->info.neighbor_mtu))
		return reject("base-port-0", "its state, LMC and MTU cannot be changed");
	status = is_end_port(port) ? check_addresses(smp, port, wanted) : 0;
	if (!status)
		status = check_link(smp, port, wanted);
	return status ? status : check_states(smp, port, wanted);
}

static void enable(uint8_t *enabled, unsigned wanted, unsigned supported, unsigned all)
{
	if (wanted)
		*enabled = wanted == all ? supported : wanted;
}

static void apply_link(struct port_info *info, const struct port_info *wanted)
{
	enable(&info->width_enabled, wanted->width_enabled, info->width_supported, ALL_WIDTHS);
	enable(&info->speed_enabled, wanted->speed_enabled, info->speed_supported, ALL_SPEEDS);
	enable(&info->ext_speed_enabled, wanted->ext_speed_enabled, info->ext_speed_supported,
	       ALL_EXT_SPEEDS);
	enable(&info->ext2_speed_enabled, wanted->ext2_speed_enabled, info->ext2_speed_supported,
	       ALL_EXT2_SPEEDS);
	if (wanted->link_down_default)
		info->link_down_default = wanted->link_down_default;
	if (wanted->operational_vls)
		info->operational_vls = wanted->operational_vls;
	info->neighbor_mtu = wanted->neighbor_mtu;
	info->vl_high_limit = wanted->vl_high_limit;
	info->phys_error_threshold = wanted->phys_error_threshold;
	info->overrun_threshold = wanted->overrun_threshold;
	info->hoq_life = wanted->hoq_life;
	info->vl_stall_count = wanted->vl_stall_count;
	info->enforce_inbound = wanted->enforce_inbound;
	info->enforce_outbound = wanted->enforce_outbound;
}

static void apply_addresses(struct port *end, const struct port_info *wanted)
{
	struct port_info *info = &end->info;
	bool new_lid = info->lid != wanted->lid;
	bool new_sm = port_reports_sm_change(end) &&
		      (info->sm_lid != wanted->sm_lid || info->sm_sl != wanted->sm_sl);

	info->m_key = wanted->m_key;
	info->m_key_lease = wanted->m_key_lease;
	info->m_key_protection = wanted->m_key_protection;
	info->gid_prefix = wanted->gid_prefix;
	info->lid = wanted->lid;
	info->lmc = wanted->lmc;
	info->sm_lid = wanted->sm_lid;
	info->sm_sl = wanted->sm_sl;
	info->subnet_timeout = wanted->subnet_timeout;
	if (!wanted->m_key_violations)
		info->m_key_violations = 0;
	if (!wanted->p_key_violations)
		info->p_key_violations = 0;
	endpoint_of(end)->reregistrations += wanted->client_reregister;
	if (new_lid || wanted->client_reregister)
		host_notify(end, HOST_REREGISTER);
	else if (new_sm)
		host_notify(end, HOST_NEW_SM);
	functions_follow(end);
}

static void apply_states(struct smp *smp, struct port *port, const struct port_info *wanted)
{
	if (wanted->state > PORT_DOWN) {
		port_enter_state(port, wanted->state);
	} else if (!port->num) {
		/* Port 0 has no link to train. */
		if (wanted->state)
			port_enter_state(port, PORT_INIT);
	} else if (wanted->state || wanted->phys_state) {
		smp->resets_link = port;
		smp->phys_state = wanted->phys_state;
	}
}

static void report(struct smp *smp, struct port *port, bool reregister)
{
	struct port_info info = port->info;

	info.local_port = smp->packet->at->num;
	info.client_reregister = reregister;
	if (info.m_key_protection && (!smp->has_key || port != smp->end))
		info.m_key = 0;
	if (device_of(smp->node)->model.hides_extended_speeds &&
	    !(smp->modifier & PORT_INFO_EXTENDED_SPEEDS)) {
		info.ext_speed_supported = info.ext_speed_enabled = info.ext_speed_active = 0;
		info.ext2_speed_supported = info.ext2_speed_enabled = info.ext2_speed_active = 0;
	}
	port_info_encode(&info, smp->data);
	smp->packet->shows = port;
	smp->packet->shows_epoch = hardware(port)->epoch;
}

static bool changes_link_parameters(const struct port_info *info, const struct port_info *wanted)
{
	return wanted->neighbor_mtu != info->neighbor_mtu ||
	       (wanted->operational_vls && wanted->operational_vls != info->operational_vls);
}

uint16_t sma_port_info(struct smp *smp)
{
	const struct sim_model *model = &device_of(smp->node)->model;
	struct port *port = smp_port(smp, smp->modifier & ~PORT_INFO_EXTENDED_SPEEDS);
	bool extended = smp->modifier & PORT_INFO_EXTENDED_SPEEDS;
	struct port_info wanted;
	uint16_t status;

	if (!port)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (extended && !port_has(port, CAP_EXTENDED_SPEEDS))
		return reject("modifier-bit-31", "the device has no extended speeds");
	if (!smp->is_set) {
		report(smp, port, false);
		return 0;
	}
	if (extended && is_base_port0(port) && model->rejects_extended_port0)
		return reject("modifier-bit-31", "base port 0 takes no Set with that bit");
	port_info_decode(smp->data, &wanted);
	if (!extended)
		wanted.ext_speed_enabled = wanted.ext2_speed_enabled = 0;
	status = check(smp, port, &wanted);
	if (status)
		return status;
	hardware(port)->awaits_reset |= model->needs_link_reset && !node_is_switch(port->node) &&
					changes_link_parameters(&port->info, &wanted);
	apply_link(&port->info, &wanted);
	if (is_end_port(port))
		apply_addresses(port, &wanted);
	apply_states(smp, port, &wanted);
	report(smp, port, is_end_port(port) && wanted.client_reregister);
	return 0;
}

uint16_t sma_port_info_extended(struct smp *smp)
{
	const struct port *port;

	if (!smp->is_set && smp_show_captured(smp))
		return 0;
	if (smp->is_set || !port_tells_fec(smp->end))
		return smp_unsupported(smp);
	port = smp_port(smp, smp->modifier);
	if (!port)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	bits_put(smp->data, 0, 32, FEC_CAP_MODES);
	bits_put(smp->data, FEC_AT_ACTIVE * 8, 16, port_fec_mode(port));
	/* Bit n of a mask stands for mode n. */
	for (unsigned speed = SPEED_FDR; speed <= MIN(hardware(port)->speed, SPEED_NDR); speed++)
		bits_put(smp->data, FEC_AT_FDR_MODES * 8 + (speed - SPEED_FDR) * 32, 32,
			 0x10001U << fec_of_speed(speed));
	return 0;
}

uint16_t sma_mlnx_port_info(struct smp *smp)
{
	struct port *port;
	bool supported, changes = smp->is_set && smp->data[MLNX_CHANGE_ENABLE] & 1;
	bool enables = smp->data[MLNX_ENABLED] & 1;

	if (smp->node->vendor_id != MELLANOX)
		return smp_unsupported(smp);
	port = smp_port(smp, smp->modifier);
	if (!port)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (smp_show_captured(smp))
		supported = smp->data[MLNX_SUPPORTED] & 1;
	else
		supported =
			hardware(port)->speed == SPEED_FDR10 && !device_of(smp->node)->model.old;
	if (changes)
		hardware(port)->fdr10_enabled = supported && enables;
	smp->data[MLNX_SUPPORTED] = supported;
	smp->data[MLNX_ENABLED] = hardware(port)->fdr10_enabled;
	smp->data[MLNX_ACTIVE] = port_speed(port) == SPEED_FDR10;
	return 0;
}

unsigned sim_reregistrations(const struct port *port)
{
	return endpoint_of(port)->reregistrations;
}
