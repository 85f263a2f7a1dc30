/* Port counters, and the performance management agent that shows them. */
#include <string.h>

#include "sim/model/network.h"
#include "sim/model/replay.h"
#include "util/alloc.h"

#define PMA_DATA_OFFSET 64
#define RESPONSE_TIME	18

/* Those that PortCounters and PortCountersExtended have. */
#define BASIC_COUNTERS SIM_FEC_CORRECTED

/* A MAD with its link and transport headers, in units of four bytes. */
#define MAD_WORDS 72

/* Each counter has a narrow and a wide view, which are cleared apart. */
enum view {
	NARROW,
	WIDE
};

struct counters {
	uint64_t added[SIM_COUNTERS], per_second[SIM_COUNTERS];
	uint64_t cleared[2][SIM_COUNTERS];
	uint64_t settled_at;
	/* Of a replayed port, sent and received: what was not unicast, and what was multicast. */
	uint64_t not_unicast[2], multicast[2];
};

/* Where a counter is, in bits from the start of its attribute, and the bit that clears it. */
static const struct layout {
	uint16_t offset;
	uint8_t bits, select;
} layouts[2][BASIC_COUNTERS] = {
	[NARROW] = {
		{ 32, 16, 0 }, { 48, 8, 1 }, { 56, 8, 2 }, { 64, 16, 3 }, { 80, 16, 4 },
		{ 96, 16, 5 }, { 112, 16, 6 }, { 128, 8, 7 }, { 136, 8, 8 }, { 152, 4, 9 },
		{ 156, 4, 10 }, { 176, 16, 11 }, { 192, 32, 12 }, { 224, 32, 13 }, { 256, 32, 14 },
		{ 288, 32, 15 }, { 320, 32, 16 },
	},
	[WIDE] = {
		{ 576, 64, 16 }, { 640, 64, 17 }, { 704, 64, 18 }, { 768, 64, 19 }, { 832, 64, 20 },
		{ 896, 64, 21 }, { 960, 64, 22 }, { 1024, 64, 23 }, { 1088, 64, 24 },
		{ 1152, 64, 25 }, { 1216, 64, 26 }, { 1280, 64, 27 }, { 64, 64, 0 }, { 128, 64, 1 },
		{ 192, 64, 2 }, { 256, 64, 3 }, { 1344, 64, 28 },
	},
};

/* In PortCountersExtended, sent and received. All traffic that arises here is unicast. */
static const struct layout unicast[2] = { { 320, 64, 4 }, { 384, 64, 5 } };
static const struct layout multicast[2] = { { 448, 64, 6 }, { 512, 64, 7 } };

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static struct counters *counters_of(struct port *port)
{
	if (!hardware(port)->counters)
		hardware(port)->counters = xcalloc(1, sizeof(struct counters));
	return hardware(port)->counters;
}

static uint64_t grown(const struct port *port, enum sim_counter counter)
{
	const struct counters *counters = hardware(port)->counters;
	double seconds, amount;

	if (!counters->per_second[counter] || port->info.state == PORT_DOWN)
		return counters->added[counter];
	seconds = (double)(loop_now(sim_of(port)->loop) - counters->settled_at) / NS_PER_SEC;
	amount = seconds * (double)counters->per_second[counter];
	return add_saturating(counters->added[counter],
			      amount < 0x1p64 ? (uint64_t)amount : UINT64_MAX);
}

void counters_settle(struct port *port)
{
	struct counters *counters = hardware(port)->counters;

	if (!counters)
		return;
	for (int i = 0; i < SIM_COUNTERS; i++)
		counters->added[i] = grown(port, i);
	counters->settled_at = loop_now(sim_of(port)->loop);
}

void sim_counter_add(struct port *port, enum sim_counter counter, uint64_t amount)
{
	uint64_t *added = &counters_of(port)->added[counter];

	*added = add_saturating(*added, amount);
}

void sim_counter_grow(struct port *port, enum sim_counter counter, uint64_t per_second)
{
	struct counters *counters = counters_of(port);

	counters_settle(port);
	counters->per_second[counter] = per_second;
}

uint64_t sim_counter_total(const struct port *port, enum sim_counter counter)
{
	const struct device_port *hw = hardware(port);
	const uint64_t from_mads[SIM_COUNTERS] = {
		[SIM_XMIT_DATA] = hw->mads_sent * MAD_WORDS,
		[SIM_RCV_DATA] = hw->mads_received * MAD_WORDS,
		[SIM_XMIT_PACKETS] = hw->mads_sent,
		[SIM_RCV_PACKETS] = hw->mads_received,
	};
	uint64_t total =
		add_saturating(from_mads[counter], hw->counters ? grown(port, counter) : 0);

	for (int i = SIM_LOCAL_PHYSICAL_ERRORS; hw->counters && i < SIM_COUNTERS; i++)
		if (counter == (i >= SIM_INACTIVE_DISCARDS   ? SIM_XMIT_DISCARDS :
				i >= SIM_DLID_MAPPING_ERRORS ? SIM_RCV_RELAY_ERRORS :
							       SIM_RCV_ERRORS))
			total = add_saturating(total, grown(port, i));
	return total;
}

