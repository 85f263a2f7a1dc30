/* Which M_Key each port holds and is to hold. No key is given to a port before it is stored. */
#ifndef SM_KEYS_KEYS_H
#define SM_KEYS_KEYS_H

#include "fabric/fabric.h"
#include "mad/smp.h"
#include "sm/election/copy/section.h"

struct sm_config;

struct m_key_setting {
	uint64_t key;
	uint16_t lease;
	uint8_t protection;
};

/* What the end port @port is to hold. */
struct m_key_setting keys_setting(const struct manager *sm, const struct port *port);

/* Fits discovery_hooks.choose_key; @arg is the manager. */
uint64_t keys_choose(const struct port *port, bool beyond, const struct smp_route *route,
		     void *arg);

/* The key for a TrapRepress, which goes to @lid whether or not its @port is known. */
uint64_t keys_for_trap(const struct manager *sm, const struct port *port, unsigned lid);

/* Whether a request for SMInfo that carries @m_key may be answered, as the local port would. */
bool keys_admit(const struct manager *sm, uint64_t m_key, bool is_set);

/* Stores the keys of @config and makes them the present ones. Returns 0, or -1 with no change. */
int keys_adopt(struct manager *sm, const struct sm_config *config, struct error *err);

/* The cables, without which a standby could not find ports that have keys of their own. */
extern const struct copy_section cables_section;

extern const struct part keys_part;

#endif
