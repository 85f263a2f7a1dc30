/* Traps: raised by devices, sent to the master's LID, and repeated until they are repressed. */
#include <iba/ib_types.h>

#include "sim/model/function.h"
#include "sim/model/sma.h"
#include "util/alloc.h"

/* Above the TIDs of the kernel's agents, and lost by a manager that echoes only 32 bits. */
#define TRAP_TID_BASE 0xfe00000000000000ULL

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

enum {
	TYPE_URGENT = 1,
	TYPE_SECURITY = 2,
	TYPE_INFORMATIONAL = 4
};

/* The latest trap of one number from one end port. */
struct trap {
	LIST_ENTRY(trap) link;
	struct port *end;
	struct timer repeat;
	unsigned number;
	uint64_t raised_at;
	uint16_t changes;
	uint16_t vport; /* its index, for trap 1144 */
	struct umad_smp smp;
};

static uint64_t interval_ns(const struct port *end)
{
	return MAX(UINT64_C(4096) << end->info.subnet_timeout, SHORTEST_INTERVAL_NS);
}

static void transmit(void *arg)
{
	struct trap *trap = arg;
	struct port *end = trap->end;
	struct packet *packet = packet_create(end, &trap->smp, sizeof(trap->smp));

	packet->envelope = (struct envelope){ .slid = end->info.lid, .dlid = end->info.sm_lid };
	if (device_of(end->node)->model.repeats_traps)
		timer_start(&trap->repeat, interval_ns(end));
	network_send(packet);
}

static struct trap *trap_of(struct port *end, unsigned number)
{
	struct trap *trap;

	LIST_FOREACH(trap, &endpoint_of(end)->traps, link)
		if (trap->number == number)
			return trap;
	trap = xcalloc(1, sizeof(*trap));
	trap->end = end;
	trap->number = number;
	timer_init(&trap->repeat, sim_of(end)->loop, transmit, trap);
	LIST_INSERT_HEAD(&endpoint_of(end)->traps, trap, link);
	return trap;
}

static void describe_offence(struct trap *trap, const struct packet *cause)
{
	ib_mad_notice_attr_t notice = { 0 };

	memcpy(&notice, trap->smp.data, SMP_DATA_SIZE);
	if (trap->number == UMAD_SM_BAD_MKEY_TRAP) {
		notice.data_details.ntc_256.lid = htobe16(cause->envelope.slid);
		notice.data_details.ntc_256.method = cause->header.method;
		notice.data_details.ntc_256.attr_id = cause->header.attr_id;
		notice.data_details.ntc_256.attr_mod = cause->header.attr_mod;
		notice.data_details.ntc_256.mkey = cause->smp.mkey;
	} else {
		notice.data_details.ntc_257_258.lid1 = htobe16(cause->envelope.slid);
		notice.data_details.ntc_257_258.lid2 = htobe16(cause->envelope.dlid);
		notice.data_details.ntc_257_258.key = htobe32(cause->envelope.pkey);
	}
	memcpy(trap->smp.data, &notice, SMP_DATA_SIZE);
}

static void encode_vendor_notice(struct trap *trap, struct notice *notice)
{
	struct vport_notice details = { trap->number, notice->lid, trap->changes, trap->vport,
					notice->other_changes };

	notice->is_generic = 0;
	notice->type = TYPE_INFORMATIONAL;
	notice->producer = MELLANOX;
	notice->number = trap->end->node->device_id;
	notice_encode(notice, trap->smp.data);
	vport_notice_encode(&details, trap->smp.data);
}

static void compose(struct trap *trap, const struct port *port)
{
	const struct port *end = trap->end;
	struct notice notice = {
		.is_generic = 1,
		.type = trap->number >= UMAD_SM_BAD_MKEY_TRAP	   ? TYPE_SECURITY :
			trap->number >= UMAD_SM_LOCAL_CHANGES_TRAP ? TYPE_INFORMATIONAL :
								     TYPE_URGENT,
		.producer = end->node->type,
		.number = trap->number,
		.issuer_lid = end->info.lid,
		.lid = end->info.lid,
		.port = port->num,
		.capabilities = end->info.capabilities,
		.other_changes = trap->changes != 0,
		.changes = trap->changes,
	};

	trap->smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = UMAD_METHOD_TRAP,
		.tid = htobe64(TRAP_TID_BASE + ++sim_of(end)->last_trap),
		.attr_id = htobe16(UMAD_ATTR_NOTICE),
	};
	if (trap->number >= TRAP_VPORT_LOCAL_CHANGE)
		encode_vendor_notice(trap, &notice);
	else
		notice_encode(&notice, trap->smp.data);
}

static bool has_master(const struct port *end)
{
	return end->info.sm_lid && !device_of(end->node)->off && !function_of(end);
}

void trap_raise(struct port *port, unsigned number, const struct packet *cause)
{
	struct port *end = end_port_of(port);
	struct trap *trap;
	uint64_t now;

	if (!has_master(end))
		return;
	trap = trap_of(end, number);
	now = loop_now(sim_of(end)->loop);
	/* Otherwise a TrapRepress with the wrong key and trap 256 would chase each other. */
	if (cause && trap->raised_at && now < trap->raised_at + interval_ns(end))
		return;
	trap->raised_at = now;
	compose(trap, port);
	if (cause)
		describe_offence(trap, cause);
	/* Not at once: the links of a node that is changing may not all have changed yet. */
	timer_start(&trap->repeat, 0);
}

/* The physical port speaks for a function. */
static void trap_function_change(const struct function *function, uint16_t changes)
{
	struct trap *trap;

	if (virtualization_of(function->physical)->how.loses_traps)
		return;
	trap = trap_of(function->physical, TRAP_VPORT_LOCAL_CHANGE);
	trap->changes = changes;
	trap->vport = function->index;
	trap_raise(function->physical, TRAP_VPORT_LOCAL_CHANGE, NULL);
}

void trap_local_change(struct port *end, uint16_t changes)
{
	struct trap *trap;

	if (function_of(end) && end->info.state != PORT_DOWN)
		trap_function_change(function_of(end), changes);
	if (!has_master(end))
		return;
	trap = trap_of(end, UMAD_SM_LOCAL_CHANGES_TRAP);
	trap->changes = changes | (timer_pending(&trap->repeat) ? trap->changes : 0);
	trap_raise(end, UMAD_SM_LOCAL_CHANGES_TRAP, NULL);
}

void sim_raise_trap(struct port *port, unsigned number)
{
	trap_raise(port, number, NULL);
}

void trap_repress(const struct packet *packet)
{
	struct port *end = end_port_of(packet->at);
	const struct umad_hdr *header = &packet->header;
	struct trap *trap;

	if (!(be64toh(header->tid) >> 32) || header->status ||
	    be16toh(header->attr_id) != UMAD_ATTR_NOTICE) {
		violation("trap-repress", packet->from, end,
			  "a TrapRepress needs the trap's whole TID, its attribute and status 0");
		return;
	}
	if (!sma_accepts_key(packet))
		return;
	LIST_FOREACH(trap, &endpoint_of(end)->traps, link) {
		if (trap->smp.tid == header->tid) {
			timer_stop(&trap->repeat);
			return;
		}
	}
	refusal("trap-repress", packet->from, end, "no trap with this TID is waiting");
}

void traps_clear(struct port *end)
{
	for (struct trap *trap = LIST_FIRST(&endpoint_of(end)->traps), *next; trap; trap = next) {
		next = LIST_NEXT(trap, link);
		timer_stop(&trap->repeat);
		free(trap);
	}
	LIST_INIT(&endpoint_of(end)->traps);
}
