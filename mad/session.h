/* A local port with a loop of its own, for commands that ask something and wait for the answer. */
#ifndef MAD_SESSION_H
#define MAD_SESSION_H

#include "mad/discovery.h"
#include "mad/local_port.h"

struct mad_session;

struct mad_session *mad_session_open(const struct port_choice *choice, unsigned timeout_ms,
				     struct error *err);
void mad_session_close(struct mad_session *session);

const char *mad_session_port_name(const struct mad_session *session);

/* One SMP Get. Returns 0 and fills @data, SMP_DATA_SIZE bytes; or -1. */
int mad_session_get(struct mad_session *session, const struct smp_route *route, uint16_t attribute,
		    uint32_t modifier, void *data, struct error *err);

/*
 * Reads the whole fabric, writing nothing, and warns of each node that it could not read.
 * The model lasts until the session is closed. Once a session.
 */
const struct fabric *mad_session_discover(struct mad_session *session, uint64_t m_key,
					  struct error *err);

#endif
