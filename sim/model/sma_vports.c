/*
 * The attributes of virtual ports, under each reading. A manager has to find its way by trying, and
 * a function may stop at any time, so most mistakes here are refusals and not violations.
 */
#include <string.h>

#include "fabric/names.h"
#include "mad/virtualization.h"
#include "sim/model/external.h"
#include "sim/model/function.h"
#include "sim/model/sma.h"

#define USUAL_VPORT_CAP 255

#define refuse(smp, ...)                                                 \
	(refusal("vport", (smp)->packet->from, (smp)->end, __VA_ARGS__), \
	 UMAD_STATUS_INVALID_ATTR_VALUE)

static const struct sim_reading *reading_of(const struct smp *smp)
{
	return &virtualization_of(smp->end)->how.reading;
}

static bool misfits(const struct smp *smp, enum sim_misfit misfit)
{
	return virtualization_of(smp->end)->how.misfit == misfit;
}

static unsigned half(uint32_t modifier, bool low)
{
	return low ? modifier & 0xffff : modifier >> 16;
}

/* The physical port for index 0. NULL if nothing shows at @index. */
static struct port *vport_at(const struct smp *smp, unsigned index)
{
	if (!index)
		return smp->end;
	return functions_are_visible(smp->end) ? sim_function_at(smp->end, index) : NULL;
}

/* Returns what an index in the modifier leads to; or NULL, with the reply made and its *@status. */
static struct port *resolve(struct smp *smp, unsigned index, uint16_t *status)
{
	struct port *vport = vport_at(smp, misfits(smp, SIM_IGNORES_INDEX) ? 0 : index);

	*status = 0;
	if (vport || reading_of(smp)->unknown_index == SIM_UNKNOWN_IS_VPORT0)
		return vport ? vport : smp->end;
	if (reading_of(smp)->unknown_index == SIM_UNKNOWN_IS_ERROR)
		*status = refuse(smp, "there is no virtual port %u", index);
	memset(smp->data, 0, SMP_DATA_SIZE);
	return NULL;
}

static uint16_t check_unused_half(struct smp *smp, bool low)
{
	if (reading_of(smp)->checks_unused_bits && half(smp->modifier, low))
		return refuse(smp, "modifier 0x%x has bits that are not used", smp->modifier);
	return 0;
}

static void reregister(struct port *vport)
{
	endpoint_of(vport)->reregistrations++;
	host_notify(vport, HOST_REREGISTER);
	external_notify(vport);
}

static void set_virtualization_info(struct smp *smp)
{
	struct virtualization *virtualization = virtualization_of(smp->end);
	struct virtualization_info wanted;

	virtualization_info_decode(smp->data, &wanted);
	if (reading_of(smp)->clearing ==
	    (wanted.state_change ? SIM_CLEARED_BY_ONE : SIM_CLEARED_BY_ZERO))
		virtualization->state_change = false;
	virtualization->enabled = wanted.enabled;
	functions_follow(smp->end);
	if (!wanted.client_reregister)
		return;
	reregister(smp->end);
	for_each_function(function, smp->end)
		reregister(function);
}

static uint16_t virtualization_info(struct smp *smp)
{
	struct virtualization *virtualization = virtualization_of(smp->end);
	struct virtualization_info info = { .vport_cap = MAX(virtualization->top, USUAL_VPORT_CAP),
					    .revision = misfits(smp, SIM_HIGHER_REVISION) };

	if (smp->is_set)
		set_virtualization_info(smp);
	info.enabled = virtualization->enabled;
	info.state_change = virtualization->state_change;
	info.index_top = functions_are_visible(smp->end) ? virtualization->top : 0;
	if (misfits(smp, SIM_TOP_BEYOND_CAP)) {
		info.vport_cap = MIN(info.vport_cap, UINT16_MAX - 1);
		info.index_top = UINT16_MAX;
	}
	if (reading_of(smp)->clearing == SIM_CLEARED_BY_READING)
		virtualization->state_change = false;
	virtualization_info_encode(&info, smp->data);
	return 0;
}

