/* Reads and writes one switch's multicast table. A page is one position of one block: one SMP. */
#include "sm/multicast/mft_private.h"

#include <endian.h>
#include <string.h>

#include "sm/unicast/routes.h"
#include "util/alloc.h"

static unsigned capacity_blocks(const struct mft *mft)
{
	return howmany(MIN(mft->node->switch_info.multicast_cap, MLID_COUNT), MFT_BLOCK_SIZE);
}

/* 0 if the switch has no top, or has never been given one. */
static unsigned top_of(const struct mft *mft)
{
	return port_has(mft->node->ports, CAP_MULTICAST_FDB_TOP) ?
		       mft->node->switch_info.multicast_top :
		       0;
}

static void note_change(struct mft *mft)
{
	mft->due = true;
	mft->assessed = false;
}

void mft_extend(struct mft *mft, unsigned num_blocks)
{
	unsigned first = num_pages(mft);

	if (num_blocks <= mft->num_blocks)
		return;
	mft->num_blocks = num_blocks;
	mft->pages = xreallocarray(mft->pages, num_pages(mft), sizeof(*mft->pages));
	for (unsigned i = first; i < num_pages(mft); i++)
		mft->pages[i] = (struct page){ 0 };
	note_change(mft);
}

unsigned mft_blocks_to_know(const struct mft *mft)
{
	unsigned top = top_of(mft), blocks = MIN(mft->context->horizon, capacity_blocks(mft));

	if (top && top < LID_MULTICAST_BASE)
		return 0;
	return top ? MIN(blocks, (top - LID_MULTICAST_BASE) / MFT_BLOCK_SIZE + 1) : blocks;
}

struct mft *mft_create(struct mft_context *context, struct node *node)
{
	struct mft *mft = xmalloc(sizeof(*mft));

	*mft = (struct mft){
		.context = context,
		.node = node,
		.positions = node->num_ports / MFT_MASK_BITS + 1,
	};
	context->num_tables++;
	return mft;
}

void mft_destroy(struct mft *mft)
{
	mft->context->num_tables--;
	mft->context->outstanding -= mft->writer.outstanding;
	free(mft->pages);
	free(mft);
}

struct mft_context *mft_context_of(const struct mft *mft)
{
	return mft->context;
}

void mft_invalidate(struct mft *mft)
{
	mft->invalidated = mft->writer.outstanding;
	writer_reset_retries(&mft->writer);
	mft->top_refused = false;
	for (size_t i = 0; i < num_pages(mft); i++)
		mft->pages[i].known = false;
	note_change(mft);
}

static bool top_is_right(const struct mft *mft);

void mft_resume(struct mft *mft, bool reset_retries)
{
	if (!mft->silent && !(reset_retries && mft->writer.refused_status) && top_is_right(mft))
		return;
	mft->silent = false;
	if (reset_retries)
		writer_reset_retries(&mft->writer);
	note_change(mft);
	mft->context->progressed(mft->context);
}

void mft_find_edge(struct mft *mft)
{
	struct port_mask edge;

	memset(&edge, 0xff, sizeof(edge));
	for_each_external_port(port, mft->node)
		if (port->peer ? port_is_isl(port) : port->info.state > PORT_DOWN)
			port_mask_remove(&edge, port->num);
	if (memcmp(&edge, &mft->edge, sizeof(edge)) != 0)
		note_change(mft);
	mft->edge = edge;
}

bool mft_set_tree(struct mft *mft, const struct port_mask *tree, const struct port_mask *lasting)
{
	bool differs = !mft_has_tree(mft, tree);
	struct port_mask kept = lasting ? *lasting : *tree, settled = kept;

	for (unsigned i = 0; i < mft->positions && lasting; i++)
		settled.at[i] &= mft->settled.at[i];
	if (differs || memcmp(&kept, &mft->lasting, sizeof(kept)) != 0 ||
	    memcmp(&settled, &mft->settled, sizeof(settled)) != 0 || !top_is_right(mft))
		note_change(mft);
	mft->tree = *tree;
	mft->lasting = kept;
	mft->settled = settled;
	return differs;
}

