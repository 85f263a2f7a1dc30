/* Compares P_Key tables and broadcast groups with the partitions, and lists those that it finds. */
#include "sm/ha/takeover/compare.h"

#include <string.h>

#include "fabric/name_map.h"
#include "fabric/rate.h"
#include "sm/config/partitions_edit.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/report.h"

static struct partition_group group_of(const struct member_record *record)
{
	struct partition_group group = { .qkey = record->qkey,
					 .flow_label = record->flow_label,
					 .mtu = record->mtu.value,
					 .rate = record->rate.value,
					 .sl = record->sl,
					 .tclass = record->traffic_class };

	gid_encode(record->mgid, group.mgid);
	return group;
}

static bool is_writable(const struct member_record *record)
{
	return record->pkey & PKEY_NUMBER_MASK && mtu_bytes(record->mtu.value) &&
	       sa_rate_mbps(record->rate.value);
}

struct found_key {
	uint64_t guid;
	uint16_t pkey;
	uint8_t membership;
	bool is_first, has_default_first; /* in the port's table */
};

static int by_partition(const void *a, const void *b)
{
	const struct found_key *one = a, *other = b;

	if (one->pkey != other->pkey)
		return one->pkey - other->pkey;
	return (one->guid > other->guid) - (one->guid < other->guid);
}

static size_t list_keys(const struct found_port *ports, size_t num_ports, struct found_key **keys)
{
	size_t count = 0, capacity = 0;

	*keys = xgrow(NULL, &capacity, 1, sizeof(**keys));
	for (const struct found_port *port = ports; port < ports + num_ports; port++) {
		for (size_t i = 0; i < port->keys.count; i++) {
			uint16_t pkey = port->keys.keys[i] & PKEY_NUMBER_MASK;

			if (i && pkey == (port->keys.keys[i - 1] & PKEY_NUMBER_MASK))
				continue;
			*keys = xgrow(*keys, &capacity, count + 1, sizeof(**keys));
			(*keys)[count++] = (struct found_key){
				port->guid, pkey, key_list_membership(&port->keys, pkey),
				port->keys.first == pkey, port->keys.first == PKEY_DEFAULT
			};
		}
	}
	qsort(*keys, count, sizeof(**keys), by_partition);
	return count;
}

/* Of two partitions with indx0 the later wins, so those that all members have first come last. */
static void write_members(FILE *out, const struct found_key *keys, size_t count, unsigned sl,
			  bool is_last_round)
{
	size_t first = 0, others = 0;

	for (size_t i = 0; i < count; i++) {
		first += keys[i].is_first && keys->pkey != PKEY_DEFAULT;
		others += keys[i].has_default_first;
	}
	if ((first == count) != is_last_round)
		return;
	fprintf(out, "0x%04x", keys->pkey);
	if (sl)
		fprintf(out, ", sl=%u", sl);
	fputs(first && !others ? ", indx0:" : ":", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s0x%016" PRIx64 "=%s", i ? "," : "", keys[i].guid,
			membership_name(keys[i].membership));
	fputs(";\n", out);
}

static void write_ports(FILE *out, const struct found_port *ports, size_t num_ports,
			const uint8_t *sls)
{
	struct found_key *keys;
	size_t count = list_keys(ports, num_ports, &keys);

	for (int round = 0; round < 2; round++) {
		for (size_t first = 0, end = 0; first < count; first = end) {
			while (end < count && keys[end].pkey == keys[first].pkey)
				end++;
			write_members(out, keys + first, end - first, sls[keys[first].pkey], round);
		}
	}
	free(keys);
}

static void write_groups(FILE *out, const struct partitions *names,
			 const struct member_record *groups, size_t count)
{
	for (const struct member_record *record = groups; record < groups + count; record++) {
		const struct partition *named = partitions_find(names, record->pkey);
		struct partition_group group = group_of(record);

		if (is_writable(record))
			partition_write_group(out, named ? named->name : "",
					      record->pkey & PKEY_NUMBER_MASK, &group);
	}
}

