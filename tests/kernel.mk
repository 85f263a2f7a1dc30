# scripts/kernel-test builds and runs these, in a virtual machine.
EXTRA_PROGRAMS += tests/kernel/cm-client
tests_kernel_cm_client_SOURCES = tests/kernel/cm_client.c
CLEANFILES += tests/kernel/cm-client

EXTRA_DIST += tests/kernel/guest.bash tests/kernel/init.sh tests/kernel/lib.bash \
	tests/kernel/scenario.service tests/kernel/scenarios tests/kernel/softib
