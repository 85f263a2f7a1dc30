// SPDX-License-Identifier: MIT
/* Queue pairs for datagrams, their completion queues, and the checks that an adapter makes. */
#include <linux/interrupt.h>
#include <linux/module.h>

#include "softib.h"

#define PKEY_FULL_MEMBER 0x8000
#define NEXT_HEADER_IBA	 0x1b

/* In a work request, a Q_Key with this bit stands for that of the queue pair. */
#define Q_KEY_OF_QP 0x80000000

/* The transport headers and the invariant CRC, which a GRH counts as payload. */
#define UD_OVERHEAD 24

#define FIRST_UD_QPN 0x100

/* Rings hold a power of two of entries, and their indexes run free. */
struct ring {
	u32 size, head, tail;
};

struct soft_cq {
	struct ib_cq ib;
	struct ring ring;
	struct ib_wc *entries;
	struct tasklet_struct notify;
	bool armed;
};

struct receive {
	u64 wr_id;
	int num_sge;
	struct ib_sge sges[MAX_RECEIVE_SGES];
};

struct attachment {
	struct list_head link;
	union ib_gid mgid;
};

struct soft_qp {
	struct ib_qp ib;
	struct list_head link, attachments;
	enum ib_qp_state state;
	u32 port_num, q_key;
	u16 pkey_index;
	bool signals_all;
	struct ring ring;
	struct receive *receives;
};

struct soft_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct soft_pd {
	struct ib_pd ib;
};

#define cq_of(cq) container_of(cq, struct soft_cq, ib)
#define qp_of(qp) container_of(qp, struct soft_qp, ib)
#define ah_of(ah) container_of(ah, struct soft_ah, ib)

static bool ring_is_empty(const struct ring *ring)
{
	return ring->head == ring->tail;
}

static bool ring_is_full(const struct ring *ring)
{
	return ring->tail - ring->head == ring->size;
}

static u32 ring_push(struct ring *ring)
{
	return ring->tail++ % ring->size;
}

static u32 ring_pop(struct ring *ring)
{
	return ring->head++ % ring->size;
}

static void *ring_create(struct ring *ring, u32 entries, size_t entry_size)
{
	ring->size = roundup_pow_of_two(entries + 1);
	return kvcalloc(ring->size, entry_size, GFP_KERNEL);
}

/* Completion queues */

static void complete_work(struct ib_cq *ib_cq, const struct ib_wc *wc)
{
	struct soft_cq *cq = cq_of(ib_cq);

	if (WARN_ON_ONCE(ring_is_full(&cq->ring)))
		return;
	cq->entries[ring_push(&cq->ring)] = *wc;
	if (cq->armed)
		tasklet_schedule(&cq->notify);
	cq->armed = false;
}

