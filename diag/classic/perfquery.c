/* weft perfquery: reads and resets the counters of one node's ports. */
#include <endian.h>
#include <infiniband/mad.h>
#include <string.h>

#include "diag/classic/counters.h"
#include "diag/classic/fields.h"
#include "diag/classic/survey.h"
#include "mad/fec.h"
#include "util/alloc.h"
#include "util/json.h"

#define SELECT_ALL 0xffff

/* These two do not begin as the other optional attributes do. */
static const struct detail speeds = { "extended_speeds", "PortExtendedSpeedsCounters",
				      PMA_EXTENDED_SPEEDS_COUNTERS, IB_PESC_SYNC_HDR_ERR_CTR_F,
				      IB_PESC_LAST_F };
static const struct detail samples = { "smplctl", "PortSamplesControl", PMA_SAMPLES_CONTROL,
				       IB_PSC_OPCODE_F, IB_PSC_LAST_F };

struct query {
	uint16_t attribute;
	const struct detail *detail; /* NULL for the two kinds of port counters */
	bool all_ports, each_port, read, reset;
	uint64_t mask; /* 0 for all counters */
	uint8_t ports[PMA_ALL_PORTS];
	size_t num_ports;
	bool sum;
	struct target target;
	struct pma_agent agent;
	uint16_t fec_modes[PMA_ALL_PORTS + 1]; /* by port, with -T */
};

static void print_counters(const struct pma_counters *counters, enum counter first,
			   enum counter last)
{
	for (enum counter i = first; i <= last; i++)
		field_print(counter_info[i].spec_name, "%" PRIu64, counters->value[i]);
}

static void print_narrow(const struct query *query, const struct pma_question *answer,
			 const struct pma_counters *counters)
{
	printf("# Port counters: Lid %u port %u (CapMask: 0x%02X)\n", query->target.lid,
	       answer->port, query->agent.capabilities);
	fields_print_selects(answer->data);
	print_counters(counters, COUNTER_SYMBOL_ERRORS, COUNTER_RCV_CONSTRAINT_ERRORS);
	field_print("CounterSelect2", "0x%02x", answer->data[PMA_AT_SELECT2]);
	print_counters(counters, COUNTER_LINK_INTEGRITY_ERRORS, COUNTER_BUFFER_OVERRUNS);
	print_counters(counters, COUNTER_QP1_DROPPED, COUNTER_QP1_DROPPED);
	print_counters(counters, COUNTER_VL15_DROPPED, COUNTER_XMIT_WAIT);
}

static void print_extended(const struct query *query, const struct pma_question *answer,
			   const struct pma_counters *counters)
{
	uint32_t select2;

	printf("# Port extended counters: Lid %u port %u (CapMask: 0x%02X CapMask2: 0x%07X)\n",
	       query->target.lid, answer->port, query->agent.capabilities,
	       query->agent.capabilities2);
	fields_print_selects(answer->data);
	print_counters(counters, COUNTER_XMIT_DATA, COUNTER_RCV_PACKETS);
	print_counters(counters, COUNTER_UNICAST_XMIT_PACKETS, COUNTER_MULTICAST_RCV_PACKETS);
	if (!(query->agent.capabilities2 & PMA_CAP2_EXTENDED_ERRORS))
		return;
	memcpy(&select2, answer->data + PMA_AT_EXTENDED_SELECT2, sizeof(select2));
	field_print("CounterSelect2", "0x%08x", be32toh(select2));
	print_counters(counters, COUNTER_SYMBOL_ERRORS, COUNTER_VL15_DROPPED);
	print_counters(counters, COUNTER_XMIT_WAIT, COUNTER_QP1_DROPPED);
}

static void show_speeds(const struct query *query, const struct pma_question *answer, json_t *list)
{
	unsigned mode = query->fec_modes[answer->port];
	bool by_port = fec_counts_by_port(&query->agent, mode);
	int first = by_port ? IB_PESC_RSFEC_SYNC_HDR_ERR_CTR_F : speeds.first;
	int end = by_port ? IB_PESC_RSFEC_LAST_F : speeds.end;
	struct pma_counters blocks = { 0 };
	json_t *counters;

	if (!list) {
		printf("# %s%s counters: Lid %u port %u\n", speeds.title,
		       by_port ? " with RS-FEC Active" : "", query->target.lid, answer->port);
		fields_print(answer->data, IB_PESC_PORT_SELECT_F, speeds.first);
		fields_print(answer->data, first, end);
		return;
	}
	if (fec_has_counters(mode))
		fec_decode(&query->agent, mode, answer->data, &blocks);
	counters = counters_json(&blocks);
	json_object_update_new(counters, fields_json(answer->data, first, end));
	json_array_append_new(list, json_pack("{s:i, s:i, s:s?, s:o}", "lid", query->target.lid,
					      "port", answer->port, "fec", fec_mode_name(mode),
					      "counters", counters));
}