static bool is_absent(uint64_t guid, const void *present)
{
	return !guid_map_get(present, guid);
}

static void write_earlier(FILE *out, const struct partitions *earlier,
			  const struct found_port *ports, size_t num_ports)
{
	struct guid_map present = { 0 };
	char *text;

	for (size_t i = 0; i < num_ports; i++)
		guid_map_put(&present, ports[i].guid, &present);
	text = partitions_write(earlier, is_absent, &present);
	fputs(text, out);
	free(text);
	guid_map_clear(&present);
}

/* One statement for each partition, as people will read and edit it. Frees @text. */
static char *tidied(char *text)
{
	struct report report = { 0 };
	struct partitions *parsed = partitions_parse("the live partitions", text, true, &report);
	char *tidy = parsed ? partitions_write(parsed, NULL, NULL) : xstrdup(text);

	partitions_free(parsed);
	report_clear(&report);
	free(text);
	return tidy;
}

json_t *found_partitions(const struct partitions *earlier, const struct found_port *ports,
			 size_t num_ports, const struct member_record *groups, size_t num_groups)
{
	uint8_t *sls = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*sls));
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	json_t *item;

	for (size_t i = 0; earlier->is_found && i < earlier->count; i++)
		sls[earlier->list[i].pkey] = earlier->list[i].sl;
	for (size_t i = 0; i < num_groups; i++)
		sls[groups[i].pkey & PKEY_NUMBER_MASK] = groups[i].sl;
	write_groups(out, earlier, groups, num_groups);
	if (earlier->is_found)
		write_earlier(out, earlier, ports, num_ports);
	fprintf(out, "Default=0x7fff, ipoib, sl=%u: ;\n", sls[PKEY_DEFAULT]);
	write_ports(out, ports, num_ports, sls);
	fclose(out);
	text = tidied(text);
	item = json_pack("{s:{s:s}, s:s, s:b}", "keys", "allow_both_pkeys", "TRUE", "file", text,
			 "found", true);
	free(text);
	free(sls);
	return item;
}

/* Such a port is a full member of the default partition, which nobody has granted. */
static bool has_rebooted(const struct survey *survey, const struct port *port)
{
	return survey->shows_partitions && !surveyed(port)->has_stayed_up &&
	       !pkey_table_shows_partitions(surveyed(port)->pkeys, surveyed(port)->num_pkeys);
}

static bool is_read(const struct survey *survey, const struct port *port)
{
	return port_is_in_service(port) && surveyed(port)->num_pkeys &&
	       !has_rebooted(survey, port) &&
	       !((struct surveyed_node *)port->node->owner)->is_silent;
}

static struct key_list keys_held(const struct port *port)
{
	struct key_list keys = key_list_copy(surveyed(port)->pkeys, surveyed(port)->num_pkeys);

	keys.first = surveyed(port)->pkeys[0] & PKEY_NUMBER_MASK;
	if (!key_list_covers(&keys, PKEY_DEFAULT))
		keys.keys[keys.count++] = PKEY_DEFAULT;
	key_list_sort(&keys);
	return keys;
}

static struct partition_port end_of(const struct subnet_settings *settings, const struct port *port)
{
	const char *mapped = name_map_get(settings->names, port->node->guid);

	return (struct partition_port){ port->guid, port->node->type,
					mapped ? mapped : port->node->name,
					port->info.lid == port->info.sm_lid, false };
}

static struct key_list keys_to_keep(const struct comparison *comparison, const struct port *port)
{
	const struct subnet_settings *own = &comparison->parsed.own;
	struct partition_port end = end_of(own, port);
	bool is_witness =
		comparison->missed && missed_has_witness(comparison->missed, port, ITEM_PARTITIONS);
	struct key_list keys;

