libweft_a_SOURCES += \
	fabric/attributes.h \
	fabric/capture.c fabric/capture.h \
	fabric/capture_read.c \
	fabric/capture_write.c \
	fabric/counters.c fabric/counters.h \
	fabric/fabric.c fabric/fabric.h \
	fabric/generate.c fabric/generate.h \
	fabric/generate_plan.h \
	fabric/generate_shapes.c \
	fabric/guid_file.c fabric/guid_file.h \
	fabric/health/between.c fabric/health/between.h \
	fabric/health/errors.c \
	fabric/health/exam.c fabric/health/exam.h \
	fabric/health/findings.c fabric/health/findings.h \
	fabric/health/hostlist.c fabric/health/hostlist.h \
	fabric/health/links.c \
	fabric/health/nodes.c \
	fabric/health/pkeys.c \
	fabric/health/rails.c \
	fabric/health/rates.c \
	fabric/health/wording.c fabric/health/wording.h \
	fabric/link_rate.c fabric/link_rate.h \
	fabric/name_map.c fabric/name_map.h \
	fabric/names.c fabric/names.h \
	fabric/nearby.c fabric/nearby.h \
	fabric/node_set.c fabric/node_set.h \
	fabric/path.c fabric/path.h \
	fabric/rate.c fabric/rate.h \
	fabric/resolve.c fabric/resolve.h \
	fabric/tally.c fabric/tally.h \
	fabric/topology_draft.c fabric/topology_draft.h \
	fabric/topology_lists.c \
	fabric/topology_parser.c fabric/topology_parser.h \
	fabric/topology_read.c fabric/topology_read.h \
	fabric/topology_tables.c \
	fabric/vports.c fabric/vports.h \
	fabric/topology_write.c fabric/topology_write.h
