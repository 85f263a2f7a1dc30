/* What the audit reads back: each kind of attribute that the master writes. */
#ifndef SM_AUDIT_ITEMS_H
#define SM_AUDIT_ITEMS_H

#include "sm/unicast/routes.h"

/* Every port that these are given is managed. A switch's tables belong to its port 0. */
struct audit_kind {
	const char *name; /* for people */
	uint16_t attribute;
	bool is_beyond; /* it is asked of whatever is cabled to the port */
	unsigned (*count)(const struct port *port);
	uint32_t (*modifier)(const struct port *port, unsigned index);
	/* Whether the reply @data is other than what the port is known to hold. */
	bool (*differs)(struct port *port, unsigned index, const uint8_t *data);
	void (*mend)(struct port *port, unsigned index);
};

/* Ends with a NULL name. */
extern const struct audit_kind audit_kinds[];

/* Whether the reply @data shows a difference that cannot be mended while the link is up. */
bool audit_awaits_link(const struct audit_kind *kind, const struct port *port, const uint8_t *data);

#endif
