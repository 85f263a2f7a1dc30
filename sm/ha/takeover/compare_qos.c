/* Compares sampled tables and paths with the QoS settings, and finds settings that give them. */
#include "sm/ha/takeover/compare.h"

#include <string.h>

#include "fabric/rate.h"
#include "sm/config/qos_policy.h"
#include "util/alloc.h"
#include "util/json.h"

#define MTU_CODES 8
/* A level is an SL, plus QOS_SLS times the code of an MTU limit. */
#define LEVELS (QOS_SLS * MTU_CODES)

static unsigned data_vls(const struct port *port)
{
	return MAX(vl_count(port->info.operational_vls), 1);
}

static bool arbitration_differs(const struct qos_arbitration *held,
				const struct qos_arbitration *own, unsigned vls)
{
	for (unsigned i = 0; i < held->count; i++)
		if (held->entries[i].weight != own->entries[i].weight ||
		    (held->entries[i].weight && held->entries[i].vl % vls != own->entries[i].vl))
			return true;
	return false;
}

static bool tables_differ(const struct vl_sample *sample, const struct qos_tables *templates)
{
	unsigned vls = data_vls(sample->port);
	struct qos_tables own = qos_tables_for_port(templates, sample->port, vls);
	const struct qos_tables *held = &sample->tables;

	for (unsigned sl = 0; sl < held->sl2vl.count; sl++)
		if (own.sl2vl.vls[sl] !=
		    (held->sl2vl.vls[sl] == QOS_DROP_VL ? QOS_DROP_VL : held->sl2vl.vls[sl] % vls))
			return true;
	return (held->vlarb_high.count && held->high_limit != own.high_limit) ||
	       arbitration_differs(&held->vlarb_low, &own.vlarb_low, vls) ||
	       arbitration_differs(&held->vlarb_high, &own.vlarb_high, vls);
}

static const struct vl_sample *find_other_tables(const struct survey *survey,
						 const struct qos_tables *templates)
{
	for (size_t i = 0; i < survey->num_vls; i++)
		if (tables_differ(&survey->vls[i], templates))
			return &survey->vls[i];
	return NULL;
}

/* Devices start with all SLs on VL 0, or dealt out over their VLs in turn. */
static bool is_configured(const struct qos_mapping *mapping)
{
	unsigned period = 1;

	while (period < QOS_SLS - 1 && mapping->vls[period])
		period++;
	for (unsigned sl = 0; sl < QOS_SLS - 1; sl++)
		if (mapping->vls[sl] != sl % period)
			return true;
	return false;
}

static bool shows_qos(const struct survey *survey)
{
	for (size_t i = 0; i < survey->num_vls; i++)
		if (is_configured(&survey->vls[i].tables.sl2vl))
			return true;
	return survey->sa.has_qos;
}

static unsigned richness_of(const struct vl_sample *sample)
{
	return data_vls(sample->port) << 8 |
	       (sample->tables.vlarb_low.count + sample->tables.vlarb_high.count);
}

/* The port with the most VLs and entries shows the most of its kind's templates. */
static void find_templates(const struct survey *survey, struct qos_tables templates[QOS_TARGETS])
{
	const struct vl_sample *best[QOS_TARGETS] = { 0 };

	for (const struct vl_sample *sample = survey->vls; sample < survey->vls + survey->num_vls;
	     sample++) {
		const struct vl_sample **own = &best[qos_target_of(sample->port)];

		if (!*own || richness_of(sample) > richness_of(*own))
			*own = sample;
	}
	best[QOS_ANY] = best[QOS_CA];
	for (int target = 0; target < QOS_TARGETS; target++)
		templates[target] = best[target] ?
					    best[target]->tables :
					    (struct qos_tables){ .high_limit = QOS_NO_LIMIT };
}

/* What is needed to judge the sampled paths. */
struct paths {
	const struct comparison *comparison;
	const struct sa_samples *sa;
	unsigned least_isl_mtu;
};

