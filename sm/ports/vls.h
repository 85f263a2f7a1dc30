/* The SL-to-VL and arbitration tables that ports are given. */
#ifndef SM_PORTS_VLS_H
#define SM_PORTS_VLS_H

#include "mad/wire.h"
#include "sm/config/qos_tables.h"

/*
 * The VL for each SL of the packets that leave by @port, whichever port they came in by. Returns
 * false if the port is left as it is: neither qos nor routing asks for a mapping, or it has none.
 */
bool vls_mapping(const struct port *port, uint8_t vls[QOS_SLS]);

/* Block 1 to 4 of its VLArbitrationTable, as on the wire. Returns false in the same way. */
bool vls_arbitration(const struct port *port, unsigned block, uint8_t data[SMP_DATA_SIZE]);

/* Whether the port has been given such tables, and has taken them all. */
bool vls_are_in_place(const struct port *port);

#endif
