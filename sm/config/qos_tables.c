/* Reads the templates, and fits them to a port. */
#include "sm/config/qos_tables.h"

#include <string.h>

#include "sm/config/options.h"

#define SEPARATORS ", \t"

/* OpenSM's: VL 0 has priority, and the others share what is left. */
#define DEFAULT_WEIGHT	   4
#define DEFAULT_VL_OF_SL15 7

/* Reads a number at *@at, and moves past it. */
static int take_number(const char *text, size_t *at, const char *what, unsigned max,
		       uint8_t *number, struct error *err)
{
	size_t length = strcspn(text + *at, SEPARATORS ":");
	uint64_t value;
	char word[24];

	snprintf(word, sizeof(word), "%.*s", (int)(length ? length : 1), text + *at);
	if (!*word)
		return error_set(err, "expected %s from 0 to %u, found the end of the line", what,
				 max);
	if (length >= sizeof(word) || !option_parse_number(word, max, &value))
		return error_set(err, "expected %s from 0 to %u, found \"%s\"", what, max, word);
	*number = value;
	*at += length + strspn(text + *at + length, " \t");
	return 0;
}

static void skip(const char *text, size_t *at, char mark)
{
	*at += text[*at] == mark;
	*at += strspn(text + *at, " \t");
}

int qos_mapping_parse(const char *text, struct qos_mapping *mapping, size_t *at, struct error *err)
{
	*mapping = (struct qos_mapping){ 0 };
	for (*at = 0; text[*at]; skip(text, at, ',')) {
		if (mapping->count == QOS_SLS) {
			error_format(err, "there are only %u SLs, so the rest is ignored", QOS_SLS);
			return OPTION_REPLACED;
		}
		if (take_number(text, at, "a VL", QOS_DROP_VL, &mapping->vls[mapping->count++],
				err))
			return -1;
	}
	return 0;
}

int qos_arbitration_parse(const char *text, struct qos_arbitration *table, size_t *at,
			  struct error *err)
{
	int result = 0;

	*table = (struct qos_arbitration){ 0 };
	for (*at = 0; text[*at]; skip(text, at, ',')) {
		uint8_t vl, weight;

		if (take_number(text, at, "a VL", QOS_DROP_VL, &vl, err))
			return -1;
		if (text[*at] != ':')
			return error_set(err, "expected \":\" and a weight after VL %u", vl);
		skip(text, at, ':');
		if (take_number(text, at, "a weight", UINT8_MAX, &weight, err))
			return -1;
		if (vl == QOS_DROP_VL || table->count == QOS_ARBITRATION_MAX) {
			error_format(
				err,
				"a table has %u entries at most, and none for VL %u, so the others are ignored",
				QOS_ARBITRATION_MAX, QOS_DROP_VL);
			result = OPTION_REPLACED;
			continue;
		}
		table->entries[table->count].vl = vl;
		table->entries[table->count++].weight = weight;
	}
	return result;
}

static struct qos_tables defaults(void)
{
	struct qos_tables tables = {
		.sl2vl.count = QOS_SLS,
		.vlarb_low.count = QOS_DROP_VL,
		.vlarb_high.count = QOS_DROP_VL,
	};

	for (unsigned vl = 0; vl < QOS_DROP_VL; vl++) {
		tables.sl2vl.vls[vl] = vl;
		tables.vlarb_low.entries[vl].vl = tables.vlarb_high.entries[vl].vl = vl;
		(vl ? &tables.vlarb_low : &tables.vlarb_high)->entries[vl].weight = DEFAULT_WEIGHT;
	}
	tables.sl2vl.vls[QOS_SLS - 1] = DEFAULT_VL_OF_SL15;
	return tables;
}

static void lay_over(struct qos_tables *tables, const struct qos_tables *over)
{
	if (over->high_limit != QOS_NO_LIMIT)
		tables->high_limit = over->high_limit;
	if (over->sl2vl.count)
		tables->sl2vl = over->sl2vl;
	if (over->vlarb_low.count)
		tables->vlarb_low = over->vlarb_low;
	if (over->vlarb_high.count)
		tables->vlarb_high = over->vlarb_high;
}

bool qos_tables_are_set(const struct qos_tables *templates)
{
	for (const struct qos_tables *tables = templates; tables < templates + QOS_TARGETS;
	     tables++)
		if (tables->high_limit != QOS_NO_LIMIT || tables->sl2vl.count ||
		    tables->vlarb_low.count || tables->vlarb_high.count)
			return true;
	return false;
}

enum qos_target qos_target_of(const struct port *port)
{
	if (node_is_switch(port->node))
		return port->num ? QOS_SWITCH_EXTERNAL : QOS_SWITCH_PORT0;
	return port->node->type == NODE_CA ? QOS_CA : QOS_ROUTER;
}

struct qos_tables qos_tables_for_port(const struct qos_tables *templates, const struct port *port,
				      unsigned vls)
{
	struct qos_tables tables = defaults();

	if (templates) {
		lay_over(&tables, &templates[QOS_ANY]);
		lay_over(&tables, &templates[qos_target_of(port)]);
	}
	for (unsigned sl = 0; sl < QOS_SLS; sl++)
		if (tables.sl2vl.vls[sl] != QOS_DROP_VL)
			tables.sl2vl.vls[sl] %= vls;
	for (unsigned i = 0; i < QOS_ARBITRATION_MAX; i++) {
		tables.vlarb_low.entries[i].vl %= vls;
		tables.vlarb_high.entries[i].vl %= vls;
	}
	return tables;
}