static uint16_t vport_states(struct smp *smp)
{
	bool is_high = reading_of(smp)->state_block_is_high;
	unsigned first = half(smp->modifier, !is_high) * VPORT_STATE_BLOCK_SIZE;
	uint16_t status = check_unused_half(smp, is_high);

	if (status)
		return status;
	if (first > MAX(virtualization_of(smp->end)->top, USUAL_VPORT_CAP))
		return refuse(smp, "there is no virtual port %u", first);
	memset(smp->data, 0, SMP_DATA_SIZE);
	for (unsigned i = 0; i < VPORT_STATE_BLOCK_SIZE; i++) {
		const struct port *vport = vport_at(smp, first + i);

		vport_state_put(smp->data, i, vport ? vport->info.state : PORT_DOWN);
	}
	return 0;
}

static bool may_enter(const struct smp *smp, unsigned from, unsigned to)
{
	enum sim_activation activation = reading_of(smp)->activation;

	if (to == PORT_DOWN)
		return true;
	if (reading_of(smp)->needs_active_port && smp->end->info.state != PORT_ACTIVE)
		return false;
	if (to == PORT_ARMED)
		return from == PORT_INIT && activation != SIM_ARMING_REFUSED;
	return to == PORT_ACTIVE &&
	       (from == PORT_ARMED || (from == PORT_INIT && activation != SIM_ARMING_REQUIRED));
}

static uint16_t set_function(struct smp *smp, struct port *vport, const struct vport_info *wanted)
{
	struct function *function = function_of(vport);
	unsigned state = wanted->state ? wanted->state : vport->info.state;

	if (wanted->state && !may_enter(smp, vport->info.state, wanted->state))
		return refuse(smp, "virtual port %u cannot go from %s to %s", function->index,
			      port_state_name(vport->info.state), port_state_name(wanted->state));
	/* It may be meant for a function that shared a LID, and has just made way for this one. */
	if (!function->shares_lid && !wanted->lid && state >= PORT_ARMED)
		return refuse(smp, "virtual port %u needs a LID", function->index);
	if (wanted->lid > LID_UNICAST_MAX)
		return smp_reject(smp, "lid", "LID %u of virtual port %u is not a unicast LID",
				  wanted->lid, function->index);
	if (!function->shares_lid)
		function->lid = wanted->lid;
	if (!wanted->pkey_violations)
		vport->info.p_key_violations = 0;
	/* One that is set Down returns to Init there, as a link does. */
	if (wanted->state == PORT_DOWN)
		port_enter_state(vport, PORT_DOWN);
	functions_follow(smp->end);
	if (wanted->state > PORT_DOWN)
		port_enter_state(vport, wanted->state);
	return 0;
}

static uint16_t set_vport_info(struct smp *smp, struct port *vport)
{
	struct vport_info wanted;
	uint16_t status = 0;

	vport_info_decode(smp->data, &wanted);
	if (function_of(vport))
		status = set_function(smp, vport, &wanted);
	else if (wanted.lid != vport->info.lid ||
		 (wanted.state && wanted.state != vport->info.state))
		status = refuse(smp, "the LID and state of virtual port 0 are those of PortInfo");
	if (!status && wanted.client_reregister)
		reregister(vport);
	return status;
}

static uint64_t reported_guid(const struct smp *smp, const struct port *vport)
{
	if (vport != smp->end && misfits(smp, SIM_ZERO_GUIDS))
		return 0;
	if (vport != smp->end && misfits(smp, SIM_EQUAL_GUIDS))
		return virtualization_of(smp->end)->first_guid;
	return sim_guid(vport, 0);
}

static uint16_t vport_info(struct smp *smp, struct port *vport)
{
	const struct function *function = function_of(vport);
	bool shares_lid = function && function->shares_lid;
	uint16_t status = smp->is_set ? set_vport_info(smp, vport) : 0;
	struct vport_info info = {
		.guid = reported_guid(smp, vport),
		.pkey_violations = vport->info.p_key_violations,
		.lid = shares_lid ? 0 : vport->info.lid,
		.lid_index = shares_lid ? function->lid_index : 0,
		.state = vport->info.state,
		.lid_required = !shares_lid,
		.guid_cap = 1,
	};

	vport_info_encode(&info, smp->data);
	return status;
}

