/* Switches, hosts and cables that are gone, and those that keep going. */
#include "sm/health/checkup.h"

#include <string.h>

#include "fabric/health/hostlist.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/when.h"

#define FLAP_WINDOW  MS_PER_HOUR
#define FLAP_COUNT   3
#define LONGEST_FLAP MS_PER_MINUTE

/* So many adapters that are off, and a quarter of all, are no routine reboot. */
#define MANY_HOSTS 8

static bool is_of_type(const json_t *end, const char *type)
{
	return !strcmp(json_text_of(end, "type"), type);
}

static json_t *end_to_json(const json_t *end)
{
	return json_pack("{s:s, s:s}", "name", json_text_of(end, "name"), "guid",
			 json_text_of(end, "guid"));
}

void involve_host(struct finding *finding, const json_t *end)
{
	struct label host;

	if (is_of_type(end, "host") && host_name_in(json_text_of(end, "name"), &host))
		json_object_set_new(finding->hosts, host.text, json_true());
}

static void involve_cable(struct finding *finding, const json_t *near, const json_t *far)
{
	json_array_append_new(
		finding->cables,
		json_pack("{s:s, s:s, s:I, s:s, s:s, s:I}", "node", json_text_of(near, "name"),
			  "node_guid", json_text_of(near, "guid"), "port",
			  (json_int_t)json_number_of(near, "port"), "peer",
			  json_text_of(far, "name"), "peer_guid", json_text_of(far, "guid"),
			  "peer_port", (json_int_t)json_number_of(far, "port")));
}

static uint64_t subject_of(const json_t *a, const json_t *b)
{
	return hash_number(end_guid(a), json_number_of(a, "port")) +
	       hash_number(end_guid(b), json_number_of(b, "port"));
}

static bool is_drained(const struct checkup *checkup, const json_t *end)
{
	const json_t *drain;
	size_t i;

	json_array_foreach(json_object_get(checkup->status, "drained"), i, drain)
		if (!json_number_of(drain, "port") && end_guid(drain) == end_guid(end))
			return true;
	return false;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* The nodes from @first on, in a sentence. */
static void list_nodes(struct finding *finding, size_t first)
{
	size_t count = json_array_size(finding->nodes) - first;
	const char **names = xcalloc(count + 1, sizeof(*names));

	for (size_t i = 0; i < count; i++)
		names[i] = json_text_of(json_array_get(finding->nodes, first + i), "name");
	qsort(names, count, sizeof(*names), by_name);
	for (size_t i = 0; i < count; i++)
		if (finding_list_next(finding, i, count))
			finding_append(finding, "\"%s\"", names[i]);
	free(names);
}

/* Hosts that left with their switch make its loss an error. */
static void report_switch(struct checkup *checkup, const json_t *losses, uint64_t guid)
{
	const json_t *loss, *own = NULL;
	struct finding *finding;
	int64_t time_ms = 0;
	size_t i;

	json_array_foreach(losses, i, loss) {
		const json_t *ends = json_object_get(loss, "ends");
		bool side = end_guid(json_array_get(ends, 0)) != guid;
		const struct port *near = end_port(checkup->fabric, json_array_get(ends, !side));

		/* It has link, so it is not gone but silent. */
		if (near && near->info.state > PORT_DOWN)
			return;
		own = json_array_get(ends, side);
		time_ms = MAX(time_ms, json_number_of(loss, "time_ms"));
	}
	finding = findings_add(&checkup->exam.report, SEVERITY_WARNING, "switch_lost", NULL,
			       "the switch \"%s\" (%s) has been gone since %s",
			       json_text_of(own, "name"), json_text_of(own, "guid"),
			       when_label(time_ms).text);
	finding->subject = hash_number(guid, 0);
	finding->since_ms = time_ms;
	json_array_append_new(finding->nodes, end_to_json(own));
	json_array_foreach(losses, i, loss) {
		const json_t *ends = json_object_get(loss, "ends");
		bool side = end_guid(json_array_get(ends, 0)) != guid;
		const json_t *other = json_array_get(ends, !side);
		const struct port *near = end_port(checkup->fabric, other);

		involve_cable(finding, json_array_get(ends, side), other);
		if (near)
			exam_explain(&checkup->exam, near);
		/* One that is next to the rest of the fabric may be why others are out of reach. */
		if (near && node_is_switch(near->node))
			finding->weight++;
		if (!is_of_type(other, "host") ||
		    json_number_of(loss, "time_ms") < time_ms - MS_PER_MINUTE)
			continue;
		json_array_append_new(finding->nodes, end_to_json(other));
		involve_host(finding, other);
	}
	if (json_array_size(finding->nodes) > 1) {
		finding->severity = SEVERITY_ERROR;
		finding_append(finding, ", and with it ");
		list_nodes(finding, 1);
	}
	if (finding->severity == SEVERITY_WARNING && is_drained(checkup, own))
		finding->severity = SEVERITY_NOTE;
	else
		finding_advise(finding, "Check its power, and its cables to other switches.");
}

static void check_switches(struct checkup *checkup)
{
	json_t *by_switch = json_object(), *loss, *end, *losses;
	const char *key;
	size_t i;

	json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
		json_array_foreach(json_object_get(loss, "ends"), i, end) {
			const char *guid = json_text_of(end, "guid");

			if (!is_of_type(end, "switch") || end_port(checkup->fabric, end))
				continue;
			if (!json_object_get(by_switch, guid))
				json_object_set_new(by_switch, guid, json_array());
			json_array_append(json_object_get(by_switch, guid), loss);
		}
	}
	json_object_foreach(by_switch, key, losses)
		report_switch(checkup, losses, strtoull(key, NULL, 16));
	json_decref(by_switch);
}

