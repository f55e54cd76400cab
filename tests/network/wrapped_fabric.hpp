// For a libfabric.so.1 that changes what the real one does. It defines fi_getinfo and fi_fabric itself.
#pragma once

#include <dlfcn.h>
#include <rdma/fabric.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(dlopen(REAL_LIBFABRIC, RTLD_NOW), #function))

/// A table of a libfabric object's functions, of which some have been replaced. A process has one object of each kind.
template <class Table>
struct Patched {
    Table& take_over(Table*& table) {
        real = changed = *table;
        table = &changed;
        return changed;
    }
    Table real;
    Table changed;
};