bool mft_has_tree(const struct mft *mft, const struct port_mask *tree)
{
	return !memcmp(tree, &mft->tree, sizeof(*tree));
}

bool mft_lose_cable(struct mft *mft, unsigned port)
{
	bool on_tree = port_mask_has(&mft->tree, port);

	port_mask_remove(&mft->tree, port);
	port_mask_remove(&mft->lasting, port);
	port_mask_remove(&mft->settled, port);
	note_change(mft);
	return on_tree;
}

static bool mask_is_empty(const struct mft *mft, const struct port_mask *ports)
{
	for (unsigned i = 0; i < mft->positions; i++)
		if (ports->at[i])
			return false;
	return true;
}

void mft_want(struct mft *mft, unsigned mlid, const struct port_mask *ports)
{
	unsigned entry = mlid - LID_MULTICAST_BASE, block = entry / MFT_BLOCK_SIZE;

	if (entry >= mft->node->switch_info.multicast_cap) {
		bool lacks = !mask_is_empty(mft, ports);

		if (lacks ? !mft->lacking_mlid : mft->lacking_mlid == mlid) {
			mft->lacking_mlid = lacks ? mlid : 0;
			subnet_touch(mft->context->subnet, mft->node);
			core_post(mft->context->core, CHANGE_STATUS);
		}
		return;
	}
	if (block >= mft->wanted_blocks) {
		if (mask_is_empty(mft, ports))
			return;
		mft->wanted_blocks = block + 1;
		mft_extend(mft, mft->wanted_blocks);
	}
	for (unsigned i = 0; i < mft->positions; i++) {
		uint16_t *wanted =
			&mft->pages[block * mft->positions + i].wanted[entry % MFT_BLOCK_SIZE];

		mft->due |= *wanted != ports->at[i];
		*wanted = ports->at[i];
	}
}

static void send_due(struct mft *mft);

static void submit(struct mft *mft, struct smp_request *request)
{
	request->arg = mft->node->ports;
	mft->context->outstanding++;
	writer_send(&mft->writer, mft->node->ports, request);
}

static struct mft *mft_of_request(const struct smp_request *request)
{
	return managed(((const struct port *)request->arg)->node)->mft;
}

static void finish_smp(struct mft *mft)
{
	mft->context->outstanding--;
	if (!mft->writer.outstanding)
		mft->invalidated = false;
	mft->assessed = false;
	send_due(mft);
	if (!mft->writer.outstanding)
		mft->context->progressed(mft->context);
}

/* Managers use the lowest MLIDs first, so reading ends at a block that is empty everywhere. */
static void poll_beyond(struct mft_context *context, unsigned block)
{
	if (context->horizon >= block + 2)
		return;
	context->horizon = block + 2;
	context->may_grow = false;
	context->progressed(context);
}

/* A branch runs both ways, so this is all that can be known of a neighbour that never answers. */
static void infer_far_ends(const struct mft *mft, unsigned block, unsigned position)
{
	const struct page *page = &mft->pages[block * mft->positions + position];

	for_each_external_port(port, mft->node) {
		struct mft *far = mft_across(port);
		struct page *far_page;

		if (!far || port->num / MFT_MASK_BITS != position || block >= far->num_blocks)
			continue;
		far_page = &far->pages[block * far->positions + port->peer->num / MFT_MASK_BITS];
		for (unsigned i = 0; i < MFT_BLOCK_SIZE && !far_page->known; i++)
			if (page->held[i] >> port->num % MFT_MASK_BITS & 1)
				far_page->held[i] |= port_bit(port->peer->num);
		far->assessed &= far_page->known;
	}
}

