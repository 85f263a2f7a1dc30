/* Writes partitions in the grammar of partitions_read.c. */
#include "sm/config/partitions_edit.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "sm/config/partition_rules.h"
#include "util/alloc.h"

/* The first rule and the last are those that every set has. */
struct rule_index rule_index_create(const struct partitions *partitions)
{
	const struct rule *first = partitions->rules->list + 1,
			  *end = first + partitions->rules->count - 2;
	struct rule_index index = { xcalloc(end - first + 1, sizeof(*first)),
				    xcalloc(partitions->count + 2, sizeof(size_t)) };

	for (const struct rule *rule = first; rule < end; rule++)
		index.first[rule->partition + 2]++;
	for (size_t i = 2; i < partitions->count + 2; i++)
		index.first[i] += index.first[i - 1];
	for (const struct rule *rule = first; rule < end; rule++)
		index.rules[index.first[rule->partition + 1]++] = *rule;
	return index;
}

void rule_index_clear(struct rule_index *index)
{
	free(index->rules);
	free(index->first);
}

const char *member_keyword(enum member_kind kind)
{
	static const char *const keywords[] = { [MEMBERS_VCAS] = "ALL_VCAS",
						[MEMBERS_CAS] = "ALL_CAS",
						[MEMBERS_SWITCHES] = "ALL_SWITCHES",
						[MEMBERS_ROUTERS] = "ALL_ROUTERS",
						[MEMBERS_ALL] = "ALL",
						[MEMBERS_SELF] = "SELF" };

	return keywords[kind];
}

bool partition_group_is_broadcast(const struct partition_group *group)
{
	return group->mgid[2] == 0x40 && group->mgid[3] == 0x1b &&
	       !memcmp(group->mgid + 6, "\0\0\0\0\0\0\xff\xff\xff\xff", 10);
}

static void write_name(FILE *out, const char *name, uint16_t pkey)
{
	/* A name that needs quotes cannot have any. */
	const char *quote = strpbrk(name, "=,:;#") ? "\"" : "";

	fprintf(out, "%s%s%s%s0x%04x", quote, name, quote, *name ? "=" : "", pkey);
}

static void write_flags(FILE *out, const struct partition_group *group)
{
	fprintf(out, ", mtu=%u, rate=%u, sl=%u, scope=%u, Q_Key=%#x", group->mtu, group->rate,
		group->sl, group->mgid[1] & 0xf, group->qkey);
	if (group->tclass || group->flow_label)
		fprintf(out, ", TClass=%u, FlowLabel=%u", group->tclass, group->flow_label);
}

void partition_write_group(FILE *out, const char *name, uint16_t pkey,
			   const struct partition_group *group)
{
	char mgid[INET6_ADDRSTRLEN];

	write_name(out, name, pkey);
	if (partition_group_is_broadcast(group))
		fputs(", ipoib", out);
	else
		fprintf(out, ", mtu=%u, rate=%u:\n\tmgid=%s", group->mtu, group->rate,
			inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)));
	write_flags(out, group);
	fputs(partition_group_is_broadcast(group) ? ": ;\n" : ";\n", out);
}

void partition_write(FILE *out, const struct partition *partition, const struct rule *rules,
		     size_t count)
{
	for (size_t i = 0; i < partition->num_groups; i++)
		partition_write_group(out, partition->name, partition->pkey, &partition->groups[i]);
	write_name(out, partition->name, partition->pkey);
	if (partition->sl)
		fprintf(out, ", sl=%u", partition->sl);
	fputs(partition->index0 ? ", indx0:" : ":", out);
	for (const struct rule *rule = rules; rule < rules + count; rule++) {
		fputs(rule == rules ? "\n\t" : ",\n\t", out);
		if (rule->pattern)
			fprintf(out, "\"%s\"", rule->pattern);
		else if (rule->guid)
			fprintf(out, "0x%016" PRIx64, rule->guid);
		else
			fputs(member_keyword(rule->kind), out);
		fprintf(out, "=%s", membership_name(rule->membership));
	}
	fputs(count ? ";\n" : " ;\n", out);
}

char *partitions_write(const struct partitions *partitions,
		       bool (*keep)(uint64_t guid, const void *arg), const void *arg)
{
	struct rule_index index = rule_index_create(partitions);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < partitions->count; i++) {
		struct rule *rules = index.rules + index.first[i];
		size_t count = 0;

		for (const struct rule *rule = rules; rule < index.rules + index.first[i + 1];
		     rule++)
			if (!keep || !rule->guid || keep(rule->guid, arg))
				rules[count++] = *rule;
		if (count || !keep || !i)
			partition_write(out, &partitions->list[i], rules, count);
	}
	fclose(out);
	rule_index_clear(&index);
	return text;
}
