/* The qos_* keys: SL-to-VL and arbitration templates for each kind of port. Pure. */
#ifndef SM_CONFIG_QOS_TABLES_H
#define SM_CONFIG_QOS_TABLES_H

#include "fabric/fabric.h"
#include "util/error.h"

#define QOS_SLS		    16
#define QOS_DROP_VL	    15
#define QOS_ARBITRATION_MAX 64

/* For a high limit that is not set. */
#define QOS_NO_LIMIT UINT64_MAX

enum qos_target {
	QOS_ANY,
	QOS_CA,
	QOS_SWITCH_PORT0,
	QOS_SWITCH_EXTERNAL,
	QOS_ROUTER,
	QOS_TARGETS
};

/* A count of 0 means that the key is not set. Entries beyond the count are 0. */
struct qos_mapping {
	uint8_t count;
	uint8_t vls[QOS_SLS];
};

struct qos_arbitration {
	uint8_t count;
	struct {
		uint8_t vl, weight;
	} entries[QOS_ARBITRATION_MAX];
};

struct qos_tables {
	uint64_t high_limit;
	struct qos_mapping sl2vl;
	struct qos_arbitration vlarb_low, vlarb_high;
};

/* These take a key's value, and return as option_set() does. */
int qos_mapping_parse(const char *text, struct qos_mapping *mapping, size_t *at, struct error *err);
int qos_arbitration_parse(const char *text, struct qos_arbitration *table, size_t *at,
			  struct error *err);

/* Whether any of @templates, which has one for each target, is set. */
bool qos_tables_are_set(const struct qos_tables *templates);

enum qos_target qos_target_of(const struct port *port);

/*
 * What @port is to hold if it runs @vls data VLs: its kind's templates, else the general ones,
 * else the defaults, with VLs folded into those that work. @templates has one for each target, or
 * is NULL.
 */
struct qos_tables qos_tables_for_port(const struct qos_tables *templates, const struct port *port,
				      unsigned vls);

#endif
