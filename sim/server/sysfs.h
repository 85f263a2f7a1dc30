/* The device files and the part of sysfs that a program sees on a simulated node. */
#ifndef SIM_SERVER_SYSFS_H
#define SIM_SERVER_SYSFS_H

#include "fabric/fabric.h"

/* What /dev/infiniband/umadN and issmN stand for. */
struct device_file {
	struct port *port; /* NULL on the Ethernet adapter */
	unsigned qps;	   /* UMAD_SMI and UMAD_GSI */
	const char *adapter;
	bool sm_disabled; /* as its CapabilityMask says */
};

/* @layout is made of LAYOUT_* flags. Returns false if there is no file with @number. */
bool sysfs_device_file(struct node *node, unsigned layout, unsigned number,
		       struct device_file *file);

/* Brings @path, a file or a folder with all in it, up to date in a copy of the tree under @root. */
void sysfs_refresh(struct node *node, unsigned layout, const char *root, const char *path);

/* Removes a folder with all in it. */
void remove_tree(const char *root);

#endif