static void notify_cq(struct tasklet_struct *tasklet)
{
	struct soft_cq *cq = container_of(tasklet, struct soft_cq, notify);

	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

static int create_cq(struct ib_cq *ib_cq, const struct ib_cq_init_attr *attr,
		     struct ib_udata *udata)
{
	struct soft_cq *cq = cq_of(ib_cq);

	ib_cq->cqe = attr->cqe;
	tasklet_setup(&cq->notify, notify_cq);
	cq->entries = ring_create(&cq->ring, attr->cqe, sizeof(*cq->entries));
	return cq->entries ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *ib_cq, struct ib_udata *udata)
{
	tasklet_kill(&cq_of(ib_cq)->notify);
	kvfree(cq_of(ib_cq)->entries);
	return 0;
}

static int poll_cq(struct ib_cq *ib_cq, int most, struct ib_wc *wcs)
{
	struct adapter *adapter = adapter_of(ib_cq->device);
	struct soft_cq *cq = cq_of(ib_cq);
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&adapter->lock, flags);
	while (count < most && !ring_is_empty(&cq->ring))
		wcs[count++] = cq->entries[ring_pop(&cq->ring)];
	spin_unlock_irqrestore(&adapter->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ib_cq, enum ib_cq_notify_flags wanted)
{
	struct adapter *adapter = adapter_of(ib_cq->device);
	struct soft_cq *cq = cq_of(ib_cq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&adapter->lock, flags);
	cq->armed = true;
	missed = wanted & IB_CQ_REPORT_MISSED_EVENTS && !ring_is_empty(&cq->ring);
	spin_unlock_irqrestore(&adapter->lock, flags);
	return missed;
}

static void drop_completions(struct soft_cq *cq, const struct ib_qp *qp)
{
	for (u32 left = cq->ring.tail - cq->ring.head; left; left--) {
		struct ib_wc wc = cq->entries[ring_pop(&cq->ring)];

		if (wc.qp != qp)
			cq->entries[ring_push(&cq->ring)] = wc;
	}
}

/* Receiving */

static bool pkeys_match(u16 a, u16 b)
{
	return a & ~PKEY_FULL_MEMBER && !((a ^ b) & ~PKEY_FULL_MEMBER) &&
	       (a | b) & PKEY_FULL_MEMBER;
}

/* The index of the P_Key by which @qp accepts @packet, or -1. QP1 is in every partition. */
static int admit(const struct softib_port *port, const struct soft_qp *qp,
		 const struct softib_packet *packet)
{
	if (qp->ib.qp_type == IB_QPT_SMI)
		return 0;
	if (packet->q_key != qp->q_key)
		return -1;
	for (int i = 0; i < SOFTIB_MAX_PKEYS; i++)
		if ((qp->ib.qp_type == IB_QPT_GSI || i == qp->pkey_index) &&
		    pkeys_match(port->pkeys[i], packet->pkey))
			return i;
	return -1;
}

static union ib_gid gid_from(const u64 halves[2])
{
	return (union ib_gid){ .global = { cpu_to_be64(halves[0]), cpu_to_be64(halves[1]) } };
}

/* Copies @length bytes to @offset in the buffers of @receive. Returns whether they fit. */
static bool scatter(const struct receive *receive, u32 offset, const void *data, u32 length)
{
	for (int i = 0; i < receive->num_sge && length; i++) {
		const struct ib_sge *sge = &receive->sges[i];
		u32 skipped = min(offset, sge->length), taken = min(length, sge->length - skipped);

		memcpy((u8 *)(uintptr_t)sge->addr + skipped, data, taken);
		data = (const u8 *)data + taken;
		length -= taken;
		offset -= skipped;
	}
	return !length;
}

static void receive_on(struct soft_qp *qp, const struct softib_port *port,
		       const struct softib_packet *packet)
{
	int pkey_index = admit(port, qp, packet);
	struct ib_grh grh = {
		.version_tclass_flow =
			cpu_to_be32(6 << 28 | packet->traffic_class << 20 | packet->flow_label),
		.paylen = cpu_to_be16(packet->length + UD_OVERHEAD),
		.next_hdr = NEXT_HEADER_IBA,
		.sgid = gid_from(packet->sgid),
		.dgid = gid_from(packet->dgid),
	};
	struct ib_wc wc = {
		.qp = &qp->ib,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(grh) + packet->length,
		.src_qp = packet->source_qp,
		.slid = packet->slid,
		.sl = packet->sl,
		.pkey_index = pkey_index,
		.port_num = qp->port_num,
		.wc_flags = packet->has_grh ? IB_WC_GRH : 0,
	};
	const struct receive *receive;

	if (pkey_index < 0 || ring_is_empty(&qp->ring) ||
	    (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS))
		return;
	receive = &qp->receives[ring_pop(&qp->ring)];
	wc.wr_id = receive->wr_id;
	if (packet->dlid < be16_to_cpu(IB_MULTICAST_LID_BASE))
		wc.dlid_path_bits = packet->dlid & (BIT(port->lmc) - 1);
	if (!scatter(receive, 0, &grh, sizeof(grh)) ||
	    !scatter(receive, sizeof(grh), packet->data, packet->length))
		wc.status = IB_WC_LOC_LEN_ERR;
	complete_work(qp->ib.recv_cq, &wc);
}

static struct attachment *find_attachment(struct soft_qp *qp, const union ib_gid *mgid)
{
	struct attachment *attachment;

	list_for_each_entry(attachment, &qp->attachments, link)
		if (!memcmp(&attachment->mgid, mgid, sizeof(*mgid)))
			return attachment;
	return NULL;
}

void queues_receive(struct adapter *adapter, u32 port_num, const struct softib_packet *packet)
{
	union ib_gid dgid = gid_from(packet->dgid);
	struct soft_qp *qp;

	list_for_each_entry(qp, &adapter->qps, link)
		if (qp->port_num == port_num &&
		    (packet->dest_qp == IB_MULTICAST_QPN ? !!find_attachment(qp, &dgid) :
							   packet->dest_qp == qp->ib.qp_num))
			receive_on(qp, &adapter->ports[port_num], packet);
}

static void flush_receives(struct soft_qp *qp)
{
	struct ib_wc wc = { .qp = &qp->ib, .opcode = IB_WC_RECV, .status = IB_WC_WR_FLUSH_ERR };

	while (!ring_is_empty(&qp->ring)) {
		wc.wr_id = qp->receives[ring_pop(&qp->ring)].wr_id;
		complete_work(qp->ib.recv_cq, &wc);
	}
}

static int post_recv(struct ib_qp *ib_qp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct adapter *adapter = adapter_of(ib_qp->device);
	struct soft_qp *qp = qp_of(ib_qp);
	unsigned long flags;

	spin_lock_irqsave(&adapter->lock, flags);
	for (; wr && !ring_is_full(&qp->ring) && wr->num_sge <= MAX_RECEIVE_SGES; wr = wr->next) {
		struct receive *receive = &qp->receives[ring_push(&qp->ring)];

		receive->wr_id = wr->wr_id;
		receive->num_sge = wr->num_sge;
		memcpy(receive->sges, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	}
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp);
	spin_unlock_irqrestore(&adapter->lock, flags);
	*bad_wr = wr;
	return wr ? -ENOMEM : 0;
}

/* Sending */

static void address_packet(struct softib_packet *packet, const struct softib_port *port,
			   const struct soft_qp *qp, const struct ib_ud_wr *wr)
{
	const struct rdma_ah_attr *to = &ah_of(wr->ah)->attr;
	u16 pkey_index = qp->ib.qp_type == IB_QPT_GSI ? wr->pkey_index : qp->pkey_index;

	packet->dlid = rdma_ah_get_dlid(to);
	packet->slid = port->lid | (rdma_ah_get_path_bits(to) & (BIT(port->lmc) - 1));
	packet->sl = rdma_ah_get_sl(to);
	packet->source_qp = qp->ib.qp_num;
	packet->dest_qp = qp->ib.qp_type == IB_QPT_SMI ? 0 : wr->remote_qpn;
	packet->q_key = wr->remote_qkey & Q_KEY_OF_QP ? qp->q_key : wr->remote_qkey;
	packet->pkey = port->pkeys[pkey_index % SOFTIB_MAX_PKEYS];
	packet->has_grh = rdma_ah_get_ah_flags(to) & IB_AH_GRH;
	if (!packet->has_grh)
		return;
	packet->traffic_class = to->grh.traffic_class;
	packet->flow_label = to->grh.flow_label;
	packet->sgid[0] = port->gid_prefix;
	packet->sgid[1] = port->guids[to->grh.sgid_index % SOFTIB_MAX_GUIDS];
	packet->dgid[0] = be64_to_cpu(to->grh.dgid.global.subnet_prefix);
	packet->dgid[1] = be64_to_cpu(to->grh.dgid.global.interface_id);
}

static enum ib_wc_status transmit(struct adapter *adapter, struct soft_qp *qp,
				  const struct ib_send_wr *wr)
{
	struct softib_packet *packet;
	struct sk_buff *message;
	size_t length = 0;

	if (qp->state != IB_QPS_RTS)
		return IB_WC_WR_FLUSH_ERR;
	if (wr->opcode != IB_WR_SEND)
		return IB_WC_LOC_QP_OP_ERR;
	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	if (length > SOFTIB_MTU)
		return IB_WC_LOC_LEN_ERR;
	message =
		firmware_message(adapter, SOFTIB_PACKET, qp->port_num, SOFTIB_PACKET_SIZE(length));
	/* The sender of a datagram is not told that it was lost. */
	if (!message)
		return IB_WC_SUCCESS;
	packet = &message_of(message)->packet;
	address_packet(packet, &adapter->ports[qp->port_num], qp, ud_wr(wr));
	for (int i = 0; i < wr->num_sge; i++) {
		memcpy((u8 *)packet->data + packet->length, (void *)(uintptr_t)wr->sg_list[i].addr,
		       wr->sg_list[i].length);
		packet->length += wr->sg_list[i].length;
	}
	firmware_send(adapter, message);
	return IB_WC_SUCCESS;
}

static int post_send(struct ib_qp *ib_qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct adapter *adapter = adapter_of(ib_qp->device);
	struct soft_qp *qp = qp_of(ib_qp);
	unsigned long flags;

	spin_lock_irqsave(&adapter->lock, flags);
	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_id = wr->wr_id, .qp = ib_qp, .opcode = IB_WC_SEND };

		wc.status = transmit(adapter, qp, wr);
		if (wc.status || qp->signals_all || wr->send_flags & IB_SEND_SIGNALED)
			complete_work(ib_qp->send_cq, &wc);
	}
	spin_unlock_irqrestore(&adapter->lock, flags);
	return 0;
}

