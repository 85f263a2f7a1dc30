/* The simulator's own state, beside what the model holds, and what its parts ask of each other. */
#ifndef SIM_MODEL_DEVICE_H
#define SIM_MODEL_DEVICE_H

#include <sys/queue.h>

#include "mad/fec.h"
#include "mad/virtualization.h"
#include "mad/wire.h"
#include "sim/model/sim.h"
#include "util/macros.h"
#include "util/rng.h"

#define VL_MANAGEMENT	 15
#define NUM_SLS		 16
#define MFT_MASK_BITS	 16
#define DEFAULT_PREFIX	 0xfe80000000000000ULL
#define EXT_SPEEDS_OFF	 30
#define MELLANOX	 0x0002c9
#define PKEY_MEMBER_MASK 0x7fff
#define LFT_BLOCKS	 (LID_UNICAST_MAX / LFT_BLOCK_SIZE + 1)

/* In the modifier of a switch's SLtoVLMappingTable. */
#define SL2VL_ALL_OUTPUTS 0x10000
#define SL2VL_ALL_INPUTS  0x20000

/* NodeDescription to SMInfo each have a tally, then all others one, then virtual ports' each. */
#define OTHER_SMPS_TALLY (UMAD_SM_ATTR_SM_INFO - UMAD_SM_ATTR_NODE_DESC + 1)
#define SMP_TALLIES	 (OTHER_SMPS_TALLY + 2 + ATTR_VPORT_PKEY_TABLE - ATTR_VIRTUALIZATION_INFO)

struct packet;

struct sim {
	struct fabric *fabric;
	struct fabric *functions; /* a node for each; NULL until there is one */
	struct loop *loop;
	struct rng rng;
	struct sim_conditions conditions;
	LIST_HEAD(, packet) packets;
	uint64_t arrivals, trace_hash;

	struct guid_map requests; /* that wait for a response, on all ports */
	unsigned last_agent, last_client;
	uint64_t last_trap;
	LIST_HEAD(, process_loop) process_loops;
	struct port **hosts;
	size_t num_hosts, host_capacity;

	struct sim_finding *findings;
	size_t num_findings, finding_capacity;
	bool watch_loops;
	void (*on_write)(const struct sim_write *write, void *arg);
	bool (*on_packet)(struct port *from, void *mad, void *arg);
	void *write_arg, *packet_arg;
};

/* What only an end port has. */
struct endpoint {
	uint64_t guid;	   /* as reported */
	uint64_t *aliases; /* GUIDInfo, once written */
	struct timer lease;
	LIST_HEAD(, trap) traps;
	LIST_HEAD(, umad_agent) agents;
	struct umad *issm_holder;
	struct host *host;
	struct external *external;
	struct stand_in *stand_in;
	struct sim_congestion *congestion;
	struct virtualization *virtualization;
	unsigned reregistrations;
	uint64_t gets_sent, sets_sent;
};

/* Tables are NULL while they hold what they held at power-on. */
struct device_port {
	uint64_t mads_sent, mads_received;
	struct endpoint *end;
	uint16_t *pkeys;
	uint8_t *sl2vl; /* for packets that leave here: 8 bytes for each input port */
	uint8_t *vl_arbitration;
	struct counters *counters;

	struct timer training;
	struct port *last_peer;
	uint8_t lanes, speed; /* the most that the port can do */
	uint8_t cable_lanes, cable_speed;
	bool fdr10_enabled;
	bool awaits_reset; /* it has parameters that it will use only after one */
	unsigned link_downs;
	uint64_t bounced_at;

	/* To tell a stale request for a state from a wrong one: who last saw which state, when. */
	unsigned epoch, seen_epoch, seen_by;
	uint64_t seen_at;
};

/* What only the device of a virtual function has. */
struct function {
	struct port *physical; /* NULL while it is stopped */
	uint16_t index;
	uint16_t lid; /* as assigned */
	uint16_t lid_index;
	bool shares_lid;
};

struct device {
	struct sim *sim;
	struct function *function;
	bool off, silent, excused;
	uint8_t *lft;
	size_t lft_size;
	uint16_t *mft; /* mft_positions() masks for each MLID */
	size_t mft_size;
	uint64_t guid; /* as reported */
	struct sim_model model;
	const struct capture_node *captured; /* its original, if it is replayed */
	/* While adaptive routing is on: for each LFT block, whether groups still override it. */
	bool *adaptive_blocks;
	bool has_adaptive_routing;

	unsigned queued;
	uint64_t busy_until;
	struct timer boot;
	unsigned smps_until_reboot;
	uint64_t reboot_ns;
	uint32_t gets[SMP_TALLIES], sets[SMP_TALLIES];
	struct device_port ports[];
};

static inline struct device *device_of(const struct node *node)
{
	return node->owner;
}

