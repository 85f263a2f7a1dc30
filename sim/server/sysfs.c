/* Writes sysfs as Linux does, from the devices' true state. */
#include "sim/server/sysfs.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric/names.h"
#include "sim/model/umad.h"
#include "sim/server/protocol.h"
#include "util/alloc.h"

#define MAD_FOLDER "/sys/class/infiniband_mad"

struct tree {
	const char *root;
	char wanted[PATH_MAX];
	char folder[96]; /* of the files being listed */
};

struct text {
	char text[48];
};

bool sysfs_device_file(struct node *node, unsigned layout, unsigned number,
		       struct device_file *file)
{
	unsigned ports = node_is_switch(node) ? 1 : node->num_ports;
	bool planes = device_of(node)->model.planes, split = planes || layout & LAYOUT_SPLIT_SMI;
	bool ethernet = layout & LAYOUT_ETHERNET_FIRST,
	     has_qp0 = !(layout & LAYOUT_NO_QP0) && !device_of(node)->function;
	unsigned gsi_ports = planes ? 1 : ports;

	if (ethernet && !number--) {
		*file = (struct device_file){ .qps = UMAD_GSI, .adapter = "mlx5_0" };
		return true;
	}
	if (number < gsi_ports) {
		*file = (struct device_file){ .port = end_port_of(&node->ports[number + 1]),
					      .qps = UMAD_GSI | (has_qp0 && !split ? UMAD_SMI : 0),
					      .adapter = ethernet ? "mlx5_1" : "mlx5_0",
					      .sm_disabled = split };
		return true;
	}
	number -= gsi_ports;
	if (!split || !has_qp0 || number >= ports)
		return false;
	*file = (struct device_file){ .port = end_port_of(&node->ports[number + 1]),
				      .qps = UMAD_SMI,
				      .adapter = "smi0" };
	return true;
}

static void make_parents(char *path)
{
	char *last = strrchr(path, '/');
	bool exists;

	*last = '\0';
	exists = !access(path, F_OK);
	*last = '/';
	for (char *slash = path; !exists && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
}

static bool holds(const char *path, const char *content)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char old[128];
	ssize_t length = fd < 0 ? -1 : read(fd, old, sizeof(old));

	if (fd >= 0)
		close(fd);
	return length == (ssize_t)strlen(content) && !memcmp(old, content, length);
}

/* By renaming, so that a reader sees the old or the new. A failure shows as a missing file. */
static void store(const char *root, const char *name, const char *content)
{
	char *path = xasprintf("%s%s", root, name), *fresh = xasprintf("%s/new", root);
	FILE *out;

	if (!holds(path, content)) {
		make_parents(path);
		out = fopen(fresh, "we");
		if (out)
			fputs(content, out);
		if (!out || fclose(out) || rename(fresh, path))
			unlink(path);
	}
	free(path);
	free(fresh);
}

PRINTF_LIKE(3, 4) static void put(struct tree *tree, const char *name, const char *format, ...)
{
	size_t length = strlen(tree->wanted);
	char path[192], content[128];
	va_list args;

	snprintf(path, sizeof(path), "%s/%s", tree->folder, name);
	if (strncmp(path, tree->wanted, length) != 0 || (path[length] && path[length] != '/'))
		return;
	va_start(args, format);
	vsnprintf(content, sizeof(content), format, args);
	va_end(args);
	store(tree->root, path, content);
}

static struct text guid_text(uint64_t guid)
{
	struct text out;

	snprintf(out.text, sizeof(out.text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	return out;
}

static struct text numbered(const char *prefix, unsigned number)
{
	struct text out;

	snprintf(out.text, sizeof(out.text), "%s%u", prefix, number);
	return out;
}

/* Whether what is wanted can lie in this subfolder of the present one. It only saves time. */
static bool may_want(const struct tree *tree, const char *subfolder)
{
	size_t length = strlen(tree->folder);

	return strlen(tree->wanted) <= length ||
	       !strncmp(tree->wanted + length, subfolder, strlen(subfolder));
}

static void put_port(struct tree *tree, const struct port *port, const struct device_file *file)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };
	const struct port_info *info = &port->info;