static void report_branches(const struct mft *mft, unsigned block, unsigned position)
{
	const struct page *page = &mft->pages[block * mft->positions + position];

	for_each_external_port(port, mft->node) {
		if (!port->peer || port_is_isl(port) || port->num / MFT_MASK_BITS != position)
			continue;
		for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
			if (page->held[i] & port_bit(port->num))
				core_post(mft->context->core, CHANGE_BRANCH_FOUND,
					  .port = port->peer,
					  .mlid = LID_MULTICAST_BASE + block * MFT_BLOCK_SIZE + i);
	}
}

static void on_page(const struct smp_request *request, const struct smp_reply *reply)
{
	unsigned position = request->modifier >> MFT_POSITION_SHIFT;
	unsigned block = request->modifier % MFT_BLOCKS;
	struct mft *mft = mft_of_request(request);
	struct page *page = &mft->pages[block * mft->positions + position];
	bool is_get = request->method == UMAD_METHOD_GET;

	page->busy = false;
	page->known = reply->data && !mft->invalidated;
	writer_take_reply(&mft->writer, mft->node, request, reply);
	if (reply->error) {
		mft->silent = true;
	} else if (!reply->data) {
		core_post(mft->context->core, CHANGE_STATUS);
	} else {
		memcpy(page->held, is_get ? reply->data : request->data, sizeof(page->held));
		for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++) {
			page->held[i] = be16toh(page->held[i]);
			if (is_get && page->held[i])
				poll_beyond(mft->context, block);
		}
		if (is_get) {
			infer_far_ends(mft, block, position);
			report_branches(mft, block, position);
		}
	}
	finish_smp(mft);
}

/* Writes the page, or reads it if @masks is NULL. */
static void send_page(struct mft *mft, unsigned index, const uint16_t *masks)
{
	struct smp_request request = {
		.locate = subnet_locate_port,
		.done = on_page,
		.method = masks ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		.attribute = UMAD_SM_ATTR_MCAST_FT,
		.modifier = index % mft->positions << MFT_POSITION_SHIFT | index / mft->positions,
	};
	struct page *page = &mft->pages[index];
	uint16_t wire[MFT_BLOCK_SIZE];

	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++) {
		wire[i] = masks ? htobe16(masks[i]) : 0;
		page->held[i] |= be16toh(wire[i]);
	}
	memcpy(request.data, wire, sizeof(wire));
	page->busy = true;
	submit(mft, &request);
}

static void check_page(struct mft *mft, unsigned index)
{
	const struct page *page = &mft->pages[index];
	uint16_t target[MFT_BLOCK_SIZE];

	if (page->busy)
		return;
	if (!page->known) {
		send_page(mft, index, NULL);
	} else if (mft->context->may_write) {
		mft_find_target(mft, index, target);
		if (memcmp(target, page->held, sizeof(target)) != 0)
			send_page(mft, index, target);
	}
}

/* To the end of the last block, so that most new groups need no SwitchInfo. */
static unsigned top_needed(const struct mft *mft)
{
	unsigned entries = MIN(mft->node->switch_info.multicast_cap, MLID_COUNT);

	return LID_MULTICAST_BASE - 1 + MIN(mft->wanted_blocks * MFT_BLOCK_SIZE, entries);
}

static bool top_is_right(const struct mft *mft)
{
	if (!mft->wanted_blocks || mft->top_refused || top_of(mft) >= top_needed(mft))
		return true;
	return !port_has(mft->node->ports, CAP_MULTICAST_FDB_TOP) ||
	       (!top_of(mft) && !mft->context->core->config->use_mfttop);
}

/* SwitchInfo is written whole, so an attempt must not undo what routing has written since. */
static bool locate_for_top(const struct smp_request *request, struct smp_route *route)
{
	struct switch_info sent;

	switch_info_decode(request->data, &sent);
	return sent.linear_top == mft_of_request(request)->node->switch_info.linear_top &&
	       subnet_locate_port(request, route);
}