/* Adds to @list, or prints if that is NULL. */
static void show(const struct query *query, const struct pma_question *answer,
		 const struct pma_counters *counters, json_t *list)
{
	const struct detail *detail = query->detail;

	if (detail == &speeds) {
		show_speeds(query, answer, list);
	} else if (list) {
		json_array_append_new(
			list,
			json_pack("{s:i, s:i, s:o}", "lid", query->target.lid, "port", answer->port,
				  "counters",
				  detail ? fields_json(answer->data, detail->first, detail->end) :
					   counters_json(counters)));
	} else if (detail == &samples) {
		printf("# %s: Lid %u port %u\n", detail->title, query->target.lid, answer->port);
		fields_print(answer->data, detail->first, detail->end);
	} else if (detail) {
		printf("# %s counters: Lid %u port %u\n", detail->title, query->target.lid,
		       answer->port);
		fields_print_selects(answer->data);
		fields_print(answer->data, detail->first, detail->end);
	} else if (query->attribute == PMA_PORT_COUNTERS) {
		print_narrow(query, answer, counters);
	} else {
		print_extended(query, answer, counters);
	}
}

/* As hardware sums its ports: each counter stops at its limit. */
static void add_counters(struct pma_counters *sum, const struct pma_counters *more)
{
	for (enum counter i = 0; i < NUM_COUNTERS; i++) {
		if (!more->bits[i])
			continue;
		sum->bits[i] = more->bits[i];
		sum->value[i] +=
			MIN(more->value[i], (UINT64_MAX >> (64 - more->bits[i])) - sum->value[i]);
	}
}

/* Asks about each port. Returns how many were answered before the first that was not. */
static size_t ask_ports(struct tool *tool, struct query *query, uint64_t clear,
			struct pma_question *asked)
{
	size_t good = 0;

	for (size_t i = 0; i < query->num_ports; i++)
		asked[i] = (struct pma_question){ .agent = &query->agent,
						  .attribute = query->attribute,
						  .port = query->ports[i],
						  .clear = clear };
	if (mad_session_ask_pma(tool->session, asked, query->num_ports, &tool->err))
		return 0;
	while (good < query->num_ports && !pma_question_check(&asked[good], &tool->err))
		good++;
	return good;
}

static int read_ports(struct tool *tool, struct query *query, struct pma_question *asked)
{
	size_t good = ask_ports(tool, query, 0, asked);
	json_t *list = tool->call->json ? json_array() : NULL;
	struct pma_counters sum = { 0 };

	for (size_t i = 0; i < good; i++) {
		struct pma_counters counters = { 0 };

		if (!query->detail)
			pma_decode(&query->agent, query->attribute, asked[i].data, &counters);
		add_counters(&sum, &counters);
		if (!query->sum)
			show(query, &asked[i], &counters, list);
	}
	if (good < query->num_ports) {
		json_decref(list);
		return -1;
	}
	if (query->sum) {
		asked->port = asked->data[PMA_AT_PORT_SELECT] = PMA_ALL_PORTS;
		show(query, asked, &sum, list);
	}
	if (list)
		command_print_json(list);
	return 0;
}

static uint64_t reset_selection(const struct query *query)
{
	if (query->detail == &speeds && !query->mask)
		return UINT64_MAX;
	if (query->mask || query->detail)
		return query->mask ? query->mask : SELECT_ALL;
	return SELECT_ALL | counters_selection(&query->agent, query->attribute, true, true);
}

static int fail_for(struct tool *tool, const struct query *query, bool resetting)
{
	static const char *const words[2][2] = { { "perfquery", "perfextquery" },
						 { "perf reset", "perf ext reset" } };
	char text[64];

	if (!query->detail)
		return tool_fail(tool, words[resetting][query->attribute != PMA_PORT_COUNTERS]);
	if (query->detail == &samples)
		return tool_fail(tool, "sampctlquery");
	snprintf(text, sizeof(text), "cannot %s %s", resetting ? "reset" : "query",
		 query->detail->title);
	return tool_fail(tool, text);
}

static int read_and_reset(struct tool *tool, struct query *query)
{
	struct pma_question *asked = xcalloc(query->num_ports, sizeof(*asked));
	int status = EXIT_SUCCESS;

	if (query->read && read_ports(tool, query, asked))
		status = fail_for(tool, query, false);
	else if (query->reset &&
		 ask_ports(tool, query, reset_selection(query), asked) < query->num_ports)
		status = fail_for(tool, query, true);
	free(asked);
	return status;
}

