/*
 * A strict simulated fabric: devices, cables, and the kernel's ib_umad on every end port.
 *
 *	struct sim *sim = sim_create(fabric_generate("ft3 4", &err), loop, seed);
 *	struct transport *port = sim_open(sim_port(sim, "h0", 1));
 *	... run a manager on it ...
 *	sim_pull(sim_port(sim, "leaf0-0", 3));
 *	... run on ...
 *	ck_assert_msg(!sim_check(sim_port(sim, "h0", 1), &err), "%s", err.text);
 *
 * Nodes and ports are those of the fabric given to sim_create(), and they hold the devices' true
 * state: read port->info, port->peer and node->switch_info, and change them only through this
 * header. On a virtual loop the same seed and the same calls give the same run.
 */
#ifndef SIM_MODEL_SIM_H
#define SIM_MODEL_SIM_H

#include "fabric/fabric.h"
#include "fabric/rate.h"
#include "mad/transport.h"
#include "util/loop.h"

struct sim;

/*
 * Takes over @fabric, which must gain and lose no node afterwards. Cabled ports start in Init, with
 * the LIDs that @fabric has; links without a rate run at 4x EDR.
 */
struct sim *sim_create(struct fabric *fabric, struct loop *loop, uint64_t seed);

/* Close every transport first. Frees the fabric too. */
void sim_destroy(struct sim *sim);

struct fabric *sim_fabric(const struct sim *sim);

/* The one node with this description, first word of a description or 0x GUID; otherwise NULL. */
struct node *sim_find(const struct sim *sim, const char *name, struct error *err);

/* The same for tests: these abort on a name or port that does not exist. */
struct node *sim_node(const struct sim *sim, const char *name);
struct port *sim_port(const struct sim *sim, const char *name, unsigned number);

/* Programs */

/* Opens ib_umad on an end port. Closing the transport acts as the death of the process does. */
struct transport *sim_open(struct port *port);

/* A loop for the owner of @transport, which stops when it is frozen. Freed with the sim. */
struct loop *sim_process_loop(struct transport *transport);

/* As SIGSTOP and SIGCONT: the kernel goes on retrying and queueing, and IsSM stays set. */
void sim_freeze(struct transport *transport, bool frozen);

/* Makes @transport use QP @qpn in place of QP1, as MPI libraries and srp_daemon do. */
void sim_use_qp(struct transport *transport, uint32_t qpn);

/* Conditions of the whole fabric. All start at zero but training_ns. */

#define SIM_TRAINING_NS (10 * NS_PER_MS)

struct sim_conditions {
	uint64_t hop_ns;      /* for each cable crossed */
	uint64_t service_ns;  /* for each SMP that a device answers, one after another */
	uint64_t jitter_ns;   /* a random extra on that, so that devices overtake each other */
	uint64_t training_ns; /* from a link's reset or plugging until Init */
	unsigned vl15_queue;  /* SMPs that a device holds before it drops more; 0 for no limit */
	double loss;	      /* the share of packets lost on their way, in each direction */
};

/* May be changed at any time. */
struct sim_conditions *sim_conditions(struct sim *sim);

/* Kinds of hardware */

struct sim_model {
	uint8_t mtu_cap, vl_cap; /* PortInfo codes */
	uint8_t guid_cap;
	uint16_t partition_cap, enforcement_cap;
	uint16_t linear_cap, multicast_cap;
	uint64_t extra_service_ns; /* a slow device */
	uint64_t counters_ns;	   /* that its performance agent takes to answer */
	bool enhanced_port0;
	bool old;		    /* QDR at most, and refuses bit 31 of PortInfo's modifier */
	bool hides_extended_speeds; /* unless that bit is set */
	bool client_reregister;
	bool sl_mapping, optimized_sl2vl;
	bool multicast_top;
	bool rejects_multicast_top; /* though it advertises it */
	bool wild_linear_top;	    /* above 0xbfff after power-on */
	bool repeats_traps;	    /* until they are repressed; otherwise each is sent once */
	bool extended_counters;
	bool shared_counters; /* clearing 32-bit traffic counters clears the 64-bit ones too */
	bool redirects_counters;
	bool lacks_congestion_control; /* it answers that class with "unsupported" */
	/* These insist on what OpenSM does, and the last two though they advertise more. */
	bool needs_link_reset;	     /* an adapter, after a new NeighborMTU or OperationalVLs */
	bool rejects_extended_port0; /* bit 31 of the modifier, in a Set of base port 0 */
	bool rejects_sl2vl_wildcards;
	bool slow_sl2vl_wildcards; /* each takes almost the 500 ms that OpenSM allows */
	/* An XDR adapter. Each port is a plane, all have one GUID, and SMPs must be directed. */
	bool planes;
};

struct sim_model sim_model(const struct node *node);

/* Replaces the hardware in no time: tables are empty, LIDs stay, and its links are in Init. */
void sim_set_model(struct node *node, const struct sim_model *model);

