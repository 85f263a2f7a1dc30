/* weft ibstat: the local devices and their ports, as libibumad describes them. */
#include <endian.h>
#include <string.h>

#include "diag/classic/classic.h"
#include "diag/classic/sysfs.h"
#include "fabric/names.h"
#include "util/json.h"
#include "util/log.h"

#define ALL_PORTS   (-1)
#define RATE_1X_SDR 2 /* libibumad drops the half */
#define PHYS_TEST   7
#define NODE_IWARP  4

struct request {
	const char *device; /* NULL for all */
	int port;
	bool names_only, guids_only, no_ports;
	json_t *list; /* NULL to print text */
};

static const char *type_word(const umad_ca_t *ca)
{
	static const char *const words[] = { "???", "CA", "Switch", "Router", "iWARP RNIC" };

	return words[ca->node_type <= NODE_IWARP ? ca->node_type : 0];
}

static const char *state_word(unsigned state)
{
	if (state == PORT_INIT)
		return "Initializing";
	return state && state <= PORT_ACTIVE ? port_state_name(state) : "???";
}

static const char *phys_state_word(unsigned state)
{
	if (state >= PHYS_TEST)
		return state == PHYS_TEST ? "PhyTest" : "???";
	return state ? phys_state_name(state) : "No state change";
}

static void print_rate(const umad_port_t *port, const char *indent)
{
	char num[16];

	snprintf(num, sizeof(num), "%d", port->portnum);
	if (port->rate == RATE_1X_SDR)
		printf("%sRate: 2.5\n", indent);
	else
		printf("%sRate: %u%s\n", indent, port->rate,
		       strstr(sysfs_port_file(port->ca_name, num, "rate", "").text, "FDR10") ?
			       " (FDR10)" :
			       "");
}

static void print_port(const umad_port_t *port, bool alone)
{
	const char *indent = alone ? "" : "\t\t";

	printf("%sPort %d:\n", alone ? "" : "\t", port->portnum);
	printf("%sState: %s\n", indent, state_word(port->state));
	printf("%sPhysical state: %s\n", indent, phys_state_word(port->phys_state));
	print_rate(port, indent);
	printf("%sBase lid: %u\n", indent, port->base_lid);
	printf("%sLMC: %u\n", indent, port->lmc);
	printf("%sSM lid: %u\n", indent, port->sm_lid);
	printf("%sCapability mask: 0x%08x\n", indent, be32toh(port->capmask));
	printf("%sPort GUID: 0x%016" PRIx64 "\n", indent, be64toh(port->port_guid));
	printf("%sLink layer: %s\n", indent, port->link_layer);
}

static void print_device(const umad_ca_t *ca)
{
	printf("%s '%s'\n", type_word(ca), ca->ca_name);
	printf("\t%s type: %s\n", type_word(ca), ca->ca_type);
	printf("\tNumber of ports: %d\n", ca->numports);
	printf("\tFirmware version: %s\n", ca->fw_ver);
	printf("\tHardware version: %s\n", ca->hw_ver);
	printf("\tNode GUID: 0x%016" PRIx64 "\n", be64toh(ca->node_guid));
	printf("\tSystem image GUID: 0x%016" PRIx64 "\n", be64toh(ca->system_guid));
}

static void print_text(const umad_ca_t *ca, const struct request *request)
{
	bool alone = request->port != ALL_PORTS && !request->no_ports && !request->guids_only;

	if (alone) {
		printf("%s: '%s'\n", type_word(ca), ca->ca_name);
		print_port(ca->ports[request->port], true);
		return;
	}
	if (!request->guids_only)
		print_device(ca);
	for (int i = 0; i < UMAD_CA_MAX_PORTS; i++) {
		if (ca->ports[i] && request->guids_only)
			printf("0x%016" PRIx64 "\n", be64toh(ca->ports[i]->port_guid));
		else if (ca->ports[i] && !request->no_ports)
			print_port(ca->ports[i], false);
	}
}

static json_t *local_port_json(const umad_port_t *port)
{
	return json_pack("{s:i, s:s, s:s, s:f, s:i, s:i, s:i, s:I, s:o, s:o}", "port",
			 port->portnum, "state", port_state_name(port->state), "phys_state",
			 phys_state_name(port->phys_state), "gbps",
			 port->rate == RATE_1X_SDR ? 2.5 : port->rate, "lid", port->base_lid, "lmc",
			 port->lmc, "sm_lid", port->sm_lid, "capabilities",
			 (json_int_t)be32toh(port->capmask), "guid",
			 json_guid(be64toh(port->port_guid)), "link_layer",
			 json_line(port->link_layer));
}

