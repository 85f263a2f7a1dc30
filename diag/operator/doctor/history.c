/* Links that flap and links that are gone, which only weftd's events can tell. */
#include "db/history.h"
#include "db/statement.h"
#include "diag/operator/doctor/exam.h"
#include "util/when.h"

#define FLAP_WINDOW MS_PER_HOUR
#define LOSS_WINDOW MS_PER_DAY
#define FLAP_COUNT  3

/* Each cable once, whichever end reported it. A loss between switches is a warning. */
static const char losses_sql[] =
	"SELECT iif(turn, peer_guid, node_guid) AS a, iif(turn, peer_port, port) AS a_port,"
	" iif(turn, peer, node), iif(turn, node_guid, peer_guid) AS b,"
	" iif(turn, port, peer_port) AS b_port, iif(turn, node, peer),"
	" max(time_ms), sum(time_ms > ?2), severity != 'info'"
	" FROM (SELECT *, (node_guid, port) > (peer_guid, peer_port) AS turn FROM event"
	"  WHERE kind = 'link_down' AND time_ms > ?1)"
	" GROUP BY a, a_port, b, b_port ORDER BY 7 DESC";

static const char departures_sql[] =
	"SELECT node_guid, node, max(time_ms), sum(time_ms > ?2), node_guid IN"
	" (SELECT guid FROM node_span WHERE type = 'switch' AND until_ms = " HISTORY_OPEN ")"
	" FROM event WHERE kind = 'node_removed' AND time_ms > ?1"
	" AND node_guid IN (SELECT guid FROM node_span WHERE type = 'switch') GROUP BY node_guid";

struct loss {
	struct lost_end {
		uint64_t guid;
		unsigned num;
		const char *name;
		const struct port *port; /* NULL if the node is gone */
	} ends[2];
	int64_t time_ms;
	unsigned recent; /* losses within FLAP_WINDOW */
	bool is_isl;
};

struct review {
	struct exam *exam;
	struct guid_map blamed; /* by GUID: switches whose finding covers their cables */
	int64_t now;
};

/* Hosts that left with their switch, and have not come back, make its loss an error. */
static void add_hosts_cut_off(sqlite3 *db, uint64_t guid, int64_t time_ms, struct finding *finding)
{
	static const char sql[] = "SELECT name, count(*) OVER () FROM lid WHERE switch_guid = ?1"
				  " AND left_ms > ?2 AND NOT is_aggregation ORDER BY name";
	struct binder b = { 0 };

	if (sqlite3_prepare_v2(db, sql, -1, &b.statement, NULL))
		return;
	bind_guid(&b, guid);
	bind_int(&b, time_ms - MS_PER_MINUTE);
	for (size_t i = 0; sqlite3_step(b.statement) == SQLITE_ROW; i++) {
		finding->severity = SEVERITY_ERROR;
		finding_append(finding, "%s", i ? "" : ", and with it ");
		if (finding_list_next(finding, i, sqlite3_column_int(b.statement, 1)))
			finding_append(finding, "\"%s\"", column_text(b.statement, 0));
	}
	sqlite3_finalize(b.statement);
}

static bool is_drained(const struct exam *exam, uint64_t switch_guid)
{
	const json_t *drain;
	size_t i;

	json_array_foreach(json_object_get(exam->status, "drained"), i, drain)
		if (!json_number_of(drain, "port") &&
		    strtoull(json_text_of(drain, "guid"), NULL, 16) == switch_guid)
			return true;
	return false;
}

static void take_departure(struct review *review, sqlite3_stmt *row)
{
	uint64_t guid = column_guid(row, 0);
	const struct node *node = fabric_find_node(review->exam->fabric, guid);
	int recent = sqlite3_column_int(row, 3);
	bool is_back = sqlite3_column_int(row, 4);
	struct finding *finding;

	/* If one that came back is missing from a scan, that has another cause and another date. */
	if (!guid || (node ? recent < FLAP_COUNT : is_back))
		return;
	if (node)
		finding = findings_add(&review->exam->report, SEVERITY_WARNING, "flapping",
				       node->ports, "the switch %s has left %d times in an hour",
				       say_node(node).text, recent);
	else
		finding = findings_add(&review->exam->report, SEVERITY_WARNING, "switch_lost", NULL,
				       "the switch \"%s\" (%s) has been gone since %s",
				       column_text(row, 1), column_text(row, 0),
				       when_label(sqlite3_column_int64(row, 2)).text);
	if (!node)
		add_hosts_cut_off(review->exam->db, guid, sqlite3_column_int64(row, 2), finding);
	if (finding->severity == SEVERITY_WARNING && is_drained(review->exam, guid))
		finding->severity = SEVERITY_NOTE;
	else
		finding_advise(finding, "Check its power, and its cables to other switches.");
	guid_map_put(&review->blamed, guid, finding);
}

