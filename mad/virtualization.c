/* The field tables of virtual ports. No open header has these, so offsets are written out. */
#include "mad/virtualization.h"

#include <string.h>

#include "mad/field.h"
#include "mad/wire.h"
#include "util/macros.h"

/* @bits bits of the word of @size bytes at @offset, the lowest of them being bit @shift. */
#define PART(member, offset, size, shift, bits)                                              \
	{                                                                                    \
		offset, offsetof(HOST, member), size, MEMBER_SIZE(HOST, member), shift, bits \
	}
#define AT(member, offset) \
	PART(member, offset, MEMBER_SIZE(HOST, member), 0, 8 * MEMBER_SIZE(HOST, member))

#define HOST struct virtualization_info
static const struct field virtualization_fields[] = {
	AT(vport_cap, 0),
	AT(index_top, 2),
	PART(enabled, 4, 1, 7, 1),
	PART(client_reregister, 4, 1, 6, 1),
	PART(state_change, 4, 1, 5, 1),
	AT(revision, 6),
	AT(capabilities, 7),
};
#undef HOST

#define HOST struct vport_info
static const struct field vport_fields[] = {
	PART(state, 0, 1, 4, 4),
	PART(client_reregister, 0, 1, 3, 1),
	PART(lid_required, 0, 1, 2, 1),
	AT(guid_cap, 1),
	AT(capabilities, 2),
	AT(pkey_violations, 4),
	AT(qkey_violations, 6),
	AT(lid, 8),
	AT(lid_index, 10),
	AT(guid, 12),
	AT(profile, 20),
};
#undef HOST

#define HOST struct vnode_info
static const struct field vnode_fields[] = {
	AT(partition_cap, 0),
	AT(local_port, 2),
	AT(num_ports, 3),
	AT(guid, 4),
};
#undef HOST

#define HOST struct vport_notice
static const struct field notice_fields[] = {
	AT(lid, 12),	PART(other_changes, 15, 1, 0, 1), AT(changes, 18), AT(index, 22),
	AT(number, 62),
};
#undef HOST

void virtualization_info_decode(const void *wire, struct virtualization_info *info)
{
	DECODE(virtualization_fields, wire, info);
}

void virtualization_info_encode(const struct virtualization_info *info, void *wire)
{
	memset(wire, 0, SMP_DATA_SIZE);
	ENCODE(virtualization_fields, info, wire);
}

void vport_info_decode(const void *wire, struct vport_info *info)
{
	DECODE(vport_fields, wire, info);
}

void vport_info_encode(const struct vport_info *info, void *wire)
{
	memset(wire, 0, SMP_DATA_SIZE);
	ENCODE(vport_fields, info, wire);
}

void vnode_info_decode(const void *wire, struct vnode_info *info)
{
	DECODE(vnode_fields, wire, info);
}

void vnode_info_encode(const struct vnode_info *info, void *wire)
{
	memset(wire, 0, SMP_DATA_SIZE);
	ENCODE(vnode_fields, info, wire);
}

void vport_notice_decode(const void *wire, struct vport_notice *notice)
{
	DECODE(notice_fields, wire, notice);
}

void vport_notice_encode(const struct vport_notice *notice, void *wire)
{
	ENCODE(notice_fields, notice, wire);
}

unsigned vport_state_get(const uint8_t *block, unsigned n)
{
	return block[n / 2] >> (n % 2 ? 0 : 4) & 0xf;
}

void vport_state_put(uint8_t *block, unsigned n, unsigned state)
{
	block[n / 2] |= state << (n % 2 ? 0 : 4);
}
