// SPDX-License-Identifier: MIT
/* The RDMA device. Its ports show what weft-sim last said of them. */
#include <linux/module.h>
#include <rdma/ib_smi.h>

#include "softib.h"

/* An SMP with the wrong M_Key is never answered. */
#define LOCAL_SMP_TIMEOUT HZ

/* In order, so that an adapter that is reset has given up its name before it asks for it again. */
static struct workqueue_struct *hotplug;

static void dispatch_events(struct adapter *adapter, u32 port_num)
{
	static const enum ib_event_type types[SOFTIB_EVENTS] = {
		[SOFTIB_PKEY_CHANGE] = IB_EVENT_PKEY_CHANGE,
		[SOFTIB_GID_CHANGE] = IB_EVENT_GID_CHANGE,
		[SOFTIB_LID_CHANGE] = IB_EVENT_LID_CHANGE,
		[SOFTIB_SM_CHANGE] = IB_EVENT_SM_CHANGE,
		[SOFTIB_CLIENT_REREGISTER] = IB_EVENT_CLIENT_REREGISTER,
		[SOFTIB_PORT_ERROR] = IB_EVENT_PORT_ERR,
		[SOFTIB_PORT_ACTIVE] = IB_EVENT_PORT_ACTIVE,
	};
	struct ib_event event = { .device = &adapter->ib, .element.port_num = port_num };

	for (int i = 0; i < SOFTIB_EVENTS; i++) {
		event.event = types[i];
		if (adapter->ports[port_num].events & BIT(i))
			ib_dispatch_event(&event);
	}
	adapter->ports[port_num].events = 0;
}

void adapter_update_port(struct adapter *adapter, u32 port_num, const struct softib_port *port)
{
	u32 waiting;

	spin_lock_irq(&adapter->lock);
	waiting = adapter->ports[port_num].events;
	adapter->ports[port_num] = *port;
	adapter->ports[port_num].events |= waiting;
	if (adapter->registered)
		dispatch_events(adapter, port_num);
	spin_unlock_irq(&adapter->lock);
}

static bool is_local_smp(const struct ib_smp *smp)
{
	return smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt;
}

void adapter_receive(struct adapter *adapter, u32 port_num, const struct softib_packet *packet)
{
	const struct ib_smp *smp = (const void *)packet->data;

	spin_lock_irq(&adapter->lock);
	if (packet->dest_qp || packet->length != sizeof(*smp) || !is_local_smp(smp)) {
		queues_receive(adapter, port_num, packet);
	} else if (adapter->local_smp && adapter->local_smp->mad_hdr.tid == smp->tid) {
		memcpy(adapter->local_smp, smp, sizeof(*smp));
		adapter->local_smp = NULL;
		complete(&adapter->local_smp_done);
	}
	spin_unlock_irq(&adapter->lock);
}

/* Replaces the request in @mad by its response, as a firmware command does, or returns false. */
static bool ask_firmware(struct adapter *adapter, u32 port_num, struct ib_mad *mad)
{
	struct sk_buff *message = firmware_message(adapter, SOFTIB_PACKET, port_num,
						   SOFTIB_PACKET_SIZE(sizeof(*mad)));
	bool answered;

	if (!message)
		return false;
	message_of(message)->packet.length = sizeof(*mad);
	memcpy(message_of(message)->packet.data, mad, sizeof(*mad));

	mutex_lock(&adapter->local_smp_lock);
	spin_lock_irq(&adapter->lock);
	reinit_completion(&adapter->local_smp_done);
	adapter->local_smp = mad;
	spin_unlock_irq(&adapter->lock);

	firmware_send(adapter, message);
	wait_for_completion_timeout(&adapter->local_smp_done, LOCAL_SMP_TIMEOUT);

	spin_lock_irq(&adapter->lock);
	answered = !adapter->local_smp;
	adapter->local_smp = NULL;
	spin_unlock_irq(&adapter->lock);
	mutex_unlock(&adapter->local_smp_lock);
	return answered;
}

/* weft-sim has answered what came by cable for the device itself. That leaves the host's own. */
static int process_mad(struct ib_device *device, int flags, u32 port_num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	const struct ib_smp *smp = (const void *)in;

	/* The counters in sysfs are not offered. */
	if (!wc)
		return IB_MAD_RESULT_FAILURE;
	if (!is_local_smp(smp) || smp->attr_id == IB_SMP_ATTR_SM_INFO ||
	    (smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET))
		return IB_MAD_RESULT_SUCCESS;
	*out = *in;
	if (!ask_firmware(adapter_of(device), port_num, out))
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(adapter_of(device)->identity.system_guid),
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = 1024,
		.max_qp_wr = 16384,
		.max_send_sge = MAX_SKB_FRAGS + 1,
		.max_recv_sge = MAX_RECEIVE_SGES,
		.max_cq = 1024,
		.max_cqe = 65536,
		.max_pd = 1024,
		.max_ah = 65536,
		.max_pkeys = SOFTIB_MAX_PKEYS,
		.max_mcast_grp = 8192,
		.max_mcast_qp_attach = 64,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.local_ca_ack_delay = 15,
	};
	return 0;
}

