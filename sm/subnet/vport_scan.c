/*
 * Reads the virtual ports of one physical port, an SMP at a time:
 *
 *   VirtualizationInfo -> VPortState -> for each that is up: VPortInfo, VNodeInfo, its description
 *
 * No open source says which half of a modifier has the index or the block. So both are read, and
 * one is believed only if the other gives nothing of the kind.
 */
#include "sm/subnet/vports_private.h"

#include <string.h>

#include "util/alloc.h"

typedef void scan_step(struct vport_host *host, const uint8_t *data);

struct vport_scan {
	struct smp_transaction *transaction;
	scan_step *next;
	bool takes_silence; /* for no answer, since the modifier may be one that means nothing */
	unsigned writes;
	uint8_t *states; /* the blocks of VPortState */
	unsigned block, index;
	bool fits_high;
	struct vport_info info;
	struct vnode_info vnode;
};

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct vport_host *host = request->arg;

	if (request->method == UMAD_METHOD_GET)
		return discovery_route(host->port, route);
	return !host->subnet->invalid && discovery_rely_on_route(host->port, route);
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct vport_host *host = request->arg;

	host->scan->transaction = NULL;
	if (reply->error && !host->scan->takes_silence)
		vports_end_scan(host, false, NULL);
	else
		host->scan->next(host, reply->data);
}

static void submit(struct vport_host *host, struct smp_request *request, scan_step *next)
{
	request->locate = locate;
	request->done = on_reply;
	request->arg = host;
	host->scan->next = next;
	host->scan->takes_silence = false;
	host->scan->transaction = smp_submit(discovery_queue(host->port->node), request);
}

static void get(struct vport_host *host, uint16_t attribute, uint32_t modifier, scan_step *next)
{
	submit(host,
	       &(struct smp_request){
		       .method = UMAD_METHOD_GET, .attribute = attribute, .modifier = modifier },
	       next);
}

static void try_get(struct vport_host *host, uint16_t attribute, uint32_t modifier, scan_step *next)
{
	get(host, attribute, modifier, next);
	host->scan->takes_silence = true;
}

static void get_indexed(struct vport_host *host, uint16_t attribute, scan_step *next)
{
	get(host, attribute, vport_modifier(host->place, host->scan->index, 0), next);
}

static unsigned state_of(const struct vport_host *host, unsigned index)
{
	return index <= host->info.index_top ? vport_state_get(host->scan->states, index) :
					       PORT_DOWN;
}

static scan_step take_vport_info, try_high_place;

static void read_next_vport(struct vport_host *host)
{
	struct vport_scan *scan = host->scan;

	while (++scan->index <= host->info.index_top) {
		const struct port *known = vport_find(host->port, scan->index);
		unsigned state = state_of(host, scan->index);

		if (state <= PORT_DOWN || (known && known->info.state == PORT_ACTIVE &&
					   state == PORT_ACTIVE && host->depth != SCAN_ALL))
			continue;
		if (host->place)
			get_indexed(host, ATTR_VPORT_INFO, take_vport_info);
		else
			try_get(host, ATTR_VPORT_INFO, vport_modifier(INDEX_HIGH, scan->index, 0),
				try_high_place);
		return;
	}
	vports_end_scan(host, true, NULL);
}

static void take_description(struct vport_host *host, const uint8_t *data)
{
	struct vport_scan *scan = host->scan;
	struct port *vport = vport_find(host->port, scan->index);
	bool is_new = !vport;

	if (is_new) {
		vport = vport_add(host->port, scan->index, scan->info.guid, scan->vnode.guid);
		vport->node->partition_cap = scan->vnode.partition_cap;
		vport->node->vport->lid_required = scan->info.lid_required;
		vport->node->vport->lid_index = scan->info.lid_index;
		vport->info.state = scan->info.state;
		vport->info.lid = scan->info.lid;
	}
	if (data)
		node_set_description(vport->node, (const char *)data);
	subnet_touch_port(host->subnet, host->port);
	core_post(host->subnet->core, CHANGE_STATUS);
	if (is_new)
		vports_note_arrival(host, vport);
	read_next_vport(host);
}

static void take_vnode_info(struct vport_host *host, const uint8_t *data)
{
	struct vnode_info *vnode = &host->scan->vnode;

	if (data)
		vnode_info_decode(data, vnode);
	if (!data || !vnode->partition_cap || vnode->guid == host->port->node->guid)
		vports_end_scan(host, true, "has no VNodeInfo for a virtual port that is up");
	else
		get_indexed(host, ATTR_VNODE_DESCRIPTION, take_description);
}

bool vport_take_info(struct port *vport, const struct vport_info *info)
{
	const struct vport *own = vport->node->vport;

	if (info->guid != vport->guid || info->state < vport->info.state ||
	    info->state > PORT_ACTIVE || info->lid_required != own->lid_required ||
	    (own->lid_required && vport->info.lid && !info->lid))
		return false;
	vport->info.state = info->state;
	vport->info.lid = info->lid;
	return true;
}

/* Whether @data is the VPortInfo of a virtual port other than that of index 0. */
static bool decode_function(const struct vport_host *host, const uint8_t *data,
			    struct vport_info *info)
{
	if (data)
		vport_info_decode(data, info);
	return data && info->guid != host->port->guid && info->state > PORT_DOWN &&
	       info->state <= PORT_ACTIVE;
}

