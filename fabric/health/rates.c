/* Links that run slower than they could or should. */
#include "fabric/health/exam.h"

#include "util/alloc.h"

enum fault {
	NOT_ENABLED,
	NARROW,
	SLOW,
	FAULTS
};

static const struct {
	enum severity severity;
	const char *name;
} kinds[FAULTS] = {
	[NOT_ENABLED] = { SEVERITY_NOTE, "not_enabled" },
	[NARROW] = { SEVERITY_WARNING, "link_narrow" },
	[SLOW] = { SEVERITY_WARNING, "link_slow" },
};

struct verdict {
	enum fault fault; /* FAULTS if there is none */
	struct link_rate better;
	const char *whose, *advice;
};

/* Of the cables that one node lists. */
struct rate_count {
	uint64_t guid;
	uint8_t of[FAULTS];
};

static enum fault shortfall(struct link_rate active, struct link_rate better)
{
	return active.lanes < better.lanes ? NARROW : SLOW;
}

static struct verdict judge(const struct exam *exam, const struct port *port)
{
	struct link_rate active, enabled, supported;

	if (!port->peer || !is_listed_end(port))
		return (struct verdict){ .fault = FAULTS };
	active = link_rate_active(port);
	enabled = link_rate_best(port, port->peer, LINK_ENABLED);
	supported = link_rate_best(port, port->peer, LINK_SUPPORTED);
	if (link_rate_is_below(active, enabled))
		return (struct verdict){
			shortfall(active, enabled), enabled, "both ends have enabled",
			"Reseat the cable, then reset the link; if that does not help, replace it."
		};
	if (link_rate_is_below(active, exam->wanted) && !node_is_aggregation(port->peer->node))
		return (struct verdict){
			shortfall(active, exam->wanted), exam->wanted, "you asked for",
			"One end does not offer that; weft ibportstate shows what each does."
		};
	if (link_rate_is_below(active, supported))
		return (struct verdict){
			NOT_ENABLED, supported, "both ends support",
			"If that is not intended, enable it with weft ibportstate."
		};
	return (struct verdict){ .fault = FAULTS };
}

static void check_node(struct exam *exam, const struct node *node)
{
	for_each_external_port(port, node) {
		struct verdict verdict = judge(exam, port);
		struct finding *finding;

		if (verdict.fault == FAULTS ||
		    !exam_has_room(exam, kinds[verdict.fault].severity, kinds[verdict.fault].name))
			continue;
		finding = findings_add(&exam->report, kinds[verdict.fault].severity,
				       kinds[verdict.fault].name, port,
				       "%s runs at %s, though %s %s", say_cable(port).text,
				       link_rate_label(link_rate_active(port)).text, verdict.whose,
				       link_rate_label(verdict.better).text);
		finding->weight = -(double)link_rate_mbps(link_rate_active(port));
		finding_advise(finding, "%s", verdict.advice);
	}
}

void check_rates(struct exam *exam)
{
	for_each_node(node, exam->fabric)
		check_node(exam, node);
}

void rate_counts_clear(struct guid_map *counts)
{
	struct rate_count *count;

	for (size_t cursor = 0; (count = guid_map_next(counts, &cursor));)
		free(count);
	guid_map_clear(counts);
}

static void forget(struct guid_map *counts, uint64_t guid)
{
	free(guid_map_get(counts, guid));
	guid_map_remove(counts, guid);
}

static void recount(const struct exam *exam, struct guid_map *counts, const struct node *node)
{
	struct rate_count count = { .guid = node->guid };
	bool any = false;

	for_each_external_port(port, node) {
		enum fault fault = judge(exam, port).fault;

		if (fault == FAULTS)
			continue;
		count.of[fault]++;
		any = true;
	}
	forget(counts, node->guid);
	if (any)
		guid_map_put(counts, node->guid, xmemdup(&count, sizeof(count)));
}

static int compare_guids(const void *a, const void *b)
{
	const struct rate_count *x = a, *y = b;

	return (x->guid > y->guid) - (x->guid < y->guid);
}

static void report_count(struct exam *exam, const struct rate_count *count)
{
	for (int i = 0; i < FAULTS; i++) {
		if (count->of[i] && !exam_is_full(exam, kinds[i].severity, kinds[i].name)) {
			check_node(exam, fabric_find_node(exam->fabric, count->guid));
			return;
		}
	}
	for (int i = 0; i < FAULTS; i++)
		if (count->of[i])
			exam_count(exam, kinds[i].severity, kinds[i].name, count->of[i]);
}

void check_rates_again(struct exam *exam, struct guid_map *counts, const struct node_set *touched)
{
	struct rate_count *sorted;
	size_t cursor = 0;

	if (touched->is_all)
		rate_counts_clear(counts);
	for (size_t i = 0; i < touched->num_gone; i++)
		forget(counts, touched->gone[i]);
	for_each_node(node, touched)
		recount(exam, counts, node);
	sorted = xcalloc(counts->count, sizeof(*sorted));
	for (size_t i = 0; i < counts->count; i++)
		sorted[i] = *(struct rate_count *)guid_map_next(counts, &cursor);
	qsort(sorted, counts->count, sizeof(*sorted), compare_guids);
	for (size_t i = 0; i < counts->count; i++)
		report_count(exam, &sorted[i]);
	free(sorted);
}
