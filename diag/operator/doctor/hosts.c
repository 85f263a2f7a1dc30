/* Narrows a report to some hosts and the routes between them, and adds what slows those down. */
#include <string.h>

#include "diag/daemon.h"
#include "diag/operator/common/readback.h"
#include "diag/operator/doctor/exam.h"
#include "fabric/health/between.h"
#include "fabric/health/hostlist.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/state_dir.h"
#include "util/text.h"

/* A link is congested if it is this full. A port waits too long from this many ticks a second. */
#define FULL_LOAD 0.9
#define LONG_WAIT 1e6

struct scope {
	struct exam *exam;
	const json_t *names;
	json_t *missing;
	const struct port **ports;
	size_t num_ports, capacity;
	struct guid_map
		used; /* by address: the ends of the routes' cables, and port 0 of their nodes */
};

static void find_ports(struct scope *scope)
{
	struct label host;

	for_each_node(node, scope->exam->fabric) {
		const char *name =
			host_name_of(node, &host) && json_object_get(scope->names, host.text) ?
				host.text :
				node->name;

		if (node_is_switch(node) || !json_object_get(scope->names, name))
			continue;
		json_object_del(scope->missing, name);
		for_each_external_port(port, node) {
			if (!port->peer)
				continue;
			scope->ports = xgrow(scope->ports, &scope->capacity, scope->num_ports + 1,
					     sizeof(*scope->ports));
			scope->ports[scope->num_ports++] = port;
		}
	}
}

static void report_missing(struct scope *scope)
{
	size_t count = json_object_size(scope->missing), listed = 0;
	struct finding *finding;
	const char *name;
	json_t *unused;

	if (!count)
		return;
	finding = findings_add(&scope->exam->report, SEVERITY_ERROR, "host_missing", NULL,
			       "the fabric has no adapter of ");
	json_object_foreach(scope->missing, name, unused)
		if (finding_list_next(finding, listed++, count))
			finding_append(finding, "\"%s\"", name);
	json_object_update(finding->hosts, scope->missing);
	finding_advise(finding, "Check that the host and its switch are running, and its name.");
}

static void use(struct scope *scope, const struct port *port)
{
	for (int i = 0; i < 2 && port; i++, port = port->peer) {
		guid_map_put(&scope->used, (uintptr_t)port, scope);
		guid_map_put(&scope->used, (uintptr_t)port->node->ports, scope);
	}
}

static void report_lost(struct scope *scope, const char *words)
{
	finding_advise(findings_add(&scope->exam->report, SEVERITY_ERROR, "hosts_unreachable", NULL,
				    "between these hosts, %s", words),
		       "weft path shows where they end.");
}

static void judge_traffic(struct scope *scope, const struct port *port, const json_t *exit)
{
	double load = json_number_value(json_object_get(exit, "load")),
	       wait = json_number_value(json_object_get(exit, "wait_per_second"));
	struct finding *finding;

	/* A host that fills its own link is doing well. */
	if (!port->peer || (wait < LONG_WAIT && (load < FULL_LOAD || !port_is_isl(port))))
		return;
	finding =
		findings_add(&scope->exam->report, SEVERITY_WARNING, "congestion", port,
			     "%s sends to %s at %.0f%% of its rate, and waits %.0f ticks a second",
			     say_port(port).text, say_port(port->peer).text, 100 * load, wait);
	finding->subject = hash_number(port->node->guid, port->num);
	finding->weight = wait + load;
	finding_advise(
		finding, "%s",
		load >= FULL_LOAD ?
			"The link is full; weft top shows the busiest links." :
			"Packets back up from further on; look for a stalled host or a slow link there.");
}

static int ask_daemon(const struct invocation *call, struct scope *scope, struct error *err)
{
	json_t *guids = json_array(), *reply, *exit;
	size_t i;

	for (i = 0; i < scope->num_ports; i++)
		json_array_append_new(guids, json_guid(scope->ports[i]->guid));
	reply = daemon_request(call, STATE_STATUS_SOCKET,
			       json_pack("{s:s, s:o}", "command", "between", "ports", guids), err);
	if (!reply)
		return -1;
	json_array_foreach(json_object_get(reply, "exits"), i, exit) {
		const struct port *port = member_port(scope->exam->fabric, exit);

		use(scope, port);
		if (port)
			judge_traffic(scope, port, exit);
	}
	if (*json_text_of(reply, "lost"))
		report_lost(scope, json_text_of(reply, "lost"));
	if (*json_text_of(reply, "strangers"))
		finding_advise(findings_add(&scope->exam->report, SEVERITY_ERROR, "no_partition",
					    NULL, "%s", json_text_of(reply, "strangers")),
			       "weft partitions lists the members of each.");
	if (!json_flag_of(reply, "counting"))
		exam_skip(scope->exam, "congestion", "weftd has no readings to compare");
	json_decref(reply);
	return 0;
}

