/* Prints fields of attributes through libibmad. */
#include "diag/classic/fields.h"

#include <infiniband/mad.h>
#include <stdarg.h>
#include <string.h>

#include "util/json.h"

#define VALUE_COLUMN 33

#define FIELDS(name) IB_PC_##name##_FIRST_F, IB_PC_##name##_LAST_F

const struct detail details[NUM_DETAILS] = {
	{ "xmtdisc", "PortXmitDiscardDetails", IB_GSI_PORT_XMIT_DISCARD_DETAILS,
	  IB_PC_XMT_INACT_DISC_F, IB_PC_XMT_DISC_LAST_F },
	{ "rcverr", "PortRcvErrorDetails", IB_GSI_PORT_RCV_ERROR_DETAILS, IB_PC_RCV_LOCAL_PHY_ERR_F,
	  IB_PC_RCV_ERR_LAST_F },
	{ "xmtsl", "PortXmitDataSL", IB_GSI_PORT_XMIT_DATA_SL, FIELDS(XMT_DATA_SL) },
	{ "rcvsl", "PortRcvDataSL", IB_GSI_PORT_RCV_DATA_SL, FIELDS(RCV_DATA_SL) },
	{ "oprcvcounters", "PortOpRcvCounters", IB_GSI_PORT_PORT_OP_RCV_COUNTERS,
	  FIELDS(PORT_OP_RCV_COUNTERS) },
	{ "flowctlcounters", "PortFlowCtlCounters", IB_GSI_PORT_PORT_FLOW_CTL_COUNTERS,
	  FIELDS(PORT_FLOW_CTL_COUNTERS) },
	{ "vloppackets", "PortVLOpPackets", IB_GSI_PORT_PORT_VL_OP_PACKETS,
	  FIELDS(PORT_VL_OP_PACKETS) },
	{ "vlopdata", "PortVLOpData", IB_GSI_PORT_PORT_VL_OP_DATA, FIELDS(PORT_VL_OP_DATA) },
	{ "vlxmitflowctlerrors", "PortVLXmitFlowCtlUpdateErrors",
	  IB_GSI_PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS,
	  FIELDS(PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS) },
	{ "vlxmitcounters", "PortVLXmitWaitCounters", IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS,
	  FIELDS(PORT_VL_XMIT_WAIT_COUNTERS) },
	{ "swportvlcong", "SwPortVLCongestion", IB_GSI_SW_PORT_VL_CONGESTION,
	  FIELDS(SW_PORT_VL_CONGESTION) },
	{ "rcvcc", "PortRcvConCtrl", IB_GSI_PORT_RCV_CON_CTRL, FIELDS(RCV_CON_CTRL) },
	{ "slrcvfecn", "PortSLRcvFECN", IB_GSI_PORT_SL_RCV_FECN, FIELDS(SL_RCV_FECN) },
	{ "slrcvbecn", "PortSLRcvBECN", IB_GSI_PORT_SL_RCV_BECN, FIELDS(SL_RCV_BECN) },
	{ "xmitcc", "PortXmitConCtrl", IB_GSI_PORT_XMIT_CON_CTRL, FIELDS(XMIT_CON_CTRL) },
	{ "vlxmittimecc", "PortVLXmitTimeCong", IB_GSI_PORT_VL_XMIT_TIME_CONG,
	  FIELDS(VL_XMIT_TIME_CONG) },
};

void field_print(const char *name, const char *format, ...)
{
	va_list args;

	for (int column = printf("%s:", name); column < VALUE_COLUMN; column++)
		putchar('.');
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void fields_print_selects(const uint8_t *data)
{
	fields_print(data, IB_PC_PORT_SELECT_F, IB_PC_COUNTER_SELECT_F + 1);
}

/* Room for the widest field, which is a mask of 256 ports. */
union value {
	uint32_t narrow;
	uint64_t wide;
	uint8_t bytes[32];
};

static void print_indented(const uint8_t *data, const char *indent, int first, int end)
{
	for (int field = first; field < end; field++) {
		union value value = { .bytes = { 0 } };
		char line[2048];

		mad_decode_field((uint8_t *)data, field, &value);
		printf("%s%s\n", indent, mad_dump_field(field, line, sizeof(line), &value));
	}
}

void fields_print(const uint8_t *data, int first, int end)
{
	print_indented(data, "", first, end);
}

/* libibmad tells a field's width only by how many bits it reads. */
static unsigned width_of(int field)
{
	union value value = { .bytes = { 0 } };
	uint8_t ones[IB_MAD_SIZE];
	unsigned bits = 0;

	mad_decode_field(memset(ones, 0xff, sizeof(ones)), field, &value);
	for (size_t i = 0; i < sizeof(value.bytes); i++)
		bits += __builtin_popcount(value.bytes[i]);
	return bits;
}

static json_t *field_json(const uint8_t *data, int field)
{
	union value value = { .bytes = { 0 } };
	char text[2 * sizeof(value.bytes) + 1];
	size_t bits = width_of(field);

	mad_decode_field((uint8_t *)data, field, &value);
	if (bits <= 32)
		return json_integer(value.narrow);
	if (bits == 64)
		return json_guid(value.wide);
	for (size_t i = 0; i < bits / 8; i++)
		snprintf(text + 2 * i, 3, "%02x", value.bytes[i]);
	return json_sprintf("0x%s", text);
}

json_t *fields_json(const uint8_t *data, int first, int end)
{
	json_t *object = json_object();

	for (int field = first; field < end; field++)
		json_object_set_new(object, mad_field_name(field), field_json(data, field));
	return object;
}

void port_info_print(const uint8_t *data, const char *indent, bool show_keys)
{
	if (!show_keys) {
		fputs(indent, stdout);
		field_print(mad_field_name(IB_PORT_MKEY_F), KEY_WITHHELD);
	}
	print_indented(data, indent, IB_PORT_MKEY_F + !show_keys, IB_PORT_LAST_F);
	print_indented(data, indent, IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_LAST_F);
}

json_t *port_info_json(const uint8_t *data, bool show_keys)
{
	json_t *object = fields_json(data, IB_PORT_MKEY_F + !show_keys, IB_PORT_LAST_F);

	json_object_update_new(
		object, fields_json(data, IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_LAST_F));
	return object;
}