/* A cable as a finding tells of it: from a port that is there, and a switch's if it can. */
struct cable {
	const json_t *near_end, *far_end;
	const struct port *near, *far;
};

/* Returns whether there is anything left to say of it. */
static bool locate(const struct checkup *checkup, const json_t *record, struct cable *cable)
{
	const json_t *ends = json_object_get(record, "ends");
	const struct port *a = end_port(checkup->fabric, json_array_get(ends, 0)),
			  *b = end_port(checkup->fabric, json_array_get(ends, 1));
	int side = !a || (b && (node_is_switch(a->node) == node_is_switch(b->node) ?
					compare_ports(a, b) > 0 :
					node_is_switch(b->node)));

	*cable = (struct cable){ json_array_get(ends, side), json_array_get(ends, !side),
				 side ? b : a, side ? a : b };
	return cable->near && !exam_has_explained(&checkup->exam, cable->near) &&
	       !(cable->far && exam_has_explained(&checkup->exam, cable->far));
}

static struct finding *report_cable(struct checkup *checkup, enum severity severity,
				    const char *kind, const struct cable *cable)
{
	struct finding *finding =
		findings_add(&checkup->exam.report, severity, kind, NULL, "%s to \"%s\" port %lld ",
			     say_port(cable->near).text, json_text_of(cable->far_end, "name"),
			     json_number_of(cable->far_end, "port"));

	finding->subject = subject_of(cable->near_end, cable->far_end);
	involve_cable(finding, cable->near_end, cable->far_end);
	involve_host(finding, cable->far_end);
	return finding;
}

static void explain_cable(struct checkup *checkup, const struct cable *cable)
{
	exam_explain(&checkup->exam, cable->near);
	if (cable->far)
		exam_explain(&checkup->exam, cable->far);
}

/* A cable that has been down for long is lost, though it flapped before. */
static bool has_stayed_down(struct checkup *checkup, const json_t *ends)
{
	const json_t *loss =
		json_object_get(checkup_recall(checkup, "lost"), wiring_key(ends).text);
	int64_t at_ms = json_number_of(loss, "time_ms") + LONGEST_FLAP;

	if (loss && at_ms > checkup->now_ms)
		checkup_expire(checkup, at_ms);
	return loss && at_ms <= checkup->now_ms;
}

static void report_flapping_switch(struct checkup *checkup, const struct node *node, size_t count)
{
	finding_advise(findings_add(&checkup->exam.report, SEVERITY_WARNING, "flapping",
				    node->ports, "the switch %s has left %zu times in an hour",
				    say_node(node).text, count),
		       "Check its power, and its cables to other switches.");
	for_each_external_port(port, node)
		exam_explain(&checkup->exam, port);
}

static void judge_downs(struct checkup *checkup, const json_t *downs, bool of_switches)
{
	const json_t *times = json_object_get(downs, "times"),
		     *ends = json_object_get(downs, "ends");
	size_t count = json_array_size(times);
	struct finding *finding;
	struct cable cable;

	if (count < FLAP_COUNT || of_switches != (json_array_size(ends) == 1) ||
	    !locate(checkup, downs, &cable))
		return;
	if (of_switches) {
		if (node_is_switch(cable.near->node))
			report_flapping_switch(checkup, cable.near->node, count);
		return;
	}
	if (cable.near->peer ? cable.near->peer != cable.far : cable.far && cable.far->peer)
		return;
	finding = report_cable(checkup, SEVERITY_WARNING, "flapping", &cable);
	finding_append(finding, "went down %zu times in an hour, last at %s", count,
		       when_label(json_integer_value(json_array_get(times, count - 1))).text);
	finding->weight = (double)count;
	if (!has_stayed_down(checkup, ends))
		explain_cable(checkup, &cable);
	finding_advise(finding, "%s",
		       cable.far && node_is_switch(cable.far->node) ?
			       "Replace the cable." :
			       "Unless the host was rebooted, replace the cable.");
}

