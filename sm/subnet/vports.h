/*
 * Finds the virtual ports of adapters and keeps them in the model, by reads alone. With
 * virt_enabled 2 it also turns virtualization on and gives them LIDs; a virtual port that has a LID
 * assignment is managed. An adapter that does anything unexpected is left alone.
 */
#ifndef SM_SUBNET_VPORTS_H
#define SM_SUBNET_VPORTS_H

#include "fabric/vports.h"
#include "mad/virtualization.h"
#include "sm/subnet/subnet.h"

/* The half of a modifier that has the index. The other has the block, if there is one. */
enum index_place {
	INDEX_UNKNOWN,
	INDEX_HIGH,
	INDEX_LOW,
};

static inline uint32_t vport_modifier(enum index_place place, uint32_t index, uint32_t block)
{
	return place == INDEX_HIGH ? index << 16 | block : block << 16 | index;
}

/* These take a port of a managed node. */

/* The modifier of its VPortInfo. */
uint32_t vport_info_modifier(const struct port *vport);

/*
 * For writers: a VPortInfo that came in a reply. Returns false if it is not of the function that
 * was there, to which nothing more may be written.
 */
bool vport_note_info(struct port *vport, const void *wire);

/* Whether nothing is in doubt about this physical port's virtual ports, so that they may be
 * written. */
bool vports_are_sure(const struct port *physical);

/*
 * The adapter has not done what was expected; @what is static, and follows "it". Unless a function
 * has just stopped or started, which explains that, the adapter is then left alone.
 */
void vports_note_surprise(const struct port *physical, const char *what);

#endif
