/* Reads the P_Key tables of adapters, and of the switch ports that enforce theirs. */
#include "diag/operator/common/readback.h"
#include "diag/operator/doctor/exam.h"
#include "util/alloc.h"

static bool has_table_in_use(const struct port *port)
{
	return port->peer && port->info.state == PORT_ACTIVE &&
	       (is_end_port(port) || port->info.enforce_inbound || port->info.enforce_outbound);
}

void check_partitions(struct exam *exam)
{
	struct pkey_table *tables = NULL;
	size_t count = 0, capacity = 0, unread = 0;

	for_each_node(node, exam->fabric) {
		for_each_external_port(port, node) {
			if (!has_table_in_use(port))
				continue;
			tables = xgrow(tables, &capacity, count + 1, sizeof(*tables));
			tables[count++] = (struct pkey_table){ .port = port };
		}
	}
	readback_pkeys(doctor_of(exam)->session, tables, count);
	check_pkeys(exam, tables, count);
	for (size_t i = 0; i < count; i++) {
		unread += !tables[i].keys;
		free(tables[i].keys);
	}
	if (unread)
		exam_skip(exam, "some P_Key tables", "their ports did not answer");
	free(tables);
}