static void check_flapping(struct checkup *checkup)
{
	json_t *all = checkup_recall(checkup, "downs"), *downs;
	const char *key;
	void *next;

	json_object_foreach_safe(all, next, key, downs) {
		json_t *times = json_object_get(downs, "times");

		while (json_array_size(times) &&
		       llabs(checkup->now_ms - json_integer_value(json_array_get(times, 0))) >=
			       FLAP_WINDOW)
			json_array_remove(times, 0);
		if (!json_array_size(times))
			json_object_del(all, key);
		else if (json_array_size(times) >= FLAP_COUNT)
			checkup_expire(checkup,
				       json_integer_value(json_array_get(times, 0)) + FLAP_WINDOW);
	}
	for (int of_switches = 1; of_switches >= 0; of_switches--)
		json_object_foreach(all, key, downs)
			judge_downs(checkup, downs, of_switches);
}

static bool is_down(const struct checkup *checkup, const json_t *loss, struct cable *cable)
{
	return locate(checkup, loss, cable) && cable->near->info.state <= PORT_DOWN &&
	       (cable->far || !is_of_type(cable->far_end, "switch"));
}

static void check_hosts(struct checkup *checkup)
{
	size_t down = 0, all = checkup->host_cables;
	struct finding *finding;
	struct cable cable;
	const char *key;
	json_t *loss;

	json_object_foreach(checkup_recall(checkup, "lost"), key, loss)
		down += is_down(checkup, loss, &cable) && is_of_type(cable.far_end, "host");
	all += down;
	if (down < MANY_HOSTS || 4 * down < all)
		return;
	finding = findings_add(&checkup->exam.report, SEVERITY_WARNING, "hosts_down", NULL,
			       "%zu of %zu host ports are down: ", down, all);
	json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
		if (!is_down(checkup, loss, &cable) || !is_of_type(cable.far_end, "host"))
			continue;
		json_array_append_new(finding->nodes, end_to_json(cable.far_end));
		involve_cable(finding, cable.near_end, cable.far_end);
		involve_host(finding, cable.far_end);
		exam_explain(&checkup->exam, cable.near);
	}
	list_nodes(finding, 0);
	finding_advise(finding, "If they are off on purpose, accept that with weft ack.");
}

/* The set of the names of the hosts that have a link. */
static json_t *list_running_hosts(const struct node_set *nodes)
{
	json_t *hosts = json_object();
	struct label host;

	for_each_node(node, nodes)
		if (host_name_of(node, &host))
			json_object_set_new(hosts, host.text, json_true());
	return hosts;
}

/* A host that is off has only notes. Those stay while this may yet be a host that is booting. */
static void check_lost_rails(struct checkup *checkup)
{
	json_t *running = NULL, *loss;
	struct finding *finding;
	struct cable cable;
	struct label host;
	const char *key;

	json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
		if (!is_down(checkup, loss, &cable) || !is_of_type(cable.far_end, "host") ||
		    !host_name_in(json_text_of(cable.far_end, "name"), &host))
			continue;
		running = running ? running : list_running_hosts(&checkup->names_scope);
		if (!json_object_get(running, host.text))
			continue;
		finding = report_cable(checkup, SEVERITY_WARNING, "rail_lost", &cable);
		finding_append(finding, "has been down since %s, though the host has other links",
			       when_label(json_number_of(loss, "time_ms")).text);
		finding_advise(finding, "Reseat or replace the cable, or check that adapter.");
		if (checkup_has_counted(checkup, finding))
			explain_cable(checkup, &cable);
	}
	json_decref(running);
}

static void check_cables(struct checkup *checkup)
{
	struct cable cable;
	const char *key;
	json_t *loss;

	json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
		struct finding *finding;
		bool is_isl;

		if (!is_down(checkup, loss, &cable))
			continue;
		is_isl =
			is_of_type(cable.near_end, "switch") && is_of_type(cable.far_end, "switch");
		explain_cable(checkup, &cable);
		if (!exam_has_room(&checkup->exam, is_isl ? SEVERITY_WARNING : SEVERITY_NOTE,
				   "link_lost"))
			continue;
		finding = report_cable(checkup, is_isl ? SEVERITY_WARNING : SEVERITY_NOTE,
				       "link_lost", &cable);
		finding->since_ms = json_number_of(loss, "time_ms");
		finding_append(finding, "has been down since %s",
			       when_label(finding->since_ms).text);
		finding_advise(finding, "%s",
			       cable.near->info.phys_state == PHYS_DISABLED ?
				       "The port is disabled; weft ibportstate enables it." :
			       is_isl ? "Reseat or replace the cable." :
					"If the host is running, reseat or replace the cable.");
	}
}

void check_losses(struct checkup *checkup)
{
	check_switches(checkup);
	check_hosts(checkup);
	check_flapping(checkup);
	check_lost_rails(checkup);
	check_cables(checkup);
}
