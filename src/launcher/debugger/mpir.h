/* The MPIR Process Acquisition Interface, version 1.1, by which a parallel debugger finds a job's processes. It looks
 * these names up in the process that the user has started, and their types in its debug information. */
#pragma once

/* NOLINTBEGIN: the names and types are the interface's. */
#pragma GCC visibility push(default)

typedef struct {
    char* host_name;
    char* executable_name;
    int pid;
} MPIR_PROCDESC;

enum { MPIR_NULL, MPIR_DEBUG_SPAWNED };

extern MPIR_PROCDESC* MPIR_proctable; /* By rank. */
extern int MPIR_proctable_size;
extern volatile int MPIR_being_debugged; /* The debugger sets it. */
extern volatile int MPIR_debug_state;

/* The debugger sets a breakpoint here. */
void MPIR_Breakpoint(void);

#pragma GCC visibility pop
/* NOLINTEND */