static bool is_flapping(const struct loss *loss)
{
	return loss->recent >= FLAP_COUNT;
}

static struct finding *report_loss(struct exam *exam, const struct loss *loss,
				   const struct port *near, const struct lost_end *far)
{
	bool flapping = is_flapping(loss);
	struct finding *finding = findings_add(
		&exam->report, flapping || loss->is_isl ? SEVERITY_WARNING : SEVERITY_NOTE,
		flapping ? "flapping" : "link_lost", near, "%s to \"%s\" port %u ",
		say_port(near).text, far->name, far->num);

	if (flapping)
		finding_append(finding, "went down %u times in an hour, last at %s", loss->recent,
			       when_label(loss->time_ms).text);
	else
		finding_append(finding, "has been down since %s", when_label(loss->time_ms).text);
	finding->weight = loss->recent;
	return finding;
}

static const char *advice_on(const struct loss *loss, const struct port *near)
{
	if (is_flapping(loss))
		return loss->is_isl ? "Replace the cable." :
				      "Unless the host was rebooted, replace the cable.";
	if (near->info.phys_state == PHYS_DISABLED)
		return "The port is disabled; weft ibportstate enables it.";
	return loss->is_isl ? "Reseat or replace the cable." :
			      "If the host is running, reseat or replace the cable.";
}

static void judge_loss(struct review *review, const struct loss *loss)
{
	const struct port *a = loss->ends[0].port, *b = loss->ends[1].port;
	int side =
		!a || (b && a->peer == b && cable_start(a) == b) || (b && !node_is_switch(a->node));
	const struct port *near = loss->ends[side].port, *far = loss->ends[!side].port;
	struct exam *exam = review->exam;

	if (!near || exam_has_explained(exam, near) || (far && exam_has_explained(exam, far)))
		return;
	if (guid_map_get(&review->blamed, loss->ends[0].guid) ||
	    guid_map_get(&review->blamed, loss->ends[1].guid)) {
		if (!near->peer)
			exam_explain(exam, near);
		return;
	}
	/* Where another cable has taken its place, it was moved on purpose. */
	if (near->peer ? near->peer != far || !is_flapping(loss) :
			 (far && far->peer) || near->info.state > PORT_DOWN)
		return;
	finding_advise(report_loss(exam, loss, near, &loss->ends[!side]), "%s",
		       advice_on(loss, near));
	exam_explain(exam, near);
	if (far)
		exam_explain(exam, far);
}

static void take_loss(struct review *review, sqlite3_stmt *row)
{
	struct loss loss = { .time_ms = sqlite3_column_int64(row, 6),
			     .recent = sqlite3_column_int(row, 7),
			     .is_isl = sqlite3_column_int(row, 8) };

	for (int i = 0; i < 2; i++) {
		struct lost_end *end = &loss.ends[i];
		const struct node *node;

		*end = (struct lost_end){ .guid = column_guid(row, 3 * i),
					  .num = sqlite3_column_int(row, 3 * i + 1),
					  .name = column_text(row, 3 * i + 2) };
		node = fabric_find_node(review->exam->fabric, end->guid);
		if (node && end->num <= node->num_ports)
			end->port = &node->ports[end->num];
	}
	judge_loss(review, &loss);
}

static int run(struct review *review, const char *sql,
	       void (*take)(struct review *review, sqlite3_stmt *row))
{
	sqlite3_stmt *row;
	int code = sqlite3_prepare_v2(review->exam->db, sql, -1, &row, NULL);

	if (code)
		return code;
	sqlite3_bind_int64(row, 1, review->now - LOSS_WINDOW);
	sqlite3_bind_int64(row, 2, review->now - FLAP_WINDOW);
	while (sqlite3_step(row) == SQLITE_ROW)
		take(review, row);
	return sqlite3_finalize(row);
}

void check_history(struct exam *exam)
{
	struct review review = { .exam = exam, .now = when_now() };
	int code;

	if (!exam->db)
		return;
	code = run(&review, departures_sql, take_departure);
	if (!code)
		code = run(&review, losses_sql, take_loss);
	if (code)
		exam_skip(exam, "lost and flapping links", sqlite3_errstr(code));
	guid_map_clear(&review.blamed);
}
