/*
 * Virtual ports: the SR-IOV functions of an adapter, and NVIDIA's attributes for managing them.
 *
 *	sim_virtualize(port, &(struct sim_virtualization){ .reading = sim_reading(n) });
 *	vf = sim_add_function(sim, &(struct sim_function){ .guid = 0x21, .description = "vm1" });
 *	sim_start_function(vf, port, 7);
 *
 * A function is the one port of a node that is not in the fabric. Its info has its true state and
 * the LID that it uses. These calls of sim.h take it as they take any end port: sim_open(),
 * sim_start_host(), sim_choose_host_peer(), sim_host(), sim_pkey(), sim_overwrite_pkey(),
 * sim_guid(), sim_reregistrations(), sim_reaches(), sim_multicast_copies(), and, given its node,
 * sim_describe(), which raises trap 1144.
 *
 * A function has no QP0. It sends only while it is Active, and only with a GRH. It receives while
 * it is Armed or Active, and only what has a GRH with its GID. Its packets cross the cable of the
 * physical port, so the facing switch port enforces partitions on them.
 *
 * Virtual port 0 is the physical port itself, with that port's GUID, LID and state.
 */
#ifndef SIM_MODEL_VPORTS_H
#define SIM_MODEL_VPORTS_H

#include "sim/model/sim.h"

enum sim_activation {
	SIM_ARMING_OPTIONAL, /* from Init to Active, directly or by way of Armed */
	SIM_ARMING_REQUIRED,
	SIM_ARMING_REFUSED,
};

/* What clears VPortStateChange. */
enum sim_clearing {
	SIM_CLEARED_BY_ONE,
	SIM_CLEARED_BY_ZERO,
	SIM_CLEARED_BY_READING, /* any reply with VirtualizationInfo, which still shows it */
};

/* How an index is answered at which no function shows. */
enum sim_unknown_index {
	SIM_UNKNOWN_IS_ERROR,
	SIM_UNKNOWN_IS_ZEROS,  /* and a Set has no effect */
	SIM_UNKNOWN_IS_VPORT0, /* in a Set too */
};

/* One choice for each thing that open sources leave undefined. All zeros is the natural guess. */
struct sim_reading {
	bool index_is_low;	   /* bits 15-0 of the modifier, not 31-16 */
	bool pkey_index_is_low;	   /* the same for VPortPKeyTable; the block has the other half */
	bool state_block_is_high;  /* VPortState has its block in bits 31-16 */
	bool checks_unused_bits;   /* an error status unless the rest of the modifier is 0 */
	bool hidden_until_enabled; /* functions are Down until VirtualizationEnable is set */
	bool starts_with_key;	   /* a new function has P_Key 0xffff, not an empty table */
	bool has_separate_table0;  /* vport 0's P_Key table is not the port's, and has no effect */
	bool needs_active_port;	   /* no function leaves Init before the physical port is Active */
	enum sim_activation activation;
	enum sim_clearing clearing;
	enum sim_unknown_index unknown_index;
};

#define SIM_READINGS (256 * 27)

/* Every combination has a number below SIM_READINGS. The flags are bits 0 to 7 of it, in order. */
struct sim_reading sim_reading(unsigned number);

/* Firmware that fits no reading. Apart from its fault, it follows the one that it is given. */
enum sim_misfit {
	SIM_FITS,
	SIM_IGNORES_INDEX,	 /* it is always taken as 0 */
	SIM_PKEY_INDEX_ABOVE,	 /* Gets and Sets of P_Keys reach the next index */
	SIM_PKEY_INDEX_BELOW,	 /* or the one before */
	SIM_PKEY_INDEX_IN_BYTES, /* the index is in bits 23-8 there, and the block in 7-0 */
	SIM_PKEYS_TO_ANOTHER,	 /* Sets of P_Keys are echoed, and land on the next function */
	SIM_PKEYS_TO_ALL,	 /* they land on every function */
	SIM_DROPS_SETS,		 /* all Sets are echoed and have no effect */
	SIM_NEVER_ANSWERS,	 /* these attributes */
	SIM_REFUSES_ALL,
	SIM_ZERO_GUIDS,	 /* its functions report GUID 0 */
	SIM_EQUAL_GUIDS, /* they all report the GUID of the first that ran there */
	SIM_HIGHER_REVISION,
	SIM_TOP_BEYOND_CAP,
	SIM_MISFITS
};

struct sim_virtualization {
	struct sim_reading reading;
	enum sim_misfit misfit;
	uint16_t partition_cap; /* of each function; 0 for 128 */
	bool loses_traps;	/* 1144 and 1146 */
};

/*
 * Gives an adapter's port CapabilityMask2's bit for virtualization, for as long as the sim lasts.
 * A second call changes the firmware's behaviour, and leaves the functions as they are.
 */
void sim_virtualize(struct port *port, const struct sim_virtualization *how);

bool sim_virtualization_is_enabled(const struct port *port);

struct sim_function {
	uint64_t guid;	    /* of its port; may be 0, or another's */
	uint64_t node_guid; /* 0 for the same */
	const char *description;
	bool shares_lid; /* with the virtual port at lid_index, or else with the physical port */
	uint16_t lid_index;
};

/* A function that runs nowhere yet. It lasts as long as the sim, as do programs on it. */
struct port *sim_add_function(struct sim *sim, const struct sim_function *wanted);

/*
 * Starts the function @port at @index, at least 1, of @physical, with trap 1146. It has no LID and
 * a new P_Key table, and is in Init. If it was running, or another had that index, that one stops
 * first: so this is also a restart and a migration. A port that was not virtualized gets reading 0.
 *
 * While the physical link is down, a function is Down; it returns in Init with its LID and keys.
 * A reboot of the host restarts all its functions, and clears VirtualizationEnable.
 */
void sim_start_function(struct port *port, struct port *physical, unsigned index);
void sim_stop_function(struct port *port);

/* The physical port that @function runs on, or NULL; for any other port, that port itself. */
struct port *sim_physical_port(const struct port *function);

/* The function that runs at @index of @port, or NULL. */
struct port *sim_function_at(const struct port *port, unsigned index);

/* The function with this description or 0x GUID, whether it runs or not; or NULL. */
struct port *sim_find_function(const struct sim *sim, const char *name);

/* As sim_find(), but it finds the node of a function too. */
struct node *sim_find_host(const struct sim *sim, const char *name, struct error *err);

/* Gets or Sets of all these attributes that reached @node, or any node if that is NULL. */
uint64_t sim_vport_smps(const struct sim *sim, const struct node *node, uint8_t method);

/*
 * Every function that runs on a port cabled to @from is Active. sim_check() does not ask for that,
 * but it does judge the LIDs of those that are Armed or Active, and the routes to them.
 */
int sim_check_functions(const struct port *from, struct error *err);

#endif
