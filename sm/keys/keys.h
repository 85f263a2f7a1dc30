/* Which M_Key each port holds and is to hold. No key is given to a port before it is stored. */
#ifndef SM_KEYS_KEYS_H
#define SM_KEYS_KEYS_H

#include "fabric/fabric.h"

struct manager;

/* The key for an SMP to @port that does not go by discovery_route(), such as a TrapRepress. */
uint64_t keys_m_key(const struct manager *sm, const struct port *port);

/* Whether a request for SMInfo that carries @m_key may be answered, as the local port would. */
bool keys_admit(const struct manager *sm, uint64_t m_key, bool is_set);

#endif