	snprintf(tree->folder, sizeof(tree->folder), "/sys/class/infiniband/%s/ports/%u",
		 file->adapter, port->num);
	put(tree, "link_layer", "%s\n", file->port ? "InfiniBand" : "Ethernet");
	put(tree, "lid", "0x%x\n", info->lid);
	put(tree, "lid_mask_count", "%u\n", info->lmc);
	put(tree, "sm_lid", "0x%x\n", info->sm_lid);
	put(tree, "sm_sl", "%u\n", info->sm_sl);
	put(tree, "state", "%u: %s\n", info->state, states[info->state]);
	put(tree, "phys_state", "%u: %s\n", info->phys_state, phys_state_name(info->phys_state));
	put(tree, "rate", "%g Gb/sec (%uX %s)\n", port_rate_mbps(port) / 1000.0, port_lanes(port),
	    speed_name(port_speed(port)));
	put(tree, "cap_mask", "0x%08x\n",
	    info->capabilities | (file->sm_disabled ? CAP_SM_DISABLED : 0));
	for (unsigned i = 0; i < info->guid_cap && may_want(tree, "/gids"); i++)
		put(tree, numbered("gids/", i).text, "%s:%s\n", guid_text(info->gid_prefix).text,
		    guid_text(file->port ? sim_guid(port, i) : port->guid).text);
	for (unsigned i = 0; i < (file->port ? pkey_capacity(port) : 1) && may_want(tree, "/pkeys");
	     i++)
		put(tree, numbered("pkeys/", i).text, "0x%04x\n",
		    file->port ? sim_pkey(port, i) : 0xffff);
}

static void put_adapter(struct tree *tree, const struct node *node, uint64_t guid, const char *name)
{
	static const char *const types[] = { NULL, "CA", "switch", "router" };

	snprintf(tree->folder, sizeof(tree->folder), "/sys/class/infiniband/%s", name);
	put(tree, "node_type", "%u: %s\n", node->type, types[node->type]);
	put(tree, "node_guid", "%s\n", guid_text(guid).text);
	put(tree, "sys_image_guid", "%s\n",
	    guid_text(node->system_guid ? node->system_guid : guid).text);
	put(tree, "node_desc", "%s\n", node->description);
	put(tree, "hca_type", "weft-sim\n");
	put(tree, "fw_ver", "%s\n", PACKAGE_VERSION);
	put(tree, "hw_rev", "0x%x\n", node->revision);
}

/* An Active RoCE port, which is what tools that take the first Active port trip over. */
static void put_ethernet(struct tree *tree, const struct node *host, const struct device_file *file)
{
	struct fabric *scratch = fabric_create();
	struct node *node = fabric_add_node(scratch, ~host->guid | 1, NODE_CA, 1);
	struct port *port = &node->ports[1];

	port->guid = node->guid;
	port->info = (struct port_info){ .state = PORT_ACTIVE,
					 .phys_state = PHYS_LINK_UP,
					 .gid_prefix = DEFAULT_PREFIX,
					 .guid_cap = 1 };
	port_set_rate(port, 1, SPEED_EDR);
	put_adapter(tree, node, node->guid, file->adapter);
	put_port(tree, port, file);
	fabric_destroy(scratch);
}

static void put_device_file(struct tree *tree, const char *kind, unsigned number,
			    const struct device_file *file)
{
	snprintf(tree->folder, sizeof(tree->folder), MAD_FOLDER "/%s%u", kind, number);
	put(tree, "ibdev", "%s\n", file->adapter);
	put(tree, "port", "%u\n", file->port ? file->port->num : 1);
	snprintf(tree->folder, sizeof(tree->folder), DEVICE_FOLDER);
	put(tree, numbered(kind, number).text, "%s", "");
}

void sysfs_refresh(struct node *node, unsigned layout, const char *root, const char *path)
{
	struct tree tree = { .root = root, .folder = MAD_FOLDER };
	struct device_file file;
	size_t length = 0;

	/* libibumad doubles slashes, and leaves one at the end. */
	for (const char *c = path; *c && length < sizeof(tree.wanted) - 1; c++)
		if (*c != '/' || (c[1] && c[1] != '/'))
			tree.wanted[length++] = *c;
	put(&tree, "abi_version", "5\n");
	if (layout & LAYOUT_BROKEN_FIRST) {
		snprintf(tree.folder, sizeof(tree.folder), "/sys/class/infiniband/broken0");
		put(&tree, "node_type", "1: CA\n");
	}
	for (unsigned number = 0; sysfs_device_file(node, layout, number, &file); number++) {
		put_device_file(&tree, "umad", number, &file);
		if (file.qps & UMAD_SMI)
			put_device_file(&tree, "issm", number, &file);
		if (file.port) {
			put_adapter(&tree, node, device_of(node)->guid, file.adapter);
			put_port(&tree, file.port, &file);
		} else {
			put_ethernet(&tree, node, &file);
		}
	}
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	remove(path);
	return 0;
}

void remove_tree(const char *root)
{
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
