/* The congestion control agent of each end port. It keeps settings; no packet is ever marked. */
#ifndef SIM_MODEL_CONGESTION_H
#define SIM_MODEL_CONGESTION_H

#include "fabric/fabric.h"
#include "mad/congestion.h"

/* An adapter's ControlTableCap. */
#define SIM_CC_TABLE_BLOCKS 2

/* What an agent holds. All of it is zero after power-on. */
struct sim_congestion {
	struct cc_key_info key_info;
	uint64_t lease_ends; /* 0 unless a wrong key has started the lease */
	unsigned gets, sets; /* that were carried out */
	struct cc_switch_setting of_switch;
	struct cc_port_setting of_ports[NODE_MAX_PORTS + 1];
	struct cc_ca_setting of_ca;
	uint16_t table_limit;
	uint16_t table[SIM_CC_TABLE_BLOCKS][CC_TABLE_BLOCK_SIZE];
};

/* Of @port's end port. Valid until the node loses power. */
struct sim_congestion *sim_congestion(const struct port *port);

struct packet;
void congestion_receive(struct packet *packet);

#endif