/* Gives every node a model drawn from the seed. Capacities still suffice for the fabric. */
void sim_mix_models(struct sim *sim);

/* Makes every node insist on what OpenSM does. */
void sim_make_fussy(struct sim *sim);

/* Faults */

/* Pulls @port's cable out, if it has one. */
void sim_pull(struct port *port);

/* Cables two external ports, first pulling what either had. A loopback plug is @a and @a. */
void sim_plug(struct port *a, struct port *b);

/* Puts back the cable last pulled from @port. Returns false if there was none. */
bool sim_mend(struct port *port);

/* Takes the link down, and has it come up only after @ns. */
void sim_retrain(struct port *port, uint64_t ns);

/* Retrains the link at no more than this; 12 lanes at SPEED_XDR lift the limit. */
void sim_degrade(struct port *port, unsigned lanes, enum link_speed speed);

/* A silent node's links stay up and forward by LID, but it answers, sends and relays no MAD. */
void sim_silence(struct node *node, bool silent);

/* Power loss takes the links down and erases all that a manager wrote. Transports stay open. */
void sim_power(struct node *node, bool on);
void sim_reboot(struct node *node, uint64_t down_ns);

/* Reboots @node as soon as it has answered @smps more SMPs, which must be at least 1. */
void sim_reboot_after(struct node *node, unsigned smps, uint64_t down_ns);

/*
 * Makes @node report these GUIDs, which may be another node's or zero; its further ports count up
 * from @port_guid. The GUIDs in the model stay, so that the node can still be told apart.
 */
void sim_set_guids(struct node *node, uint64_t node_guid, uint64_t port_guid);

/*
 * Makes a switch one of NVIDIA's, with adaptive routing as their manager leaves it. While that is
 * on, the judge trusts no LFT block that has not been written since. Power loss turns it off.
 */
void sim_set_adaptive_routing(struct node *node, bool on);

/* As another program's write would, which leaves no other trace. */
void sim_overwrite_lft(struct node *node, unsigned lid, unsigned port);
void sim_overwrite_pkey(struct port *port, unsigned index, uint16_t pkey);

/* The same: the switch sends no group anywhere. */
void sim_erase_mft(struct node *node);

/* Changes the description, with trap 144. */
void sim_describe(struct node *node, const char *description);

/* Has @port's device raise trap 128 to 131, 144, 145 or 256 to 259 about it, for no reason. */
void sim_raise_trap(struct port *port, unsigned number);

/* In the order of PortCounters' CounterSelect bits, and then the rest. */
enum sim_counter {
	SIM_SYMBOL_ERRORS,
	SIM_LINK_RECOVERIES,
	SIM_LINK_DOWNED,
	SIM_RCV_ERRORS,
	SIM_RCV_REMOTE_ERRORS,
	SIM_RCV_RELAY_ERRORS,
	SIM_XMIT_DISCARDS,
	SIM_XMIT_CONSTRAINT_ERRORS,
	SIM_RCV_CONSTRAINT_ERRORS,
	SIM_LINK_INTEGRITY_ERRORS,
	SIM_BUFFER_OVERRUNS,
	SIM_VL15_DROPPED,
	SIM_XMIT_DATA, /* in units of four bytes */
	SIM_RCV_DATA,
	SIM_XMIT_PACKETS,
	SIM_RCV_PACKETS,
	SIM_XMIT_WAIT,
	SIM_FEC_CORRECTED, /* blocks; they show while the link has FEC */
	SIM_FEC_UNCORRECTABLE,
	SIM_LOCAL_PHYSICAL_ERRORS, /* these three are receive errors too */
	SIM_MALFORMED_PACKETS,
	SIM_RCV_BUFFER_OVERRUNS,
	SIM_DLID_MAPPING_ERRORS, /* these three are relay errors too */
	SIM_VL_MAPPING_ERRORS,
	SIM_LOOPING_ERRORS,
	SIM_INACTIVE_DISCARDS, /* these four are discards too */
	SIM_MTU_DISCARDS,
	SIM_LIFETIME_DISCARDS,
	SIM_HOQ_DISCARDS,
	SIM_COUNTERS
};

void sim_counter_add(struct port *port, enum sim_counter counter, uint64_t amount);

/* Makes the counter grow steadily for as long as the link is up. */
void sim_counter_grow(struct port *port, enum sim_counter counter, uint64_t per_second);

/* All that was counted since power-on, whatever saturated or was cleared. */
uint64_t sim_counter_total(const struct port *port, enum sim_counter counter);

/* Hosts */

#define SIM_HOST_GROUPS 4

struct sim_host {
	unsigned groups; /* joined now: broadcast, then all hosts, all nodes and solicited node */
	uint16_t mlids[SIM_HOST_GROUPS];
	unsigned joins, paths, class_infos; /* answered with success, ever */
	unsigned refusals, timeouts;
	unsigned local_paths;  /* with HopLimit 0 though an end is a function; asked for again */
	uint16_t last_refusal; /* its status */
	bool settled;	       /* Active, and nothing is left to ask */
	uint8_t path_sl;       /* of the path that it has cached */
};