static bool has_any(const json_t *job, const json_t *names)
{
	struct error unused;
	json_t *hosts = hostlist_read(json_text_of(job, "hosts"), &unused), *rank;
	json_t *index = hostlist_index(names);
	const char *name;
	bool any = false;

	json_object_foreach(hosts, name, rank)
		any |= hostlist_find(index, name) != NULL;
	json_decref(index);
	json_decref(hosts);
	return any;
}

/* A weftd of an earlier release refuses the question, and has no jobs. */
static void ask_for_jobs(const struct invocation *call, struct scope *scope)
{
	struct error unused;
	json_t *reply = daemon_ask(call, STATE_STATUS_SOCKET, "job_list", &unused), *job;
	size_t i;

	json_array_foreach(json_object_get(reply, "jobs"), i, job)
		if (has_any(job, scope->names))
			json_array_append(doctor_of(scope->exam)->jobs, job);
	json_decref(reply);
}

static void ask_switches(struct scope *scope)
{
	const struct fabric *fabric = scope->exam->fabric;
	struct held_tables tables;
	struct between between;

	readback_tables(doctor_of(scope->exam)->session, fabric, &tables);
	between_walk(&between, fabric, scope->ports, scope->num_ports, held_tables_entry, &tables);
	for_each_node(node, fabric)
		for_each_external_port(port, node)
			if (between_uses(&between, port))
				use(scope, port);
	if (between.lost)
		report_lost(scope, between_explain(&between, held_tables_entry, &tables).text);
	between_clear(&between);
	held_tables_clear(&tables);
	exam_skip(scope->exam, "congestion and shared partitions",
		  "they need a master or an observer");
}

static bool is_used(const struct scope *scope, const json_t *object, const char *guid,
		    long long num)
{
	const struct node *node = fabric_find_node(scope->exam->fabric,
						   strtoull(json_text_of(object, guid), NULL, 16));

	return node && num >= 0 && num <= node->num_ports &&
	       guid_map_get(&scope->used, (uintptr_t)&node->ports[num]);
}

/* A cable that is out of use slows those whose switch had it, since the rest carry more. */
static bool touches_cable(const struct scope *scope, const struct finding *finding,
			  const json_t *cable)
{
	const struct port *port = member_port(scope->exam->fabric, cable);
	bool is_out = !strcmp(finding->kind, "quarantined") || !strcmp(finding->kind, "drained") ||
		      !port || !port->peer;

	if (is_out && !json_object_size(finding->hosts))
		return is_used(scope, cable, "node_guid", 0) ||
		       is_used(scope, cable, "peer_guid", 0);
	return is_used(scope, cable, "node_guid", json_number_of(cable, "port"));
}

/* What is about the whole subnet, such as that it has no master, is about them too. */
static bool is_beside(const struct finding *finding, void *arg)
{
	const struct scope *scope = arg;
	const json_t *each;
	const char *name;
	size_t i;

	json_object_foreach(finding->hosts, name, each)
		if (json_object_get(scope->names, name))
			return false;
	json_array_foreach(finding->cables, i, each)
		if (touches_cable(scope, finding, each))
			return false;
	json_array_foreach(finding->nodes, i, each)
		if (is_used(scope, each, "guid", 0))
			return false;
	return finding->severity != SEVERITY_ERROR || json_array_size(finding->cables) ||
	       json_array_size(finding->nodes);
}

void narrow_to_hosts(const struct invocation *call, struct exam *exam, const json_t *names)
{
	struct scope scope = { .exam = exam,
			       .names = names,
			       .missing = json_copy((json_t *)names) };
	struct error err = { "they need a master, an observer or a scan" };

	find_ports(&scope);
	report_missing(&scope);
	for (size_t i = 0; i < scope.num_ports; i++)
		use(&scope, scope.ports[i]);
	if (!doctor_of(exam)->has_monitor || ask_daemon(call, &scope, &err)) {
		if (doctor_of(exam)->session)
			ask_switches(&scope);
		else
			exam_skip(exam, "the routes between these hosts", err.text);
	}
	doctor_of(exam)->jobs = json_array();
	if (doctor_of(exam)->has_monitor)
		ask_for_jobs(call, &scope);
	findings_drop(&exam->report, is_beside, &scope);
	json_decref(scope.missing);
	guid_map_clear(&scope.used);
	free(scope.ports);
}
