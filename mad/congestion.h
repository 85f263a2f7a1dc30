/*
 * Congestion control (IBA volume 1, annex A10): its class and attributes on the wire. A request
 * goes through mad/gmp.h to the LID of an adapter's port or of a switch, with a struct cc_body.
 * Each attribute occupies the body's data; encoding zeroes what is reserved.
 */
#ifndef MAD_CONGESTION_H
#define MAD_CONGESTION_H

#include "mad/gmp.h"

#define CC_CLASS_VERSION 2
#define CC_LOG_DATA_SIZE 32
#define CC_DATA_SIZE	 192

#define CC_ATTR_INFO		    0x0011
#define CC_ATTR_KEY_INFO	    0x0012
#define CC_ATTR_LOG		    0x0013 /* begins at the body's log_data */
#define CC_ATTR_SWITCH_SETTING	    0x0014
#define CC_ATTR_SWITCH_PORT_SETTING 0x0015 /* the modifier is the block */
#define CC_ATTR_CA_SETTING	    0x0016
#define CC_ATTR_TABLE		    0x0017 /* the modifier is the block */
#define CC_ATTR_TIME_STAMP	    0x0018

/* What follows the common header. */
struct cc_body {
	uint64_t key; /* big-endian */
	uint8_t log_data[CC_LOG_DATA_SIZE];
	uint8_t data[CC_DATA_SIZE];
};

/* For gmp_client_create(). */
extern const struct mad_agent_spec cc_class;

static inline const struct cc_body *cc_body_of(const struct mad_message *message)
{
	return (const void *)(message->bytes + MAD_HEADER_SIZE);
}

/* CongestionInfo */
struct cc_info {
	uint16_t capabilities;
	uint8_t table_blocks; /* ControlTableCap; 0 on a switch */
};

/* CongestionKeyInfo */
struct cc_key_info {
	uint64_t key;
	uint16_t lease_period; /* in seconds; 0 is for ever */
	uint16_t violations;
	uint8_t protect; /* a Get needs the key too */
};

/* SwitchCongestionSetting's Control_Map: which members a Set changes. */
#define CC_SWITCH_VICTIM_MASK  0x01
#define CC_SWITCH_CREDIT_MASK  0x02
#define CC_SWITCH_THRESHOLD    0x04 /* and packet_size */
#define CC_SWITCH_STARVATION   0x08 /* its threshold and its delay */
#define CC_SWITCH_MARKING_RATE 0x10

/* One big-endian number, so port 0 is the lowest bit of the last byte. */
#define CC_PORT_MASK_SIZE 32

struct cc_switch_setting {
	uint32_t control_map;
	uint8_t victim_mask[CC_PORT_MASK_SIZE], credit_mask[CC_PORT_MASK_SIZE];
	uint8_t threshold;	      /* 0 marks nothing, and 15 most eagerly */
	uint8_t packet_size;	      /* in credits: smaller packets are not marked */
	uint8_t starvation_threshold; /* 0 to 15 */
	uint16_t starvation_delay;    /* a CC_TABLE_ENTRY() */
	uint16_t marking_rate;
};

/*
 * SwitchPortCongestionSetting, in blocks as iba/ib_types.h has them. From port 32 on, the stock
 * ibccquery and ibccconfig agree neither with that nor with each other.
 */
#define CC_PORT_BLOCK_SIZE   32
#define CC_PORT_ELEMENT_SIZE 4

struct cc_port_setting {
	uint8_t valid;
	uint8_t is_starvation; /* Control_Type */
	uint8_t threshold, packet_size;
	uint16_t parameter; /* the marking rate, or the delay of starvation */
};

#define CC_NUM_SLS 16

/* CACongestionSetting */
struct cc_ca_setting {
	uint16_t port_control; /* bit 0: control by SL, not by QP */
	uint16_t control_map;  /* bit n: a Set changes the entry of SL n */
	struct cc_ca_entry {
		uint16_t timer;
		uint8_t increase, trigger_threshold, least_index;
	} entries[CC_NUM_SLS];
};

#define CC_TABLE_BLOCK_SIZE		  64
#define CC_TABLE_ENTRY(shift, multiplier) ((shift) << 14 | (multiplier))

/* One block of CongestionControlTable. */
struct cc_table_block {
	uint16_t limit; /* the highest valid index of the whole table */
	uint16_t entries[CC_TABLE_BLOCK_SIZE];
};

/* CongestionLog's first byte. */
#define CC_LOG_OF_SWITCH 1
#define CC_LOG_OF_CA	 2

void cc_info_decode(const void *wire, struct cc_info *info);
void cc_info_encode(const struct cc_info *info, void *wire);

void cc_key_info_decode(const void *wire, struct cc_key_info *info);
void cc_key_info_encode(const struct cc_key_info *info, void *wire);

void cc_switch_setting_decode(const void *wire, struct cc_switch_setting *setting);
void cc_switch_setting_encode(const struct cc_switch_setting *setting, void *wire);

void cc_port_block_decode(const void *wire, struct cc_port_setting block[CC_PORT_BLOCK_SIZE]);
void cc_port_block_encode(const struct cc_port_setting block[CC_PORT_BLOCK_SIZE], void *wire);

void cc_ca_setting_decode(const void *wire, struct cc_ca_setting *setting);
void cc_ca_setting_encode(const struct cc_ca_setting *setting, void *wire);

void cc_table_block_decode(const void *wire, struct cc_table_block *block);
void cc_table_block_encode(const struct cc_table_block *block, void *wire);

#endif
