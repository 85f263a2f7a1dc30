/* What the manager tells those who may not ask the devices themselves. It changes nothing. */
#ifndef SM_API_INSPECT_H
#define SM_API_INSPECT_H

#include "sm/api/api.h"

/* Adds the commands "inspect" and "path" to the control sockets. Register it with a struct api. */
extern const struct subsystem inspect_subsystem;

/*
 * A new object: path_describe() of two end ports by the tables that the switches are known to
 * hold, with "sl", "partitions", and the "errors" of each hop in the last hour. NULL unless this
 * is the one master.
 */
json_t *inspect_path(struct api *api, const struct port *from, unsigned from_lid,
		     const struct port *to, unsigned to_lid, struct error *err);

#endif