static struct paths paths_of(const struct comparison *comparison)
{
	struct paths paths = { comparison, &comparison->survey->sa, MTU_CODES };

	for_each_node(node, comparison->survey->fabric)
		for_each_external_port(port, node)
			if (port_is_isl(port) && port->info.state == PORT_ACTIVE)
				paths.least_isl_mtu =
					MIN(paths.least_isl_mtu, port->info.neighbor_mtu);
	return paths;
}

static enum membership membership_of(const struct port *port, uint16_t pkey)
{
	enum membership membership = MEMBER_NONE;

	for (unsigned i = 0; i < surveyed(port)->num_pkeys; i++)
		if (!((surveyed(port)->pkeys[i] ^ pkey) & PKEY_NUMBER_MASK))
			membership |= surveyed(port)->pkeys[i] & PKEY_FULL_MEMBER ? MEMBER_FULL :
										    MEMBER_LIMITED;
	return membership;
}

/* A sample may be from an earlier survey, so its ports may be gone. */
static bool find_query(const struct paths *paths, const struct path_sample *sample,
		       struct qos_query *query)
{
	const struct fabric *fabric = paths->comparison->survey->fabric;

	*query = (struct qos_query){ .source = fabric_find_port(fabric, sample->source),
				     .destination = fabric_find_port(fabric, sample->destination),
				     .self = fabric->sm_port,
				     .membership = membership_of,
				     .service_id = sample->service_id,
				     .has_service_id = sample->service_id,
				     .pkey = sample->asked_pkey,
				     .has_pkey = sample->asked_pkey };
	return query->source && query->destination;
}

static unsigned mtu_of_ends(const struct qos_query *query)
{
	return MIN(query->source->info.neighbor_mtu, query->destination->info.neighbor_mtu);
}

/* Whether we would give this path another SL or MTU, and then how it would change. */
static bool path_differs(const struct paths *paths, const struct path_sample *sample,
			 struct line *how)
{
	const struct subnet_settings *own = &paths->comparison->parsed.own;
	const struct partition *partition = partitions_find(own->partitions, sample->pkey);
	const struct routing *routing = paths->comparison->routing;
	const struct qos_level *level;
	struct qos_query query;
	unsigned sl, mtu;

	if (!find_query(paths, sample, &query))
		return false;
	level = qos_policy_match(own->qos_policy, &query);
	if (!routing || !routing->result ||
	    !routing_sl(routing, query.source, query.destination, &sl))
		sl = level ? level->sl : partition ? partition->sl : 0;
	mtu = MIN(mtu_of_ends(&query), level && level->mtu_limit ? level->mtu_limit : MTU_CODES);
	if (sl == sample->sl && sample->mtu <= mtu && sample->mtu >= MIN(mtu, paths->least_isl_mtu))
		return false;
	line_format(how, "from %s to %s, SL %u and MTU %u would become SL %u and MTU %u",
		    port_label(query.source).text, port_label(query.destination).text, sample->sl,
		    mtu_bytes(sample->mtu), sl, mtu_bytes(mtu));
	return true;
}

static size_t count_other_paths(const struct paths *paths, struct line *example)
{
	size_t count = 0;

	for (size_t i = 0; i < paths->sa->count; i++)
		count += path_differs(paths, &paths->sa->paths[i], example);
	return count;
}

static unsigned level_of(const struct paths *paths, const struct path_sample *sample)
{
	struct qos_query query;
	bool is_limited = find_query(paths, sample, &query) && mtu_bytes(sample->mtu) &&
			  sample->mtu < MIN(mtu_of_ends(&query), paths->least_isl_mtu);

	return sample->sl + (is_limited ? QOS_SLS * sample->mtu : 0);
}

static bool is_plain(const struct path_sample *sample)
{
	return !sample->service_id && !sample->asked_pkey;
}

