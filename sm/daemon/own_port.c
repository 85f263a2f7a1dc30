/* Weighs the settings against the state folder, and watches for a link that is yet to come. */
#include "sm/daemon/own_port.h"

#include <inttypes.h>

#include "mad/session.h"
#include "util/alloc.h"
#include "util/state_dir.h"

struct link_watch {
	struct loop *loop;
	struct port_wish wish;
	void (*found)(uint64_t guid, void *arg);
	void *arg;
	struct timer timer;
	struct job *job;
	uint64_t guid; /* the job's result, or 0 */
};

static struct port_wish wish_of(const struct sm_config *config)
{
	return (struct port_wish){ .guid = config->guid,
				   .device = config->device,
				   .num = config->port };
}

/* Returns whether the node that is @hops away, 0 or 1, has answered. */
static bool ask(const struct sm_config *config, const struct port_choice *choice, unsigned hops,
		uint16_t attribute, uint8_t data[SMP_DATA_SIZE])
{
	struct smp_route route = { .path = { hops, { 0, choice->smi.num } } };
	struct error unused;
	struct mad_session *session = mad_session_open(choice, SMP_DEFAULT_TIMEOUT_MS, &unused);
	bool answered;

	if (!session)
		return false;
	mad_session_use_stored_keys(session, state_dir_path(config->state_dir));
	mad_session_use_key(session, config->m_key_per_port ? 0 : config->m_key);
	answered = !mad_session_get(session, &route, attribute, 0, data, &unused);
	mad_session_close(session);
	return answered;
}

/* As after an adapter was replaced, or the state folder was moved to another host. */
static bool find_way_in(const struct sm_config *config, struct store *store,
			const struct local_port *ports, size_t count, struct port_choice *choice)
{
	uint8_t data[SMP_DATA_SIZE];
	struct node_info neighbour;
	struct error unused;

	for (const struct local_port *port = ports; port < ports + count; port++) {
		struct port_wish wish = { .guid = port->guid, .num = config->port };

		if (!port->has_link || local_port_choose(ports, count, &wish, choice, &unused) ||
		    !ask(config, choice, 1, UMAD_SM_ATTR_NODE_INFO, data))
			continue;
		node_info_decode(data, &neighbour);
		if (store_has_port(store, neighbour.port_guid))
			return true;
	}
	return false;
}

static enum own_port_outcome choose(const struct sm_config *config, struct store *store,
				    const struct local_port *ports, size_t count,
				    struct port_choice *choice, struct error *err)
{
	struct port_wish wish = wish_of(config), stored = { .guid = store_load_local_port(store) };
	struct port_wish both = { .guid = stored.guid, .device = wish.device, .num = wish.num };

	if (stored.guid && !wish.guid) {
		if (!local_port_choose(ports, count, &both, choice, err))
			return OWN_PORT_CHOSEN;
		/* A port's number alone does not say that another adapter is meant. */
		if (!wish.device && local_port_choose(ports, count, &stored, choice, err)) {
			error_format(
				err,
				"weftd is waiting for the port 0x%016" PRIx64
				", through which it last saw its subnet; to use a port in another subnet, start it once with -g and that port's GUID",
				stored.guid);
			return find_way_in(config, store, ports, count, choice) ? OWN_PORT_CHOSEN :
										  OWN_PORT_AWAITED;
		}
	}
	if (local_port_choose(ports, count, &wish, choice, err))
		return OWN_PORT_FAILED;
	return choice->smi.has_link || wish.guid ? OWN_PORT_CHOSEN : OWN_PORT_FOR_NOW;
}

enum own_port_outcome own_port_choose(const struct sm_config *config, struct store *store,
				      struct port_choice *choice, struct error *err)
{
	struct local_port *ports;
	size_t count = local_ports_list(&ports);
	enum own_port_outcome outcome = choose(config, store, ports, count, choice, err);

	free(ports);
	if (outcome <= OWN_PORT_FOR_NOW && local_port_check_manageable(choice, err))
		return OWN_PORT_FAILED;
	return outcome;
}

int own_port_check_any(const struct sm_config *config, struct error *err)
{
	struct port_wish wish = wish_of(config);
	struct port_choice choice;

	return local_port_find(&wish, &choice, err);
}

/* IsSM can outlive a manager that was killed, so the port is taken only if that one answers. */
int own_port_check_free(const struct sm_config *config, const struct port_choice *choice,
			struct error *err)
{
	uint8_t data[SMP_DATA_SIZE];
	struct line name;

	if (config->observe || !(choice->smi.capabilities & CAP_IS_SM) ||
	    !ask(config, choice, 0, UMAD_SM_ATTR_SM_INFO, data))
		return 0;
	line_format(&name, "%s port %d", choice->smi.device, choice->smi.num);
	return error_set(err, TRANSPORT_ALREADY_MANAGED, name.text);
}

/* Each of a port's files can take a firmware command to read. */
static void poll(void *arg)
{
	struct link_watch *watch = arg;
	struct port_choice choice;
	struct error unused;

	if (!local_port_find(&watch->wish, &choice, &unused) && choice.smi.has_link)
		watch->guid = choice.smi.guid;
}

static void on_polled(void *arg)
{
	struct link_watch *watch = arg;

	watch->job = NULL;
	if (watch->guid)
		watch->found(watch->guid, watch->arg);
	else
		timer_start(&watch->timer, NS_PER_SEC);
}

static void on_timer(void *arg)
{
	struct link_watch *watch = arg;

	watch->job = job_start(watch->loop, poll, on_polled, watch);
}

struct link_watch *link_watch_start(struct loop *loop, const struct sm_config *config,
				    void (*found)(uint64_t guid, void *arg), void *arg)
{
	struct link_watch *watch = xmalloc(sizeof(*watch));

	*watch = (struct link_watch){
		.loop = loop, .wish = wish_of(config), .found = found, .arg = arg
	};
	/* A reload may free the settings' own while the job runs. */
	watch->wish.device = config->device ? xstrdup(config->device) : NULL;
	timer_init(&watch->timer, loop, on_timer, watch);
	timer_start(&watch->timer, NS_PER_SEC);
	return watch;
}

void link_watch_stop(struct link_watch *watch)
{
	if (watch->job)
		job_cancel(watch->job);
	timer_stop(&watch->timer);
	free((char *)watch->wish.device);
	free(watch);
}