	if (comparison->missed && !is_witness && partitions_rule_port(own->partitions, port->guid))
		return key_list_of(own->partitions, &end);
	keys = keys_held(port);
	if (is_witness)
		missed_amend_keys(comparison->missed, &end, port, &keys);
	return keys;
}

struct mismatch {
	size_t ports;
	struct line example;
};

/* The first key of @list that @other does not cover; 0 if there is none. */
static uint16_t key_beyond(const struct key_list *list, const struct key_list *other,
			   bool but_for_default)
{
	for (size_t i = 0; i < list->count; i++)
		if (!key_list_covers(other, list->keys[i]) &&
		    !(but_for_default && (list->keys[i] & PKEY_NUMBER_MASK) == PKEY_DEFAULT))
			return list->keys[i];
	return 0;
}

static void compare_port(const struct comparison *comparison, const struct port *port,
			 struct mismatch *mismatch)
{
	const struct subnet_settings *settings = &comparison->parsed.own;
	/* Any manager is a full member of the default partition while it is master. */
	bool is_manager = port->info.lid == port->info.sm_lid || port_has(port, CAP_IS_SM);
	struct partition_port end = end_of(settings, port);
	struct key_list held = keys_to_keep(comparison, port),
			wanted = key_list_of(settings->partitions, &end);
	uint16_t lost = key_beyond(&held, &wanted, is_manager);
	uint16_t gained = wanted.count <= surveyed(port)->num_pkeys ?
				  key_beyond(&wanted, &held, is_manager) :
				  0;

	if ((lost || gained) && !mismatch->ports++)
		line_format(&mismatch->example,
			    "\"%s\" (port GUID 0x%016" PRIx64 ") would %s P_Key 0x%04x",
			    port->node->name, port->guid, lost ? "lose" : "gain",
			    lost ? lost : gained);
	key_list_clear(&held);
	key_list_clear(&wanted);
}

/* A witness must get our acts, even if those ports that were kept do not include it. */
static bool is_compared(const struct comparison *comparison, const struct port *port)
{
	const struct partitions *partitions = comparison->parsed.own.partitions;

	return partitions_rule_port(partitions, port->guid) ||
	       (partitions->is_found && comparison->missed &&
		missed_rules_witness(comparison->missed, port));
}

static struct mismatch compare_ports(const struct comparison *comparison)
{
	struct mismatch mismatch = { 0 };

	for_each_node(node, comparison->survey->fabric)
		for_each_port(port, node)
			if (is_read(comparison->survey, port) && is_compared(comparison, port))
				compare_port(comparison, port, &mismatch);
	return mismatch;
}

/* Whether a group that has members would get other parameters, or would end. */
static bool group_differs(const struct partitions *partitions, const struct member_record *record)
{
	const struct partition *partition = partitions_find(partitions, record->pkey);
	struct partition_group live = group_of(record);

	if (!record->join_state || !partitions->path || !partition || partition->is_tenant)
		return false;
	for (const struct partition_group *own = partition->groups;
	     own && own < partition->groups + partition->num_groups; own++)
		if (!memcmp(own->mgid, live.mgid, sizeof(live.mgid)))
			return own->sl != live.sl || own->mtu != live.mtu ||
			       own->qkey != live.qkey || own->rate != live.rate;
	return true;
}

static void adopt_ports(struct comparison *comparison)
{
	const struct survey *survey = comparison->survey;
	struct found_port *ports = NULL;
	size_t count = 0, capacity = 0;

	for_each_node(node, survey->fabric) {
		for_each_port(port, node) {
			if (!is_read(survey, port))
				continue;
			ports = xgrow(ports, &capacity, count + 1, sizeof(*ports));
			ports[count++] =
				(struct found_port){ port->guid, keys_to_keep(comparison, port) };
		}
	}
	compare_adopt(comparison, ITEM_PARTITIONS,
		      found_partitions(comparison->parsed.own.file_partitions, ports, count,
				       survey->groups, survey->num_groups));
	while (count)
		key_list_clear(&ports[--count].keys);
	free(ports);
}

