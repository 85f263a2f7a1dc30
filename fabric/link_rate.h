/* How fast a cable could run, from what the ports at its ends offer. */
#ifndef FABRIC_LINK_RATE_H
#define FABRIC_LINK_RATE_H

#include "fabric/rate.h"

struct link_rate {
	unsigned lanes; /* 0 if unknown */
	enum link_speed speed;
};

enum link_offer {
	LINK_ENABLED,
	LINK_SUPPORTED,
};

/* FDR10 if either end knows that it is. */
struct link_rate link_rate_active(const struct port *port);

/* The nominal rate; 0 unless both parts are known. */
unsigned link_rate_mbps(struct link_rate rate);

/* The best width and speed that @a and @b both offer. They may be the same port. */
struct link_rate link_rate_best(const struct port *a, const struct port *b, enum link_offer offer);

/*
 * Whether @rate has fewer lanes or a lower speed than @other. What is unknown does not count. QDR
 * is below FDR10, which has the same nominal rate but carries a quarter more data.
 */
bool link_rate_is_below(struct link_rate rate, struct link_rate other);

/* "4x EDR"; "4x" or "EDR" if only that is known. */
struct rate_label {
	char text[16];
};

struct rate_label link_rate_label(struct link_rate rate);

#endif
