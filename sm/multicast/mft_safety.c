/* Which multicast branches a switch may hold now, so that none closes a loop. */
#include "sm/multicast/mft_private.h"

#include <string.h>

#include "sm/unicast/routes.h"

/* The entries of a page that lead to a switch by a cable that is off the tree. */
static uint32_t stray_entries(const struct mft *mft, unsigned index)
{
	unsigned position = index % mft->positions;
	uint16_t off_tree = ~(mft->edge.at[position] | mft->lasting.at[position]);
	uint32_t entries = 0;

	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
		if (mft->pages[index].held[i] & off_tree)
			entries |= 1U << i;
	return entries;
}

void mft_assess(struct mft *mft)
{
	bool leaked = mft->leaks;

	mft_extend(mft, mft_blocks_to_know(mft));
	if (!mft->assessed) {
		mft->assessed = true;
		mft->unread = mft->strays = false;
		for (unsigned i = 0; i < num_pages(mft); i++) {
			mft->unread |= !mft->pages[i].known;
			mft->strays |= stray_entries(mft, i) != 0;
		}
	}
	mft->leaks = mft->strays && is_stuck(mft);
	if (!mft->leaks && !leaked)
		return;
	for_each_external_port(port, mft->node)
		if (mft_across(port)) {
			mft_across(port)->beside_leak = mft->context->assessment;
			mft_across(port)->due = true;
		}
}

/*
 * Adds to @barred, for each entry of a page, the ports that must hold no branch because the switch
 * beyond @port leaks. Nothing is sent to that one, and what comes off the tree goes to no switch.
 */
static void fence_in(const struct mft *mft, unsigned index, const struct port *port,
		     uint16_t barred[MFT_BLOCK_SIZE])
{
	unsigned block = index / mft->positions, position = index % mft->positions;
	const struct mft *far = mft_across(port);
	const struct page *towards_us;
	uint32_t strays = 0;

	if (!far || !far->leaks || block >= far->num_blocks)
		return;
	for (unsigned i = 0; i < far->positions; i++)
		strays |= stray_entries(far, block * far->positions + i);
	towards_us = &far->pages[block * far->positions + port->peer->num / MFT_MASK_BITS];
	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
		if (towards_us->held[i] & port_bit(port->peer->num) &&
		    !port_mask_has(&far->lasting, port->peer->num))
			barred[i] |= ~mft->edge.at[position];
		else if (strays >> i & 1 && port->num / MFT_MASK_BITS == position)
			barred[i] |= port_bit(port->num);
}

static void find_barred(const struct mft *mft, unsigned index, uint16_t barred[MFT_BLOCK_SIZE])
{
	memset(barred, 0, MFT_BLOCK_SIZE * sizeof(*barred));
	if (mft->beside_leak == mft->context->assessment)
		for_each_external_port(port, mft->node)
			fence_in(mft, index, port, barred);
}

static bool holds_barred(const struct mft *mft)
{
	uint16_t barred[MFT_BLOCK_SIZE];

	for (unsigned index = 0; index < num_pages(mft); index++) {
		find_barred(mft, index, barred);
		for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
			if (mft->pages[index].held[i] & barred[i])
				return true;
	}
	return false;
}

/* Then routing has left room for its branches, or lets no route pass through it. */
static bool is_routed_around(const struct mft *mft)
{
	const struct routing *routing = routes_current(mft->context->routes);
	int sw = routing ? route_graph_find_switch(routing->graph, mft->node->guid) : ROUTE_NONE;

	return routing && (sw == ROUTE_NONE || routing->graph->switches[sw].unwritable);
}

bool mft_is_clean(const struct mft *mft)
{
	/* A silent switch beside a leak cannot fence it in. */
	if (mft->beside_leak == mft->context->assessment && !mft->writer.refused_status &&
	    holds_barred(mft) && !(is_stuck(mft) && is_routed_around(mft)))
		return false;
	return is_stuck(mft) || !(mft->unread || mft->strays);
}

static bool sends_by(const struct mft *mft, unsigned port)
{
	for (unsigned i = port / MFT_MASK_BITS; i < num_pages(mft); i += mft->positions)
		for (unsigned entry = 0; entry < MFT_BLOCK_SIZE; entry++)
			if (mft->pages[i].held[entry] & port_bit(port))
				return true;
	return false;
}

bool multicast_has_branch(const struct port *port)
{
	return mft_of(port->node) && sends_by(mft_of(port->node), port->num);
}

bool mft_holds_port(const struct mft *mft, unsigned port)
{
	/* Unicast is not kept waiting for a table that cannot be had. */
	if (mft->writer.refused_status)
		return false;
	if (mft_blocks_to_know(mft) > mft->num_blocks)
		return true;
	for (unsigned i = 0; i < num_pages(mft); i++)
		if (!mft->pages[i].known)
			return true;
	return !port_mask_has(&mft->lasting, port) && sends_by(mft, port);
}

void mft_find_target(const struct mft *mft, unsigned index, uint16_t target[MFT_BLOCK_SIZE])
{
	const struct page *page = &mft->pages[index];
	unsigned position = index % mft->positions;
	uint16_t barred[MFT_BLOCK_SIZE];

	find_barred(mft, index, barred);
	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++) {
		uint16_t allowed =
			mft->edge.at[position] | (page->held[i] & mft->lasting.at[position]);

		if (mft->context->may_grow)
			allowed |= mft->settled.at[position];
		target[i] = page->wanted[i] & allowed & ~barred[i];
	}
}
