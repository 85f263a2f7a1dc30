/* Counters, P_Key tables and forwarding tables, asked for many at a time. */
#include "diag/operator/common/readback.h"

#include <string.h>

#include "fabric/health/wording.h"
#include "fabric/path.h"
#include "util/alloc.h"
#include "util/progress.h"

/* Enough to keep the window full without asking any one switch much at a time. */
#define SWITCHES_AT_ONCE 32

struct smp_question readback_question(const struct port *port, uint16_t attribute,
				      uint32_t modifier)
{
	struct smp_question question = { .attribute = attribute, .modifier = modifier };

	discovery_route(port, &question.route);
	return question;
}

static bool can_be_asked(const struct port *port)
{
	struct smp_route route = { 0 };

	return !discovery_is_failing(port->node) && discovery_route(port, &route);
}

bool readback_is_in_service(const struct port *end)
{
	return lid_is_unicast(end->info.lid) && (!end->num || end->info.state == PORT_ACTIVE);
}

enum unread_cause {
	UNREAD_SILENT,
	UNREAD_REFUSED,
	UNREAD_OUT_OF_SERVICE,
	UNREAD_CAUSES
};

struct unread {
	size_t count;
	const struct port *example;
};

static bool holds_key(const struct pkey_table *table, uint16_t key)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->keys[i] == key)
			return true;
	return false;
}

/* Counters are asked for in the default partition, where one of the two must be a full member. */
static const char *why_silent(struct mad_session *session, const struct port *local,
			      const struct port *far)
{
	struct pkey_table tables[2] = { { .port = local }, { .port = end_port_of(far) } };
	bool is_kept_apart = true;

	readback_pkeys(session, tables, 2);
	for (int i = 0; i < 2; i++) {
		is_kept_apart &=
			tables[i].keys && !holds_key(&tables[i], PKEY_DEFAULT | PKEY_FULL_MEMBER);
		free(tables[i].keys);
	}
	return is_kept_apart ?
		       "neither it nor the local port is a full member of the default partition, so ask from the master's host" :
		       "its performance agent is silent, or no route leads there and back";
}

static void explain_unread(struct mad_session *session, const struct fabric *fabric,
			   const struct unread unread[UNREAD_CAUSES], struct error *err)
{
	static const char *const verbs[] = { "did not answer", "refused", "could not be asked" };

	err->text[0] = '\0';
	for (enum unread_cause cause = 0; cause < UNREAD_CAUSES; cause++) {
		const struct port *example = unread[cause].example;

		if (!example)
			continue;
		error_format(err, "%s%s%zu port%s %s, such as %s: %s", err->text,
			     *err->text ? "; " : "", unread[cause].count,
			     plural(unread[cause].count), verbs[cause], say_port(example).text,
			     cause == UNREAD_SILENT ?
				     why_silent(session, fabric->sm_port, example) :
			     cause == UNREAD_REFUSED ? "its agent does not give its counters" :
						       "it has no LID, or is not Active");
	}
}

struct pma_counters *readback_counters(struct mad_session *session, const struct fabric *fabric,
				       const struct port *const *ports, size_t count,
				       struct error *err)
{
	struct pma_question *questions = xcalloc(count, sizeof(*questions)), *next = questions;
	struct pma_agent *agents = xcalloc(count, sizeof(*agents));
	struct pma_counters *counters = NULL;
	struct unread unread[UNREAD_CAUSES] = { 0 };
	struct guid_map by_lid = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct port *end = end_port_of(ports[i]);

		if (!readback_is_in_service(end))
			continue;
		if (!guid_map_get(&by_lid, end->info.lid)) {
			agents[i] = (struct pma_agent){ .lid = end->info.lid,
							.sl = fabric->sm_port->info.sm_sl };
			guid_map_put(&by_lid, end->info.lid, &agents[i]);
		}
		*next++ = (struct pma_question){ .agent = guid_map_get(&by_lid, end->info.lid),
						 .port = ports[i]->num };
	}
	if (!readback_is_in_service(fabric->sm_port))
		error_format(err, "%s is not Active", mad_session_port_name(session));
	else if (!mad_session_ask_pma(session, questions, next - questions, err))
		counters = xcalloc(count, sizeof(*counters));
	if (counters)
		mad_session_add_fec(session, questions, next - questions);
	next = questions;
	for (size_t i = 0; counters && i < count; i++) {
		const struct pma_question *asked =
			readback_is_in_service(end_port_of(ports[i])) ? next++ : NULL;
		enum unread_cause cause = !asked       ? UNREAD_OUT_OF_SERVICE :
					  asked->error ? UNREAD_SILENT :
							 UNREAD_REFUSED;

		if (asked && !asked->error && !asked->status)
			counters[i] = asked->counters;
		if (!counters[i].bits[COUNTER_SYMBOL_ERRORS] && !unread[cause].count++)
			unread[cause].example = ports[i];
	}
	if (counters)
		explain_unread(session, fabric, unread, err);
	guid_map_clear(&by_lid);
	free(agents);
	free(questions);
	return counters;
}

static unsigned pkey_capacity(const struct port *port)
{
	if (!can_be_asked(port))
		return 0;
	return is_end_port(port) ? port->node->partition_cap :
				   port->node->switch_info.enforcement_cap;
}