/* Rules are sought in the paths to and from our own port. The others only test them. */
struct rules {
	const struct paths *paths;
	unsigned usual;
	bool is_used[LEVELS];
	struct guid_map special[2]; /* destinations and sources, to a sample that is not as usual */
	FILE *groups, *matches;
};

static void find_usual_level(struct rules *rules)
{
	const struct sa_samples *sa = rules->paths->sa;
	size_t counts[LEVELS] = { 0 };

	for (size_t i = 0; i < sa->count; i++) {
		unsigned level = level_of(rules->paths, &sa->paths[i]);

		if (is_plain(&sa->paths[i]) && ++counts[level] > counts[rules->usual])
			rules->usual = level;
	}
	for (struct path_sample *sample = sa->paths; sample < sa->paths + sa->count; sample++) {
		if (!is_plain(sample) || level_of(rules->paths, sample) == rules->usual)
			continue;
		if (sample->source == sa->own_guid)
			guid_map_put(&rules->special[0], sample->destination, sample);
		else if (sample->destination == sa->own_guid)
			guid_map_put(&rules->special[1], sample->source, sample);
	}
}

static unsigned level_by_ports(const struct rules *rules, const struct path_sample *sample)
{
	const struct path_sample *like = guid_map_get(&rules->special[0], sample->destination);

	like = like ? like : guid_map_get(&rules->special[1], sample->source);
	return like ? level_of(rules->paths, like) : rules->usual;
}

static void write_rule(struct rules *rules, const char *condition, unsigned level)
{
	rules->is_used[level] = true;
	fprintf(rules->matches,
		"\tqos-match-rule\n\t\t%s\n\t\tqos-level-name: level%u\n\tend-qos-match-rule\n",
		condition, level);
}

static void write_request_rules(struct rules *rules)
{
	const struct sa_samples *sa = rules->paths->sa;
	struct line condition = { "" };

	for (const struct path_sample *sample = sa->paths; sample < sa->paths + sa->count;
	     sample++) {
		if (is_plain(sample) ||
		    level_of(rules->paths, sample) == level_by_ports(rules, sample))
			continue;
		if (sample->service_id)
			line_format(&condition, "service-id: %#" PRIx64, sample->service_id);
		else
			line_format(&condition, "pkey: 0x%04x",
				    sample->asked_pkey & PKEY_NUMBER_MASK);
		write_rule(rules, condition.text, level_of(rules->paths, sample));
	}
}

static void write_port_rule(struct rules *rules, bool are_sources, unsigned level)
{
	const char *side = are_sources ? "source" : "destination";
	const struct sa_samples *sa = rules->paths->sa;
	struct line condition = { "" };
	size_t count = 0;

	for (const struct path_sample *sample = sa->paths; sample < sa->paths + sa->count;
	     sample++) {
		uint64_t guid = are_sources ? sample->source : sample->destination;

		if (guid_map_get(&rules->special[are_sources], guid) != sample ||
		    level_of(rules->paths, sample) != level)
			continue;
		if (!count++)
			fprintf(rules->groups, "\tport-group\n\t\tname: %s%u\n", side, level);
		fprintf(rules->groups, "\t\tport-guid: 0x%016" PRIx64 "\n", guid);
	}
	if (!count)
		return;
	fputs("\tend-port-group\n", rules->groups);
	line_format(&condition, "%s: %s%u", side, side, level);
	write_rule(rules, condition.text, level);
}

static void write_level(FILE *out, const char *name, unsigned level)
{
	fprintf(out, "\tqos-level\n\t\tname: %s\n\t\tsl: %u\n", name, level % QOS_SLS);
	if (level >= QOS_SLS)
		fprintf(out, "\t\tmtu-limit: %u\n", level / QOS_SLS);
	fputs("\tend-qos-level\n", out);
}

