/* The demo's child processes. */
#ifndef SIM_COMMANDS_DEMO_CHILD_H
#define SIM_COMMANDS_DEMO_CHILD_H

#include <jansson.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* The signal that has asked the demo to end, once catch_signals() has been called; or 0. */
extern volatile sig_atomic_t interrupted;

void catch_signals(void);

/* As fork(). A helper has its own process group, so that keys pressed in a shell do not end it. */
pid_t start_child(bool is_helper);

/* A program with a @log is a helper, and its standard error goes there. */
pid_t start_program(char *const *words, const char *log);

/* Runs a program and returns the JSON that it prints, to be freed; or NULL. */
json_t *ask_program(char *const *words);

/* These return whether the child ended well. */
bool await_child(pid_t pid);
bool stop_child(pid_t pid);

/* False for 0, a child that has not been started. */
bool has_ended(pid_t pid);

/* Puts weftd and weft of the same build or prefix before any others on PATH. */
void prefer_own_programs(void);

#endif