/* Takes the answers that are @table's, and returns the next. */
static const struct smp_question *take_pkeys(struct pkey_table *table,
					     const struct smp_question *answer)
{
	unsigned capacity = pkey_capacity(table->port);
	uint16_t *keys = xcalloc(capacity, sizeof(*keys));
	bool whole = capacity;

	table->count = 0;
	for (unsigned first = 0; first < capacity; first += PKEY_BLOCK_SIZE, answer++) {
		uint16_t block[PKEY_BLOCK_SIZE];

		whole &= !answer->error && !answer->status;
		pkey_block_decode(answer->data, block);
		if (!first)
			table->index0 = block[0];
		for (unsigned i = 0; whole && i < MIN(capacity - first, PKEY_BLOCK_SIZE); i++)
			if (block[i] & ~PKEY_FULL_MEMBER)
				keys[table->count++] = block[i];
	}
	table->count = whole ? table->count : 0;
	table->keys = whole ? keys : NULL;
	if (!whole)
		free(keys);
	return answer;
}

void readback_pkeys(struct mad_session *session, struct pkey_table *tables, size_t count)
{
	const struct smp_question *answer;
	struct smp_question *questions;
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += howmany(pkey_capacity(tables[i].port), PKEY_BLOCK_SIZE);
	answer = questions = xcalloc(total, sizeof(*questions));
	total = 0;
	for (size_t i = 0; i < count; i++) {
		const struct port *port = tables[i].port;
		uint32_t selector = is_end_port(port) ? 0 : port->num << 16;

		for (unsigned block = 0; block * PKEY_BLOCK_SIZE < pkey_capacity(port); block++)
			questions[total++] =
				readback_question(port, UMAD_SM_ATTR_PKEY_TABLE, selector | block);
	}
	mad_session_ask(session, questions, total);
	for (size_t i = 0; i < count; i++)
		answer = take_pkeys(&tables[i], answer);
	free(questions);
}

unsigned readback_lids_forwarded(const struct node *node)
{
	const struct switch_info *info = &node->switch_info;

	return info->linear_top > LID_UNICAST_MAX ? 0 : MIN(info->linear_top + 1, info->linear_cap);
}

static void read_lfts(struct mad_session *session, struct node *const *switches, size_t count,
		      unsigned size, uint8_t **lfts)
{
	struct smp_question *questions =
		xcalloc(count * howmany(size, LFT_BLOCK_SIZE), sizeof(*questions));
	const struct node **owners =
		xcalloc(count * howmany(size, LFT_BLOCK_SIZE), sizeof(*owners));
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		lfts[switches[i]->index] = memset(xmalloc(size), LFT_NO_PORT, size);
	for (unsigned lid = 0; lid < size; lid += LFT_BLOCK_SIZE) {
		for (size_t i = 0; i < count; i++) {
			if (lid >= readback_lids_forwarded(switches[i]))
				continue;
			owners[total] = switches[i];
			questions[total++] = readback_question(
				switches[i]->ports, UMAD_SM_ATTR_LINEAR_FT, lid / LFT_BLOCK_SIZE);
		}
	}
	mad_session_ask(session, questions, total);
	for (size_t i = 0; i < total; i++) {
		unsigned lid = questions[i].modifier * LFT_BLOCK_SIZE;
		unsigned end = MIN(readback_lids_forwarded(owners[i]), size);
		uint8_t **lft = &lfts[owners[i]->index];

		if (questions[i].error || questions[i].status) {
			free(*lft);
			*lft = NULL;
		} else if (*lft) {
			memcpy(*lft + lid, questions[i].data, MIN(end - lid, LFT_BLOCK_SIZE));
		}
	}
	free(owners);
	free(questions);
}

void readback_tables(struct mad_session *session, const struct fabric *fabric,
		     struct held_tables *tables)
{
	struct node **switches = xcalloc(fabric->num_nodes, sizeof(*switches));
	struct progress progress = progress_begin();
	unsigned size = 1;
	size_t count = 0;

	for_each_node(node, fabric) {
		if (node_is_switch(node) && can_be_asked(node->ports))
			switches[count++] = node;
		for_each_port(port, node)
			if (is_end_port(port) && lid_is_unicast(port->info.lid))
				size = MAX(size, port->info.lid + (1U << port->info.lmc));
	}
	*tables = (struct held_tables){ xcalloc(fabric->num_nodes, sizeof(*tables->lfts)),
					fabric->num_nodes };
	for (size_t done = 0; done < count; done += SWITCHES_AT_ONCE) {
		progress_show(&progress, "Reading forwarding tables: %zu of %zu switches", done,
			      count);
		read_lfts(session, switches + done, MIN(count - done, SWITCHES_AT_ONCE), size,
			  tables->lfts);
	}
	progress_end(&progress);
	free(switches);
}

void held_tables_clear(struct held_tables *tables)
{
	for (size_t i = 0; i < tables->num_lfts; i++)
		free(tables->lfts[i]);
	free(tables->lfts);
}

int held_tables_entry(const struct node *node, unsigned lid, void *tables)
{
	const uint8_t *lft = ((struct held_tables *)tables)->lfts[node->index];

	return lft ? lft[lid] : PATH_ENTRY_UNKNOWN;
}

int readback_entry(const struct node *node, unsigned lid, void *session)
{
	struct smp_question question =
		readback_question(node->ports, UMAD_SM_ATTR_LINEAR_FT, lid / LFT_BLOCK_SIZE);

	if (!can_be_asked(node->ports))
		return PATH_ENTRY_UNKNOWN;
	if (lid >= readback_lids_forwarded(node))
		return LFT_NO_PORT;
	return mad_session_ask(session, &question, 1) ? PATH_ENTRY_UNKNOWN :
							question.data[lid % LFT_BLOCK_SIZE];
}
