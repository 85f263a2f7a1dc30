/* Reads and writes one switch's forwarding table, block by block. */
#include "sm/unicast/table.h"

#include <string.h>

#include "sm/subnet/writer.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"

enum block_state {
	BLOCK_UNREAD,  /* may be in use, so it is read before it is changed */
	BLOCK_UNSURE,  /* the same, but what it held before is a fair guess */
	BLOCK_JUNK,    /* not in use, so it is written whatever it holds */
	BLOCK_FOREIGN, /* read, but written once in any case */
	BLOCK_KNOWN,
};

enum task {
	TASK_NONE,
	TASK_SURVEY,
	TASK_READ,
	TASK_SWITCH_INFO,
	TASK_WRITE,
};

struct table {
	struct node *node;
	struct routes *routes;
	uint8_t *ports;	 /* LFT_NO_PORT where the block is not known */
	uint8_t *states; /* of each block */
	/* A routing's LFT, which stands in for ports but for the blocks that have changed since. */
	const struct routing *lender;
	const uint8_t *lent;
	bool *has_changed; /* NULL if none has; then ports is NULL too */
	const uint8_t *lft;
	struct route_doubts doubts; /* about the blocks that a write has left unsure */
	struct adaptive_state adaptive;
	unsigned capacity, num_blocks;
	unsigned blocks_in_use; /* when the switch was first seen, or last invalidated */
	enum task task;
	unsigned cursor;
	struct writer writer;
	unsigned pending; /* our share of the count in routes.c */
	bool surveyed;	  /* blank and blocks_in_use are valid */
	bool blank;	  /* it carries no traffic, and has not had a whole table yet */
	bool foreign;	  /* another manager wrote the blocks that have not been read yet */
	bool drifted;	  /* and has not had a whole table since */
	bool usable;
	bool reads;	/* the survey goes on to the blocks */
	bool completes; /* the task is to write what still differs from the routing */
	bool behind;
	bool lifetime_set;
	uint8_t lifetime; /* as last sent, which a switch need not keep */
};

static void update_pending(struct table *table)
{
	unsigned pending = table->writer.outstanding + (table->task != TASK_NONE);

	routes_add_pending(table->routes, (int)pending - (int)table->pending);
	table->pending = pending;
}

struct table *table_create(struct routes *routes, struct node *node)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->node = node;
	table->routes = routes;
	table->behind = true; /* a round that is under way was not computed for it */
	return table;
}

void table_destroy(struct table *table)
{
	routes_add_pending(table->routes, -(int)table->pending);
	routing_release(table->lender);
	free(table->has_changed);
	free(table->ports);
	free(table->states);
	free(table->doubts.list);
	free(table);
}

struct routes *table_routes(const struct table *table)
{
	return table->routes;
}

struct adaptive_state *table_adaptive(struct table *table)
{
	return &table->adaptive;
}

static const uint8_t *block_at(const struct table *table, unsigned block)
{
	bool is_lent = table->lent && !(table->has_changed && table->has_changed[block]);

	return (is_lent ? table->lent : table->ports) + (size_t)block * LFT_BLOCK_SIZE;
}

/* The caller fills all of it. */
static uint8_t *block_to_replace(struct table *table, unsigned block)
{
	if (table->lent && !table->has_changed) {
		table->ports = xreallocarray(NULL, table->capacity, LFT_BLOCK_SIZE);
		table->has_changed = xcalloc(table->capacity, sizeof(*table->has_changed));
	}
	if (table->lent)
		table->has_changed[block] = true;
	return table->ports + (size_t)block * LFT_BLOCK_SIZE;
}

static void set_lender(struct table *table, const struct routing *lender, const uint8_t *lft)
{
	routing_hold(lender);
	routing_release(table->lender);
	free(table->has_changed);
	table->has_changed = NULL;
	table->lender = lender;
	table->lent = lft;
}

static void stop_borrowing(struct table *table)
{
	for (unsigned block = 0; table->lent && block < table->capacity; block++) {
		const uint8_t *held = block_at(table, block);

		memmove(block_to_replace(table, block), held, LFT_BLOCK_SIZE);
	}
	set_lender(table, NULL, NULL);
}

void table_borrow(struct table *table, const struct routing *routing, uint32_t sw)
{
	const struct route_tables *tables = routing->result->tables;

	if (!table->capacity || table->capacity > tables->num_blocks ||
	    !table_holds(table, route_lft(tables, sw), table->capacity)) {
		stop_borrowing(table);
		return;
	}
	free(table->ports);
	table->ports = NULL;
	set_lender(table, routing, route_lft(tables, sw));
}

static void forget_block(struct table *table, unsigned block, enum block_state state)
{
	memset(block_to_replace(table, block), LFT_NO_PORT, LFT_BLOCK_SIZE);
	table->states[block] = state;
}

