#if __has_include(<rdma/fabric.h>)
#include "network/wrapped_fabric.hpp"

#include <rdma/fi_errno.h>

uint32_t fi_version() { return REAL(fi_version)(); }
fi_info* fi_dupinfo(const fi_info* info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(fi_info* info) { REAL(fi_freeinfo)(info); }
const char* fi_strerror(int error) { return REAL(fi_strerror)(error); }
#endif