static uint64_t shown(const struct port *port, enum view view, enum sim_counter counter)
{
	const struct counters *counters = hardware(port)->counters;

	return sim_counter_total(port, counter) - (counters ? counters->cleared[view][counter] : 0);
}

static void clear(struct port *port, enum view view, uint64_t select)
{
	bool shared = view == NARROW && device_of(port->node)->model.shared_counters;

	for (int i = 0; i < BASIC_COUNTERS; i++) {
		if (!(select >> layouts[view][i].select & 1))
			continue;
		counters_of(port)->cleared[view][i] = sim_counter_total(port, i);
		if (shared && i >= SIM_XMIT_DATA && i <= SIM_RCV_PACKETS)
			counters_of(port)->cleared[WIDE][i] = sim_counter_total(port, i);
	}
	for (int i = 0; view == WIDE && i < 2; i++) {
		if (select >> layouts[WIDE][SIM_XMIT_PACKETS + i].select & 1)
			counters_of(port)->not_unicast[i] = 0;
		if (select >> multicast[i].select & 1)
			counters_of(port)->multicast[i] = 0;
	}
}

static void put(uint8_t *data, const struct layout *layout, uint64_t value)
{
	unsigned end = layout->offset + layout->bits;

	value = MIN(value, UINT64_MAX >> (64 - layout->bits)) << -end % 8;
	for (unsigned byte = (end - 1) / 8; value; value >>= 8)
		data[byte--] |= value;
}

static uint64_t take(const uint8_t *data, const struct layout *layout)
{
	unsigned end = layout->offset + layout->bits;
	uint64_t value = 0;

	for (unsigned byte = layout->offset / 8; byte < howmany(end, 8); byte++)
		value = value << 8 | data[byte];
	return value >> -end % 8 & UINT64_MAX >> (64 - layout->bits);
}

void counters_restore(struct port *port, const uint8_t *narrow, const uint8_t *wide)
{
	struct counters *counters = counters_of(port);

	for (int i = 0; i < BASIC_COUNTERS; i++) {
		uint64_t in_narrow = take(narrow, &layouts[NARROW][i]);
		uint64_t in_wide = take(wide, &layouts[WIDE][i]);

		counters->added[i] = MAX(in_narrow, in_wide);
		counters->cleared[NARROW][i] = counters->added[i] - in_narrow;
		counters->cleared[WIDE][i] = counters->added[i] - in_wide;
	}
	for (int i = 0; i < 2; i++) {
		counters->not_unicast[i] =
			take(wide, &layouts[WIDE][SIM_XMIT_PACKETS + i]) - take(wide, &unicast[i]);
		counters->multicast[i] = take(wide, &multicast[i]);
	}
}

static void put_casts(uint8_t *data, const struct port *first, const struct port *last,
		      const uint64_t *sums)
{
	for (int i = 0; i < 2; i++) {
		uint64_t unicasts = sums[SIM_XMIT_PACKETS + i], multicasts = 0;

		for (const struct port *port = first; port <= last; port++) {
			const struct counters *counters = hardware(port)->counters;

			unicasts -= counters ? counters->not_unicast[i] : 0;
			multicasts =
				add_saturating(multicasts, counters ? counters->multicast[i] : 0);
		}
		put(data, &unicast[i], unicasts);
		put(data, &multicast[i], multicasts);
	}
}

/* CounterSelect, with CounterSelect2 above it. */
static uint64_t selection(const uint8_t *data, enum view view)
{
	uint64_t more = view == NARROW ? data[18] : data[6] << 8 | data[7];

	return more << 16 | data[2] << 8 | data[3];
}

/* Records a violation unless the ports from @first to @last have counters here. */
static bool may_select(const struct packet *packet, unsigned first, unsigned last)
{
	const struct node *node = packet->at->node;
	const struct port *end = end_port_of(packet->at);

	if (!packet->header.attr_mod && last <= node->num_ports &&
	    !is_base_port0(&node->ports[first]) && (node_is_switch(node) || first == end->num))
		return true;
	violation("port-select", packet->from, end, "no counters for port %u with modifier %u",
		  first == last ? first : PMA_ALL_PORTS, be32toh(packet->header.attr_mod));
	return false;
}

