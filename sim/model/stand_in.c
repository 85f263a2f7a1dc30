/* A captured manager's part in the election (IBA volume 1, 14.4.1). */
#include "sim/model/stand_in.h"

#include "mad/keyring.h"
#include "mad/smp.h"
#include "sim/model/device.h"
#include "util/alloc.h"
#include "util/log.h"

#define SWEEP_NS NS_PER_SEC

struct stand_in {
	struct port *end;
	struct sm_info self;
	const struct capture *capture;
	struct captured_paths *paths;
	struct mad_endpoint *endpoint;
	struct smp_client *client;
	struct smp_queue *queue;
	struct timer sweep;
	LIST_HEAD(, errand) errands;
};

/* An SMInfo request that is under way. */
struct errand {
	LIST_ENTRY(errand) link;
	struct stand_in *stand_in;
	uint16_t lid;
};

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	*route = (struct smp_route){ .lid = ((const struct errand *)request->arg)->lid };
	return lid_is_unicast(route->lid);
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply);

/* A Get if @control is 0. */
static void send_sm_info(struct stand_in *stand_in, uint16_t lid, unsigned control)
{
	struct errand *errand = xmalloc(sizeof(*errand));
	struct smp_request request = { .locate = locate,
				       .done = on_reply,
				       .arg = errand,
				       .method = control ? UMAD_METHOD_SET : UMAD_METHOD_GET,
				       .attribute = UMAD_SM_ATTR_SM_INFO,
				       .modifier = control };

	*errand = (struct errand){ .stand_in = stand_in, .lid = lid };
	LIST_INSERT_HEAD(&stand_in->errands, errand, link);
	if (control)
		sm_info_encode(&stand_in->self, request.data);
	smp_submit(stand_in->queue, &request);
}

static bool deserves_handover(const struct sm_info *self, const struct sm_info *other)
{
	return self->state == SM_MASTER && other->sm_key == self->sm_key &&
	       (other->state == SM_STANDBY || other->state == SM_MASTER) &&
	       (other->priority != self->priority ? other->priority > self->priority :
						    other->guid < self->guid);
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct errand *errand = request->arg;
	struct stand_in *stand_in = errand->stand_in;
	struct sm_info other = { 0 };

	if (reply->data)
		sm_info_decode(reply->data, &other);
	if (request->modifier == SM_CONTROL_HANDOVER && !reply->error && reply->status) {
		stand_in->self.state = SM_MASTER;
	} else if (!request->modifier && deserves_handover(&stand_in->self, &other)) {
		log_info("the captured master on %s hands over to LID %u",
			 stand_in->end->node->name, errand->lid);
		send_sm_info(stand_in, errand->lid, SM_CONTROL_HANDOVER);
		stand_in->self.state = SM_STANDBY;
	}
	LIST_REMOVE(errand, link);
	free(errand);
}

/* Other stand-ins are not polled: the captured master had its reasons to stay in charge. */
static void sweep(void *arg)
{
	struct stand_in *stand_in = arg;

	stand_in->self.activity++;
	timer_start(&stand_in->sweep, SWEEP_NS);
	if (stand_in->self.state != SM_MASTER || !LIST_EMPTY(&stand_in->errands))
		return;
	for_each_node(node, sim_of(stand_in->end)->fabric)
		for_each_port(port, node)
			if (is_end_port(port) && endpoint_of(port)->issm_holder &&
			    !endpoint_of(port)->stand_in)
				send_sm_info(stand_in, port->info.lid, 0);
}

/* Returns whether the request was carried out. */
static bool obey(struct stand_in *stand_in, uint32_t control, const struct sm_info *sender)
{
	const struct port *port = fabric_find_port(sim_of(stand_in->end)->fabric, sender->guid);
	uint8_t *state = &stand_in->self.state;

	if (sender->sm_key != stand_in->self.sm_key ||
	    (control != SM_CONTROL_ACKNOWLEDGE && sender->state != SM_MASTER))
		return false;
	if (control == SM_CONTROL_HANDOVER && *state != SM_NOT_ACTIVE && port) {
		*state = SM_STANDBY;
		send_sm_info(stand_in, port->info.lid, SM_CONTROL_ACKNOWLEDGE);
		*state = SM_MASTER;
	} else if (control == SM_CONTROL_DISABLE && *state == SM_STANDBY) {
		*state = SM_NOT_ACTIVE;
	} else if (control == SM_CONTROL_STANDBY && *state == SM_NOT_ACTIVE) {
		*state = SM_STANDBY;
	} else {
		return *state == SM_STANDBY &&
		       (control == SM_CONTROL_ACKNOWLEDGE || control == SM_CONTROL_DISCOVER);
	}
	return true;
}

