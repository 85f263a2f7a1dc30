/* Which M_Key each port holds and is to hold. No key is given to a port before it is stored. */
#ifndef SM_SUBNET_KEYS_H
#define SM_SUBNET_KEYS_H

#include "fabric/fabric.h"
#include "mad/smp.h"

struct sm_config;
struct subnet;

struct m_key_setting {
	uint64_t key;
	uint16_t lease;
	uint8_t protection;
};

void keys_start(struct subnet *subnet);
void keys_stop(struct subnet *subnet);

/* What the end port @port is to hold. */
struct m_key_setting keys_setting(const struct subnet *subnet, const struct port *port);

/* Fits discovery_hooks.choose_key; @arg is the subnet. */
uint64_t keys_choose(const struct port *port, bool beyond, const struct smp_route *route,
		     void *arg);

/* The key for a TrapRepress, which goes to @lid whether or not its @port is known. */
uint64_t keys_for_trap(const struct subnet *subnet, const struct port *port, unsigned lid);

/* Whether a request for SMInfo that carries @m_key may be answered, as the local port would. */
bool keys_accept(const struct subnet *subnet, uint64_t m_key, bool is_set);

bool keys_have_m_key(const struct subnet *subnet);

/* What only a manager that has the present M_Key can say of @value; 0 if there is no M_Key. */
uint64_t keys_sign(const struct subnet *subnet, uint64_t value);

/* Whether the ports have keys of their own, which cannot be found without the cables. */
bool keys_need_cables(const struct subnet *subnet);

/* Stores the keys of @config; the second also makes them the present ones. 0, or -1 with no change.
 */
int keys_store(struct subnet *subnet, const struct sm_config *config, struct error *err);
int keys_adopt(struct subnet *subnet, const struct sm_config *config, struct error *err);

#endif