/* Queue pairs */

static int create_qp(struct ib_qp *ib_qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct adapter *adapter = adapter_of(ib_qp->device);
	struct soft_qp *qp = qp_of(ib_qp);

	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI &&
	    attr->qp_type != IB_QPT_UD)
		return -EOPNOTSUPP;
	qp->receives = ring_create(&qp->ring, attr->cap.max_recv_wr, sizeof(*qp->receives));
	if (!qp->receives)
		return -ENOMEM;
	qp->port_num = attr->port_num;
	qp->signals_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&qp->attachments);

	spin_lock_irq(&adapter->lock);
	if (attr->qp_type == IB_QPT_UD)
		ib_qp->qp_num = FIRST_UD_QPN + adapter->last_qpn++;
	else
		ib_qp->qp_num = attr->qp_type == IB_QPT_GSI;
	list_add(&qp->link, &adapter->qps);
	spin_unlock_irq(&adapter->lock);
	return 0;
}

static int modify_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct adapter *adapter = adapter_of(ib_qp->device);
	struct soft_qp *qp = qp_of(ib_qp);

	spin_lock_irq(&adapter->lock);
	if (mask & IB_QP_PORT)
		qp->port_num = attr->port_num;
	if (mask & IB_QP_QKEY)
		qp->q_key = attr->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_STATE)
		qp->state = attr->qp_state;
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp);
	if (qp->state == IB_QPS_RESET)
		qp->ring.head = qp->ring.tail;
	spin_unlock_irq(&adapter->lock);
	return 0;
}

