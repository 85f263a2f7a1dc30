/* Reads back, slowly and for ever, all that the master has written, and has any drift put right. */
#ifndef SM_AUDIT_AUDIT_H
#define SM_AUDIT_AUDIT_H

#include "sm/unicast/routes.h"

struct audit *audit_create(struct core *core, struct subnet *subnet, struct routes *routes);
void audit_destroy(struct audit *audit);

#endif