static uint16_t port_counters(struct packet *packet, uint8_t *data, enum view view)
{
	struct node *node = packet->at->node;
	unsigned first = data[1], last = data[1];
	uint64_t sums[BASIC_COUNTERS] = { 0 };

	if (node_is_switch(node) && first == PMA_ALL_PORTS) {
		first = 1;
		last = node->num_ports;
	}
	if (!may_select(packet, first, last))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	for (struct port *port = &node->ports[first]; port <= &node->ports[last]; port++) {
		if (packet->header.method == UMAD_METHOD_SET)
			clear(port, view, selection(data, view));
		for (int i = 0; i < BASIC_COUNTERS; i++)
			sums[i] = add_saturating(sums[i], shown(port, view, i));
	}
	memset(data + 4, 0, PMA_DATA_SIZE - 4);
	for (int i = 0; i < BASIC_COUNTERS; i++)
		put(data, &layouts[view][i], sums[i]);
	if (view == WIDE)
		put_casts(data, &node->ports[first], &node->ports[last], sums);
	return 0;
}

/* The counters from @first to @last, with 16 bits each. A switch can sum its ports. */
static uint16_t details(struct packet *packet, uint8_t *data, enum sim_counter first,
			enum sim_counter last)
{
	struct node *node = packet->at->node;
	bool is_sum = node_is_switch(node) && data[1] == PMA_ALL_PORTS;
	unsigned from = is_sum ? 1 : data[1], to = is_sum ? node->num_ports : data[1];

	if (!may_select(packet, from, to))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	memset(data + 4, 0, PMA_DATA_SIZE - 4);
	for (unsigned i = first; i <= last; i++) {
		uint64_t sum = 0;

		for (struct port *port = &node->ports[from]; port <= &node->ports[to]; port++) {
			if (packet->header.method == UMAD_METHOD_SET && data[3] >> (i - first) & 1)
				counters_of(port)->cleared[NARROW][i] = sim_counter_total(port, i);
			sum = add_saturating(sum, shown(port, NARROW, i));
		}
		put(data, &(struct layout){ 32 + 16 * (i - first), 16, 0 }, sum);
	}
	return 0;
}

/* Which bit selects which counter is not openly defined, so a Set clears all or none. */
static uint16_t extended_speeds(struct packet *packet, uint8_t *data)
{
	static const uint16_t of_port[2] = { 1120, 1152 }, of_lanes[2] = { 352, 736 };
	bool clears = packet->header.method == UMAD_METHOD_SET &&
		      take(data, &(struct layout){ 64, 64, 0 }) == UINT64_MAX;
	struct port *port;

	if (!may_select(packet, data[1], data[1]))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	port = &packet->at->node->ports[data[1]];
	memset(data + 16, 0, PMA_DATA_SIZE - 16);
	for (unsigned i = 0; i < 2; i++) {
		enum sim_counter counter = SIM_FEC_CORRECTED + i;
		unsigned mode = port_fec_mode(port), lanes = port_lanes(port);
		uint64_t blocks;

		if (clears)
			counters_of(port)->cleared[NARROW][counter] =
				sim_counter_total(port, counter);
		blocks = shown(port, NARROW, counter);
		if (mode == FEC_RS2)
			put(data, &(struct layout){ of_port[i], 32, 0 }, blocks);
		for (unsigned lane = 0; mode != FEC_RS2 && mode != FEC_NONE && lane < lanes; lane++)
			put(data, &(struct layout){ of_lanes[i] + 32 * lane, 32, 0 },
			    blocks / lanes + (lane < blocks % lanes));
	}
	return 0;
}

/* No sample is ever taken. This says that one would have 32-bit counters. */
static uint16_t samples_control(const struct packet *packet, uint8_t *data)
{
	if (!may_select(packet, data[1], data[1]))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	memset(data + 2, 0, PMA_DATA_SIZE - 2);
	data[3] = 4;
	return 0;
}

/* A replayed device has only what its capture shows. */
static uint16_t optional_counters(struct packet *packet, uint8_t *data, uint16_t attribute)
{
	const struct device *device = device_of(packet->at->node);
	bool has_details = device->model.extended_counters && !device->captured;

	if (attribute == PMA_RCV_ERROR_DETAILS && has_details)
		return details(packet, data, SIM_LOCAL_PHYSICAL_ERRORS, SIM_LOOPING_ERRORS);
	if (attribute == PMA_XMIT_DISCARD_DETAILS && has_details)
		return details(packet, data, SIM_INACTIVE_DISCARDS, SIM_HOQ_DISCARDS);
	if (attribute == PMA_EXTENDED_SPEEDS_COUNTERS && port_tells_fec(packet->at))
		return extended_speeds(packet, data);
	if (attribute == PMA_SAMPLES_CONTROL && packet->header.method == UMAD_METHOD_GET &&
	    !device->captured)
		return samples_control(packet, data);
	refusal("unsupported", packet->from, end_port_of(packet->at),
		"no performance attribute 0x%04x", attribute);
	return UMAD_STATUS_ATTR_NOT_SUPPORTED;
}

