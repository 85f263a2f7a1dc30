/* Follows the forwarding tables between all pairs of some end ports. */
#ifndef FABRIC_HEALTH_BETWEEN_H
#define FABRIC_HEALTH_BETWEEN_H

#include "fabric/path.h"
#include "util/error.h"

struct between {
	uint8_t (*exits)[(NODE_MAX_PORTS + 8) / 8]; /* by node index: a bit for each port in use */
	uint64_t lost;				    /* routes from a switch to a port */
	const struct port *from, *to;		    /* one of those */
};

/* Ports that are not Active are left out, and a table that is not known loses nothing. */
void between_walk(struct between *between, const struct fabric *fabric,
		  const struct port *const *ports, size_t count, path_lookup *lookup, void *arg);
void between_clear(struct between *between);

/* Whether any of the routes leaves by @port. */
static inline bool between_uses(const struct between *between, const struct port *port)
{
	return between->exits[port->node->index][port->num / 8] >> port->num % 8 & 1;
}

/* Words for what is lost. */
struct line between_explain(const struct between *between, path_lookup *lookup, void *arg);

#endif
