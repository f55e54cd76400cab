#include "launcher/debugger/mpir.h"

/* NOLINTBEGIN: as in the header. */
MPIR_PROCDESC* MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_being_debugged;
volatile int MPIR_debug_state;

/* These say by their presence that mpiexec is no rank, and that it releases the ranks itself. */
__attribute__((visibility("default"))) int MPIR_i_am_starter;
__attribute__((visibility("default"))) int MPIR_partial_attach_ok;

__attribute__((noinline)) void MPIR_Breakpoint(void) { __asm__ volatile("" ::: "memory"); }
/* NOLINTEND */