static json_t *device_json(const umad_ca_t *ca, const struct request *request)
{
	json_t *ports = json_array();

	for (int i = 0; i < UMAD_CA_MAX_PORTS; i++)
		if (ca->ports[i] && (request->port == ALL_PORTS || request->port == i))
			json_array_append_new(ports, local_port_json(ca->ports[i]));
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:i, s:o}", "device",
			 json_line(ca->ca_name), "type", node_type_name(ca->node_type), "model",
			 json_line(ca->ca_type), "firmware", json_line(ca->fw_ver), "hardware",
			 json_line(ca->hw_ver), "guid", json_guid(be64toh(ca->node_guid)),
			 "system_guid", json_guid(be64toh(ca->system_guid)), "num_ports",
			 ca->numports, "ports", ports);
}

static int show_device(const char *name, const struct request *request, struct error *err)
{
	int result = 0;
	umad_ca_t ca;

	if (request->names_only && !request->list) {
		puts(name);
		return 0;
	}
	if (umad_get_ca(name, &ca) < 0)
		return error_set(err, "cannot read the device %s; check its driver", name);
	if (request->port != ALL_PORTS &&
	    (request->port >= UMAD_CA_MAX_PORTS || !ca.ports[request->port]))
		result = error_set(err, "%s has no port %d; its last is %d", name, request->port,
				   ca.numports);
	else if (request->list)
		json_array_append_new(request->list, device_json(&ca, request));
	else
		print_text(&ca, request);
	umad_release_ca(&ca);
	return result;
}

/* One device that cannot be read does not hide the others. Logs what fails. */
static int show(const struct request *request)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	bool found = !request->device;
	struct error err;
	struct line others = { "" };
	int result = 0;

	umad_sort_ca_device_list(&devices, 0);
	for (const struct umad_device_node *each = devices; each; each = each->next) {
		if (request->device && strcmp(request->device, each->ca_name) != 0) {
			line_format(&others, "%s %s", others.text, each->ca_name);
			continue;
		}
		found = true;
		if (show_device(each->ca_name, request, &err)) {
			fflush(stdout);
			log_error("%s", err.text);
			result = -1;
		}
	}
	if (!found)
		log_error("no local device is called \"%.64s\"; there is%s%s", request->device,
			  devices ? ":" : " none", others.text);
	umad_free_ca_device_list(devices);
	return found ? result : -1;
}

static int run_ibstat(struct invocation *call)
{
	static const struct option flags[] = { { "list_of_cas", no_argument, NULL, 'l' },
					       { "short", no_argument, NULL, 's' },
					       { "port_list", no_argument, NULL, 'p' },
					       { "config", required_argument, NULL, 'z' },
					       NO_EFFECT_FLAG("verbose"),
					       NO_EFFECT_FLAG("debug"),
					       { "version", no_argument, NULL, 'V' },
					       COMMON_FLAGS };
	struct request request = { .port = ALL_PORTS };
	struct tool tool = { .call = call };
	const char *port;
	int failed;

	for (int code; (code = tool_next_flag(&tool, "lspVz:", flags)) != -1;) {
		request.names_only |= code == 'l';
		request.no_ports |= code == 's';
		request.guids_only |= code == 'p';
	}
	request.device = tool_next_argument(&tool);
	port = tool_next_argument(&tool);
	command_no_more_arguments(call);
	if (port)
		request.port = (int)command_number(call, "the port", port, 0, NODE_MAX_PORTS);
	request.list = call->json ? json_array() : NULL;
	failed = show(&request);
	if (request.list && (!failed || json_array_size(request.list)))
		command_print_json(request.list);
	else
		json_decref(request.list);
	return failed ? EXIT_CLASSIC_FAILURE : EXIT_SUCCESS;
}

const struct command ibstat_command = {
	.name = "ibstat",
	.summary = "Show the local devices and their ports",
	.help = "Usage: weft ibstat [FLAG...] [--json] [DEVICE [PORT]]\n"
		"  -l, --list_of_cas       only the names of the devices\n"
		"  -s, --short             leave out the ports\n"
		"  -p, --port_list         only the GUIDs of the ports\n"
		"  -z, --config FILE       no effect: none of its settings applies here\n"
		"  -v, --verbose, -d, --debug  no effect: there is no trace\n"
		"\nExample:\n  weft ibstat mlx5_0 1\n",
	.run = run_ibstat,
};
