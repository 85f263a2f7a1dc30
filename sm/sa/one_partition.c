/* Membership and lanes in a subnet whose ports are all full members of the default partition. */
#include "sm/ports/lanes.h"
#include "sm/ports/pkeys.h"
#include "sm/private.h"

#define WEAK __attribute__((weak))

static const uint16_t only_key = PKEY_DEFAULT | PKEY_FULL_MEMBER;

WEAK enum membership pkeys_membership(const struct port *port, uint16_t pkey)
{
	return (pkey | PKEY_FULL_MEMBER) == only_key ? MEMBER_FULL : MEMBER_NONE;
}

WEAK bool pkeys_connect(const struct port *a, const struct port *b, uint16_t pkey)
{
	return pkeys_membership(a, pkey);
}

WEAK size_t pkeys_shared(const struct port *a, const struct port *b, uint16_t *keys, size_t room)
{
	if (room)
		*keys = only_key;
	return !!room;
}

WEAK const uint16_t *pkeys_of(const struct port *port, size_t *count)
{
	*count = 1;
	return &only_key;
}

WEAK uint16_t pkeys_entry(const struct port *port, unsigned index)
{
	return !index && port_is_end(port) ? only_key : 0;
}

WEAK unsigned pkeys_capacity(const struct port *port)
{
	return port_is_end(port) ? port->node->partition_cap : 0;
}

WEAK uint64_t pkeys_changes(const struct manager *sm)
{
	return 0;
}

WEAK bool pkeys_are_kept(const struct manager *sm)
{
	return false;
}

WEAK bool lanes_mapping(const struct port *port, uint8_t lanes[QOS_SLS])
{
	return false;
}

WEAK bool lanes_arbitration(const struct port *port, unsigned block, uint8_t data[SMP_DATA_SIZE])
{
	return false;
}