/* The text of a QoS policy that gives the sampled paths what they have. */
static char *write_rules(const struct paths *paths)
{
	struct rules rules = { .paths = paths };
	char *text, *matches, name[16];
	size_t sizes[2];

	rules.groups = open_memstream(&text, &sizes[0]);
	rules.matches = open_memstream(&matches, &sizes[1]);
	fputs("# Inferred from the paths that the last master gave.\nport-groups\n", rules.groups);
	find_usual_level(&rules);
	write_request_rules(&rules);
	for (unsigned i = 0; i < 2 * LEVELS; i++)
		write_port_rule(&rules, i >= LEVELS, i % LEVELS);
	fclose(rules.matches);
	fputs("end-port-groups\nqos-levels\n", rules.groups);
	write_level(rules.groups, "DEFAULT", rules.usual);
	for (unsigned level = 0; level < LEVELS; level++) {
		snprintf(name, sizeof(name), "level%u", level);
		if (rules.is_used[level])
			write_level(rules.groups, name, level);
	}
	fprintf(rules.groups, "end-qos-levels\nqos-match-rules\n%send-qos-match-rules\n", matches);
	fclose(rules.groups);
	guid_map_clear(&rules.special[0]);
	guid_map_clear(&rules.special[1]);
	free(matches);
	return text;
}

void qos_adopt(struct comparison *comparison)
{
	struct subnet_settings live = comparison->parsed.own;
	const struct survey *survey = comparison->survey;
	struct paths paths = paths_of(comparison);
	bool needs_rules, needs_tables;
	struct line unused;
	json_t *value;
	char *rules;

	/* The tables and SLs of such an engine are its own, and not the site's. */
	if (!compare_may_adopt(comparison, ITEM_QOS) ||
	    route_policy_may_use_vls(comparison->route_policies[live.has_qos_classes]))
		return;
	needs_rules = count_other_paths(&paths, &unused);
	needs_tables =
		live.qos ? find_other_tables(survey, live.qos_tables) != NULL : shows_qos(survey);
	if (!needs_rules && !needs_tables)
		return;
	if (needs_tables || !live.qos)
		find_templates(survey, live.qos_tables);
	/* Without QoS no table is written, which keeps even those that follow no template. */
	live.qos = needs_rules || live.qos_policy || !find_other_tables(survey, live.qos_tables);
	if (!live.qos && !comparison->parsed.own.qos)
		return;
	rules = needs_rules ? write_rules(&paths) : NULL;
	value = item_of(&live, ITEM_QOS, rules ? rules : qos_policy_text(live.qos_policy));
	json_object_set_new(value, "found", json_true());
	compare_note(comparison, "qos", false, "the fabric's %s are kept%s",
		     !needs_rules ? "SL-to-VL and arbitration tables" :
				    "QoS tables, and the SLs and MTUs of the sampled paths,",
		     comparison->parsed.own.qos ? ", in place of this weftd's settings" : "");
	compare_adopt(comparison, ITEM_QOS, value);
	free(rules);
}

void qos_compare(struct comparison *comparison)
{
	const struct subnet_settings *own = &comparison->parsed.own;
	const struct route_result *routes = comparison->routing->result;
	const struct vl_sample *other =
		own->qos && !(routes && routes->vls) ?
			find_other_tables(comparison->survey, own->qos_tables) :
			NULL;
	struct paths paths = paths_of(comparison);
	struct line example;
	size_t count = count_other_paths(&paths, &example);

	if (other)
		compare_note(comparison, "qos", true,
			     "SL-to-VL or arbitration tables would change, such as those of %s",
			     port_label(other->port).text);
	if (count)
		compare_note(comparison, "paths", true, "%zu of %zu sampled paths would change: %s",
			     count, paths.sa->count, example.text);
	if (comparison->is_foreign && paths.sa->has_qos &&
	    (!own->qos || json_flag_of(items_get(comparison->items, ITEM_QOS), "found")))
		compare_note(
			comparison, "paths", true,
			"the master has QoS enabled, and samples cannot show all of its rules, so other paths may get another SL; give this weftd the same QoS settings");
}