/* The port that stores the P_Keys that @vport shows. */
static struct port *table_of(const struct smp *smp, struct port *vport)
{
	return vport == smp->end && reading_of(smp)->has_separate_table0 ?
		       virtualization_of(smp->end)->table0 :
		       vport;
}

static uint16_t indexed_attribute(struct smp *smp, uint16_t attribute)
{
	bool is_low = reading_of(smp)->index_is_low;
	uint16_t status = check_unused_half(smp, !is_low);
	struct port *vport = status ? NULL : resolve(smp, half(smp->modifier, is_low), &status);

	if (!vport)
		return status;
	if (attribute == ATTR_VPORT_INFO)
		return vport_info(smp, vport);
	if (attribute == ATTR_VNODE_INFO) {
		struct vnode_info info = { .guid = device_of(vport->node)->guid,
					   .partition_cap = pkey_capacity(table_of(smp, vport)),
					   .local_port = vport->num,
					   .num_ports = vport->node->num_ports };

		vnode_info_encode(&info, smp->data);
	} else {
		memset(smp->data, 0, SMP_DATA_SIZE);
		memcpy(smp->data, vport->node->description, strlen(vport->node->description));
	}
	return 0;
}

/* By the handler of P_KeyTable. */
static uint16_t pkey_block(struct smp *smp, struct port *vport, unsigned block)
{
	struct smp inner = *smp;

	inner.end = table_of(smp, vport);
	inner.node = inner.end->node;
	inner.modifier = block;
	if (block * PKEY_BLOCK_SIZE >= pkey_capacity(inner.end))
		return refuse(smp, "the virtual port has no P_Key block %u", block);
	external_notify(inner.end);
	return sma_pkeys(&inner);
}

static uint16_t vport_pkeys(struct smp *smp)
{
	bool is_low = reading_of(smp)->pkey_index_is_low;
	unsigned index = half(smp->modifier, is_low), block = half(smp->modifier, !is_low);
	struct port *vport, *next;
	uint16_t status;

	if (misfits(smp, SIM_PKEY_INDEX_IN_BYTES)) {
		index = smp->modifier >> 8 & 0xffff;
		block = smp->modifier & 0xff;
	}
	index += misfits(smp, SIM_PKEY_INDEX_ABOVE) - misfits(smp, SIM_PKEY_INDEX_BELOW);
	vport = resolve(smp, index, &status);
	if (!vport)
		return status;
	if (smp->is_set && function_of(vport) && misfits(smp, SIM_PKEYS_TO_ANOTHER)) {
		next = function_after(smp->end, index);
		vport = next ? next : function_after(smp->end, 0);
	}
	if (smp->is_set && function_of(vport) && misfits(smp, SIM_PKEYS_TO_ALL))
		for_each_function(function, smp->end)
			pkey_block(smp, function, block);
	return pkey_block(smp, vport, block);
}

bool sma_drops_vport_attribute(const struct smp *smp, uint16_t attribute)
{
	if (!is_vport_attribute(attribute) || !virtualization_of(smp->end) ||
	    !misfits(smp, SIM_NEVER_ANSWERS))
		return false;
	(void)refuse(smp, "the firmware drops attribute 0x%04x", attribute);
	return true;
}

uint16_t sma_vports(struct smp *smp, uint16_t attribute)
{
	bool is_writable = attribute == ATTR_VIRTUALIZATION_INFO || attribute == ATTR_VPORT_INFO ||
			   attribute == ATTR_VPORT_PKEY_TABLE;

	if (misfits(smp, SIM_REFUSES_ALL) || (smp->is_set && !is_writable))
		return smp_unsupported(smp);
	if (smp->is_set && misfits(smp, SIM_DROPS_SETS))
		return 0;
	switch (attribute) {
	case ATTR_VIRTUALIZATION_INFO:
		return virtualization_info(smp);
	case ATTR_VPORT_STATE:
		return vport_states(smp);
	case ATTR_VPORT_PKEY_TABLE:
		return vport_pkeys(smp);
	case ATTR_VPORT_INFO:
	case ATTR_VNODE_INFO:
	case ATTR_VNODE_DESCRIPTION:
		return indexed_attribute(smp, attribute);
	default:
		return smp_unsupported(smp);
	}
}