static void take_vport_info(struct vport_host *host, const uint8_t *data)
{
	struct vport_scan *scan = host->scan;
	struct port *known = vport_find(host->port, scan->index);
	unsigned old_state = known ? known->info.state : 0;

	if (!decode_function(host, data, &scan->info)) {
		vports_end_scan(host, true, "has no VPortInfo for a virtual port that is up");
	} else if (!known || !vport_take_info(known, &scan->info)) {
		if (known)
			vports_drop(host, known, true);
		get_indexed(host, ATTR_VNODE_INFO, take_vnode_info);
	} else if (host->depth == SCAN_ALL || known->info.state != old_state) {
		get_indexed(host, ATTR_VNODE_DESCRIPTION, take_description);
	} else {
		read_next_vport(host);
	}
}

static bool fits(const struct vport_host *host, const uint8_t *data)
{
	struct vport_info info;

	return decode_function(host, data, &info) &&
	       info.state == state_of(host, host->scan->index);
}

static void try_low_place(struct vport_host *host, const uint8_t *data)
{
	if (fits(host, data) == host->scan->fits_high) {
		vports_end_scan(host, true, "selects a VPortInfo in no way that weftd knows");
		return;
	}
	host->place = host->scan->fits_high ? INDEX_HIGH : INDEX_LOW;
	get_indexed(host, ATTR_VPORT_INFO, take_vport_info);
}

static void try_high_place(struct vport_host *host, const uint8_t *data)
{
	host->scan->fits_high = fits(host, data);
	try_get(host, ATTR_VPORT_INFO, vport_modifier(INDEX_LOW, host->scan->index, 0),
		try_low_place);
}

static void follow_states(struct vport_host *host)
{
	for (struct port *vport = host->port->vports, *next; vport; vport = next) {
		next = vport->node->vport->next;
		if (state_of(host, vport_index(vport)) <= PORT_DOWN)
			vports_drop(host, vport, true);
	}
	read_next_vport(host);
}

/* With the wrong modifier a device refuses, shows no port that is up, or gives block 0. */
static void take_further_states(struct vport_host *host, const uint8_t *data)
{
	struct vport_scan *scan = host->scan;

	if (!data || !memcmp(data, scan->states, SMP_DATA_SIZE))
		return;
	for (unsigned i = 0; i < VPORT_STATE_BLOCK_SIZE; i++)
		if (vport_state_get(data, i) > PORT_DOWN)
			memcpy(scan->states + (size_t)scan->block * SMP_DATA_SIZE, data,
			       SMP_DATA_SIZE);
}

static scan_step take_low_block;

static void read_next_states(struct vport_host *host)
{
	if (++host->scan->block > host->info.index_top / VPORT_STATE_BLOCK_SIZE)
		follow_states(host);
	else
		get(host, ATTR_VPORT_STATE, host->scan->block, take_low_block);
}

static void take_high_block(struct vport_host *host, const uint8_t *data)
{
	take_further_states(host, data);
	read_next_states(host);
}

static void take_low_block(struct vport_host *host, const uint8_t *data)
{
	take_further_states(host, data);
	get(host, ATTR_VPORT_STATE, host->scan->block << 16, take_high_block);
}

static void take_first_states(struct vport_host *host, const uint8_t *data)
{
	struct vport_scan *scan = host->scan;

	if (!data && host->info.enabled) {
		vports_end_scan(host, true, "refuses to give VPortState");
		return;
	}
	scan->states = xcalloc(host->info.index_top / VPORT_STATE_BLOCK_SIZE + 1, SMP_DATA_SIZE);
	if (data)
		memcpy(scan->states, data, SMP_DATA_SIZE);
	read_next_states(host);
}

static scan_step take_virtualization_info;

/* The reply to a Set may only echo it. */
static void read_back(struct vport_host *host, const uint8_t *data)
{
	get(host, ATTR_VIRTUALIZATION_INFO, 0, take_virtualization_info);
}

/* VPortStateChange may hold back further traps. Either a 1 or a 0 clears it, so both are tried. */
static void write_virtualization_info(struct vport_host *host)
{
	struct smp_request request = { .method = UMAD_METHOD_SET,
				       .attribute = ATTR_VIRTUALIZATION_INFO };
	struct virtualization_info info = host->info;

	info.enabled = true;
	info.client_reregister = false;
	info.state_change &= !host->scan->writes++;
	virtualization_info_encode(&info, request.data);
	submit(host, &request, read_back);
}

static void take_virtualization_info(struct vport_host *host, const uint8_t *data)
{
	struct virtualization_info *info = &host->info;
	unsigned writes = host->scan->writes;

	if (data)
		virtualization_info_decode(data, info);
	if (!data && !writes)
		vports_end_scan(host, false, NULL);
	else if (info->revision || info->index_top > info->vport_cap)
		vports_end_scan(host, true, "has a VirtualizationInfo that weftd does not know");
	else if (writes && !info->enabled)
		vports_end_scan(host, true, "does not let virtualization be turned on");
	else if (vports_may_write(host) && writes < 2 && (!info->enabled || info->state_change))
		write_virtualization_info(host);
	else if (info->index_top)
		get(host, ATTR_VPORT_STATE, 0, take_first_states);
	else
		follow_states(host);
}

void vport_scan_start(struct vport_host *host)
{
	host->scan = xcalloc(1, sizeof(*host->scan));
	get(host, ATTR_VIRTUALIZATION_INFO, 0, take_virtualization_info);
}

void vport_scan_stop(struct vport_host *host)
{
	if (!host->scan)
		return;
	if (host->scan->transaction)
		smp_cancel(host->scan->transaction);
	free(host->scan->states);
	free(host->scan);
	host->scan = NULL;
}
