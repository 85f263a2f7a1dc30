/* The subnet management agent of a device, and its handlers for each attribute. */
#ifndef SIM_MODEL_SMA_H
#define SIM_MODEL_SMA_H

#include "sim/model/network.h"

/* One Get or Set being answered. A handler returns the status and leaves the reply in data. */
struct smp {
	struct packet *packet;
	struct node *node;
	struct port *end; /* the end port that received it */
	uint8_t *data;
	/* How the real device answered such a Get, or NULL. */
	const struct capture_answer *captured;
	uint32_t modifier;
	bool is_set;
	bool has_key;		  /* it carries the M_Key, or none is set */
	struct port *resets_link; /* once the reply has left */
	uint8_t phys_state;	  /* which that port then takes, unless 0 */
};

/* Takes over a Get or Set. */
void sma_receive(struct packet *packet);

/* Checks the M_Key of an SMP that has arrived. Returns whether to go on with it. */
bool sma_accepts_key(const struct packet *packet);

/* Records a violation and yields the status for a bad field. */
#define smp_reject(smp, rule, ...)                                      \
	(violation(rule, (smp)->packet->from, (smp)->end, __VA_ARGS__), \
	 UMAD_STATUS_INVALID_ATTR_VALUE)

/* The status for an attribute that the device lacks. To Get one is a fair probe. */
uint16_t smp_unsupported(const struct smp *smp);

/* Fills the reply with what the real device answered, and returns true; or else with zeros. */
bool smp_show_captured(struct smp *smp);

/* The port that @number means in a modifier, or NULL after a violation. */
struct port *smp_port(const struct smp *smp, uint32_t number);

uint16_t sma_port_info(struct smp *smp);
uint16_t sma_port_info_extended(struct smp *smp);
uint16_t sma_mlnx_port_info(struct smp *smp);
uint16_t sma_lft(struct smp *smp);
uint16_t sma_mft(struct smp *smp);
uint16_t sma_pkeys(struct smp *smp);
uint16_t sma_sl2vl(struct smp *smp);
uint16_t sma_vl_arbitration(struct smp *smp);
uint16_t sma_guids(struct smp *smp);

/* For a port with virtualization. */
uint16_t sma_vports(struct smp *smp, uint16_t attribute);

/* Whether the firmware leaves this SMP unanswered, for being about virtual ports. */
bool sma_drops_vport_attribute(const struct smp *smp, uint16_t attribute);

#endif