/* To the end of a block, so that most new LIDs need no SwitchInfo on every switch. */
static unsigned round_top(const struct node *node, unsigned top)
{
	return MIN(top | (LFT_BLOCK_SIZE - 1), node->switch_info.linear_cap - 1U);
}

bool table_has_foreign_top(const struct node *node)
{
	unsigned top = node->switch_info.linear_top;

	return top && top < round_top(node, top) && port_carries_traffic(&node->ports[0]);
}

static void survey(struct table *table)
{
	unsigned top = table->node->switch_info.linear_top;

	if (!table->surveyed || table->num_blocks > table->capacity)
		stop_borrowing(table);
	if (!table->surveyed) {
		table->surveyed = true;
		table->blank = !top || !port_carries_traffic(&table->node->ports[0]);
		table->blocks_in_use = table->blank ? 0 : top / LFT_BLOCK_SIZE + 1;
		table->foreign |= table_has_foreign_top(table->node);
		table->capacity = 0;
	}
	if (table->num_blocks <= table->capacity)
		return;
	table->ports = xreallocarray(table->ports, table->num_blocks, LFT_BLOCK_SIZE);
	table->states = xreallocarray(table->states, table->num_blocks, 1);
	for (; table->capacity < table->num_blocks; table->capacity++)
		forget_block(table, table->capacity,
			     table->capacity < table->blocks_in_use ? BLOCK_UNREAD : BLOCK_JUNK);
}

static void fall_behind(struct table *table)
{
	table->behind = true;
	table->task = TASK_NONE;
}

static void run(struct table *table);

/* Returns whether the reply has data. */
static bool take_reply(struct table *table, const struct smp_request *request,
		       const struct smp_reply *reply)
{
	if (!reply->data)
		fall_behind(table);
	return writer_take_reply(&table->writer, table->node, request, reply);
}

static struct table *table_of(const struct smp_request *request)
{
	return managed(((struct port *)request->arg)->node)->table;
}

static void add_doubt(struct route_doubts *doubts, struct route_doubt doubt)
{
	doubts->list = xgrow(doubts->list, &doubts->capacity, doubts->count + 1, sizeof(doubt));
	doubts->list[doubts->count++] = doubt;
}

static void note_doubts(struct table *table, unsigned block, const uint8_t *sent)
{
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
		if (sent[i] != block_at(table, block)[i])
			add_doubt(&table->doubts,
				  (struct route_doubt){ .lid = block * LFT_BLOCK_SIZE + i,
							.port = sent[i] });
}

bool table_has_doubts(const struct table *table)
{
	return table->doubts.count;
}

void table_list_doubts(const struct table *table, unsigned num_blocks, uint32_t sw,
		       struct route_doubts *doubts)
{
	for (size_t i = 0; i < table->doubts.count; i++) {
		struct route_doubt doubt = table->doubts.list[i];

		doubt.sw = sw;
		if (doubt.lid / LFT_BLOCK_SIZE < MIN(num_blocks, table->capacity) &&
		    table->states[doubt.lid / LFT_BLOCK_SIZE] == BLOCK_UNSURE)
			add_doubt(doubts, doubt);
	}
}

static void on_block(const struct smp_request *request, const struct smp_reply *reply)
{
	struct table *table = table_of(request);
	unsigned block = request->modifier;
	bool answered = take_reply(table, request, reply),
	     is_get = request->method == UMAD_METHOD_GET;

	if (table->surveyed && answered) {
		memcpy(block_to_replace(table, block), is_get ? reply->data : request->data,
		       LFT_BLOCK_SIZE);
		table->states[block] = is_get && table->foreign ? BLOCK_FOREIGN : BLOCK_KNOWN;
	} else if (table->surveyed && !is_get) {
		/* It holds the old block or the new. Until it is read, routes go by the old. */
		table->states[block] = table->blank ? BLOCK_JUNK : BLOCK_UNSURE;
		if (reply->error && !table->blank)
			note_doubts(table, block, request->data);
	}
	run(table);
}

/* Writes the block, or reads it if @ports is NULL. */
static void send_block(struct table *table, unsigned block, const uint8_t *ports)
{
	struct smp_request request = {
		.done = on_block,
		.method = ports ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		.attribute = UMAD_SM_ATTR_LINEAR_FT,
		.modifier = block,
	};

	if (ports)
		memcpy(request.data, ports, LFT_BLOCK_SIZE);
	writer_send(&table->writer, table->node->ports, &request);
}

/* A live switch's top is never lowered: a node that we cannot see may be using it. */
static unsigned top_needed(const struct table *table)
{
	return round_top(table->node, MAX(table->num_blocks * LFT_BLOCK_SIZE - 1,
					  table->blank ? 0 : table->node->switch_info.linear_top));
}

