/* The kernel's files about local devices, where libibumad does not pass them on. */
#ifndef DIAG_CLASSIC_SYSFS_H
#define DIAG_CLASSIC_SYSFS_H

#define SYSFS_DEVICES "/sys/class/infiniband"

struct sysfs_line {
	char text[128];
};

/* The first line of one of a port's files, made printable; or @fallback. */
struct sysfs_line sysfs_port_file(const char *device, const char *port, const char *name,
				  const char *fallback);

#endif
