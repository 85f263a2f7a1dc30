/* Offsets are those of libibmad's field tables. */
#include "mad/fec.h"

#include "mad/field.h"

#define LANES 12

/* In bytes. Each counter has 32 bits. */
#define LANES_CORRECTED	    44
#define LANES_UNCORRECTABLE 92
#define PORT_CORRECTED	    140
#define PORT_UNCORRECTABLE  144

bool fec_may_be_active(const struct port *port)
{
	return port->num && port->info.state > PORT_DOWN &&
	       port_has2(port, CAP2_PORT_INFO_EXTENDED);
}

unsigned fec_mode_decode(const void *wire)
{
	return bits_get(wire, 0, 32) & FEC_CAP_MODES ? bits_get(wire, FEC_AT_ACTIVE * 8, 16) :
						       FEC_UNKNOWN;
}

bool fec_counts_by_port(const struct pma_agent *agent, unsigned mode)
{
	return agent->capabilities & PMA_CAP_REED_SOLOMON && (mode == FEC_RS || mode == FEC_RS2);
}

bool fec_has_counters(unsigned mode)
{
	return mode >= FEC_FIRE_CODE && mode <= FEC_RS2;
}

/* The sum stops where one counter would, so that all are cleared before any is full. */
static void take_sum(const uint8_t *data, unsigned count, enum counter counter,
		     struct pma_counters *counters)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < count; i++)
		sum += bits_get(data, i * 32, 32);
	counters->value[counter] = MIN(sum, UINT32_MAX);
	counters->bits[counter] = 32;
}

void fec_decode(const struct pma_agent *agent, unsigned mode, const uint8_t *data,
		struct pma_counters *counters)
{
	bool by_port = fec_counts_by_port(agent, mode);

	counters->fec_by_port = by_port;
	take_sum(data + (by_port ? PORT_CORRECTED : LANES_CORRECTED), by_port ? 1 : LANES,
		 COUNTER_FEC_CORRECTED, counters);
	take_sum(data + (by_port ? PORT_UNCORRECTABLE : LANES_UNCORRECTABLE), by_port ? 1 : LANES,
		 COUNTER_FEC_UNCORRECTABLE, counters);
}
