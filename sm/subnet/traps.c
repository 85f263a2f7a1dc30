/* Traps say only where to look. Each is repressed, and leads to a poll of its sender alone. */
#include "sm/subnet/private.h"

#include "sm/subnet/keys.h"

static struct port *find_sender(const struct subnet *subnet, unsigned lid)
{
	const struct lid_assignment *assignment = lid_table_owner(subnet->lids, lid);
	const struct port *port =
		assignment && assignment->present ?
			fabric_find_end(subnet->fabric, assignment->record.port_guid) :
			NULL;

	if (!lid)
		return subnet->fabric->sm_port;
	return port ? physical_of(port) : NULL;
}

static const char *complaint_of(unsigned number)
{
	switch (number) {
	case UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP:
		return "reports too many link errors; check the cable";
	case UMAD_SM_BUFFER_OVERRUN_THRESHOLD_TRAP:
		return "reports receive buffer overruns; check the cable and the firmware";
	case UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP:
		return "gets no flow control updates; check the cable and the far end";
	case UMAD_SM_BAD_MKEY_TRAP:
		return "was sent an SMP with the wrong M_Key";
	case UMAD_SM_BAD_PKEY_TRAP:
	case UMAD_SM_BAD_SWITCH_PKEY_TRAP:
		return "dropped a packet from outside its partitions";
	case UMAD_SM_BAD_QKEY_TRAP:
		return "dropped a packet with the wrong Q_Key";
	default:
		return NULL;
	}
}

static void act_on(struct subnet *subnet, const struct notice *notice, struct port *sender,
		   uint64_t tid)
{
	const char *complaint = complaint_of(notice->number);
	struct node *node = sender->node;

	if (subnet->core->config->verbose)
		log_debug("trap %u from %s", notice->number, port_label(sender).text);
	if (notice->number == UMAD_SM_LINK_STATE_CHANGED_TRAP)
		discovery_link_changed(node, tid);
	if (notice->number == UMAD_SM_LOCAL_CHANGES_TRAP ||
	    notice->number == UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP)
		discovery_poll(node, POLL_NAME);
	if (!complaint || !log_limit_allows(&subnet->trap_limit, loop_now(subnet->core->loop)))
		return;
	if (node_is_switch(node) && notice->port <= node->num_ports)
		sender = &node->ports[notice->port];
	journal(subnet->core, LOG_WARNING, "trap", sender, sender->peer, "%s%s%s %s (trap %u)",
		port_label(sender).text, sender->peer ? ", cabled to " : "",
		sender->peer ? port_label(sender->peer).text : "", complaint, notice->number);
}

void subnet_count_traps(const struct subnet *subnet, uint64_t *all, uint64_t *stray)
{
	*all = subnet->traps;
	*stray = subnet->stray_traps;
}

bool subnet_handle_trap(struct subnet *subnet, const struct mad_message *message)
{
	const struct port *sm_port = subnet->fabric->sm_port;
	unsigned lid = message->address.lid;
	struct notice notice;
	struct port *sender;

	if (message->header.mgmt_class != UMAD_CLASS_SUBN_LID_ROUTED ||
	    message->header.attribute != UMAD_ATTR_NOTICE) {
		mad_endpoint_reject(subnet->core->endpoint, message,
				    "it is a trap without a Notice");
		return true;
	}
	subnet->traps++;
	sender = find_sender(subnet, lid);
	if (lid || (sm_port && sm_port->info.lid))
		mad_endpoint_repress(subnet->core->endpoint, message, lid ? lid : sm_port->info.lid,
				     keys_for_trap(subnet, sender, lid));
	notice_decode(smp_payload(message), &notice);
	if (sender)
		core_post(subnet->core, CHANGE_TRAP, .port = sender,
			  .notice = smp_payload(message));
	if (!notice.is_generic)
		return true;
	if (sender) {
		act_on(subnet, &notice, sender, message->header.tid);
		return true;
	}
	subnet->stray_traps++;
	/* Something has changed somewhere; perhaps while we were discovering. */
	subnet_sweep_soon(subnet);
	if (!subnet->up || lid == subnet->stray_lid ||
	    !log_limit_allows(&subnet->stray_limit, loop_now(subnet->core->loop)))
		return true;
	subnet->stray_lid = lid;
	log_info("trap %u came from LID %u, which no known port has; checking all switches",
		 notice.number, lid);
	return true;
}
