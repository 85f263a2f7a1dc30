libdiag_a_SOURCES += \
	diag/operator/compare/adapter_aliases.c diag/operator/compare/adapter_aliases.h \
	diag/operator/compare/cabling_lookup.c diag/operator/compare/cabling_lookup.h \
	diag/operator/compare/cabling_speed.c diag/operator/compare/cabling_speed.h \
	diag/operator/compare/host_ports.c diag/operator/compare/host_ports.h \
	diag/operator/compare/port_labels.c diag/operator/compare/port_labels.h
