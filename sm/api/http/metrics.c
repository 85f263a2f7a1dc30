/*
 * The metrics of nodes and ports. A family's lines must stand together, so each is one walk over
 * the nodes. The infiniband_* names and labels are those of treydock/infiniband_exporter.
 */
#include "sm/api/http/metrics.h"

#include <inttypes.h>

#include "sm/perf/perf.h"

#define TYPE "text/plain; version=0.0.4; charset=utf-8"

#define BYTES_A_GIGABIT 125e6

static const char *const counter_names[NUM_COUNTERS] = {
	[COUNTER_SYMBOL_ERRORS] = "symbol_error",
	[COUNTER_LINK_RECOVERIES] = "link_error_recovery",
	[COUNTER_LINK_DOWNED] = "link_downed",
	[COUNTER_RCV_ERRORS] = "receive_errors",
	[COUNTER_RCV_REMOTE_ERRORS] = "receive_remote_physical_errors",
	[COUNTER_RCV_RELAY_ERRORS] = "receive_switch_relay_errors",
	[COUNTER_XMIT_DISCARDS] = "transmit_discards",
	[COUNTER_XMIT_CONSTRAINT_ERRORS] = "transmit_constraint_errors",
	[COUNTER_RCV_CONSTRAINT_ERRORS] = "receive_constraint_errors",
	[COUNTER_LINK_INTEGRITY_ERRORS] = "local_link_integrity_errors",
	[COUNTER_BUFFER_OVERRUNS] = "excessive_buffer_overrun_errors",
	[COUNTER_VL15_DROPPED] = "vl15_dropped",
	[COUNTER_XMIT_DATA] = "transmit_data_bytes",
	[COUNTER_RCV_DATA] = "receive_data_bytes",
	[COUNTER_XMIT_PACKETS] = "transmit_packets",
	[COUNTER_RCV_PACKETS] = "receive_packets",
	[COUNTER_XMIT_WAIT] = "transmit_wait",
	[COUNTER_QP1_DROPPED] = "qp1_dropped",
	[COUNTER_UNICAST_XMIT_PACKETS] = "unicast_transmit_packets",
	[COUNTER_UNICAST_RCV_PACKETS] = "unicast_receive_packets",
	[COUNTER_MULTICAST_XMIT_PACKETS] = "multicast_transmit_packets",
	[COUNTER_MULTICAST_RCV_PACKETS] = "multicast_receive_packets",
	[COUNTER_FEC_CORRECTED] = "fec_corrected_blocks",
	[COUNTER_FEC_UNCORRECTABLE] = "fec_uncorrectable_blocks",
	[COUNTER_LOCAL_PHYSICAL_ERRORS] = "local_physical_errors",
	[COUNTER_MALFORMED_PACKETS] = "malformed_packet_errors",
	[COUNTER_RCV_BUFFER_OVERRUNS] = "buffer_overrun_errors",
	[COUNTER_DLID_MAPPING_ERRORS] = "dli_mapping_errors", /* as the exporter spells it */
	[COUNTER_VL_MAPPING_ERRORS] = "vl_mapping_errors",
	[COUNTER_LOOPING_ERRORS] = "looping_errors",
	[COUNTER_INACTIVE_DISCARDS] = "inactive_discards",
	[COUNTER_MTU_DISCARDS] = "mtu_discards",
	[COUNTER_LIFETIME_DISCARDS] = "lifetime_discards",
	[COUNTER_HOQ_DISCARDS] = "hoq_discards",
};

enum nodes {
	SWITCHES = 1,
	ADAPTERS = 2, /* routers too */
};

struct family {
	enum nodes nodes;
	char name[80];
	const char *help;
	/* Writes the port's line, if it has one. */
	void (*write)(struct api *api, const struct family *family, const struct port *port,
		      struct evbuffer *out);
	enum counter counter;
};

struct label_value metrics_escape(const char *name)
{
	struct label_value value;
	char *to = value.text;

	for (; *name && to < value.text + sizeof(value.text) - 2; name++) {
		if (*name == '"' || *name == '\\')
			*to++ = '\\';
		*to++ = *name;
	}
	*to = '\0';
	return value;
}

