/* How the demo looks. Colours, a moving bar and pauses are for terminals only. */
#ifndef SIM_COMMANDS_DEMO_SCREEN_H
#define SIM_COMMANDS_DEMO_SCREEN_H

#include "util/json.h"
#include "util/macros.h"

/* Begins the next numbered step, after a moment in which to read the last. */
void screen_step(const char *format, ...) PRINTF_LIKE(1, 2);

void screen_result(const char *format, ...) PRINTF_LIKE(1, 2);
void screen_command(const char *command);

/* Redraws one line, which screen_progress_end() takes away. */
void screen_progress(long long active_ports, long long cabled_ports);
void screen_progress_end(void);

/* Draws the "hops" of ctl's route, with a cross in place of the hop @broken, if there is such. */
void screen_route(const json_t *hops, const json_t *broken);

#endif