static void on_top(const struct smp_request *request, const struct smp_reply *reply)
{
	struct mft *mft = mft_of_request(request);
	const struct switch_info *info = &mft->node->switch_info;
	unsigned linear_top = info->linear_top;
	struct switch_info sent;

	switch_info_decode(request->data, &sent);
	if (reply->data)
		discovery_note_switch_info(mft->node, reply->data);
	if (info->linear_top < linear_top)
		routes_force(mft->context->routes, false);
	/* A switch that refuses this still takes its table. */
	writer_take_reply(&mft->writer, mft->node, request,
			  &(struct smp_reply){ .error = reply->error });
	if (reply->error) {
		mft->silent = true;
	} else if (info->multicast_top != sent.multicast_top) {
		mft->top_refused = true;
		core_post(mft->context->core, CHANGE_STATUS);
	}
	finish_smp(mft);
}

static void send_top(struct mft *mft)
{
	struct switch_info info = mft->node->switch_info;
	struct smp_request request = {
		.locate = locate_for_top,
		.done = on_top,
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_SWITCH_INFO,
	};

	info.multicast_top = top_needed(mft);
	info.port_state_change = 0; /* a 1 would clear it unseen */
	switch_info_encode(&info, request.data);
	submit(mft, &request);
}

static void release_ports(const struct mft *mft)
{
	for_each_external_port(port, mft->node)
		if (port->info.state == PORT_INIT && port_is_isl(port))
			ports_step(port);
}

/* Goes on from the page where it stopped, so that one that keeps changing starves no other. */
static void send_due(struct mft *mft)
{
	mft->silent |= discovery_is_failing(mft->node); /* so that it resumes when the node does */
	for (unsigned left = num_pages(mft); left && !is_stuck(mft) && !mft->invalidated &&
					     writer_has_room(&mft->writer, mft->node);
	     left--)
		check_page(mft, mft->cursor++ % num_pages(mft));
	if (mft->writer.outstanding)
		return;
	release_ports(mft);
	if (!is_stuck(mft) && !top_is_right(mft) && routes_are_written(mft->context->routes) &&
	    discovery_is_current(mft->node))
		send_top(mft);
}

void mft_run(struct mft *mft, bool rules_changed)
{
	if (!mft->due && !(rules_changed && mft->num_blocks))
		return;
	mft->due = false;
	send_due(mft);
}

void mft_find_problems(const struct mft *mft, struct problem_search *search)
{
	const struct node *node = mft->node;

	if (mft->top_refused)
		problem_keep(search, node); /* a later group may need a higher top */
	if (mft->writer.refused_status)
		problem_report(
			search, "multicast_table", node->ports,
			"%s refuses its multicast table with status 0x%04x, so groups may not pass through it",
			node_label(node).text, mft->writer.refused_status);
	else if (mft->lacking_mlid)
		problem_report(
			search, "multicast_table", node->ports,
			"%s has room for %u multicast groups, so the one with MLID 0x%04x stops there",
			node_label(node).text, node->switch_info.multicast_cap, mft->lacking_mlid);
	else if (mft->top_refused && top_of(mft) && top_of(mft) < top_needed(mft))
		problem_report(
			search, "multicast_table", node->ports,
			"%s will not raise MulticastFDBTop, so groups above MLID 0x%04x stop there; update its firmware",
			node_label(node).text, top_of(mft));
}

unsigned multicast_blocks_known(const struct node *node)
{
	const struct mft *mft = mft_of(node);
	unsigned known = 0;

	if (!mft || mft->writer.outstanding || mft->context->core->config->disable_multicast)
		return 0;
	while (known < num_pages(mft) && mft->pages[known].known)
		known++;
	return known / mft->positions;
}

void multicast_table_block(const struct node *node, unsigned block, unsigned position,
			   uint16_t masks[MFT_BLOCK_SIZE])
{
	const struct mft *mft = mft_of(node);

	if (mft && block < mft->num_blocks && position < mft->positions)
		memcpy(masks, mft->pages[block * mft->positions + position].held, SMP_DATA_SIZE);
	else
		memset(masks, 0, SMP_DATA_SIZE);
}