static int query_port(struct ib_device *device, u32 port_num, struct ib_port_attr *attr)
{
	const struct softib_port *port = &adapter_of(device)->ports[port_num];

	attr->state = port->state;
	attr->phys_state = port->phys_state;
	attr->port_cap_flags = port->capabilities;
	attr->port_cap_flags2 = port->capabilities2;
	attr->lid = port->lid;
	attr->lmc = port->lmc;
	attr->sm_lid = port->sm_lid;
	attr->sm_sl = port->sm_sl;
	attr->subnet_timeout = port->subnet_timeout;
	attr->max_mtu = port->mtu_cap;
	attr->active_mtu = port->neighbor_mtu;
	attr->max_vl_num = port->vl_cap;
	attr->active_width = port->width;
	attr->active_speed = port->speed;
	attr->gid_tbl_len = port->num_guids;
	attr->pkey_tbl_len = port->num_pkeys;
	attr->max_msg_sz = SOFTIB_MTU;
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 port_num,
			      struct ib_port_immutable *immutable)
{
	const struct softib_port *port = &adapter_of(device)->ports[port_num];

	*immutable = (struct ib_port_immutable){
		.pkey_tbl_len = port->num_pkeys,
		.gid_tbl_len = port->num_guids,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	/* As mlx5 does for a virtual function. */
	if (adapter_of(device)->identity.is_function) {
		immutable->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	}
	return 0;
}

static int query_gid(struct ib_device *device, u32 port_num, int index, union ib_gid *gid)
{
	const struct softib_port *port = &adapter_of(device)->ports[port_num];

	if (index < 0 || index >= SOFTIB_MAX_GUIDS)
		return -EINVAL;
	gid->global.subnet_prefix = cpu_to_be64(port->gid_prefix);
	gid->global.interface_id = cpu_to_be64(port->guids[index]);
	return 0;
}

static int query_pkey(struct ib_device *device, u32 port_num, u16 index, u16 *pkey)
{
	if (index >= SOFTIB_MAX_PKEYS)
		return -EINVAL;
	*pkey = adapter_of(device)->ports[port_num].pkeys[index];
	return 0;
}

static int modify_port(struct ib_device *device, u32 port_num, int mask,
		       struct ib_port_modify *modify)
{
	struct adapter *adapter = adapter_of(device);
	struct sk_buff *message =
		firmware_message(adapter, SOFTIB_CAPABILITIES, port_num, SOFTIB_SIZE(capabilities));

	if (!message)
		return -EIO;
	message_of(message)->capabilities.set = modify->set_port_cap_mask;
	message_of(message)->capabilities.clear = modify->clr_port_cap_mask;
	firmware_send(adapter, message);
	return 0;
}

/* libibumad's tools show these two. */
static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, SOFTIB_DEVICE "\n");
}

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "0\n");
}

static DEVICE_ATTR_RO(hca_type);
static DEVICE_ATTR_RO(hw_rev);
static struct attribute *attributes[] = { &dev_attr_hca_type.attr, &dev_attr_hw_rev.attr, NULL };
static const struct attribute_group attribute_group = { .attrs = attributes };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.device_group = &attribute_group,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.modify_port = modify_port,
	.process_mad = process_mad,
};

static void add_device(struct work_struct *work)
{
	struct adapter *adapter = container_of(work, struct adapter, add);
	/* With no DMA device, the addresses in work requests are the kernel's own. */
	int error = ib_register_device(&adapter->ib, adapter->identity.name, NULL);

	if (WARN(error, "cannot register %s: error %d\n", adapter->identity.name, error))
		return;
	spin_lock_irq(&adapter->lock);
	adapter->registered = true;
	for (u32 port_num = 1; port_num <= adapter->ib.phys_port_cnt; port_num++)
		dispatch_events(adapter, port_num);
	spin_unlock_irq(&adapter->lock);
}

static void remove_device(struct work_struct *work)
{
	struct adapter *adapter = container_of(work, struct adapter, remove);

	if (adapter->registered)
		ib_unregister_device(&adapter->ib);
	skb_queue_purge(&adapter->outbox);
	ib_dealloc_device(&adapter->ib);
}

struct adapter *adapter_create(void)
{
	struct adapter *adapter = ib_alloc_device(adapter, ib);

	if (!adapter)
		return NULL;
	INIT_WORK(&adapter->add, add_device);
	INIT_WORK(&adapter->remove, remove_device);
	spin_lock_init(&adapter->lock);
	INIT_LIST_HEAD(&adapter->qps);
	skb_queue_head_init(&adapter->outbox);
	init_waitqueue_head(&adapter->readers);
	mutex_init(&adapter->local_smp_lock);
	init_completion(&adapter->local_smp_done);
	return adapter;
}

int adapter_register(struct adapter *adapter, const struct softib_adapter *identity)
{
	struct ib_device *device = &adapter->ib;

	if (device->phys_port_cnt || !identity->num_ports ||
	    identity->num_ports > SOFTIB_MAX_PORTS || identity->name[sizeof(identity->name) - 1])
		return -EINVAL;
	adapter->identity = *identity;
	device->node_type = RDMA_NODE_IB_CA;
	device->node_guid = cpu_to_be64(identity->node_guid);
	device->phys_port_cnt = identity->num_ports;
	device->num_comp_vectors = 1;
	memcpy(device->node_desc, identity->description, sizeof(device->node_desc));
	ib_set_device_ops(device, &device_ops);
	ib_set_device_ops(device, &queue_ops);
	queue_work(hotplug, &adapter->add);
	return 0;
}

void adapter_destroy(struct adapter *adapter)
{
	WRITE_ONCE(adapter->unplugged, true);
	queue_work(hotplug, &adapter->remove);
}

int adapters_init(void)
{
	hotplug = alloc_ordered_workqueue(SOFTIB_DEVICE, 0);
	return hotplug ? 0 : -ENOMEM;
}

void adapters_exit(void)
{
	destroy_workqueue(hotplug);
}
