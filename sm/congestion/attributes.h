/* The attributes that one device is given, in order. Pure. */
#ifndef SM_CONGESTION_ATTRIBUTES_H
#define SM_CONGESTION_ATTRIBUTES_H

#include "sm/config/congestion.h"

struct cc_attribute {
	uint16_t id;
	uint32_t modifier;
	uint8_t data[CC_DATA_SIZE]; /* for a Set */
};

/* Fills in the attribute at @index, from 0. Returns false past the last. */
bool cc_attribute_at(const struct cc_settings *settings, bool is_switch, unsigned index,
		     struct cc_attribute *attribute);

/* Whether a Set of @attribute would change a device that has answered a Get with @held. */
bool cc_attribute_differs(const struct cc_attribute *attribute, const void *held);

#endif
