// A library that a program loads and unloads.
int plugin_answer(void) { return 42; }
