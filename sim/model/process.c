/* A program inside the simulator's process: its transport, and a loop that can be frozen. */
#include <stdio.h>
#include <string.h>

#include "sim/model/umad.h"
#include "util/alloc.h"
#include "util/loop_private.h"

/* Keeps its own timers, and fires them from one timer of the simulator's loop. */
struct process_loop {
	struct loop loop;
	LIST_ENTRY(process_loop) link;
	struct timer alarm;
	bool frozen;
};

struct process_job {
	struct job job;
	struct job *running;
	struct timer finish;
};

struct process {
	struct transport transport;
	struct port *port;
	struct umad *umad;
	struct process_loop *loop;
};

static struct process_loop *process_loop_of(struct loop *loop)
{
	return container_of(loop, struct process_loop, loop);
}

static struct loop *parent_of(struct loop *loop)
{
	return process_loop_of(loop)->alarm.loop;
}

static uint64_t process_now(struct loop *loop)
{
	return loop_now(parent_of(loop));
}

static int64_t process_wall_ms(struct loop *loop)
{
	return loop_wall_ms(parent_of(loop));
}

static void process_run(struct loop *loop)
{
	loop_run(parent_of(loop));
}

static void wake_at(struct loop *loop, uint64_t due)
{
	uint64_t now = process_now(loop);

	if (!process_loop_of(loop)->frozen && due != UINT64_MAX)
		timer_start_within(&process_loop_of(loop)->alarm, due > now ? due - now : 0);
}

static void on_alarm(void *arg)
{
	struct loop *loop = arg;

	if (loop_next_due(loop) <= process_now(loop))
		loop_fire_next(loop);
	wake_at(loop, loop_next_due(loop));
}

static void do_work(void *arg)
{
	struct process_job *job = arg;

	job->job.work(job->job.arg);
}

static void work_done(void *arg)
{
	struct process_job *job = arg;

	job->running = NULL;
	timer_start(&job->finish, 0);
}

static void finish_job(void *arg)
{
	struct job job = ((struct process_job *)arg)->job;

	free(arg);
	job.done(job.arg);
}

static struct job *start_job(const struct job *wanted)
{
	struct process_job *job = xmalloc(sizeof(*job));

	job->job = *wanted;
	timer_init(&job->finish, wanted->loop, finish_job, job);
	job->running = job_start(parent_of(wanted->loop), do_work, work_done, job);
	return &job->job;
}

static void cancel_job(struct job *base)
{
	struct process_job *job = container_of(base, struct process_job, job);

	if (job->running)
		job_cancel(job->running);
	timer_stop(&job->finish);
	free(job);
}

static void destroy_loop(struct loop *loop)
{
	timer_stop(&process_loop_of(loop)->alarm);
	LIST_REMOVE(process_loop_of(loop), link);
	free(process_loop_of(loop));
}

static const struct loop_ops process_loop_ops = {
	.now = process_now,
	.wall_ms = process_wall_ms,
	.run = process_run,
	.wake_at = wake_at,
	.job_start = start_job,
	.job_cancel = cancel_job,
	.destroy = destroy_loop,
};

void process_loops_destroy(struct sim *sim)
{
	while (!LIST_EMPTY(&sim->process_loops))
		loop_destroy(&LIST_FIRST(&sim->process_loops)->loop);
}

static struct process *process_of(struct transport *transport)
{
	return container_of(transport, struct process, transport);
}

struct loop *sim_process_loop(struct transport *transport)
{
	struct process *process = process_of(transport);
	struct sim *sim = sim_of(process->port);

	if (!process->loop) {
		process->loop = xcalloc(1, sizeof(*process->loop));
		process->loop->loop.ops = &process_loop_ops;
		timer_init(&process->loop->alarm, sim->loop, on_alarm, &process->loop->loop);
		LIST_INSERT_HEAD(&sim->process_loops, process->loop, link);
	}
	return &process->loop->loop;
}

void sim_freeze(struct transport *transport, bool frozen)
{
	struct loop *loop = sim_process_loop(transport);

	process_loop_of(loop)->frozen = frozen;
	timer_stop(&process_loop_of(loop)->alarm);
	wake_at(loop, loop_next_due(loop));
	umad_pause(process_of(transport)->umad, frozen);
}

void sim_use_qp(struct transport *transport, uint32_t qpn)
{
	umad_use_qp(process_of(transport)->umad, qpn);
}

static int add_agent(struct transport *transport, const struct mad_agent_spec *spec,
		     struct error *err)
{
	struct umad_registration registration = {
		.qp = mad_class_is_smp(spec->mgmt_class) ? QP_SMI : QP_GSI,
		.mgmt_class = spec->mgmt_class,
		.class_version = spec->class_version,
		.rmpp_version = spec->rmpp_version,
		.oui = spec->oui ? spec->oui : UMAD_OPENIB_OUI,
		.methods = { spec->methods },
	};
	int number = umad_add_agent(process_of(transport)->umad, &registration);

	/* As libibumad's transport, which cannot see the cause. */
	if (number < 0 && spec->methods)
		return error_set(err, TRANSPORT_ALREADY_MANAGED, transport->name);
	if (number < 0)
		return error_set(err, "%s: cannot register an agent for class 0x%02x: %s",
				 transport->name, spec->mgmt_class, strerror(-number));
	return number;
}

static int send_packet(struct transport *transport, const struct mad_packet *packet)
{
	return umad_write(process_of(transport)->umad, packet);
}

static int claim_sm(struct transport *transport, struct error *err)
{
	if (umad_claim_sm(process_of(transport)->umad))
		return error_set(err, TRANSPORT_ALREADY_MANAGED, transport->name);
	return 0;
}

static size_t read_pkeys(struct transport *transport, uint16_t *keys, size_t max)
{
	const struct port *port = process_of(transport)->port;
	size_t count = MIN(pkey_capacity(port), max);

	for (size_t i = 0; i < count; i++)
		keys[i] = sim_pkey(port, i);
	return count;
}

static void close_transport(struct transport *transport)
{
	umad_close(process_of(transport)->umad);
	free(process_of(transport));
}

static void receive(const struct mad_packet *packet, void *arg)
{
	struct transport *transport = arg;

	if (transport->receive)
		transport->receive(packet, transport->receive_arg);
}

static const struct transport_ops process_ops = {
	.add_agent = add_agent,
	.send = send_packet,
	.claim_sm = claim_sm,
	.read_pkeys = read_pkeys,
	.close = close_transport,
};

struct transport *sim_open(struct port *port)
{
	struct process *process = xcalloc(1, sizeof(*process));
	struct transport *transport = &process->transport;

	process->port = end_port_of(port);
	process->umad = umad_open(process->port, UMAD_SMI | UMAD_GSI, receive, transport);
	transport->ops = &process_ops;
	transport->port_guid = sim_guid(port, 0);
	snprintf(transport->name, sizeof(transport->name), "sim0 port %u", process->port->num);
	return transport;
}