/* As ibnetdiscover -p: an adapter goes by the GUID of its port. */
static uint64_t guid_of(const struct port *port)
{
	return is_end_port(port) && port->num && port->guid ? port->guid : port->node->guid;
}

static const char *name_label(const struct port *port)
{
	return node_is_switch(port->node) ? "switch" : "hca";
}

#define GUID_LABEL  "guid=\"0x%016" PRIx64 "\""
#define PORT_LABELS GUID_LABEL ",port=\"%u\""

static void write_counter(struct api *api, const struct family *family, const struct port *port,
			  struct evbuffer *out)
{
	uint64_t total;

	if (port->num &&
	    tally_packed_total(perf_port(api->perf, port)->tally, family->counter, &total))
		evbuffer_add_printf(out, "%s{" PORT_LABELS "} %" PRId64 "\n", family->name,
				    guid_of(port), port->num,
				    counter_in_units(family->counter, total));
}

static void write_info(struct api *api, const struct family *family, const struct port *port,
		       struct evbuffer *out)
{
	if (!port->num || (is_end_port(port) && port->peer))
		evbuffer_add_printf(out, "%s{" GUID_LABEL ",lid=\"%u\",%s=\"%s\"} 1\n",
				    family->name, guid_of(port), port->info.lid, name_label(port),
				    metrics_escape(port->node->name).text);
}

static void write_uplink(struct api *api, const struct family *family, const struct port *port,
			 struct evbuffer *out)
{
	static const char *const types[] = {
		[NODE_CA] = "CA", [NODE_SWITCH] = "SW", [NODE_ROUTER] = "RT"
	};
	const struct port *peer = port->peer;

	if (!peer)
		return;
	evbuffer_add_printf(out,
			    "%s{" PORT_LABELS ",%s=\"%s\",uplink=\"%s\",uplink_" GUID_LABEL
			    ",uplink_lid=\"%u\",uplink_port=\"%u\",uplink_type=\"%s\"} 1\n",
			    family->name, guid_of(port), port->num, name_label(port),
			    metrics_escape(port->node->name).text,
			    metrics_escape(peer->node->name).text, guid_of(peer),
			    end_port_of(peer)->info.lid, peer->num, types[peer->node->type]);
}

static void write_gbps(const struct family *family, const struct port *port, double gbps,
		       struct evbuffer *out)
{
	if (port->peer && node_is_switch(port->node))
		evbuffer_add_printf(out, "%s{" PORT_LABELS "} %.0f\n", family->name, guid_of(port),
				    port->num, gbps * BYTES_A_GIGABIT);
	else if (port->peer)
		evbuffer_add_printf(out, "%s{" GUID_LABEL "} %.0f\n", family->name, guid_of(port),
				    gbps * BYTES_A_GIGABIT);
}

static void write_rate(struct api *api, const struct family *family, const struct port *port,
		       struct evbuffer *out)
{
	write_gbps(family, port, perf_data_gbps(port), out);
}

static void write_raw_rate(struct api *api, const struct family *family, const struct port *port,
			   struct evbuffer *out)
{
	write_gbps(family, port, perf_signal_gbps(port), out);
}

static void write_link(struct api *api, const struct family *family, const struct port *port,
		       struct evbuffer *out)
{
	if (port->num)
		evbuffer_add_printf(out, "%s{" PORT_LABELS ",switch=\"%s\"} %d\n", family->name,
				    guid_of(port), port->num, metrics_escape(port->node->name).text,
				    port->peer != NULL);
}

static void write_state(struct api *api, const struct family *family, const struct port *port,
			struct evbuffer *out)
{
	if (port->num)
		evbuffer_add_printf(
			out, "%s{" PORT_LABELS ",node=\"%s\",state=\"%s\",reading=\"%s\"} 1\n",
			family->name, guid_of(port), port->num,
			metrics_escape(port->node->name).text,
			port_state_name(port->info.state ? port->info.state : PORT_DOWN),
			reading_name(perf_reading(api->perf, port)));
}