static void class_port_info(const struct port *end, uint8_t *data, bool redirect)
{
	bool extended = device_of(end->node)->model.extended_counters;
	struct umad_class_port_info info = {
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = 1,
		.cap_mask = htobe16(PMA_CAP_XMIT_WAIT | (extended ? PMA_CAP_EXTENDED : 0) |
				    (port_tells_fec(end) ? PMA_CAP_REED_SOLOMON : 0) |
				    (node_is_switch(end->node) ? PMA_CAP_ALL_PORTS : 0)),
		.cap_mask2_resp_time =
			htobe32((extended ? PMA_CAP2_EXTENDED_ERRORS << 5 : 0) | RESPONSE_TIME),
	};

	if (redirect) {
		info.redir_lid = htobe16(end->info.lid);
		info.redir_pkey = htobe16(PKEY_DEFAULT | PKEY_FULL_MEMBER);
		info.redir_qp = htobe32(QP_REDIRECTED);
		info.redir_qkey = htobe32(UMAD_QKEY);
	}
	memset(data, 0, PMA_DATA_SIZE);
	memcpy(data, &info, sizeof(info));
}

/* What the model does not count, and what the real device refused, is answered as it was then. */
static bool is_answered_from(const struct capture_answer *captured, const struct packet *packet)
{
	return captured && packet->header.method == UMAD_METHOD_GET &&
	       (captured->status || (captured->key.attribute != PMA_PORT_COUNTERS &&
				     captured->key.attribute != PMA_PORT_COUNTERS_EXTENDED));
}

static uint16_t dispatch(struct packet *packet, const struct capture_answer *captured)
{
	const struct sim_model *model = &device_of(packet->at->node)->model;
	uint8_t *data = (uint8_t *)packet->words + PMA_DATA_OFFSET;
	uint16_t attribute = be16toh(packet->header.attr_id);
	bool redirect = model->redirects_counters && packet->envelope.dest_qp == QP_GSI;
	struct port *end = end_port_of(packet->at);

	if (packet->header.class_version != 1) {
		violation("header", packet->from, end, "a performance MAD of class version %u",
			  packet->header.class_version);
		return UMAD_STATUS_BAD_VERSION;
	}
	if (!redirect && is_answered_from(captured, packet)) {
		if (captured->status)
			refusal("captured", packet->from, end,
				"the real device refused performance attribute 0x%04x", attribute);
		else
			capture_get_data(captured, data);
		return captured->status;
	}
	if (redirect || attribute == UMAD_ATTR_CLASS_PORT_INFO) {
		class_port_info(end, data, redirect);
		return redirect ? UMAD_STATUS_REDIRECT : 0;
	}
	if (attribute == PMA_PORT_COUNTERS)
		return port_counters(packet, data, NARROW);
	if (attribute == PMA_PORT_COUNTERS_EXTENDED && model->extended_counters)
		return port_counters(packet, data, WIDE);
	return optional_counters(packet, data, attribute);
}

static void answer(void *arg)
{
	struct packet *packet = arg;
	uint16_t attribute = be16toh(packet->header.attr_id);
	const uint8_t *data = (const uint8_t *)packet->words + PMA_DATA_OFFSET;
	const struct capture_answer *captured =
		replay_answer(end_port_of(packet->at), CAPTURE_PMA, attribute,
			      attribute == UMAD_ATTR_CLASS_PORT_INFO ? 0 : data[1]);

	if (device_is_mute(packet->at->node) || replay_drops(packet, captured))
		packet_free(packet);
	else
		network_respond(packet, dispatch(packet, captured));
}

void pma_receive(struct packet *packet)
{
	const struct sim_model *model = &device_of(packet->at->node)->model;
	uint32_t qp = packet->envelope.dest_qp;

	if (qp != QP_GSI && !(qp == QP_REDIRECTED && model->redirects_counters)) {
		violation("address", packet->from, packet->at, "no performance agent is on QP %u",
			  qp);
		packet_free(packet);
	} else if (model->counters_ns) {
		packet->timer.fire = answer;
		timer_start(&packet->timer, model->counters_ns);
	} else {
		answer(packet);
	}
}
