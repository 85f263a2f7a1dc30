/* What a port's PortInfo should be. Pure. */
#ifndef SM_PORTS_INTENT_H
#define SM_PORTS_INTENT_H

#include "fabric/fabric.h"
#include "sm/config/config.h"
#include "sm/subnet/keys.h"

/* What does not follow from the configuration alone. */
struct port_orders {
	/* For an end port. */
	struct m_key_setting m_key;
	uint64_t gid_prefix;
	uint16_t lid, sm_lid;
	uint8_t lmc, sm_sl;

	uint8_t enforcement; /* the ENFORCE_ bits */
	uint8_t vl_high_limit;
};

/* The payload of a Set that changes nothing. */
struct port_info intent_to_keep(const struct port_info *held);

/*
 * The payload of a Set that gives @port its parameters and changes neither of its states.
 * @port must have a cable, or be port 0.
 */
struct port_info intent_for_port(const struct port *port, const struct port_orders *orders,
				 const struct sm_config *config);

/* The OperationalVLs that it contains. */
unsigned intent_vls(const struct port *port, const struct sm_config *config);

/*
 * 0 if @port has all parameters of @intent. Otherwise a digest of how they differ, by which a
 * device that takes a Set but keeps some field as it was can be recognised and left in peace.
 */
uint64_t intent_mismatch(const struct port *port, const struct port_info *intent);

#endif
