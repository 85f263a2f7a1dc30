/* A cable or a switch as it is remembered: by GUID, and with a name for when it is not there. */
#ifndef SM_UNICAST_CABLE_H
#define SM_UNICAST_CABLE_H

#include <jansson.h>

#include "fabric/names.h"
#include "util/pack.h"

#define CABLE_NAME_SIZE 96

struct cable_end {
	uint64_t guid; /* of the node */
	uint8_t port;
	char name[CABLE_NAME_SIZE];
};

/* A whole switch has port 0 at its first end, and a second end of zeros. */
struct cable {
	struct cable_end ends[2];
};

/* @b is NULL if @a is port 0 of a switch. */
struct cable cable_between(const struct port *a, const struct port *b);

/* NULL if the model has no such port. */
struct port *cable_end_find(const struct cable_end *end, const struct fabric *fabric);

/* A key for a guid_map. */
uint64_t cable_end_key(uint64_t guid, unsigned port);

/* "the switch ..." or "the cable from ... to ..." */
struct cable_label {
	char text[2 * CABLE_NAME_SIZE + 100];
};

struct cable_label cable_label(const struct cable *cable);

/* A new object with name, guid and port, and for a cable peer_name, peer_guid and peer_port. */
json_t *cable_json(const struct cable *cable);

/* The reverse. */
struct cable cable_from_json(const json_t *json);

void cable_pack(struct packer *out, const struct cable *cable);
void cable_unpack(struct unpacker *in, struct cable *cable);

#endif
