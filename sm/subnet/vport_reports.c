/* What is wrong with virtual ports, or with the way that their adapter answers. */
#include "sm/subnet/vports_private.h"

#include "util/text.h"

static void report_unmanaged(struct subnet *subnet, struct problem_search *search,
			     const struct port *vport)
{
	const struct port *rival = fabric_find_end(subnet->fabric, vport->guid);

	if (rival && rival != vport)
		problem_report(search, "virtual_port", physical_of(vport),
			       "%s stays down, because %s has the same GUID; give it another",
			       port_label(vport).text, port_label(rival).text);
	else
		problem_report(search, "virtual_port", physical_of(vport),
			       "%s stays down, because no LID is left for it",
			       port_label(vport).text);
}

void vport_reports_find(void *self, struct problem_search *search)
{
	struct subnet *subnet = self;

	if (!are_managed(subnet) || !subnet->vports->hosts.count || !core_may_write(subnet->core))
		return;
	for_each_node(node, search->nodes) {
		for_each_port(port, node) {
			const struct vport_host *host = host_of(subnet, port);

			if (host && (host->is_left_alone || (host->silences == SILENCES_TO_REPORT &&
							     !discovery_is_failing(node))))
				problem_report(
					search, "virtual_port", port,
					"the virtual ports of %s are left alone, because it %s; please send us a capture",
					port_label(port).text,
					host->is_left_alone ?
						host->surprise :
						"does not give its VirtualizationInfo");
			for_each_vport(vport, port)
				if (vport->guid && !managed(vport->node) &&
				    vports_may_write(host) && port_assignment(port))
					report_unmanaged(subnet, search, vport);
		}
	}
}

struct tally {
	size_t ports;
	const struct port *example;
};

static void count_if(struct tally *tally, const struct port *port, bool is_so)
{
	tally->ports += is_so;
	if (is_so && (!tally->example || port->guid < tally->example->guid))
		tally->example = port;
}

static void warn(json_t *status, const struct tally *tally, const char *what)
{
	struct line others = { "" };

	if (tally->ports > 1)
		line_format(&others, " and %zu more port%s", tally->ports - 1,
			    plural(tally->ports - 1));
	if (tally->ports)
		status_warn(status, "virtual functions on %s%s %s", port_label(tally->example).text,
			    others.text, what);
}

void vport_reports_note_scan(struct vport_host *host)
{
	/* They may not show until it is enabled. Without any, the top and the cap can be 1. */
	host->has_waiting = !host->info.enabled && host->info.index_top && host->info.vport_cap > 1;
	host->has_active = host->has_nameless = false;
	for_each_vport(vport, host->port) {
		host->has_waiting |= vport->guid && vport->info.state != PORT_ACTIVE;
		host->has_active |= vport->info.state == PORT_ACTIVE;
		host->has_nameless |= !vport->guid;
	}
}

void vport_reports_describe(void *self, json_t *status)
{
	const struct subnet *subnet = self;
	struct tally down = { 0 }, in_use = { 0 }, nameless = { 0 };
	bool is_observer = core_is_observer(subnet->core);
	const struct vport_host *host;

	if (!core_may_monitor(subnet->core))
		return;
	for (size_t cursor = 0; (host = guid_map_next(&subnet->vports->hosts, &cursor));) {
		count_if(&down, host->port,
			 host->has_waiting && (is_observer || !are_managed(subnet)));
		count_if(&in_use, host->port,
			 host->has_active && !is_observer && !are_managed(subnet));
		count_if(&nameless, host->port, host->has_nameless);
	}
	warn(status, &down,
	     "stay down until the master manages virtual ports; set virt_enabled 2 in its settings");
	warn(status, &in_use,
	     "are up, but weftd does not keep up their routes and partitions; set virt_enabled 2");
	warn(status, &nameless,
	     "stay down, because they have no GUID; give each one with ip link set DEVICE vf N port_guid");
}