static int query_qp(struct ib_qp *ib_qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init_attr)
{
	attr->qp_state = attr->cur_qp_state = qp_of(ib_qp)->state;
	attr->port_num = qp_of(ib_qp)->port_num;
	return 0;
}

static int destroy_qp(struct ib_qp *ib_qp, struct ib_udata *udata)
{
	struct adapter *adapter = adapter_of(ib_qp->device);
	struct attachment *attachment, *next;
	struct soft_qp *qp = qp_of(ib_qp);

	spin_lock_irq(&adapter->lock);
	list_del(&qp->link);
	drop_completions(cq_of(ib_qp->send_cq), ib_qp);
	drop_completions(cq_of(ib_qp->recv_cq), ib_qp);
	spin_unlock_irq(&adapter->lock);
	list_for_each_entry_safe(attachment, next, &qp->attachments, link)
		kfree(attachment);
	kvfree(qp->receives);
	return 0;
}

static int attach_mcast(struct ib_qp *ib_qp, union ib_gid *mgid, u16 mlid)
{
	struct attachment *attachment = kmalloc(sizeof(*attachment), GFP_KERNEL);
	struct adapter *adapter = adapter_of(ib_qp->device);

	if (!attachment)
		return -ENOMEM;
	attachment->mgid = *mgid;
	spin_lock_irq(&adapter->lock);
	if (find_attachment(qp_of(ib_qp), mgid))
		kfree(attachment);
	else
		list_add(&attachment->link, &qp_of(ib_qp)->attachments);
	spin_unlock_irq(&adapter->lock);
	return 0;
}

static int detach_mcast(struct ib_qp *ib_qp, union ib_gid *mgid, u16 mlid)
{
	struct adapter *adapter = adapter_of(ib_qp->device);
	struct attachment *attachment;

	spin_lock_irq(&adapter->lock);
	attachment = find_attachment(qp_of(ib_qp), mgid);
	if (attachment)
		list_del(&attachment->link);
	spin_unlock_irq(&adapter->lock);
	kfree(attachment);
	return 0;
}

/* Address handles, and what the core demands of any device but datagrams do not need. */

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init_attr, struct ib_udata *udata)
{
	ah_of(ah)->attr = *init_attr->ah_attr;
	/* That reference is the caller's. */
	ah_of(ah)->attr.grh.sgid_attr = NULL;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = ah_of(ah)->attr;
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int alloc_or_free_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct ib_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	return mr ? mr : ERR_PTR(-ENOMEM);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

const struct ib_device_ops queue_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.alloc_pd = alloc_or_free_pd,
	.dealloc_pd = alloc_or_free_pd,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_ah, soft_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, soft_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, soft_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, soft_qp, ib),
};