/*
 * Runs Linux's SA clients on an adapter's port. On going Active, on a new LID and on
 * ClientReregister it joins IPoIB's groups in the partition at index 0 and resolves a path to
 * another such host, retrying with back-off. It caches that path until the next of those events,
 * and then asks with the GIDs of the last reply. The result lasts as long as the sim.
 */
const struct sim_host *sim_start_host(struct port *port, bool needs_grh);

/* Has a host that was started, and is not Active yet, resolve its path to @peer. */
void sim_choose_host_peer(struct port *port, const struct port *peer);

/* NULL if no host was started there. */
const struct sim_host *sim_host(const struct port *port);

/* True state */

unsigned sim_lft(const struct node *node, unsigned lid);
bool sim_mft(const struct node *node, unsigned mlid, unsigned port);

/* 0 beyond the table. */
uint16_t sim_pkey(const struct port *port, unsigned index);
uint64_t sim_guid(const struct port *port, unsigned index);

/* The VL on which @sl leaves by @out; @in matters on a switch only. */
unsigned sim_sl2vl(const struct port *out, unsigned in, unsigned sl);

/* The 64 bytes of VLArbitrationTable block 1 to 4. */
const uint8_t *sim_vl_arbitration(const struct port *port, unsigned block);

/* Gets or Sets that reached @node's agent. A NULL @node or an @attribute of 0 means all. */
uint64_t sim_smps(const struct sim *sim, const struct node *node, uint8_t method,
		  uint16_t attribute);

/* Gets or Sets of any class that an end port has sent, whether they arrived or not. */
uint64_t sim_sent(const struct port *from, uint8_t method);

unsigned sim_reregistrations(const struct port *port);

/* How often @port's link has gone down. */
unsigned sim_link_downs(const struct port *port);

/* Packets that have arrived anywhere, and a hash of their times, places and contents. */
uint64_t sim_packets(const struct sim *sim);
uint64_t sim_trace_hash(const struct sim *sim);

/* Hooks. Each kind has one, and NULL removes it. */

struct sim_write {
	struct node *node;
	struct port *sender;
	uint16_t attribute;
	uint32_t modifier;
};

/* Called after each SMP Set that a device applied. It may call anything here but sim_destroy(). */
void sim_on_write(struct sim *sim, void (*hook)(const struct sim_write *write, void *arg),
		  void *arg);

/* Sees the 256 bytes of each packet that leaves @from, may change them, and drops it by false. */
void sim_on_packet(struct sim *sim, bool (*hook)(struct port *from, void *mad, void *arg),
		   void *arg);

/* What was refused */

/*
 * A violation is something that no correct manager sends. Anything else that is refused or dropped,
 * such as a probe or a retry after a lost reply, is only counted. docs/simulator.md lists the
 * rules.
 */
struct sim_finding {
	const char *rule;
	bool is_violation;
	uint64_t count;
	struct line first; /* who did what to whom, the first time */
};

/* In order of first occurrence; valid until the loop runs again. */
const struct sim_finding *sim_findings(const struct sim *sim, size_t *count);

/* A NULL @rule means all. */
uint64_t sim_violations(const struct sim *sim, const char *rule);
uint64_t sim_refusals(const struct sim *sim, const char *rule);

void sim_clear_findings(struct sim *sim);

/*
 * The judge. Each check returns 0, or -1 and the first fault. Those that take @from look at the
 * part of the fabric that is cabled to it, without nodes that are off, silent or excused.
 */

/* No violation so far, and all of the checks below. */
int sim_check(const struct port *from, struct error *err);

int sim_check_violations(const struct sim *sim, struct error *err);

/* Cabled ports are Active, both ends agree on MTU and VLs, and SLs map to VLs that work. */
int sim_check_active(const struct port *from, struct error *err);

/* End ports have LIDs of their own, and agree on the SM's. */
int sim_check_lids(const struct port *from, struct error *err);

/* The tables lead from every end port to every LID over Active links. */
int sim_check_routes(const struct port *from, struct error *err);

/*
 * No forwarding loop and no credit loop if all traffic shares one VL: over Active links, from
 * every switch to every LID that a port holds, multicast included. It must hold at every moment.
 */
int sim_check_loops(const struct sim *sim, struct error *err);

/* Runs that check after every write that could close a loop. A failure is the violation "loop". */
void sim_watch_loops(struct sim *sim, bool watch);

/* For a node that a manager is right to leave down, such as the second with one GUID. */
void sim_excuse(struct node *node, bool excused);

/* Whether data sent with @pkey, which @from must hold, would get to @to and be accepted. */
bool sim_reaches(const struct port *from, const struct port *to, uint16_t pkey, unsigned sl);

/* Copies of one packet from @from to @mlid that would get to @to; more than 1 means 2 or more. */
unsigned sim_multicast_copies(const struct port *from, unsigned mlid, const struct port *to);

#endif
