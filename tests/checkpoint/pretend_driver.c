// A library that has the name of NVIDIA's driver, and nothing else of it.
int pretend_driver;
