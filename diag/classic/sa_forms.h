/* The SA's records as saquery shows them. Places are in bits from the start of a record. */
#ifndef DIAG_CLASSIC_SA_FORMS_H
#define DIAG_CLASSIC_SA_FORMS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct sa_form;

/* What a form needs beside the record. */
struct sa_view {
	const char *name; /* of the node that the record is about, printable */
	bool show_keys;
	bool has_multicast_top; /* the SA reports that field of SwitchInfo */
};

extern const struct sa_form class_form, node_form, port_form, manager_port_form, sl_to_vl_form,
	pkey_form, arbitration_form, inform_form, link_form, service_form, path_form, member_form,
	group_form, group_member_form, lft_form, mft_form, guid_form, switch_form, sm_form;

/* @record must be padded to 256 bytes. Its JSON has the names that the text has. */
void sa_form_print(const struct sa_form *form, const uint8_t *record, const struct sa_view *view);
json_t *sa_form_json(const struct sa_form *form, const uint8_t *record, const struct sa_view *view);

#endif
