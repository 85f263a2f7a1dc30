libweft_a_SOURCES += \
	fabric/generate.c fabric/generate.h fabric/generate_plan.h fabric/generate_shapes.c \
	fabric/topology_draft.c fabric/topology_draft.h \
	fabric/topology_read.c fabric/topology_read.h \
	util/line_reader.c util/line_reader.h

bin_PROGRAMS += weft-sim
weft_sim_SOURCES = sim/main.c
weft_sim_LDADD = $(WEFT_LIBS)