static void on_switch_info(const struct smp_request *request, const struct smp_reply *reply)
{
	struct table *table = table_of(request);
	struct switch_info sent;

	switch_info_decode(request->data, &sent);
	if (take_reply(table, request, reply)) {
		discovery_note_switch_info(table->node, reply->data);
		table->lifetime_set = true;
		table->lifetime = sent.life_time;
		if (table->node->switch_info.linear_top != sent.linear_top) {
			writer_note_refusal(&table->writer, request->attribute,
					    UMAD_STATUS_INVALID_ATTR_VALUE);
			fall_behind(table);
		}
	}
	run(table);
}

static bool switch_info_is_right(const struct table *table)
{
	const struct switch_info *info = &table->node->switch_info;

	return info->linear_top >= top_needed(table) &&
	       (table->lifetime_set ? table->lifetime : info->life_time) ==
		       table->routes->core->config->packet_life_time;
}

static void send_switch_info(struct table *table)
{
	struct switch_info info = table->node->switch_info;
	struct smp_request request = {
		.done = on_switch_info,
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_SWITCH_INFO,
	};

	info.linear_top = top_needed(table);
	info.life_time = table->routes->core->config->packet_life_time;
	info.port_state_change = 0; /* a 1 would clear it unseen */
	switch_info_encode(&info, request.data);
	writer_send(&table->writer, table->node->ports, &request);
}

static void run_switch_info(struct table *table)
{
	if (table->writer.outstanding)
		return;
	if (!switch_info_is_right(table)) {
		if (discovery_is_current(table->node))
			send_switch_info(table);
		return;
	}
	table->task = TASK_WRITE;
	table->cursor = table->blank ? 0 : table->num_blocks;
}

static bool must_be_read(const struct table *table, unsigned block)
{
	return table->states[block] == BLOCK_UNREAD || table->states[block] == BLOCK_UNSURE;
}

static void run_blocks(struct table *table)
{
	while (table->cursor < table->num_blocks && writer_has_room(&table->writer, table->node)) {
		unsigned block = table->cursor++;
		const uint8_t *wanted;

		if (table->task == TASK_READ) {
			if (must_be_read(table, block))
				send_block(table, block, NULL);
			continue;
		}
		wanted = table->lft ? table->lft + (size_t)block * LFT_BLOCK_SIZE :
				      block_at(table, block);
		if (table->states[block] != BLOCK_KNOWN ||
		    memcmp(block_at(table, block), wanted, LFT_BLOCK_SIZE) != 0)
			send_block(table, block, wanted);
	}
}

static void finish_task(struct table *table)
{
	bool opens = table->task == TASK_WRITE && !table->usable;

	table->drifted &= !table->completes;
	if (table->task == TASK_READ && table->reads)
		table->doubts.count = 0;
	table->task = TASK_NONE;
	if (!opens)
		return;
	table->usable = true;
	table->blank = false;
	ports_step_node(table->node);
}

static void run(struct table *table)
{
	if (table->task && discovery_is_failing(table->node))
		fall_behind(table);
	if (table->task == TASK_SWITCH_INFO)
		run_switch_info(table);
	/* Earlier writes are awaited, and a poll, which tells whether the switch is in use. */
	if (table->task == TASK_SURVEY && !table->writer.outstanding &&
	    (table->surveyed || discovery_is_current(table->node))) {
		survey(table);
		table->task = TASK_READ;
		table->cursor = table->reads ? 0 : table->num_blocks;
	}
	if (table->task == TASK_WRITE || table->task == TASK_READ) {
		run_blocks(table);
		if (!table->writer.outstanding)
			finish_task(table);
	}
	update_pending(table);
}

static void begin_routing(struct table *table, unsigned num_blocks, bool reads)
{
	table->num_blocks = num_blocks;
	table->reads = reads;
	table->behind = false;
	writer_reset_retries(&table->writer);
	table->completes = false;
	table->task = TASK_SURVEY;
	run(table);
}

void table_read(struct table *table, unsigned num_blocks)
{
	begin_routing(table, num_blocks, true);
}

void table_survey(struct table *table, unsigned num_blocks)
{
	begin_routing(table, num_blocks, false);
}

bool table_is_legible(const struct table *table)
{
	return table->surveyed && !table->behind && !table->foreign && !table->adaptive.is_on &&
	       !discovery_is_failing(table->node);
}

void table_fetch(struct table *table, unsigned block)
{
	if (!table_is_legible(table))
		return;
	send_block(table, block, NULL);
	update_pending(table);
}