static void write_fec(struct api *api, const struct family *family, const struct port *port,
		      struct evbuffer *out)
{
	const char *mode = port->num ? fec_mode_name(perf_fec_mode(api->perf, port)) : NULL;

	if (mode)
		evbuffer_add_printf(out, "%s{" PORT_LABELS ",mode=\"%s\"} 1\n", family->name,
				    guid_of(port), port->num, mode);
}

static const struct family gauges[] = {
	{ SWITCHES, "infiniband_switch_info", "A switch's name and LID", .write = write_info },
	{ SWITCHES, "infiniband_switch_uplink_info", "The other end of a switch port's cable",
	  .write = write_uplink },
	{ SWITCHES, "infiniband_switch_port_rate_bytes_per_second", "What a link can carry",
	  .write = write_rate },
	{ SWITCHES, "infiniband_switch_port_raw_rate_bytes_per_second", "What its lanes signal",
	  .write = write_raw_rate },
	{ SWITCHES, "infiniband_switch_port_state", "1 if a node answers at the end of its cable",
	  .write = write_link },
	{ ADAPTERS, "infiniband_hca_info", "An adapter port's name and LID", .write = write_info },
	{ ADAPTERS, "infiniband_hca_uplink_info", "The other end of an adapter's cable",
	  .write = write_uplink },
	{ ADAPTERS, "infiniband_hca_rate_bytes_per_second", "What a link can carry",
	  .write = write_rate },
	{ ADAPTERS, "infiniband_hca_raw_rate_bytes_per_second", "What its lanes signal",
	  .write = write_raw_rate },
	{ SWITCHES | ADAPTERS, "weft_port_info",
	  "Every port's state, and how the last reading of its counters went",
	  .write = write_state },
	{ SWITCHES | ADAPTERS, "weft_port_fec_info",
	  "The forward error correction that a link uses", .write = write_fec },
};

/* The gauges, then each counter of switches, then each of adapters. */
#define NUM_FAMILIES (ARRAY_SIZE(gauges) + (size_t)2 * NUM_COUNTERS)

static const struct family *family_of(unsigned walk)
{
	static struct family counters[2 * NUM_COUNTERS];
	struct family *family;

	if (walk < ARRAY_SIZE(gauges))
		return &gauges[walk];
	walk -= ARRAY_SIZE(gauges);
	family = &counters[walk];
	if (!family->write) {
		family->nodes = walk < NUM_COUNTERS ? SWITCHES : ADAPTERS;
		family->counter = walk % NUM_COUNTERS;
		family->help = counter_info[family->counter].spec_name;
		family->write = write_counter;
		snprintf(family->name, sizeof(family->name), "infiniband_%s_port_%s_total",
			 family->nodes == SWITCHES ? "switch" : "hca",
			 counter_names[family->counter]);
	}
	return family;
}

void metrics_write_heading(struct evbuffer *out, const char *name, const char *type,
			   const char *help)
{
	evbuffer_add_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static bool begin_walk(struct api *api, unsigned number, struct evbuffer *out)
{
	const struct family *family;

	if (!number)
		metrics_write_daemon(api, out);
	/* A standby's copies of these series would break every join on guid and port. */
	if (number == NUM_FAMILIES || !core_may_monitor(api->core))
		return false;
	family = family_of(number);
	metrics_write_heading(out, family->name,
			      family->write == write_counter ? "counter" : "gauge", family->help);
	return true;
}

static void write_node(struct api *api, unsigned number, const struct node *node, bool first,
		       struct evbuffer *out)
{
	const struct family *family = family_of(number);

	if (family->nodes & (node_is_switch(node) ? SWITCHES : ADAPTERS))
		for_each_port(port, node)
			family->write(api, family, port, out);
}

static bool write_summary(struct api *api, unsigned number, struct evbuffer *out)
{
	metrics_write_daemon(api, out);
	return false;
}

const struct http_stream metrics_summary_stream = { .type = TYPE, .begin_walk = write_summary };

const struct http_stream metrics_stream = {
	.type = TYPE,
	.begin_walk = begin_walk,
	.write_node = write_node,
};