static bool on_smp(const struct mad_message *request, void *arg)
{
	struct stand_in *stand_in = arg;
	uint8_t data[SMP_DATA_SIZE];
	struct sm_info sender;
	struct notice notice;
	bool is_refused;

	if (request->header.method == UMAD_METHOD_TRAP) {
		notice_decode(smp_payload(request), &notice);
		mad_endpoint_repress(stand_in->endpoint, request, request->address.lid, 0);
		if (notice.number == UMAD_SM_LOCAL_CHANGES_TRAP)
			timer_start(&stand_in->sweep, 0);
		return true;
	}
	if (request->header.attribute != UMAD_SM_ATTR_SM_INFO)
		return false;
	sm_info_decode(smp_payload(request), &sender);
	is_refused = request->header.method == UMAD_METHOD_SET &&
		     !obey(stand_in, request->header.modifier, &sender);
	stand_in->self.activity++;
	sm_info_encode(&stand_in->self, data);
	mad_endpoint_reply(stand_in->endpoint, request,
			   is_refused ? UMAD_STATUS_INVALID_ATTR_VALUE : 0, data);
	return true;
}

/* Only a master has an SA. */
static bool on_sa_request(const struct mad_message *request, void *arg)
{
	struct stand_in *stand_in = arg;

	if (stand_in->self.state == SM_MASTER)
		stand_in_answer_sa(stand_in->endpoint, stand_in->capture, stand_in->paths, request);
	return true;
}

void stand_in_start(struct port *end, const struct sm_info *info, const struct capture *capture)
{
	static const struct smp_settings settings = { SMP_DEFAULT_WINDOW, SMP_DEFAULT_DEVICE_WINDOW,
						      SMP_DEFAULT_TIMEOUT_MS, SMP_DEFAULT_RETRIES,
						      0 };
	struct sim *sim = sim_of(end);
	struct stand_in *stand_in = xmalloc(sizeof(*stand_in));
	struct error err;

	*stand_in = (struct stand_in){
		.end = end,
		.self = *info,
		.capture = capture,
		.paths = captured_paths_create(sim->fabric, capture),
		.endpoint = mad_endpoint_create(sim->loop, sim_open(end), MAD_MANAGER, &err),
	};
	if (!stand_in->endpoint) {
		log_error("%s", err.text);
		abort();
	}
	/* The real manager announced itself long ago. */
	traps_clear(end);
	stand_in->self.sm_key = KEYRING_DEFAULT_KEY;
	stand_in->client = smp_client_create(sim->loop, stand_in->endpoint, &settings);
	stand_in->queue = smp_queue_create(stand_in->client, SMP_QUEUE_SHARED);
	mad_endpoint_on_request(stand_in->endpoint, UMAD_CLASS_SUBN_DIRECTED_ROUTE, on_smp,
				stand_in);
	mad_endpoint_on_request(stand_in->endpoint, UMAD_CLASS_SUBN_LID_ROUTED, on_smp, stand_in);
	mad_endpoint_on_request(stand_in->endpoint, UMAD_CLASS_SUBN_ADM, on_sa_request, stand_in);
	timer_init(&stand_in->sweep, sim->loop, sweep, stand_in);
	timer_start(&stand_in->sweep, SWEEP_NS);
	endpoint_of(end)->stand_in = stand_in;
}

void stand_in_stop(struct port *end)
{
	struct stand_in *stand_in = endpoint_of(end)->stand_in;

	if (!stand_in)
		return;
	endpoint_of(end)->stand_in = NULL;
	timer_stop(&stand_in->sweep);
	smp_queue_destroy(stand_in->queue);
	smp_client_destroy(stand_in->client);
	mad_endpoint_destroy(stand_in->endpoint);
	for (struct errand *errand = LIST_FIRST(&stand_in->errands), *next; errand; errand = next) {
		next = LIST_NEXT(errand, link);
		free(errand);
	}
	captured_paths_free(stand_in->paths);
	free(stand_in);
}
