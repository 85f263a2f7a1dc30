/* Every decoder of MADs, without a daemon. Each gets a buffer with no room to spare. */
#include "mad/pma.h"
#include "mad/sa_records.h"
#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

/* Encoding may clear what is reserved, but must change nothing else and invent no bit. */
#define ROUND_TRIP(name, size)                                             \
	do {                                                               \
		uint8_t *in = xmemdup(mad, size), *out = xcalloc(size, 1); \
		struct name first, second;                                 \
                                                                           \
		name##_decode(in, memset(&first, 0, sizeof(first)));       \
		name##_encode(&first, out);                                \
		name##_decode(out, memset(&second, 0, sizeof(second)));    \
		ck_assert_mem_eq(&first, &second, sizeof(first));          \
		assert_no_new_bit(#name, in, out, size);                   \
		free(in);                                                  \
		free(out);                                                 \
	} while (0)

static void assert_no_new_bit(const char *name, const uint8_t *in, const uint8_t *out, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (out[i] & ~in[i])
			ck_abort_msg("encoding a %s sets a bit in byte %zu", name, i);
}

static void decode_counters(const uint8_t *mad, uint16_t attribute)
{
	struct pma_agent agent = { .capabilities = mad[MAD_SIZE - 2] << 8,
				   .capabilities2 = mad[MAD_SIZE - 1] };
	uint8_t *data = xmemdup(mad, PMA_DATA_SIZE);
	struct pma_counters counters = { 0 };

	pma_decode(&agent, attribute, data, &counters);
	for (size_t i = 0; i < NUM_COUNTERS; i++)
		ck_assert(counters.bits[i] == 64 || !(counters.value[i] >> counters.bits[i]));
	free(data);
}

FUZZ_TARGET(decoders)
{
	uint8_t mad[MAD_SIZE] = { 0 };

	if (size)
		memcpy(mad, data, MIN(size, sizeof(mad)));
	ROUND_TRIP(mad_header, MAD_HEADER_SIZE);
	ROUND_TRIP(node_info, SMP_DATA_SIZE);
	ROUND_TRIP(port_info, SMP_DATA_SIZE);
	ROUND_TRIP(switch_info, SMP_DATA_SIZE);
	ROUND_TRIP(sm_info, SMP_DATA_SIZE);
	ROUND_TRIP(notice, SMP_DATA_SIZE);
	ROUND_TRIP(sa_header, SA_HEADER_SIZE);
	ROUND_TRIP(path_record, PATH_RECORD_SIZE);
	ROUND_TRIP(multipath_header, MULTIPATH_HEADER_SIZE);
	ROUND_TRIP(member_record, MEMBER_RECORD_SIZE);
	ROUND_TRIP(service_record, SERVICE_RECORD_SIZE);
	ROUND_TRIP(inform_info, INFORM_INFO_SIZE);
	ROUND_TRIP(inform_record, INFORM_RECORD_SIZE);
	ROUND_TRIP(guid_record, GUID_RECORD_SIZE);
	decode_counters(mad, PMA_PORT_COUNTERS);
	decode_counters(mad, PMA_PORT_COUNTERS_EXTENDED);
}