const uint8_t *table_block(const struct table *table, unsigned block)
{
	return table_is_legible(table) && !must_be_read(table, block) ? block_at(table, block) :
									NULL;
}

static void start(struct table *table, enum task task, const uint8_t *lft)
{
	if (table->behind)
		return;
	table->task = task;
	table->lft = lft;
	table->cursor = 0;
	run(table);
}

void table_prepare(struct table *table, const uint8_t *lft)
{
	start(table, TASK_SWITCH_INFO, lft);
}

void table_complete(struct table *table, const uint8_t *lft)
{
	table->completes = lft;
	start(table, TASK_WRITE, lft);
}

void table_apply(struct table *table, const struct route_step *step, const uint8_t *wanted)
{
	uint8_t ports[LFT_BLOCK_SIZE];

	if (discovery_is_failing(table->node))
		fall_behind(table);
	if (table->behind)
		return;
	memcpy(ports, block_at(table, step->block), sizeof(ports));
	for (int i = 0; i < LFT_BLOCK_SIZE; i++) {
		if (step->take >> i & 1)
			ports[i] = wanted[i];
		if (step->drop >> i & 1)
			ports[i] = LFT_NO_PORT;
	}
	send_block(table, step->block, ports);
	update_pending(table);
}

void table_stop(struct table *table)
{
	table->task = TASK_NONE;
	update_pending(table);
}

void table_resume(struct table *table)
{
	run(table);
}

void table_invalidate(struct table *table)
{
	writer_reset_retries(&table->writer);
	table->surveyed = table->usable = table->lifetime_set = false;
	fall_behind(table);
	update_pending(table);
}

void table_disown(struct table *table)
{
	table->foreign = true;
	for (unsigned block = 0; block < MIN(table->capacity, table->blocks_in_use); block++)
		if (table->states[block] == BLOCK_KNOWN)
			table->states[block] = BLOCK_FOREIGN;
}

bool table_is_foreign(const struct table *table)
{
	return table->foreign;
}

unsigned table_blocks_in_service(const struct table *table)
{
	/* With adaptive routing on, what a block reads as is not known. */
	return table_is_in_use(table) && !table->behind && !table->adaptive.is_on ?
		       MIN(table->num_blocks, table->capacity) :
		       0;
}

bool table_block_differs(const struct table *table, unsigned block, const uint8_t *ports)
{
	for (unsigned i = !block; table->states[block] == BLOCK_KNOWN && i < LFT_BLOCK_SIZE; i++)
		if (ports[i] != block_at(table, block)[i] &&
		    block * LFT_BLOCK_SIZE + i <= table->node->switch_info.linear_top)
			return true;
	return false;
}

void table_note_drift(struct table *table)
{
	table->drifted = true;
	for (unsigned block = 0; block < table->capacity; block++)
		if (table->states[block] == BLOCK_KNOWN)
			table->states[block] = BLOCK_UNSURE;
	routes_force(table->routes, false);
}

bool table_has_drifted(const struct table *table)
{
	return table->drifted;
}

bool table_is_known(const struct table *table)
{
	size_t count = MIN(table->num_blocks, table->capacity);

	return table->surveyed && !(count && memchr(table->states, BLOCK_UNREAD, count));
}

bool table_is_in_use(const struct table *table)
{
	return table->surveyed && !table->blank;
}

bool table_has_port(const struct table *table, unsigned port)
{
	for (unsigned block = 0; block < MIN(table->num_blocks, table->capacity); block++)
		if (memchr(block_at(table, block), (int)port, LFT_BLOCK_SIZE))
			return true;
	return false;
}

bool table_copy(const struct table *table, uint8_t *lft, unsigned num_blocks)
{
	if (!table_is_in_use(table))
		return false;
	for (unsigned block = 0; block < MIN(num_blocks, table->capacity); block++)
		memcpy(lft + (size_t)block * LFT_BLOCK_SIZE, block_at(table, block),
		       LFT_BLOCK_SIZE);
	return true;
}

bool table_holds(const struct table *table, const uint8_t *lft, unsigned num_blocks)
{
	if (!table_is_in_use(table) || num_blocks > table->capacity)
		return false;
	if (lft == table->lent && !table->has_changed)
		return true;
	for (unsigned block = 0; block < num_blocks; block++)
		if (memcmp(lft + (size_t)block * LFT_BLOCK_SIZE, block_at(table, block),
			   LFT_BLOCK_SIZE) != 0)
			return false;
	return true;
}

bool table_is_usable(const struct table *table)
{
	return table->usable;
}

bool table_has_refused(const struct table *table)
{
	return table->behind && table->writer.refused_status;
}

bool table_is_behind(const struct table *table, unsigned *status)
{
	*status = table->writer.refused_status;
	return table->behind;
}