static int list_every_port(struct tool *tool, struct query *query)
{
	struct sighting at = { .route = query->target.route };
	struct switch_info info = { 0 };
	uint8_t data[SMP_DATA_SIZE];

	if (survey(tool, &at, 1))
		return -1;
	if (node_is_switch(at.arrival->node)) {
		if (tool_get(tool, &at.route, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
			return -1;
		switch_info_decode(data, &info);
	}
	query->num_ports = 0;
	for (unsigned num = !info.enhanced_port0; num <= at.arrival->node->num_ports; num++)
		query->ports[query->num_ports++] = num;
	return 0;
}

/* Only the Reed-Solomon form of the counters depends on the mode, but JSON always tells it. */
static int read_fec_modes(struct tool *tool, struct query *query)
{
	bool is_needed = query->agent.capabilities & PMA_CAP_REED_SOLOMON;
	struct sighting at = { .route = query->target.route };

	for (size_t i = 0; i < ARRAY_SIZE(query->fec_modes); i++)
		query->fec_modes[i] = FEC_UNKNOWN;
	if (!is_needed && !tool->call->json)
		return 0;
	if (survey(tool, &at, 1))
		return is_needed ? -1 : 0;
	for (size_t i = 0; i < query->num_ports && port_has2(at.arrival, CAP2_PORT_INFO_EXTENDED);
	     i++) {
		uint8_t data[SMP_DATA_SIZE];

		if (!tool_get(tool, &at.route, UMAD_SM_ATTR_PORT_INFO_EXT, query->ports[i], data))
			query->fec_modes[query->ports[i]] = fec_mode_decode(data);
		else if (is_needed)
			return -1;
	}
	return 0;
}

static int find_agent(struct tool *tool, const char *address, struct query *query)
{
	struct port_info local;

	if (address)
		return target_find_service(tool, address,
					   query->num_ports ? query->ports[0] : NO_PORT,
					   &query->target);
	if (target_local(tool, &local))
		return -1;
	query->target = (struct target){ .lid = local.lid, .port = local.local_port };
	return local.lid ?
		       0 :
		       error_set(&tool->err, "%s has no LID; start a subnet manager, such as weftd",
				 mad_session_port_name(tool->session));
}

static int run_query(struct tool *tool, const char *address, struct query *query)
{
	struct pma_question offer = { .agent = &query->agent,
				      .attribute = UMAD_ATTR_CLASS_PORT_INFO };
	bool whole_node;

	if (find_agent(tool, address, query))
		return tool_fail(tool, NULL);
	query->agent = (struct pma_agent){ .lid = query->target.lid, .sl = query->target.sl };
	if (mad_session_ask_pma(tool->session, &offer, 1, &tool->err) ||
	    pma_question_check(&offer, &tool->err))
		return tool_fail(tool, "classportinfo query");
	if (!query->num_ports)
		query->ports[query->num_ports++] = query->target.port != NO_PORT ?
							   query->target.port :
						   query->all_ports ? PMA_ALL_PORTS :
								      0;
	whole_node = query->ports[0] == PMA_ALL_PORTS;
	if (whole_node && (query->each_port || !(query->agent.capabilities & PMA_CAP_ALL_PORTS))) {
		if (!query->all_ports && !(query->agent.capabilities & PMA_CAP_ALL_PORTS)) {
			error_format(&tool->err, "LID %u cannot sum its ports; -a does it instead",
				     query->target.lid);
			return tool_fail(tool, "AllPortSelect not supported");
		}
		if (list_every_port(tool, query))
			return tool_fail(tool, "smp query nodeinfo failed");
		query->sum = true;
	}
	query->sum = (query->sum || query->num_ports > 1) && query->all_ports &&
		     !query->each_port && !query->detail;
	if (query->detail == &speeds && query->read && read_fec_modes(tool, query))
		return tool_fail(tool, "smp query portinfo extended failed");
	return read_and_reset(tool, query);
}

/* "3", "1,4,8", "1-10" or a mixture. */
static void parse_ports(const struct invocation *call, const char *text, struct query *query)
{
	char *copy = xstrdup(text), *rest = copy;

	for (char *last; (last = strsep(&rest, ","));) {
		const char *first = strsep(&last, "-");
		unsigned most = strpbrk(text, ",-") ? NODE_MAX_PORTS : PMA_ALL_PORTS;
		unsigned from = command_number(call, "a port", first, 0, most);
		unsigned to =
			last ? command_number(call, "the end of a range", last, from, most) : from;

		for (; from <= to; from++)
			if (!memchr(query->ports, (int)from, query->num_ports))
				query->ports[query->num_ports++] = from;
	}
	free(copy);
}

static void take_flag(struct tool *tool, struct query *query, int code)
{
	static const char detail_letters[] = { [DETAIL_XMIT_DISCARDS] = 'D',
					       [DETAIL_RCV_ERRORS] = 'E',
					       [DETAIL_XMIT_SL] = 'X',
					       [DETAIL_RCV_SL] = 'S',
					       '\0' };
	const char *letter = code < FLAG_HELP ? strchr(detail_letters, code) : NULL;

	if (letter || code >= FLAG_TOOL) {
		query->detail = &details[letter ? letter - detail_letters : code - FLAG_TOOL];
		query->attribute = query->detail->attribute;
	} else if (code == 'T' || code == 'c') {
		query->detail = code == 'T' ? &speeds : &samples;
		query->attribute = query->detail->attribute;
	} else if (code == 'x') {
		query->attribute = query->detail ? query->attribute : PMA_PORT_COUNTERS_EXTENDED;
	} else if (code == 'a') {
		query->all_ports = true;
	} else if (code == 'l') {
		query->each_port = true;
	} else if (code == 'r' || code == 'R') {
		query->reset = true;
		query->read &= code == 'r';
	} else {
		tool_take_address_flag(tool, code);
	}
}

static void take_flags(struct tool *tool, struct query *query)
{
	static const struct option own[] = { { "extended", no_argument, NULL, 'x' },
					     { "extended_speeds", no_argument, NULL, 'T' },
					     { "smplctl", no_argument, NULL, 'c' },
					     { "all_ports", no_argument, NULL, 'a' },
					     { "loop_ports", no_argument, NULL, 'l' },
					     { "reset_after_read", no_argument, NULL, 'r' },
					     { "Reset_only", no_argument, NULL, 'R' },
					     ADDRESS_FLAGS,
					     NAME_MAP_FLAG,
					     TOOL_FLAGS };
	struct option flags[NUM_DETAILS + ARRAY_SIZE(own)];

	for (int i = 0; i < NUM_DETAILS; i++)
		flags[i] = (struct option){ details[i].flag, no_argument, NULL, FLAG_TOOL + i };
	memcpy(flags + NUM_DETAILS, own, sizeof(own));
	for (int code; (code = tool_next_flag(tool, "xalrRDEXSTcs:" ADDRESS_LETTERS TOOL_LETTERS,
					      flags)) != -1;)
		take_flag(tool, query, code);
}

static int run_perfquery(struct invocation *call)
{
	struct query query = { .attribute = PMA_PORT_COUNTERS, .read = true };
	struct tool tool = { .call = call };
	const char *address, *ports, *mask;

	take_flags(&tool, &query);
	address = tool_next_argument(&tool);
	ports = tool_next_argument(&tool);
	mask = tool_next_argument(&tool);
	command_no_more_arguments(call);
	if (ports)
		parse_ports(call, ports, &query);
	if (mask)
		query.mask = command_number(call, "the reset mask", mask, 1,
					    query.detail == &speeds ? UINT64_MAX : UINT32_MAX);
	/* A Set of that attribute would start a sample. */
	if (query.detail == &samples && query.reset)
		command_usage_error(call, "-c shows settings, which cannot be reset");
	return tool_finish(&tool, run_query(&tool, address, &query));
}

const struct command perfquery_command = {
	.name = "perfquery",
	.summary = "Read or reset the counters of a port",
	.help = "Usage: weft perfquery [FLAG...] [--json] [ADDRESS [PORTS [RESET-MASK]]]\n"
		"PORTS is one port, a list such as 1,4,8 or a range such as 1-10.\n"
		"  -x, --extended          the 64-bit counters\n"
		"  -a, --all_ports         the sum of all ports, or of PORTS\n"
		"  -l, --loop_ports        with -a, each port instead of the sum\n"
		"  -r, --reset_after_read  read, and then reset\n"
		"  -R, --Reset_only        only reset\n"
		"  -D, --xmtdisc           the reasons for transmit discards\n"
		"  -E, --rcverr            the kinds of receive errors\n"
		"  -T, --extended_speeds   what forward error correction has counted\n"
		"  -c, --smplctl           how the port samples its counters\n"
		"  -X, --xmtsl             data sent on each SL\n"
		"  -S, --rcvsl             data received on each SL\n"
		"  --oprcvcounters, --flowctlcounters, --vloppackets, --vlopdata,\n"
		"  --vlxmitflowctlerrors, --vlxmitcounters, --swportvlcong, --rcvcc,\n"
		"  --slrcvfecn, --slrcvbecn, --xmitcc, --vlxmittimecc\n"
		"                          other optional counters\n" ADDRESS_HELP SM_PORT_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft perfquery -x leaf1:17\n",
	.run = run_perfquery,
};
