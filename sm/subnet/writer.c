/* Counts SMPs under way, and tells silence from refusal. */
#include "sm/subnet/writer.h"

#include "sm/subnet/private.h"

struct smp_transaction *writer_send(struct writer *writer, struct port *port,
				    struct smp_request *request)
{
	if (!request->locate) {
		request->locate = subnet_locate_port;
		request->arg = port;
	}
	writer->outstanding++;
	return smp_submit(discovery_queue(port->node), request);
}

bool writer_take_reply(struct writer *writer, struct node *node, const struct smp_request *request,
		       const struct smp_reply *reply)
{
	writer->outstanding--;
	if (managed(node))
		subnet_touch(managed(node)->subnet, node);
	if (reply->error)
		discovery_note_silence(node);
	else if (reply->status)
		writer_note_refusal(writer, request->attribute, reply->status);
	return reply->data;
}

void writer_note_refusal(struct writer *writer, uint16_t attribute, uint16_t status)
{
	writer->refused_attribute = attribute;
	writer->refused_status = status;
	writer->refusals = MIN(writer->refusals + 1, REFUSALS_TO_GIVE_UP);
}

void writer_reset_retries(struct writer *writer)
{
	*writer = (struct writer){ .outstanding = writer->outstanding };
}

bool writer_has_room(const struct writer *writer, const struct node *node)
{
	return writer->outstanding < managed(node)->subnet->core->config->max_smps_per_device;
}
