/* A Set changes only what its control map selects, so only that is compared. */
#include "sm/congestion/attributes.h"

#include <string.h>

bool cc_attribute_at(const struct cc_settings *settings, bool is_switch, unsigned index,
		     struct cc_attribute *attribute)
{
	if (index > (is_switch ? 0 : cc_table_blocks(settings)))
		return false;
	if (is_switch) {
		struct cc_switch_setting setting = cc_wanted_of_switch(settings);

		*attribute = (struct cc_attribute){ .id = CC_ATTR_SWITCH_SETTING };
		cc_switch_setting_encode(&setting, attribute->data);
	} else if (index < cc_table_blocks(settings)) {
		/* The table comes first, because the settings point into it. */
		struct cc_table_block block = cc_wanted_block(settings, index);

		*attribute = (struct cc_attribute){ .id = CC_ATTR_TABLE, .modifier = index };
		cc_table_block_encode(&block, attribute->data);
	} else {
		struct cc_ca_setting setting = cc_wanted_of_ca(settings);

		*attribute = (struct cc_attribute){ .id = CC_ATTR_CA_SETTING };
		cc_ca_setting_encode(&setting, attribute->data);
	}
	return true;
}

static bool switch_differs(const void *wanted_wire, const void *held_wire)
{
	struct cc_switch_setting wanted, held;

	cc_switch_setting_decode(wanted_wire, &wanted);
	cc_switch_setting_decode(held_wire, &held);
	return wanted.control_map != held.control_map ||
	       (wanted.control_map & CC_SWITCH_VICTIM_MASK &&
		memcmp(wanted.victim_mask, held.victim_mask, CC_PORT_MASK_SIZE) != 0) ||
	       (wanted.control_map & CC_SWITCH_CREDIT_MASK &&
		memcmp(wanted.credit_mask, held.credit_mask, CC_PORT_MASK_SIZE) != 0) ||
	       (wanted.control_map & CC_SWITCH_THRESHOLD &&
		(wanted.threshold != held.threshold || wanted.packet_size != held.packet_size)) ||
	       (wanted.control_map & CC_SWITCH_STARVATION &&
		(wanted.starvation_threshold != held.starvation_threshold ||
		 wanted.starvation_delay != held.starvation_delay)) ||
	       (wanted.control_map & CC_SWITCH_MARKING_RATE &&
		wanted.marking_rate != held.marking_rate);
}

static bool ca_differs(const void *wanted_wire, const void *held_wire)
{
	struct cc_ca_setting wanted, held;

	cc_ca_setting_decode(wanted_wire, &wanted);
	cc_ca_setting_decode(held_wire, &held);
	for (unsigned sl = 0; sl < CC_NUM_SLS; sl++) {
		const struct cc_ca_entry *a = &wanted.entries[sl], *b = &held.entries[sl];

		if (wanted.control_map >> sl & 1 &&
		    (a->timer != b->timer || a->increase != b->increase ||
		     a->trigger_threshold != b->trigger_threshold ||
		     a->least_index != b->least_index))
			return true;
	}
	return wanted.port_control != held.port_control || wanted.control_map != held.control_map;
}

static bool block_differs(const void *wanted_wire, const void *held_wire)
{
	struct cc_table_block wanted, held;

	cc_table_block_decode(wanted_wire, &wanted);
	cc_table_block_decode(held_wire, &held);
	return wanted.limit != held.limit ||
	       memcmp(wanted.entries, held.entries, sizeof(held.entries)) != 0;
}

bool cc_attribute_differs(const struct cc_attribute *attribute, const void *held)
{
	switch (attribute->id) {
	case CC_ATTR_SWITCH_SETTING:
		return switch_differs(attribute->data, held);
	case CC_ATTR_CA_SETTING:
		return ca_differs(attribute->data, held);
	default:
		return block_differs(attribute->data, held);
	}
}
