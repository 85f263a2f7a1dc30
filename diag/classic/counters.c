/* Port counters as JSON, and the bits that clear them. */
#include "diag/classic/counters.h"

#include "util/json.h"

json_t *counters_json(const struct pma_counters *counters)
{
	json_t *object = json_object();

	for (enum counter i = 0; i < NUM_COUNTERS; i++) {
		uint64_t unit = counter_is_data(i) ? COUNTER_WORD_BYTES : 1;

		if (counters->bits[i])
			json_set_count(object, counter_info[i].name,
				       MIN(counters->value[i], INT64_MAX / unit) * unit);
	}
	return object;
}

/* PortCountersExtended has its traffic counters first, and the rest in CounterSelect2. */
static unsigned extended_bit(enum counter counter)
{
	if (counter <= COUNTER_VL15_DROPPED)
		return 16 + counter;
	if (counter <= COUNTER_RCV_PACKETS)
		return counter - COUNTER_XMIT_DATA;
	if (counter <= COUNTER_QP1_DROPPED)
		return 28 + counter - COUNTER_XMIT_WAIT;
	return 4 + counter - COUNTER_UNICAST_XMIT_PACKETS;
}

uint32_t counters_selection(const struct pma_agent *agent, uint16_t attribute, bool errors,
			    bool traffic)
{
	static const uint8_t zeros[PMA_DATA_SIZE];
	struct pma_counters offered = { 0 };
	uint32_t selection = 0;

	pma_decode(agent, attribute, zeros, &offered);
	for (enum counter i = 0; i < NUM_COUNTERS; i++)
		if (offered.bits[i] && (counter_info[i].kind == COUNTS_TRAFFIC ? traffic : errors))
			selection |= 1U << (attribute == PMA_PORT_COUNTERS ? i : extended_bit(i));
	return selection;
}