static inline struct device_port *hardware(const struct port *port)
{
	return &device_of(port->node)->ports[port->num];
}

static inline struct sim *sim_of(const struct port *port)
{
	return device_of(port->node)->sim;
}

static inline struct endpoint *endpoint_of(const struct port *port)
{
	return hardware(end_port_of(port))->end;
}

/* NULL for a physical port. */
static inline struct function *function_of(const struct port *port)
{
	return device_of(port->node)->function;
}

static inline bool is_vport_attribute(uint16_t attribute)
{
	return attribute >= ATTR_VIRTUALIZATION_INFO && attribute <= ATTR_VPORT_PKEY_TABLE;
}

static inline bool device_is_mute(const struct node *node)
{
	const struct function *function = device_of(node)->function;

	if (function && !function->physical)
		return true;
	if (function)
		node = function->physical->node;
	return device_of(node)->off || device_of(node)->silent;
}

static inline bool is_base_port0(const struct port *port)
{
	return !port->num && !port->node->switch_info.enhanced_port0;
}

static inline bool port_is_active(const struct port *port)
{
	return port->info.state == PORT_ACTIVE || is_base_port0(port);
}

static inline bool port_answers_to(const struct port *end, unsigned lid)
{
	return end->info.lid && lid >> end->info.lmc == (unsigned)end->info.lid >> end->info.lmc;
}

/* mlx5 has no event for a new MasterSMLID: its hosts learn of it through ClientReregister alone. */
static inline bool port_reports_sm_change(const struct port *end)
{
	return !port_has(end, CAP_CLIENT_REREGISTER);
}

static inline unsigned pkey_capacity(const struct port *port)
{
	return is_end_port(port) ? port->node->partition_cap :
				   port->node->switch_info.enforcement_cap;
}

static inline unsigned mft_positions(const struct node *node)
{
	return node->num_ports / MFT_MASK_BITS + 1;
}

/* The port by which a switch sends packets for @lid on, or NULL. */
static inline struct port *switch_exit(const struct node *node, unsigned lid)
{
	const struct device *device = device_of(node);

	if (lid > node->switch_info.linear_top || lid >= device->lft_size ||
	    device->lft[lid] > node->num_ports)
		return NULL;
	return (struct port *)&node->ports[device->lft[lid]];
}

/* Devices from HDR on tell their FEC, and each speed has one mode. */
static inline bool port_tells_fec(const struct port *port)
{
	return port_has2(port, CAP2_PORT_INFO_EXTENDED) && !device_of(port->node)->captured;
}

static inline unsigned fec_of_speed(enum link_speed speed)
{
	return speed >= SPEED_HDR ? FEC_RS2 :
	       speed == SPEED_EDR ? FEC_RS_LOW_LATENCY :
	       speed == SPEED_FDR ? FEC_FIRE_CODE :
				    FEC_NONE;
}

static inline unsigned port_fec_mode(const struct port *port)
{
	return port->num && port->info.state > PORT_DOWN ? fec_of_speed(port_speed(port)) :
							   FEC_NONE;
}

/* Whether a switch copies packets for @mlid to @out. */
bool switch_replicates(const struct port *out, unsigned mlid);

/* findings.c. The text is about @where, and about what @sender sent, if that is not NULL. */
void sim_record(bool is_violation, const char *rule, const struct port *sender,
		const struct port *where, const char *format, ...) PRINTF_LIKE(5, 6);
#define violation(...) sim_record(true, __VA_ARGS__)
#define refusal(...)   sim_record(false, __VA_ARGS__)

/* device.c */
void device_create(struct sim *sim, struct node *node);
void device_destroy(struct node *node);
void device_set_adaptive_routing(struct node *node, bool on);

/* link.c */
void port_enter_state(struct port *port, enum port_state state);

/* Takes the link down; it trains again if it can. */
void link_reset(struct port *port);

/* Brings the link to Init at once, if it is down and able. */
void link_train(struct port *port);

/* trap.c */
void trap_local_change(struct port *end, uint16_t changes);

/* @cause is the offending packet for traps 256 to 259, or NULL. */
void trap_raise(struct port *port, unsigned number, const struct packet *cause);
void trap_repress(const struct packet *packet);
void traps_clear(struct port *end);

/* pma.c */
void pma_receive(struct packet *packet);

/* Books what has grown so far. Call it before the link's state changes. */
void counters_settle(struct port *port);

/* Makes the counters read as @narrow, a PortCounters, and @wide, a PortCountersExtended. */
void counters_restore(struct port *port, const uint8_t *narrow, const uint8_t *wide);

/* host.c */
enum host_event {
	HOST_PORT_STATE,
	HOST_REREGISTER, /* also for a new LID */
	HOST_NEW_SM,
};
void host_notify(struct port *end, enum host_event event);
void host_destroy(struct host *host);

/* process.c */
void process_loops_destroy(struct sim *sim);

#endif
