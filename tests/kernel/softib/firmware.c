// SPDX-License-Identifier: MIT
/* The character device through which weft-sim is an adapter's firmware and cable. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "softib.h"

#define OUTBOX_LIMIT 65536

struct sk_buff *firmware_message(struct adapter *adapter, enum softib_type type, u32 port_num,
				 size_t size)
{
	struct sk_buff *buffer;

	if (READ_ONCE(adapter->unplugged) || skb_queue_len(&adapter->outbox) >= OUTBOX_LIMIT)
		return NULL;
	buffer = alloc_skb(size, GFP_ATOMIC);
	if (!buffer)
		return NULL;
	skb_put_zero(buffer, size);
	message_of(buffer)->type = type;
	message_of(buffer)->port_num = port_num;
	return buffer;
}

void firmware_send(struct adapter *adapter, struct sk_buff *message)
{
	skb_queue_tail(&adapter->outbox, message);
	wake_up(&adapter->readers);
}

static int firmware_open(struct inode *inode, struct file *file)
{
	file->private_data = adapter_create();
	return file->private_data ? 0 : -ENOMEM;
}

static int firmware_release(struct inode *inode, struct file *file)
{
	adapter_destroy(file->private_data);
	return 0;
}

static ssize_t firmware_read(struct file *file, char __user *to, size_t room, loff_t *offset)
{
	struct adapter *adapter = file->private_data;
	struct sk_buff *message = skb_dequeue(&adapter->outbox);
	ssize_t result;

	if (!message)
		return -EAGAIN;
	result = message->len;
	if (message->len > room)
		result = -EMSGSIZE;
	else if (copy_to_user(to, message->data, message->len))
		result = -EFAULT;
	consume_skb(message);
	return result;
}

static __poll_t firmware_poll(struct file *file, poll_table *table)
{
	struct adapter *adapter = file->private_data;

	poll_wait(file, &adapter->readers, table);
	return skb_queue_empty_lockless(&adapter->outbox) ? 0 : EPOLLIN;
}

static int obey(struct adapter *adapter, const struct softib_message *message, size_t size)
{
	if (message->type == SOFTIB_REGISTER && size == SOFTIB_SIZE(adapter))
		return adapter_register(adapter, &message->adapter);
	if (!message->port_num || message->port_num > SOFTIB_MAX_PORTS)
		return -EINVAL;
	if (message->type == SOFTIB_PORT && size == SOFTIB_SIZE(port))
		adapter_update_port(adapter, message->port_num, &message->port);
	else if (message->type == SOFTIB_PACKET && size >= SOFTIB_PACKET_SIZE(0) &&
		 size == SOFTIB_PACKET_SIZE(message->packet.length))
		adapter_receive(adapter, message->port_num, &message->packet);
	else
		return -EINVAL;
	return 0;
}

static ssize_t firmware_write(struct file *file, const char __user *from, size_t size,
			      loff_t *offset)
{
	struct softib_message *message;
	int error;

	if (size < SOFTIB_SIZE(port_num) || size > sizeof(*message))
		return -EINVAL;
	message = memdup_user(from, size);
	if (IS_ERR(message))
		return PTR_ERR(message);
	error = obey(file->private_data, message, size);
	kfree(message);
	return error ? error : (ssize_t)size;
}

static const struct file_operations firmware_ops = {
	.owner = THIS_MODULE,
	.open = firmware_open,
	.release = firmware_release,
	.read = firmware_read,
	.write = firmware_write,
	.poll = firmware_poll,
};

static struct miscdevice firmware_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = SOFTIB_DEVICE,
	.fops = &firmware_ops,
};

static int __init softib_init(void)
{
	int error = adapters_init();

	if (error)
		return error;
	error = misc_register(&firmware_device);
	if (error)
		adapters_exit();
	return error;
}

static void __exit softib_exit(void)
{
	misc_deregister(&firmware_device);
	adapters_exit();
}

module_init(softib_init);
module_exit(softib_exit);
MODULE_DESCRIPTION("InfiniBand adapters on weft-sim, for test guests");
MODULE_LICENSE("Dual MIT/GPL");