static unsigned live_enforcement(const struct survey *survey)
{
	unsigned enforced = 0;

	for_each_node(node, survey->fabric)
		for_each_external_port(port, node)
			if (node_is_switch(node) && port->peer && !node_is_switch(port->peer->node))
				enforced |= (port->info.enforce_inbound ? ENFORCE_INBOUND : 0) |
					    (port->info.enforce_outbound ? ENFORCE_OUTBOUND : 0);
	return enforced;
}

/* The members stay as the file has them. */
static void adopt_groups_and_enforcement(struct comparison *comparison)
{
	const struct subnet_settings *own = &comparison->parsed.own;
	const struct survey *survey = comparison->survey;
	char *text, *rest = partitions_write(own->file_partitions, NULL, NULL);
	struct subnet_settings keys = *own;
	size_t size, count = 0;
	FILE *out = open_memstream(&text, &size);

	keys.part_enforce |= live_enforcement(survey);
	for (size_t i = 0; i < survey->num_groups; i++) {
		if (!group_differs(own->partitions, &survey->groups[i]))
			continue;
		write_groups(out, own->partitions, &survey->groups[i], 1);
		count++;
	}
	fputs(rest, out);
	fclose(out);
	if (count)
		compare_note(
			comparison, "groups", false,
			"%zu IPoIB broadcast group%s parameters, in place of those in this weftd's partitions",
			count, count == 1 ? " keeps its" : "s keep their");
	if (keys.part_enforce != own->part_enforce)
		compare_note(
			comparison, "partitions", false,
			"switches go on enforcing the partitions, in place of this weftd's part_enforce");
	if (count || keys.part_enforce != own->part_enforce)
		compare_adopt(comparison, ITEM_PARTITIONS, item_of(&keys, ITEM_PARTITIONS, text));
	free(rest);
	free(text);
}

void partitions_adopt(struct comparison *comparison)
{
	bool is_silent = !comparison->parsed.own.partitions->text,
	     shows = comparison->survey->shows_partitions;
	struct mismatch mismatch;

	if (!compare_may_adopt(comparison, ITEM_PARTITIONS))
		return;
	mismatch = compare_ports(comparison);
	if (mismatch.ports)
		compare_note(
			comparison, "partitions", false,
			"ports keep their P_Keys, though %zu of them would have others by this weftd's partitions: %s",
			mismatch.ports, mismatch.example.text);
	else if (is_silent && shows)
		compare_note(
			comparison, "partitions", false,
			"ports keep their P_Keys, and new ones get only limited default membership");
	if (mismatch.ports && !shows && !comparison->parsed.own.tenants)
		compare_adopt(comparison, ITEM_PARTITIONS, json_null());
	else if (mismatch.ports || (is_silent && shows))
		adopt_ports(comparison);
	else if (comparison->parsed.own.file_partitions->text &&
		 (!comparison->missed || missed_may_adopt(comparison->missed, ITEM_PARTITIONS)))
		adopt_groups_and_enforcement(comparison);
}

void partitions_compare(struct comparison *comparison)
{
	struct mismatch mismatch = compare_ports(comparison);
	const struct survey *survey = comparison->survey;

	if (mismatch.ports)
		compare_note(comparison, "partitions", true,
			     "%zu port%s would get other P_Keys: %s", mismatch.ports,
			     plural(mismatch.ports), mismatch.example.text);
	for (const struct member_record *group = survey->groups;
	     group < survey->groups + survey->num_groups; group++)
		if (group_differs(comparison->parsed.own.partitions, group))
			compare_note(
				comparison, "groups", true,
				"the IPoIB broadcast group of partition 0x%04x, which has SL %u and MTU %u, would change or end",
				group->pkey & PKEY_NUMBER_MASK, group->sl,
				mtu_bytes(group->mtu.value));
}
