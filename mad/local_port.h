/* Choosing the local port to work through. */
#ifndef MAD_LOCAL_PORT_H
#define MAD_LOCAL_PORT_H

#include <infiniband/umad.h>
#include <stdbool.h>

#include "util/error.h"

/* One port of one local RDMA device, as sysfs describes it. */
struct local_port {
	char device[UMAD_CA_NAME_LEN];
	int num;
	uint64_t guid;
	uint32_t capabilities;
	bool infiniband; /* rather than Ethernet */
	bool has_link;
	bool active;
	uint64_t gid_prefix;
	uint16_t lid, sm_lid;
	uint8_t sm_sl;
};

/* What the user asked for; anything may be left zero. */
struct port_wish {
	uint64_t guid;
	const char *device;
	unsigned num;
	bool gsi_suffices; /* so a port without QP0 will do */
};

/* Newer adapters offer subnet management on one device and general services on another. */
struct port_choice {
	struct local_port smi, gsi;
	/* More than 1 for an XDR port: its SMI device has a port for each, all with one GUID. */
	unsigned planes;
	bool gsi_suffices;
};

/* Lists this machine's ports in the order of their names. The caller frees *@ports. */
size_t local_ports_list(struct local_port **ports);

/*
 * Of the InfiniBand ports that match @wish, picks the first with link, or else the first.
 * Returns 0, or -1 with a message that names what there is.
 */
int local_port_choose(const struct local_port *ports, size_t count, const struct port_wish *wish,
		      struct port_choice *choice, struct error *err);

/* Returns 0, or -1 with the reason why Weft cannot manage a subnet through that port. */
int local_port_check_manageable(const struct port_choice *choice, struct error *err);

/* Lists, then chooses. */
int local_port_find(const struct port_wish *wish, struct port_choice *choice, struct error *err);

#endif
